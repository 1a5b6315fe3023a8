"""Leave-one-out cross-validation by Pareto-smoothed importance sampling (Vehtari, Gelman and Gabry 2017).

The log likelihood is computed for a block of units at a time, so memory does not grow with rows times draws.
"""

import math
from collections.abc import Iterator

import numpy as np
from pydantic import Field

from coexpo.diagnostics.pareto import smoothed
from coexpo.families import FAMILIES
from coexpo.families.base import Rows
from coexpo.model import Model
from coexpo.numerics.arrays import Floats, Ints
from coexpo.numerics.blas import one_thread
from coexpo.presentation import columns as col
from coexpo.presentation.result_table import ResultTable
from coexpo.results.base import Result, ResultRequest
from coexpo.results.posterior import Posterior
from coexpo.schemas.answers import Answer
from coexpo.schemas.summary import Summary
from coexpo.wording import MASKED, Count, counted

BLOCK_CELLS = 100_000
MATCHED_BLOCK_CELLS = 2_000_000  # matched sets cost a call for each draw of each block
TOTAL_CELLS = 100_000_000  # with many rows, leaving one out moves the posterior little, so few draws are needed
FEWEST_DRAWS, MOST_DRAWS = 500, 4000
EVEN_WEIGHTS = 2.0  # no weight this many times the mean: smoothing would change nothing


class Loo(Answer):
    unit: str = Field(description="What is left out.", examples=["row", "matched set"])
    units: Count
    elpd: float = Field(description="The expected log predictive density; higher is better.")
    se: float
    p_loo: float = Field(description="The effective number of parameters.")
    max_pareto_k: float
    pareto_k_limit: float
    unreliable: int = Field(description="The units whose Pareto k is above the limit.")
    draws: int = Field(description="The number of draws used.")


def without_loo(summary: Summary) -> str | None:
    family, remedy = FAMILIES[summary.family], "Compare the priors by a sensitivity analysis."
    if not family.pointwise:
        return f"{family.unchecked}, so leave-one-out has no meaning for it. {remedy}"
    if summary.data.survey:
        return f"A survey's pseudo-likelihood is no density of single rows, so none can be left out. {remedy}"
    if summary.data.groupings:
        return (
            f"Leaving out a row would leave its group in, and a whole group moves the fit too far to reweight. {remedy}"
        )
    draws = summary.diagnostics.chains * summary.diagnostics.draws
    return f"Leave-one-out needs at least 100 draws, and this fit has {draws}. Extend it." if draws < 100 else None


