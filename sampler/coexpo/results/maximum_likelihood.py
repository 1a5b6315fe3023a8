"""Maximum likelihood for each exposure, alone and mutually adjusted, with Rubin's rules over imputed copies."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from coexpo.design.design import Design
from coexpo.families.maximum_likelihood import Coefficients, maximise
from coexpo.numerics.arrays import Floats
from coexpo.numerics.blas import one_thread
from coexpo.schemas.summary import Interval, Summary

NORMAL_DEGREES = 1e12


class Wald(NamedTuple):
    estimate: float
    standard_error: float
    degrees: float

    def interval(self, level: float) -> Interval:
        from scipy.special import stdtrit

        half = stdtrit(self.degrees, (1 + level) / 2) * self.standard_error
        return Interval(median=self.estimate, lower=self.estimate - half, upper=self.estimate + half)

    @property
    def p_value(self) -> float:
        from scipy.special import stdtr

        return float(2 * stdtr(self.degrees, -abs(self.estimate) / max(self.standard_error, 1e-300)))


def notes(summary: Summary) -> list[str]:
    """How maximum likelihood treats a sampling design."""
    if summary.data.survey:
        return ["Maximum likelihood has the same design, with linearised or replicate variances and t intervals."]
    if not (groupings := summary.data.groupings):
        return []
    if sum(each.within is None for each in groupings) > 1:
        return [
            "Maximum likelihood is clustered on the sets of rows that groups link, and is inestimable if "
            "crossed groups link all."
        ]
    averaged = " Its ratios average over the groups, and so can be nearer to 1." * summary.ratio
    return [
        f"Maximum likelihood has no random intercepts, and its errors are clustered on the widest groups.{averaged}"
    ]


@one_thread
def single(design: Design) -> list[Wald | None]:
    """Each exposure with the covariates alone; None if inestimable. A categorical one's levels are fitted together."""
    exposures = [each.columns for each in design.variables if each.columns[0] in design.model.layout["exposures"]]
    return [each for columns in exposures for each in _fitted(design, list(columns))]


def adjusted(design: Design) -> list[Wald | None]:
    """All exposures in one model; None if inestimable."""
    return _fitted(design, list(range(len(design.exposures))))


def of_columns(design: Design, columns: list[Floats]) -> list[Wald | None]:
    """Any columns, given for each imputed copy, with the covariates."""
    covariates, copies = design.model.layout["covariates"], zip(design.model.copies, columns, strict=True)
    wider = (replace(rows, x=np.vstack([own.T, rows.x.T[covariates]]).T, shrunk=0) for rows, own in copies)
    return _pooled(list(map(maximise, wider)), columns[0].shape[1])


def _fitted(design: Design, exposures: list[int]) -> list[Wald | None]:
    if len(exposures) == design.model.layout["covariates"].start:  # the matrix serves as it is
        return _pooled(list(map(maximise, design.model.copies)), len(exposures))
    return of_columns(design, [rows.x.T[exposures].T for rows in design.model.copies])


def _pooled(fits: list[Coefficients], size: int) -> list[Wald | None]:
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
