"""The priors that apply where a spec gives none.

None depends on a column's units: effects are per standard deviation or per flag, and `spread` is the standard
deviation of a Gaussian outcome (1 in the other families, whose effects are log ratios). The exposures' priors were
chosen by benchmarks/simulation; docs/priors.md has the figures.
"""

from typing import Any

from coexpo.numerics.distributions import Gamma
from coexpo.priors.models import PRIORS
from coexpo.spec.prior import AlphaBeta, Belief, CovariatePrior, InterceptPrior, MeanVariance, Prior, ShapeScale
from coexpo.spec.sampling_design import GroupPrior

IMPUTED_COPIES = 20
MOST_SUBSTITUTED = 0.1
"""With no substitute stated, a column with a larger share of non-detects is imputed."""
FEWEST_ESS_IN_A_COPY = 200

FLAG_VARIANCE = 0.35
PER_SD_VARIANCE = 0.07
"""What P1 fixes, and the others' prior mean: 95% of ratios within 0.31 to 3.2 for a flag, and 0.60 to 1.7 per SD."""
GAUSSIAN_FACTOR = 0.3
"""A standardised difference is about a log odds ratio divided by 1.8."""
VARIANCE_SHAPE = 3.0
"""Under a heavier tail, a table that the exposures separate completely leaves the effects without a finite variance."""
VARIANCE_MULTIPLIER = ShapeScale(shape=2, scale=0.5)
"""With a mean of 1. A class of a few exposures says little of its own variance, and many classes say much."""
CONCENTRATION = ShapeScale(shape=2, scale=2)
NULL_PROBABILITY = AlphaBeta(alpha=1, beta=1)
SHRUNK_SHAPE = 1.0
"""A shrunk term is then Student's t with 2 degrees of freedom: a few can be large while the rest stay near zero."""
EXPOSURE_MULTIPLIER = Gamma(0.3, 1 / 0.3)
"""With a mean of 1, and most of its mass near zero: an exposure that bends or interacts once is likelier to again."""
GROUPS_FOR_A_MULTIPLIER = 4
CURVE_VARIANCE, DIFFERENCE_VARIANCE, ALL_PRODUCTS_VARIANCE = 0.033, 0.035, 0.15
WIDE = 100.0
TARGET_ESS = 1000
DRAWS_PER_TARGET = 100


def with_defaults(prior: Prior, flags: int, others: int, spread: float | None) -> Prior:
    """Fill in what a prior leaves out, for this many 0/1 and other exposures. `spread` is None unless Gaussian.

    Flags have larger effects than one SD does. Where a model has both, P1 and P2 give each kind its own variance, and
    a variance that has to be shared lies between the two.
    """
    model = PRIORS[prior.model]

    def variance(flag_share: float) -> float | ShapeScale:
        fixed = flag_share * FLAG_VARIANCE + (1 - flag_share) * PER_SD_VARIANCE
        fixed *= GAUSSIAN_FACTOR * spread**2 if spread else 1
        return ShapeScale(shape=VARIANCE_SHAPE, scale=(VARIANCE_SHAPE - 1) * fixed) if model.learns else fixed

    defaults: dict[str, Any] = {"mean": 0.0, "variance": variance(flags / (flags + others))}
    apart = flags and others and "flags" in model.keys and prior.variance_by in (None, "exposure")
    if apart and prior.variance is None:
        own = prior.flags or Belief()
        prior = prior.replace(variance=variance(0), flags=own.replace(variance=own.variance or variance(1)))
    usual = {"variance_by": "shared", "concentration": CONCENTRATION, "null_probability": NULL_PROBABILITY}
    defaults |= {key: value for key, value in usual.items() if key in model.keys}
    return prior.replace(**{key: value for key, value in defaults.items() if getattr(prior, key) is None})


def shrunk(key: str, groups: int, spread: float | None) -> float:
    """The typical variance of a kind of shrunk term. Many products share what a few chosen ones have each."""
    products = min(ALL_PRODUCTS_VARIANCE / groups, DIFFERENCE_VARIANCE)
    variance = {"curves": CURVE_VARIANCE, "products": products, "differences": DIFFERENCE_VARIANCE}[key]
    return variance * (GAUSSIAN_FACTOR * spread**2 if spread else 1)


def second_stage(reach: float, spread: float | None) -> MeanVariance:
    """The prior of a second-stage coefficient whose term is at most `reach` in size."""
    return MeanVariance(variance=((spread or 1) / reach) ** 2)


def covariates(spread: float | None) -> CovariatePrior:
    return CovariatePrior(variance=WIDE * (spread or 1) ** 2, per="sd")


def intercept(level: float, spread: float | None) -> InterceptPrior:
    return InterceptPrior(mean=level, variance=WIDE * (spread or 1) ** 2, at="means")


def groups(spread: float | None) -> GroupPrior:
    return GroupPrior(scale=spread or 1)
