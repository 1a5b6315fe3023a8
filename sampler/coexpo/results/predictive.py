"""A posterior predictive check: statistics of the outcome beside those of outcomes simulated from the fit."""

from collections.abc import Callable
from statistics import NormalDist

import numpy as np
from pydantic import Field

from coexpo.design.design import Design
from coexpo.design.masking import FEWEST_DESCRIBED, Mask
from coexpo.errors import refusal
from coexpo.families import FAMILIES
from coexpo.families.base import Rows
from coexpo.model import sd_name
from coexpo.numerics.arrays import Floats, Ints, renumbered
from coexpo.numerics.blas import one_thread
from coexpo.presentation import columns as col
from coexpo.presentation import formatting as fmt
from coexpo.presentation.result_table import ResultTable
from coexpo.presentation.table_data import BOLD
from coexpo.record import Record
from coexpo.results.base import IntervalsRequest, Result
from coexpo.results.intervals import interval
from coexpo.results.posterior import Posterior
from coexpo.schemas.answers import Answer
from coexpo.schemas.summary import Interval, Summary
from coexpo.wording import listed

BLOCK_CELLS = 2_000_000
TOTAL_CELLS = 40_000_000
FEWEST_REPLICATES, MOST_REPLICATES = 200, 1000
GROUPS = 10
FEWEST_IN_A_GROUP = 5
TOO_FEW = "There is no predictive check, since it would disclose the outcomes of a few people or a masked count."

Discrepancy = Callable[[Floats], Floats]
"""From outcomes (replicates x rows) to one number for each."""


class CheckedStatistic(Record):
    name: str
    observed: float
    replicated: Interval
    p_value: float = Field(description="The share of replicates above the observed value, with ties halved.")
    surprising: bool


class Predictive(Answer):
    level: float
    replicates: int
    statistics: list[CheckedStatistic]
    calibration: list[CheckedStatistic] = Field(description="The `quantity` in groups of rows, by rising fitted value.")
    quantity: str = Field(examples=["Mean outcome", "Events per unit of person-time"])

    @property
    def failures(self) -> list[str]:
        """The statistics that are further from the simulated ones than chance, among so many, would explain."""
        checks, reach = [*self.statistics, *self.calibration], 2 * NormalDist().inv_cdf((1 + self.level) / 2)
        return [
            each.name
            for each in checks
            if min(each.p_value, 1 - each.p_value) < 0.025 / len(checks)
            and abs(each.observed - each.replicated.median) * reach
            > 3 * (each.replicated.upper - each.replicated.lower)
        ]


