"""Numbers that a file keeps in single precision, as Stata does by default."""

import numpy as np
from numpy.typing import NDArray

from coexpo.numerics.arrays import Floats

POWERS = np.array([float(10**power) for power in range(23)])  # each of them exact


def as_typed(singles: NDArray[np.float32]) -> Floats:
    """Each number as the short decimal that was rounded to it, if there is one.

    A single 0.03 is 0.0299999993, which would fall below a detection limit of 0.03 and match no code or filter.
    """
    values = singles.astype(float)
    places = np.flatnonzero(np.isfinite(values) & (values != np.rint(values)))
    stored = values[places]
    magnitude = np.floor(np.log10(np.abs(stored))).astype(int)
    for digits in (7, 6):
        scale = POWERS[np.clip(digits - 1 - magnitude, 0, len(POWERS) - 1)]
        short = np.rint(stored * scale) / scale
        same = short.astype(np.float32) == stored
        values[places[same]] = short[same]
    return values
