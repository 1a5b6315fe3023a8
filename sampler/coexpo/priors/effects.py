"""The prior of the effects, as numbers."""

from dataclasses import dataclass, field

import numpy as np

from coexpo.numerics.arrays import Floats, Ints
from coexpo.numerics.distributions import Beta, BetaPrime, Distribution, Gamma, InverseGamma, Normal
from coexpo.priors.models import PriorModel


@dataclass(frozen=True)
class SecondStage:
    """Random coefficients of the prior mean: `z` is k x L, and theta_l ~ N(mean_l, variance_l)."""

    names: tuple[str, ...]
    z: Floats
    mean: Floats
    variance: Floats


@dataclass(frozen=True)
class EffectPrior:
    """The prior of the k exposure effects. A float fixes a hyperparameter.

    Effect j, or under SP1 and SP2 the base measure, is N(mean_j + z_j . theta, variances[variance_group_j]). Under SP1
    and SP2 `mean` is constant, there is one variance, and a second stage is one column of ones (a random mu).
    `variance_names` has the draws' column name for each variance. A `variance_multiplier` multiplies the scale of every
    random variance. All this holds for effect j divided by `units[j]`, which is 1 unless the prior is per SD and the
    column is not.
    """

    model: PriorModel
    mean: Floats
    variances: tuple[float | InverseGamma, ...]
    variance_group: Ints
    variance_names: tuple[str, ...] = ("variance",)
    second_stage: SecondStage | None = None
    concentration: float | Gamma | None = None
    null_probability: float | Beta | None = None
    variance_multiplier: Gamma | None = None
    units: Floats = field(default_factory=lambda: np.ones(1))

    def __post_init__(self) -> None:
        object.__setattr__(self, "units", np.broadcast_to(self.units, self.mean.shape))

    def variance_prior(self, group: int) -> float | InverseGamma | BetaPrime:
        """With any multiplier integrated out."""
        variance, multiplier = self.variances[group], self.variance_multiplier
        if multiplier and isinstance(variance, InverseGamma):
            return BetaPrime(multiplier.shape, variance.shape, variance.scale * multiplier.scale)
        return variance

    @property
    def hyperpriors(self) -> dict[str, Distribution | None]:
        """The prior of each random hyperparameter, by its column in the draws. The number of clusters has none."""
        priors: dict[str, object] = {name: self.variance_prior(g) for g, name in enumerate(self.variance_names)}
        priors["variance_multiplier"] = self.variance_multiplier
        if stage := self.second_stage:
            priors |= zip(stage.names, map(Normal, stage.mean.tolist(), stage.variance.tolist()), strict=True)
        priors |= {"concentration": self.concentration, "null_probability": self.null_probability}
        random = {name: prior for name, prior in priors.items() if isinstance(prior, Distribution)}
        return random | ({"clusters": None} if self.model.clusters else {})


@dataclass(frozen=True)
class ShrunkPrior:
    """The prior of the terms that bend, multiply or modify the exposures' effects. It is independent of theirs.

    Term j, divided by `units[j]`, is normal about 0 with the variance of its `group`. Group g's variance is
    InvGamma(shape, shape x the product of some `multipliers`), whose numbers are in `factors[g]`.
    """

    group: Ints
    units: Floats
    shape: float
    multipliers: tuple[Gamma, ...]
    factors: tuple[tuple[int, ...], ...]