@one_thread
def predictive(fit: Posterior, request: IntervalsRequest) -> Predictive:
    summary, level = fit.summary, request.level
    model, rng = fit.design.model, np.random.default_rng(summary.provenance.seed)
    if (mask := fit.design.mask).few_events or mask.rows < FEWEST_DESCRIBED:
        raise refusal("withheld", TOO_FEW)
    replicates = int(np.clip(TOTAL_CELLS // mask.rows, FEWEST_REPLICATES, MOST_REPLICATES))
    copies = [
        _simulate(fit.design, rows, draws, rng)
        for rows, draws in model.thinned_copies(fit.draws, -(-replicates // len(model.copies)))
    ]
    checks: dict[str | int, CheckedStatistic] = {}
    for key in copies[0]:
        observed, replicated = np.concatenate([copy[key] for copy in copies if key in copy], axis=1)
        p_value = np.mean(np.where(np.isclose(replicated, observed, rtol=1e-9, atol=0), 0.5, replicated > observed))
        checks[key] = CheckedStatistic(
            name=key if isinstance(key, str) else f"Fitted group {key + 1}",
            observed=observed.mean(),
            replicated=interval(replicated, level),
            p_value=p_value,
            surprising=bool(min(p_value, 1 - p_value) < (1 - level) / 2),
        )
    odd = [check.name for check in checks.values() if check.surprising]
    note = f"The fit does not reproduce {listed(odd)}." if odd else "The fit reproduces every statistic checked."
    chance = f" By chance alone, expect up to {len(checks) * (1 - level):.1f} of the {len(checks)} to stand out."
    return Predictive(
        converged=summary.converged,
        notes=[note + chance * bool(odd), *["Each simulation has new groups."] * bool(model.groupings)],
        level=level,
        replicates=len(replicated),
        statistics=[check for key, check in checks.items() if isinstance(key, str)],
        calibration=[check for key, check in checks.items() if isinstance(key, int)],
        quantity="Events per unit of person-time" if summary.spec.outcome.person_time else "Mean outcome",
    )


def _simulate(design: Design, rows: Rows, draws: Floats, rng: np.random.Generator) -> dict[str | int, Floats]:
    """The observed and replicated values (2 x draws) of each statistic by name, and each fitted group by number."""
    model, replicate = design.model, rows.family.replicate
    assert replicate is not None
    fitted = model.predictor(rows.x, draws.mean(axis=0, keepdims=True))[0]
    measures = _statistics(rows, fitted, design.mask) | _calibration(rows, fitted, design.mask)
    for name, group in zip(model.groupings, () if rows.groupings is None else rows.groupings.T, strict=True):
        measures[f"SD of the means by {name}"] = _between(renumbered(group))
    if not measures:
        raise refusal("withheld", TOO_FEW)
    blocks = []
    for some in np.array_split(draws, min(len(draws), -(-len(draws) * len(rows.y) // BLOCK_CELLS))):
        eta = model.predictor(rows.x, some)
        for name, group in zip(model.groupings, () if rows.groupings is None else rows.groupings.T, strict=True):
            eta += rng.normal(0, some[:, [model.column(sd_name(name))]], (len(some), group.max() + 1))[:, group]
        y = replicate(rows, eta, model.parameter_draws(some), rng)
        blocks.append([measure(y) for measure in measures.values()])
    return {
        name: np.array(np.broadcast_arrays(measure(rows.y[None]), replicated))
        for (name, measure), replicated in zip(measures.items(), np.concatenate(blocks, axis=1), strict=True)
    }


def _statistics(rows: Rows, fitted: Floats, mask: Mask) -> dict[str, Discrepancy]:
    """Mostly features that the fit does not match by construction."""
    if rows.family.measured:
        return {
            "Mean": lambda y: y.mean(axis=1),
            "SD": lambda y: y.std(axis=1),
            **_tail("lowest", len(rows.y), mask),
            **_tail("highest", len(rows.y), mask),
            "Skewness of residuals": lambda y: _moment(y - fitted, 3),
            "Kurtosis of residuals": lambda y: _moment(y - fitted, 4),
        }
    if rows.family.outcome == "count":
        mean, zeros = rows.expected_counts(fitted), np.count_nonzero(rows.y == 0)
        none: dict[str, Discrepancy] = {"Rows with no event": lambda y: (y == 0).sum(axis=1).astype(float)}
        return {
            "Events": lambda y: y.sum(axis=1),
            **({} if mask.hides(zeros, len(rows.y) - zeros) else none),
            **_tail("highest", len(rows.y), mask),
            "Mean squared Pearson residual": lambda y: ((y - mean) ** 2 / mean).mean(axis=1),
        }
    if rows.group is None:
        return {"Cases": lambda y: y.sum(axis=1)}
    riskier = _within_sets(rows, fitted) > 0
    shown = mask.shows_groups(riskier.astype(int), rows)
    return {"Cases at more risk than their set's average": lambda y: y @ riskier} if shown else {}


def _between(group: Ints) -> Discrepancy:
    order, sizes = np.argsort(group, kind="stable"), np.bincount(group)
    return lambda y: (np.add.reduceat(y[:, order], np.cumsum(sizes) - sizes, axis=1) / sizes).std(axis=1)


def _tail(side: str, rows: int, mask: Mask) -> dict[str, Discrepancy]:
    """The mean of the most extreme outcomes, of which a single one would be some person's own."""
    count = int(max(rows // 100, FEWEST_IN_A_GROUP, mask.least))
    cut, part = (count, slice(count)) if side == "lowest" else (-count, slice(-count, None))
    name = f"Mean of the {count:,} {side}"
    return {name: lambda y: np.partition(y, cut, axis=1)[:, part].mean(axis=1)} if 4 * count <= rows else {}


def _calibration(rows: Rows, fitted: Floats, mask: Mask) -> dict[int, Discrepancy]:
    """The mean outcome, or the rate, in as many groups by fitted value as may be shown. Rows that tie stay together."""
    score = _within_sets(rows, fitted)
    for groups in range(min(len(score) // FEWEST_IN_A_GROUP, GROUPS), 1, -1):
        cuts = np.quantile(score, np.arange(1, groups) / groups, method="lower")
        _, group = np.unique(np.searchsorted(cuts, score), return_inverse=True)
        if mask.shows_groups(group, rows):
            break
    else:
        return {}
    sizes = np.bincount(group, rows.person_time)

    def mean(number: int) -> Discrepancy:
        members = np.flatnonzero(group == number)
        return lambda y: y[:, members].sum(axis=1) / sizes[number]

    return {number: mean(number) for number in range(len(sizes))}


def _within_sets(rows: Rows, fitted: Floats) -> Floats:
    if rows.group is None:
        return fitted
    return fitted - (np.bincount(rows.group, fitted) / np.maximum(np.bincount(rows.group), 1))[rows.group]


def _moment(residuals: Floats, order: int) -> Floats:
    centred = residuals - residuals.mean(axis=1, keepdims=True)
    squares = centred * centred
    return (squares * (centred if order == 3 else squares)).mean(axis=1) / squares.mean(axis=1) ** (order / 2)


def _table(answer: Predictive) -> ResultTable:
    rows = [*answer.statistics, *answer.calibration]
    odd = {each.p_value for each in rows if each.surprising}
    columns = [
        col.texts("Statistic", "statistic", (each.name for each in rows)),
        col.numbers("Observed", "observed", (each.observed for each in rows), fmt.short),
        col.intervals(f"Simulated ({fmt.percent(answer.level)} range)", "simulated_", [e.replicated for e in rows]),
        col.numbers("Share above observed", "p_value", (e.p_value for e in rows), fmt.probability, odd.__contains__),
    ]
    sections = ["The outcome as a whole"] * len(answer.statistics)
    sections += [f"{answer.quantity}, by fitted value"] * len(answer.calibration)
    meaning = f"The observed outcome beside {answer.replicates:,} outcomes simulated from the fit."
    notes = [meaning, f"{BOLD} the observed value is outside the range." if odd else None, *answer.notes]
    return col.build_table("Posterior predictive check", columns, notes, sections)


def _cannot_simulate(summary: Summary) -> str | None:
    family = FAMILIES[summary.family]
    if summary.data.survey:
        return (
            "A survey's model is of the population, and says nothing of who was sampled, so it cannot simulate "
            "this sample."
        )
    return None if family.replicate else f"{family.unchecked}, so it cannot simulate outcomes for a predictive check."


PREDICTIVE = Result(
    name="predictive",
    description="The observed outcome beside outcomes simulated from the fit.",
    compute=predictive,
    answer=Predictive,
    inapplicable=_cannot_simulate,
    table=_table,
)
