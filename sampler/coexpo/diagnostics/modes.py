"""How the draws fell among the modes of a posterior whose prior conflicts with its data."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from coexpo.diagnostics.convergence import RARE_STATE, diagnose
from coexpo.numerics.arrays import Floats, Ints

WEIGHTY = 0.005  # a mode with this share of the posterior must have draws, and one with no share must have fewer
FEWEST_SWITCHES = 20


def nearest_mode(thetas: Floats, centres: ArrayLike, sds: ArrayLike) -> Ints:
    """In units that all modes share, so that a narrow mode keeps its heavy tails."""
    return np.argmin([np.sum(((thetas - centre) / sds) ** 2, axis=-1) for centre in np.asarray(centres)], axis=0)


class Conflict(NamedTuple):
    """What a pilot run found where the prior conflicts with the data. It is stored as JSON.

    `columns` of the draws are in conflict, and `estimates` has their values by maximum likelihood. Each mode has its
    coefficients' `centres`, with any intercept taken at the columns' `means`, and a rough share of the posterior.
    `sds` are the widest mode's. The `live` ones may have weight, and come weightiest first.
    """

    columns: list[int]
    estimates: list[float]
    means: list[float]
    centres: list[list[float]]
    sds: list[float]
    shares: list[float]
    live: list[int]

    def modes_of(self, draws: Floats) -> Ints:
        thetas, slopes = draws[:, : len(self.centres[0])].copy(), len(self.means)
        thetas[:, slopes:] += (thetas[:, :slopes] @ self.means)[:, None]
        return nearest_mode(thetas, self.centres, self.sds)


class Visits(NamedTuple):
    """`shares` are those of the modes that may have weight, in the first copy that has a conflict.

    `missed` says that the draws and the modes' weights disagree, and `stuck` that chains hardly change mode.
    `ess` is that of the least well known share, among those over 1%.
    """

    shares: Sequence[float] = ()
    missed: bool = False
    stuck: bool = False
    ess: float = np.inf


def visits(draws: Floats, conflicts: Sequence[Conflict | None]) -> Visits:
    pairs = zip(np.split(draws, len(conflicts) or 1), conflicts, strict=False)
    if not (copies := [_visits(own, conflict) for own, conflict in pairs if conflict and len(conflict.centres) > 1]):
        return Visits()
    shares, missed, stuck, ess = zip(*copies, strict=True)
    return Visits(shares[0], any(missed), any(stuck), min(ess))


def _visits(draws: Floats, conflict: Conflict) -> Visits:

    modes = np.array([conflict.modes_of(chain) for chain in draws])
    shares = np.bincount(modes.ravel(), minlength=len(conflict.centres)) / modes.size
    # R-hat would show a mode that chains start in and cannot leave, but not one that no chain started in.
    needed = [m for place, m in enumerate(conflict.live) if conflict.shares[m] > WEIGHTY or place >= len(draws)]
    missed = not shares[needed].all() or 1 - shares[conflict.live].sum() > WEIGHTY
    mixed = np.flatnonzero((shares >= RARE_STATE) & (shares <= 1 - RARE_STATE))
    ess = np.fmin.reduce([diagnose((modes == m).astype(float), 1, False).ess_bulk for m in mixed], initial=np.inf)
    stuck = (missed or len(mixed) > 0) and np.count_nonzero(np.diff(modes)) < FEWEST_SWITCHES
    return Visits(shares[conflict.live].tolist(), bool(missed), bool(stuck), float(ess))
