"""When to stop sampling: a function of the draws alone, so that a seed fixes a run's length too."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from coexpo import limits
from coexpo.design.design import Design
from coexpo.diagnostics.columns import map_columns
from coexpo.diagnostics.convergence import Mixing, diagnose
from coexpo.diagnostics.modes import Conflict, Visits, visits
from coexpo.numerics.arrays import Floats

MAX_RHAT = 1.01
TAIL_SHARE = 0.4
FIXED_RUN_ESS = 400  # what a run of fixed length must reach to count as converged
FIRST_DRAWS_PER_EFFECTIVE = 1.4
MARGIN = 1.15
MAX_GROWTH = 8
STEP = 50
SUSPECTS = 6
BATCHES = 16
PATIENCE = 2500  # draws a chain, after which chains that hardly change mode are given up

Conflicts = Sequence[Conflict | None]
"""One for each imputed copy."""


class Verdict(NamedTuple):
    """`next_target` is the draws a chain to run to, or None to stop; `diagnostics` then has every column's."""

    next_target: int | None
    converged: bool
    fraction: float
    diagnostics: list[Mixing] | None = None
    modes: Visits = Visits()


def first_target(design: Design) -> int:
    """The draws a chain at which to check first."""
    sampling = design.spec.sampling
    if sampling.draws:
        return sampling.draws
    return _round_up(design, max(2 * STEP, FIRST_DRAWS_PER_EFFECTIVE * target_ess(design) / sampling.chains))


def check_progress(design: Design, draws: Floats, conflicts: Conflicts = ()) -> Verdict:
    """Judge draws of shape (chains * copies, draws, columns), and predict how many are needed.

    A few columns that look worst are diagnosed first, and if they fail the rest are spared.
    """
    done, fixed = draws.shape[1], design.spec.sampling.draws
    if fixed and done < fixed:
        return Verdict(fixed, False, done / fixed)
    modes = visits(draws, conflicts)
    if done >= _most_draws(design) or (modes.stuck and done >= PATIENCE):
        return final_verdict(design, draws, conflicts)
    found = _diagnose(design, draws, _suspects(design, draws))
    if _worst(design, found, modes) <= 1:
        found |= _diagnose(design, draws, [j for j in range(draws.shape[2]) if j not in found])
    if (growth := _worst(design, found, modes)) <= 1:
        return Verdict(None, True, 1.0, [found[j] for j in sorted(found)], modes)
    target = _round_up(design, done * min(MARGIN * growth, MAX_GROWTH))
    return Verdict(target, False, done / max(target, min(done * growth, _most_draws(design))))


def final_verdict(design: Design, draws: Floats, conflicts: Conflicts = ()) -> Verdict:
    """Judge every column of a run that goes no further."""
    found, modes = _diagnose(design, draws, list(range(draws.shape[2]))), visits(draws, conflicts)
    return Verdict(None, _worst(design, found, modes) <= 1, 1.0, list(found.values()), modes)


def target_ess(design: Design) -> int:
    return design.spec.sampling.target_ess or FIXED_RUN_ESS


def shortfall(mixing: Mixing, target: int) -> float:
    """The factor by which the run must grow for one column to pass; at most 1 if it passes, 0 if it is constant.

    Effective sizes grow in proportion to the draws, and R-hat's excess over 1 falls likewise.
    """
    factors = [
        (mixing.rhat - 1) / (MAX_RHAT - 1),
        target / mixing.ess_bulk,
        TAIL_SHARE * target / mixing.ess_tail,
        target / mixing.ess_zero,
    ]
    return float(np.fmax.reduce(factors, initial=0))


def _worst(design: Design, found: dict[int, Mixing], modes: Visits) -> float:
    """The largest shortfall. A run in which no column could be diagnosed is too short, or never moved."""
    columns = max(shortfall(mixing, target_ess(design)) for mixing in found.values()) or math.inf
    return max(columns, math.inf if modes.missed else TAIL_SHARE * target_ess(design) / modes.ess)


def _diagnose(design: Design, draws: Floats, columns: list[int]) -> dict[int, Mixing]:

    copies, spiked = len(design.model.copies), _spiked(design)
    found = map_columns(lambda j, values: diagnose(values, copies, j < spiked), draws, columns)
    return dict(zip(columns, found, strict=True))


def _suspects(design: Design, draws: Floats) -> list[int]:
    """The columns whose values, or whose zeros, have the longest autocorrelation by batch means."""
    chains, done, columns = draws.shape
    length, spiked = done // BATCHES, _spiked(design)
    if length < 2:
        return list(range(columns))
    means = np.empty((chains, BATCHES, columns + spiked))
    variances = np.empty_like(means)
    for chain, batch in np.ndindex(chains, BATCHES):
        values = draws[chain, batch * length : (batch + 1) * length]
        sample = values[:: max(1, length // 64)]
        zeros = np.mean(values[:, :spiked] == 0, axis=0)
        with np.errstate(over="ignore", invalid="ignore"):
            means[chain, batch] = np.concatenate([values.mean(axis=0), zeros])
            variances[chain, batch] = np.concatenate([sample.var(axis=0), zeros * (1 - zeros)])
    by_copy = (len(design.model.copies), -1, columns + spiked)
    with np.errstate(over="ignore", invalid="ignore"):
        between = means.reshape(by_copy).var(axis=1)
        slowness = np.nan_to_num(between / (between + variances.reshape(by_copy).mean(axis=1))).max(axis=0)
    slowness[:spiked] = np.maximum(slowness[:spiked], slowness[columns:])
    return np.argsort(-slowness[:columns], kind="stable")[:SUSPECTS].tolist()


def _spiked(design: Design) -> int:
    """How many of the first columns can be exactly zero."""
    return len(design.exposures) * design.model.effects.model.zeros


def _most_draws(design: Design) -> int:
    sampling = design.spec.sampling
    return sampling.draws or sampling.max_draws or limits.DRAWS


def _round_up(design: Design, draws: float) -> int:
    return min(STEP * math.ceil(draws / STEP), _most_draws(design))
