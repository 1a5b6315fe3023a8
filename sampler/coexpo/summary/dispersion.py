"""Whether counts vary more than a Poisson model allows, which would make every interval too narrow."""

from typing import NamedTuple

import numpy as np

from coexpo.model import Floats, Model, Rows
from coexpo.summary.predictor import expected_counts, predictor, thinned_copies

NEGLIGIBLE_EXCESS = 1.2  # intervals a tenth too narrow
ONE_SIDED_FIVE_PERCENT = 1.645
FEWEST_DEGREES = 3
CELLS = 4_000_000


class Dispersion(NamedTuple):
    pearson: float
    excessive: bool


def dispersion(model: Model, draws: Floats) -> Dispersion | None:
    """Pearson's chi-square over its degrees of freedom, averaged over imputed copies; None if there are too few.

    It is excessive if it is above the dispersion that the fit assumed by more than chance and by enough to matter.
    """
    if model.copies[0].family != "poisson":
        return None
    statistic, degrees, variance = np.mean([_pearson(model, *copy) for copy in thinned_copies(model, draws, 1000)], 0)
    if degrees < FEWEST_DEGREES:
        return None
    beyond_chance = statistic > degrees + ONE_SIDED_FIVE_PERCENT * np.sqrt(variance)
    excessive = bool(beyond_chance and statistic / degrees > NEGLIGIBLE_EXCESS)
    return Dispersion(float(statistic / degrees * model.copies[0].dispersion), excessive)


def _pearson(model: Model, rows: Rows, draws: Floats) -> tuple[float, float, float]:
    """The statistic in units of the assumed dispersion, its degrees of freedom, and its variance if that is right.

    A shrunken fit uses fewer degrees of freedom than it has coefficients: the sum of its leverages, mu Var(eta).
    """
    centre = predictor(model, rows.x, draws.mean(axis=0, keepdims=True))[0]
    mean = expected_counts(rows, centre)
    some = draws[:: -(-len(draws) * len(mean) // CELLS)]
    leverages = mean / rows.dispersion * np.mean((predictor(model, rows.x, some) - centre) ** 2, axis=0)
    degrees = len(mean) - np.minimum(leverages, 1).sum()
    terms = (rows.y - mean) ** 2 / (mean * rows.dispersion)
    # A term's variance is 2 + 1 / mu, but a tiny mean adds to the sum only if its event did occur.
    skew = np.sum(rows.y * rows.dispersion / mean**2 * (mean < 1) + rows.dispersion / mean * (mean >= 1))
    return terms.sum(), degrees, 2 * degrees + skew
