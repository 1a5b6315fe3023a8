"""The priors that apply where a spec gives none.

None depends on a column's units: effects are per standard deviation or per flag, and `spread` is the standard
deviation of a Gaussian outcome (1 in the other families, whose effects are log ratios).
"""

from typing import Any

from coexpo.spec.prior import AlphaBeta, CovariatePrior, InterceptPrior, Normal, Prior, ShapeScale

FLAG_VARIANCE = 0.35
PER_SD_VARIANCE = 0.1
GAUSSIAN_FACTOR = 0.3
"""A standardised difference is about a log odds ratio divided by 1.8."""
VARIANCE_SHAPE = 1.0
RANGE_SHAPE = 3.0
"""The shape of a variance whose prior mean is set by a range of effects; it must be above 1."""
CONCENTRATION = ShapeScale(shape=1, scale=1)
NULL_PROBABILITY = AlphaBeta(alpha=1, beta=1)
WIDE = 100.0
TARGET_ESS = 1000
DRAWS_PER_TARGET = 100


def with_defaults(prior: Prior, flags: int, others: int, spread: float | None) -> Prior:
    """Fill in what a prior leaves out, for this many 0/1 and other exposures. `spread` is None unless Gaussian."""
    typical = (FLAG_VARIANCE if flags >= others else PER_SD_VARIANCE) * (GAUSSIAN_FACTOR * spread**2 if spread else 1)
    defaults: dict[str, Any] = {
        "mean": 0.0,
        "variance": typical if prior.model == "P1" else ShapeScale(shape=VARIANCE_SHAPE, scale=typical / 4),
    }
    if prior.model == "P2":
        defaults["variance_by"] = "shared"
    if prior.model in ("SP1", "SP2"):
        defaults["concentration"] = CONCENTRATION
    if prior.model == "SP2":
        defaults["null_probability"] = NULL_PROBABILITY
    return prior.replace(**{key: value for key, value in defaults.items() if getattr(prior, key) is None})


def second_stage(reach: float, spread: float | None) -> Normal:
    """The prior of a second-stage coefficient whose term is at most `reach` in size."""
    return Normal(variance=((spread or 1) / reach) ** 2)


def covariates(spread: float | None) -> CovariatePrior:
    return CovariatePrior(variance=WIDE * (spread or 1) ** 2, per="sd")


def intercept(level: float, spread: float | None) -> InterceptPrior:
    return InterceptPrior(mean=level, variance=WIDE * (spread or 1) ** 2, at="means")


def residual(spread: float) -> ShapeScale:
    """Worth a fiftieth of a row, and small enough not to mask a residual that is a thousandth of the outcome's."""
    return ShapeScale(shape=0.01, scale=1e-6 * spread**2)