@one_thread
def leave_one_out(fit: Posterior) -> tuple[Loo, Floats]:
    """The result, and each unit's share of `elpd`. Imputed copies are averaged, each with its own draws."""
    summary, model, flow, family = fit.summary, fit.design.model, fit.design.flow, fit.design.model.family
    most = int(np.clip(TOTAL_CELLS // len(model.copies[0].y), FEWEST_DRAWS, MOST_DRAWS))
    used = min(most, summary.diagnostics.chains * summary.diagnostics.draws)
    efficiency = min(1.0, (summary.diagnostics.min_ess_bulk or used) / used)
    copies = [_units(model, rows, draws, max(efficiency, 0.1)) for rows, draws in model.thinned_copies(fit.draws, most)]
    (elpd, p_loo, pareto_k), m = np.concatenate(copies, axis=1), len(copies)
    limit = min(1 - 1 / math.log10(used), 0.7)
    unreliable = math.ceil(np.count_nonzero(pareto_k > limit) / m)
    notes = []
    if unreliable:
        notes.append(
            f"The estimate is unreliable for {counted(unreliable, family.unit)} (Pareto k above {limit:.2g}): the fit "
            "leans heavily on them, and its accuracy is probably overstated."
        )
    if model.copies[0].dispersion != 1:
        notes.append("The log likelihood is divided by the dispersion. Compare only fits with the same dispersion.")
    answer = Loo(
        converged=summary.converged,
        notes=notes,
        unit=family.unit,
        units=MASKED if MASKED in (flow.rows_used, flow.sets) else len(elpd) // m,
        elpd=elpd.sum() / m,
        se=standard_error(elpd, m),
        p_loo=p_loo.sum() / m,
        max_pareto_k=pareto_k.max(),
        pareto_k_limit=limit,
        unreliable=unreliable,
        draws=used,
    )
    return answer, elpd


def standard_error(pointwise: np.ndarray, copies: int) -> float:
    return math.sqrt(len(pointwise) / copies * pointwise.var())


def _units(model: Model, rows: Rows, draws: Floats, efficiency: float) -> Floats:
    """The elpd, effective parameters and Pareto k (3 x units) of one copy."""
    pointwise, variance = rows.family.pointwise, model.parameter_draws(draws)
    assert pointwise is not None
    distinct, spread = _distinct(model, rows, draws)
    results = []
    cells = BLOCK_CELLS if rows.group is None else MATCHED_BLOCK_CELLS
    for block in _blocks(rows, distinct, max(1, cells // len(draws))):
        part = rows.take(block)
        results.append(_smooth(pointwise(part, model.predictor(part.x, draws), variance), efficiency))
    return np.concatenate(results, axis=1)[:, spread]


def _distinct(model: Model, rows: Rows, draws: Floats) -> tuple[Ints, Ints | slice]:
    """The rows to compute, and the index that spreads their results over all units.

    Rows with the same outcome and the same predictor, at the mean and in one draw, are the same row.
    """
    if rows.group is not None:
        return np.argsort(rows.group, kind="stable"), slice(None)
    keys = [*model.predictor(rows.x, np.array([draws.mean(axis=0), draws[0]])), rows.y]
    keys += [] if rows.person_time is None else [rows.person_time]
    _, first, spread = np.unique(
        np.column_stack(keys).view(f"V{8 * len(keys)}"), return_index=True, return_inverse=True
    )
    order = first.argsort()
    return first[order], order.argsort()[spread.ravel()]


def _blocks(rows: Rows, indexes: Ints, size: int) -> Iterator[Ints]:
    """Runs of about `size` indexes that cut no matched set."""
    cuts = np.arange(size, len(indexes), size)
    if rows.group is not None:
        groups = rows.group[indexes]
        cuts = np.unique(np.searchsorted(groups, groups[cuts]))
    yield from np.split(indexes, cuts[cuts > 0])


def _smooth(log_likelihood: Floats, efficiency: float) -> Floats:
    """Plain importance sampling for draws x units, smoothed for each unit with uneven weights."""
    lowest, highest = log_likelihood.min(axis=0), log_likelihood.max(axis=0)
    mean_weight = np.exp(lowest - log_likelihood).mean(axis=0)
    in_sample = highest + np.log(np.exp(log_likelihood - highest).mean(axis=0))
    elpd, pareto_k = lowest - np.log(mean_weight), np.zeros(len(lowest))
    if (uneven := mean_weight * EVEN_WEIGHTS < 1).any():
        values = np.ascontiguousarray(log_likelihood.T[uneven])
        log_weights, pareto_k[uneven] = smoothed(-values, efficiency)
        terms = log_weights + values
        elpd[uneven] = terms.max(axis=1) + np.log(np.exp(terms - terms.max(axis=1, keepdims=True)).sum(axis=1))
    return np.array([elpd, in_sample - elpd, pareto_k])


def _table(answer: Loo) -> ResultTable:
    columns = [
        col.texts("Left out", "unit", [f"Each {answer.unit}"]),
        col.fixed("Units", "units", [answer.units]),
        col.fixed("ELPD", "elpd", [answer.elpd], 1),
        col.numbers("SE", "se", [answer.se]),
        col.numbers("Effective parameters", "p_loo", [answer.p_loo]),
        col.fixed("Highest Pareto k", "max_pareto_k", [answer.max_pareto_k], 2),
        col.fixed("Unreliable units", "unreliable", [answer.unreliable]),
    ]
    meaning = "ELPD is the expected log predictive density. Higher is better, among fits to the same rows."
    return col.build_table("Leave-one-out accuracy", columns, [meaning, *answer.notes])


LOO = Result(
    name="loo",
    description="Leave-one-out predictive accuracy, by Pareto-smoothed importance sampling.",
    compute=lambda fit, _: leave_one_out(fit)[0],
    request=ResultRequest,
    answer=Loo,
    inapplicable=without_loo,
    table=_table,
    in_folder=lambda summaries: len(summaries) == 1,  # of several fits, the ranking has it
)
