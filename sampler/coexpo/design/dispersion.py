"""The dispersion of counts whose spec states none."""

import numpy as np

from coexpo.design import defaults
from coexpo.design.findings import Findings
from coexpo.families import poisson
from coexpo.families.maximum_likelihood import climb
from coexpo.model import Rows
from coexpo.numerics.blas import one_thread


@one_thread
def default_dispersion(copies: list[Rows], findings: Findings) -> float:
    """Pearson's estimate if it is above 1 by more than chance, and else 1. It does not depend on the fit's prior."""
    if copies[0].y.max() <= 1:  # each person's status has no variance but that of its mean
        return 1.0
    found = poisson.Pearson._make(np.mean([_pearson(rows) for rows in copies], axis=0))
    if not found.beyond_chance:
        return 1.0
    dispersion = float(f"{found.ratio:.3g}")
    findings.warn(
        f"The counts vary {dispersion:g} times as much as Poisson counts, so the fit is quasi-Poisson, with intervals "
        f"about {dispersion**0.5:.2f} times as wide."
    )
    return dispersion


def _pearson(rows: Rows) -> poisson.Pearson:
    """Of maximum likelihood, in effect. With too few rows for that, the coefficients are shrunk as effects are."""
    likelihood, (size, slopes) = poisson.build(rows, None), rows.x.shape
    variance = defaults.WIDE if size >= 2 * slopes else defaults.PER_SD_VARIANCE
    ridge = np.diag([*(column.var() / variance for column in rows.x.T), 0])
    peak = climb(likelihood, ridge, lambda theta: (-theta @ ridge @ theta / 2, -ridge @ theta), 1e-4)
    eta = rows.x @ peak.theta[:-1] + (peak.theta[-1] - likelihood.centre @ peak.theta[:-1])
    return poisson.pearson(rows, eta, np.trace(np.linalg.solve(peak.information + ridge, peak.information)))
