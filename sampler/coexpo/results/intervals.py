"""Means, intervals and probabilities from the draws of one quantity."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from coexpo.numerics.arrays import Floats, quantiles
from coexpo.numerics.distributions import Distribution, quantile
from coexpo.priors import marginal
from coexpo.priors.effects import EffectPrior
from coexpo.schemas.summary import LEVEL, Estimate, Interval, PriorRange

LARGEST_LOG = 700.0
FEWEST_NONZERO = 20


def interval(values: np.ndarray, level: float) -> Interval:
    lower, median, upper = quantiles(np.sort(values, axis=None), ((1 - level) / 2, 0.5, (1 + level) / 2))
    return Interval(median=median, lower=lower, upper=upper)


def as_ratio(effect: Interval) -> Interval:
    """The exponential of a log ratio, held below the largest float."""
    median, lower, upper = np.exp(np.minimum([effect.median, effect.lower, effect.upper], LARGEST_LOG))
    return Interval(median=median, lower=lower, upper=upper)


def estimate(values: Floats, level: float, ratio: bool, spike: bool = False) -> Estimate:
    """Summarise draws. `ratio` says that they are log ratios, and `spike` that they can be exactly zero."""
    effect = interval(values, level)
    with np.errstate(over="ignore", invalid="ignore"):
        mean, sd = values.mean(), values.std(ddof=min(1, values.size - 1))
    return Estimate(
        **dict(effect),
        mean=finite(mean),
        sd=finite(sd),
        ratio=as_ratio(effect) if ratio else None,
        prob_positive=np.count_nonzero(values > 0) / values.size,
        prob_zero=np.count_nonzero(values == 0) / values.size if spike else None,
    )


def estimate_if_nonzero(values: Floats, level: float, ratio: bool) -> Estimate | None:
    """The effect given that it is not zero; None if too few draws say."""
    nonzero = values[values != 0]
    return estimate(nonzero, level, ratio) if len(nonzero) >= FEWEST_NONZERO else None


def finite(value: float | None) -> float | None:
    return float(value) if value is not None and np.isfinite(value) else None


def prior_interval(hyperparameter: Distribution) -> Interval:
    lower, median, upper = quantile(hyperparameter, np.array([(1 - LEVEL) / 2, 0.5, (1 + LEVEL) / 2])).tolist()
    return Interval(median=median, lower=lower, upper=upper)


def prior_ranges(prior: EffectPrior, names: Sequence[str], ratio: bool) -> list[PriorRange]:
    """The 95% ranges, with the exposures that share one listed together."""
    sharing = defaultdict(list)
    for name, centre, width in zip(names, marginal.centres(prior), marginal.half_widths(prior), strict=True):
        sharing[Interval(median=centre, lower=centre - width, upper=centre + width)].append(name)
    return [
        PriorRange(exposures=members, effect=effect, ratio=as_ratio(effect) if ratio else None)
        for effect, members in sharing.items()
    ]
