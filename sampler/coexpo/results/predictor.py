"""From draws back to the rows: the linear predictor, for each imputed copy with its own draws."""

from collections.abc import Iterator

import numpy as np

from coexpo.model import Floats, Model, Rows


def thinned_copies(model: Model, draws: Floats, most: int) -> Iterator[tuple[Rows, Floats]]:
    """Each copy's rows, with at most `most` of its draws (draws x columns) at even steps through its chains."""
    for rows, chains in zip(model.copies, np.split(draws, len(model.copies)), strict=True):
        total = chains.shape[0] * chains.shape[1]
        kept = min(most, total)
        yield rows, np.asarray(chains[np.divmod(np.arange(kept) * total // kept, chains.shape[1])])


def predictor(model: Model, x: Floats, draws: Floats) -> Floats:
    """Draws x rows, with the intercept and without log person-time."""
    slopes = x.shape[1]
    eta = draws[:, :slopes] @ x.T
    if model.intercept:
        eta += draws[:, slopes, None]
    return eta


def residual_variance(model: Model, draws: Floats) -> Floats | float | None:
    return draws[:, -1] if isinstance(model.residual, tuple) else model.residual
