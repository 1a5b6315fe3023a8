"""Maximum likelihood for each exposure, alone and mutually adjusted, with Rubin's rules over imputed copies."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from coexpo.design.design import Design
from coexpo.families.maximum_likelihood import maximise
from coexpo.numerics.arrays import Floats
from coexpo.numerics.blas import one_thread
from coexpo.schemas.summary import Interval

NORMAL_DEGREES = 1e12


class Wald(NamedTuple):
    estimate: float
    standard_error: float
    degrees: float

    def interval(self, level: float) -> Interval:
        from scipy.special import stdtrit

        half = stdtrit(self.degrees, (1 + level) / 2) * self.standard_error
        return Interval(median=self.estimate, lower=self.estimate - half, upper=self.estimate + half)


@one_thread
def single(design: Design) -> list[Wald | None]:
    """Each exposure with the covariates alone; None if inestimable. A categorical one's levels are fitted together."""
    exposures = [each.columns for each in design.variables if each.columns[0] in design.model.layout["exposures"]]
    return [each for columns in exposures for each in _fitted(design, list(columns))]


def adjusted(design: Design) -> list[Wald | None]:
    """All exposures in one model; None if inestimable."""
    return _fitted(design, list(range(len(design.exposures))))


def _fitted(design: Design, exposures: list[int]) -> list[Wald | None]:
    k, size = len(design.exposures), len(exposures)
    columns = [*exposures, *design.model.layout["covariates"]]
    fits = [maximise(rows if size == k else replace(rows, x=rows.x.T[columns].T)) for rows in design.model.copies]
    inestimable = np.any([fit.inestimable[:size] for fit in fits], axis=0)
    estimates = np.array([fit.values[:size] for fit in fits])
    variances = np.array([fit.covariance.diagonal()[:size] for fit in fits])
    degrees = fits[0].residual_df or NORMAL_DEGREES
    return [None if inestimable[j] else rubin(estimates[:, j], variances[:, j], degrees) for j in range(size)]


def rubin(estimates: Floats, variances: Floats, degrees: float) -> Wald:
    """Pool one coefficient over imputed copies, with the degrees of freedom of Barnard and Rubin (1999)."""
    copies = len(estimates)
    between = (1 + 1 / copies) * estimates.var(ddof=1) if copies > 1 else 0.0
    total = variances.mean() + between
    if between:
        missing = between / total
        observed = (degrees + 1) / (degrees + 3) * degrees * (1 - missing)
        degrees = 1 / (missing**2 / (copies - 1) + 1 / observed)
    return Wald(float(estimates.mean()), float(np.sqrt(total)), degrees)
