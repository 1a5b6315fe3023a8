"""Each effect's prior and posterior density, with any mass at zero kept apart."""

import numpy as np

from coexpo.diagnostics.columns import each_column
from coexpo.numerics.arrays import Floats, quantiles
from coexpo.priors import marginal
from coexpo.record import Record
from coexpo.results.base import Result, ResultRequest
from coexpo.results.intervals import FEWEST_NONZERO
from coexpo.results.posterior import Posterior
from coexpo.schemas.answers import Answer, Scale

PRIOR_POINTS = 60
POSTERIOR_POINTS = 120


class Density(Record):
    """Densities on the coefficient's scale. Each integrates to one less its mass at zero, and may run off the grid."""

    name: str
    grid: list[float]
    prior: list[float]
    posterior: list[float]
    prior_prob_zero: float | None
    prob_zero: float | None


class Densities(Scale, Answer):
    exposures: list[Density]


def densities(fit: Posterior, _: ResultRequest) -> Densities:
    """The grid spans the prior's 95% range, and is finer where the posterior is."""
    prior, summary, exposures = fit.design.model.effects, fit.summary, fit.summary.exposures
    centres, widths = marginal.centres(prior), marginal.half_widths(prior)
    curves = []
    for j, values in enumerate(each_column(fit.draws, summary.block("exposures"))):
        fine, posterior = _smoothed(values)
        reach = min(widths[j], 50 * np.ptp(fine)) if len(fine) > 1 else widths[j]
        grid = np.union1d(fine, centres[j] + np.linspace(-reach, reach, PRIOR_POINTS))
        curves.append(
            Density(
                name=exposures[j].name,
                grid=grid.tolist(),
                prior=marginal.density(prior, j, grid).tolist(),
                posterior=np.interp(grid, fine, posterior, left=0, right=0).tolist(),
                prior_prob_zero=exposures[j].prior_prob_zero,
                prob_zero=exposures[j].prob_zero,
            )
        )
    return Densities(converged=summary.converged, measure=summary.measure, ratio=summary.ratio, exposures=curves)


def _smoothed(values: Floats) -> tuple[Floats, Floats]:
    """A binned kernel estimate of the non-zero draws, with Silverman's bandwidth."""
    from scipy.ndimage import gaussian_filter1d

    nonzero = np.sort(values[values != 0])
    if len(nonzero) < FEWEST_NONZERO or nonzero[0] == nonzero[-1]:
        return np.zeros(1), np.zeros(1)
    low, first, third, high = quantiles(nonzero, (0.001, 0.25, 0.75, 0.999))
    bandwidth = 0.9 * ((third - first) / 1.349 or nonzero.std()) * min(len(nonzero), 5000) ** -0.2
    counts, edges = np.histogram(nonzero, POSTERIOR_POINTS, (low - 4 * bandwidth, high + 4 * bandwidth))
    step = edges[1] - edges[0]
    return edges[:-1] + step / 2, gaussian_filter1d(counts / (values.size * step), bandwidth / step, mode="constant")


DENSITIES = Result(
    name="densities",
    description="Each effect's prior and posterior density, with any mass at zero apart.",
    compute=densities,
    request=ResultRequest,
    answer=Densities,
)
