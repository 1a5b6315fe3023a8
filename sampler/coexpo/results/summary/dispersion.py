"""Whether counts vary more than the fit allowed, which would make every interval too narrow."""

from typing import NamedTuple

import numpy as np

from coexpo.families.base import Rows
from coexpo.families.dispersion import FEWEST_DEGREES, Pearson, pearson
from coexpo.model import Model
from coexpo.numerics.arrays import Floats

NEGLIGIBLE_EXCESS = 1.2  # intervals a tenth too narrow
CELLS = 4_000_000


class Dispersion(NamedTuple):
    pearson: float
    excessive: bool


def dispersion(model: Model, draws: Floats) -> Dispersion | None:
    """Pearson's chi-square over its degrees of freedom, averaged over imputed copies; None if there are too few.

    It is excessive if it is above the dispersion that the fit assumed by more than chance and by enough to matter.
    It has no meaning for weighted rows, or without the intercepts of their groups.
    """
    if "dispersion" not in model.family.allows or model.copies[0].sample:
        return None
    found = Pearson._make(np.mean([_pearson(model, *copy) for copy in model.thinned_copies(draws, 1000)], 0))
    if found.degrees < FEWEST_DEGREES:
        return None
    return Dispersion(found.ratio * model.copies[0].dispersion, found.beyond_chance and found.ratio > NEGLIGIBLE_EXCESS)


def _pearson(model: Model, rows: Rows, draws: Floats) -> Pearson:
    """A shrunken fit uses fewer degrees of freedom than it has coefficients: the sum of its leverages, mu Var(eta)."""
    centre = model.predictor(rows.x, draws.mean(axis=0, keepdims=True))[0]
    some = draws[:: -(-len(draws) * len(centre) // CELLS)]
    spread = np.mean((model.predictor(rows.x, some) - centre) ** 2, axis=0)
    leverages = rows.expected_counts(centre) / rows.dispersion * spread
    return pearson(rows, centre, np.minimum(leverages, 1).sum())
