"""A posterior predictive check: statistics of the outcome beside those of outcomes simulated from the fit."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from coexpo.errors import Fault, InputError
from coexpo.likelihoods import FAMILIES
from coexpo.model import Floats, Model, Rows
from coexpo.numerics.blas import one_thread
from coexpo.results.schema.answers import Predictive, Statistic
from coexpo.summary.estimates import interval
from coexpo.summary.predictor import expected_counts, predictor, residual_variance, thinned_copies
from coexpo.wording import listed

if TYPE_CHECKING:
    from coexpo.results.fit import Fit

BLOCK_CELLS = 2_000_000
TOTAL_CELLS = 40_000_000
FEWEST_REPLICATES, MOST_REPLICATES = 200, 1000
GROUPS = 10
FEWEST_IN_A_GROUP = 5

Measure = Callable[[Floats], Floats]
"""From outcomes (replicates x rows) to one number for each."""


@one_thread
def predictive(fit: "Fit", level: float) -> Predictive:
    summary = fit.summary
    if FAMILIES[summary.family].replicate is None:
        reason = (
            "A Cox model leaves the baseline hazard unknown, so it cannot simulate outcomes for a predictive check."
        )
        raise InputError(Fault("", reason))
    model, rng = fit.design.model, np.random.default_rng(summary.provenance.seed)
    replicates = int(np.clip(TOTAL_CELLS // summary.data.rows_used, FEWEST_REPLICATES, MOST_REPLICATES))
    groups = int(np.clip(summary.data.rows_used // FEWEST_IN_A_GROUP, 2, GROUPS))
    copies = [
        _simulate(model, rows, draws, groups, rng)
        for rows, draws in thinned_copies(model, fit.draws, -(-replicates // len(model.copies)))
    ]
    checks = []
    for name in copies[0]:
        observed, replicated = np.concatenate([copy[name] for copy in copies if name in copy], axis=1)
        p_value = np.mean(np.where(np.isclose(replicated, observed, rtol=1e-9, atol=0), 0.5, replicated > observed))
        checks.append(
            Statistic(
                name=name,
                observed=observed.mean(),
                replicated=interval(replicated, level),
                p_value=p_value,
                surprising=bool(min(p_value, 1 - p_value) < (1 - level) / 2),
            )
        )
    odd = [check.name for check in checks if check.surprising]
    note = f"The fit does not reproduce {listed(odd)}." if odd else "The fit reproduces every statistic checked."
    chance = f" By chance alone, expect up to {len(checks) * (1 - level):.1f} of the {len(checks)} to stand out."
    return Predictive(
        converged=fit.converged,
        notes=[note + chance * bool(odd)],
        level=level,
        replicates=len(replicated),
        statistics=[check for check in checks if not check.name.startswith("Fitted group")],
        calibration=[check for check in checks if check.name.startswith("Fitted group")],
        quantity="Events per unit of person-time" if summary.spec.outcome.person_time else "Mean outcome",
    )


def _simulate(model: Model, rows: Rows, draws: Floats, groups: int, rng: np.random.Generator) -> dict[str, Floats]:
    """For each statistic, the observed and the replicated value (2 x draws)."""
    replicate = FAMILIES[rows.family].replicate
    assert replicate is not None
    fitted = predictor(model, rows.x, draws.mean(axis=0, keepdims=True))[0]
    measures = _statistics(rows, fitted) | _calibration(rows, fitted, groups)
    blocks = []
    for some in np.array_split(draws, min(len(draws), -(-len(draws) * len(rows.y) // BLOCK_CELLS))):
        y = replicate(rows, predictor(model, rows.x, some), residual_variance(model, some), rng)
        blocks.append([measure(y) for measure in measures.values()])
    return {
        name: np.array(np.broadcast_arrays(measure(rows.y[None]), replicated))
        for (name, measure), replicated in zip(measures.items(), np.concatenate(blocks, axis=1), strict=True)
    }


def _statistics(rows: Rows, fitted: Floats) -> dict[str, Measure]:
    """Mostly features that the fit does not match by construction."""
    if rows.family == "gaussian":
        return {
            "Mean": lambda y: y.mean(axis=1),
            "SD": lambda y: y.std(axis=1),
            "Lowest value": lambda y: y.min(axis=1),
            "Highest value": lambda y: y.max(axis=1),
            "Skewness of residuals": lambda y: _moment(y - fitted, 3),
            "Kurtosis of residuals": lambda y: _moment(y - fitted, 4),
        }
    if rows.family == "poisson":
        mean = expected_counts(rows, fitted)
        return {
            "Events": lambda y: y.sum(axis=1),
            "Rows with no event": lambda y: (y == 0).sum(axis=1).astype(float),
            "Highest count": lambda y: y.max(axis=1),
            "Mean squared Pearson residual": lambda y: ((y - mean) ** 2 / mean).mean(axis=1),
        }
    if rows.group is None:
        return {"Cases": lambda y: y.sum(axis=1)}
    riskier = _within_sets(rows, fitted) > 0
    return {"Cases at more risk than their set's average": lambda y: y @ riskier}


def _calibration(rows: Rows, fitted: Floats, groups: int) -> dict[str, Measure]:
    """The mean outcome, or the rate, in groups of rows by fitted value. Rows that tie stay together."""
    score = _within_sets(rows, fitted)
    cuts = np.quantile(score, np.arange(1, groups) / groups, method="lower")
    _, group = np.unique(np.searchsorted(cuts, score), return_inverse=True)
    sizes = np.bincount(group, rows.person_time)

    def mean(number: int) -> Measure:
        members = np.flatnonzero(group == number)
        return lambda y: y[:, members].sum(axis=1) / sizes[number]

    return {f"Fitted group {number + 1}": mean(number) for number in range(len(sizes))}


def _within_sets(rows: Rows, fitted: Floats) -> Floats:
    if rows.group is None:
        return fitted
    return fitted - (np.bincount(rows.group, fitted) / np.maximum(np.bincount(rows.group), 1))[rows.group]


def _moment(residuals: Floats, order: int) -> Floats:
    centred = residuals - residuals.mean(axis=1, keepdims=True)
    squares = centred * centred
    return (squares * (centred if order == 3 else squares)).mean(axis=1) / squares.mean(axis=1) ** (order / 2)
