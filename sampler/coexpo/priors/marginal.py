"""What a prior implies for the effects, with its hyperparameters integrated out by quadrature."""

from functools import lru_cache

import numpy as np

from coexpo.numerics.arrays import Floats
from coexpo.numerics.distributions import Beta, Distribution, quantile
from coexpo.priors.effects import EffectPrior

NODES = 96
COVERAGE = 0.95


@lru_cache(maxsize=256, typed=True)  # typed, since Gamma(1, 1) and Beta(1, 1) are equal as tuples
def nodes(hyperparameter: float | Distribution) -> tuple[Floats, Floats]:
    """Values and weights that give an expectation: Gauss-Legendre over the distribution's quantiles."""
    if not isinstance(hyperparameter, tuple):
        return np.array([hyperparameter], dtype=float), np.ones(1)
    from scipy import special

    points, weights = special.roots_sh_legendre(NODES)
    return quantile(hyperparameter, points), weights


def centres(prior: EffectPrior) -> Floats:
    stage = prior.second_stage
    return prior.units * (prior.mean + stage.z @ stage.mean if stage else prior.mean)


def scale_mixture(prior: EffectPrior, j: int) -> tuple[Floats, Floats]:
    """Effect j, if not zero, is normal about its centre with one of these SDs, which have these weights."""
    variances, weights = nodes(prior.variance_prior(prior.variance_group[j]))
    stage = prior.second_stage
    return prior.units[j] * np.sqrt(variances + (stage.z[j] ** 2 @ stage.variance if stage else 0)), weights


def density(prior: EffectPrior, j: int, grid: Floats) -> Floats:
    """The prior density of effect j, which integrates to the probability that it is not zero."""
    sds, weights = scale_mixture(prior, j)
    z = (grid[:, None] - centres(prior)[j]) / sds
    return np.exp(-(z**2) / 2) @ (weights / sds) / np.sqrt(2 * np.pi) * (1 - (prob_all_zero(prior, 1) or 0))


def half_widths(prior: EffectPrior) -> Floats:
    """For each effect, the distance from its centre that holds 95% of its non-zero values."""
    found: dict[bytes, float] = {}
    widths = []
    for j in range(len(prior.mean)):
        sds, weights = scale_mixture(prior, j)
        if (key := sds.tobytes()) not in found:
            found[key] = _half_width(sds, weights)
        widths.append(found[key])
    return np.array(widths)


def _half_width(sds: Floats, weights: Floats) -> float:
    """Bisect on the log scale, between the quantiles of the narrowest and the widest normal."""
    from scipy import special

    low, high = special.ndtri((1 + COVERAGE) / 2) * np.array([sds.min(), sds.max()])
    while high > low * (1 + 1e-9):
        middle = np.sqrt(low * high)
        low, high = (middle, high) if special.ndtr(middle / sds) @ weights < (1 + COVERAGE) / 2 else (low, middle)
    return float(high)


def prob_all_zero(prior: EffectPrior, size: int) -> float | None:
    """Under SP2, that `size` given effects are all zero: E prod_{i < size} (lambda pi + i) / (lambda + i)."""
    if prior.null_probability is None or prior.concentration is None:
        return None
    if size == 1:
        null = prior.null_probability
        return null.alpha / (null.alpha + null.beta) if isinstance(null, Beta) else null
    (concentration, across), (null_probability, down) = nodes(prior.concentration), nodes(prior.null_probability)
    product = np.ones((len(down), len(across)))
    for i in range(size):
        product *= (np.outer(null_probability, concentration) + i) / (concentration + i)
    return float(down @ product @ across)
