"""A model as numbers alone: what a design hands to the chains."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from coexpo.spec.prior import ModelName
from coexpo.spec.spec import FamilyName

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]


class Normal(NamedTuple):
    mean: float
    variance: float

    def log_density(self, value: float) -> float:
        """Up to a constant."""
        return -((value - self.mean) ** 2) / (2 * self.variance)


class InverseGamma(NamedTuple):
    shape: float
    scale: float

    def log_density(self, value: float) -> float:
        """Of the log of the value."""
        return Gamma(self.shape, 1 / self.scale).log_density(1 / value)


class Gamma(NamedTuple):
    shape: float
    scale: float

    def log_density(self, value: float) -> float:
        """Of the log of the value."""
        return self.shape * math.log(value / self.scale) - value / self.scale - math.lgamma(self.shape)


class Beta(NamedTuple):
    alpha: float
    beta: float

    def log_density(self, value: float) -> float:
        """Of the logit of the value, up to a constant."""
        return self.alpha * math.log(value) + self.beta * math.log1p(-value)


class BetaPrime(NamedTuple):
    """`scale` times the ratio of two standard gamma variables: an inverse gamma whose scale is gamma."""

    alpha: float
    beta: float
    scale: float


Distribution = Normal | InverseGamma | Gamma | Beta | BetaPrime


@dataclass(frozen=True)
class Rows:
    """The rows of one complete table, all finite.

    `x` holds the k exposures and then the q covariates, uncentred and with no column of ones. It is column-major, and
    the chains use it without a copy. `y` is 0/1, a count or a measurement. `group` numbers the matched sets or the
    strata from 0, in any row order. A Poisson log likelihood is divided by `dispersion`.
    """

    family: FamilyName
    x: Floats
    y: Floats
    person_time: Floats | None = None
    group: Ints | None = None
    time: Floats | None = None
    entry: Floats | None = None
    dispersion: float = 1.0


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

    model: ModelName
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


@dataclass(frozen=True)
class InterceptPrior:
    """A normal prior on the linear predictor of a row whose k + q columns equal `at`."""

    mean: float
    variance: float
    at: Floats


@dataclass(frozen=True)
class Model:
    """Everything that fixes a posterior. `copies` has one entry, or one for each imputed copy of the table.

    `intercept` is None in the families that have none, and `residual` in all but the Gaussian.
    """

    copies: tuple[Rows, ...]
    effects: EffectPrior
    covariate_mean: Floats
    covariate_variance: Floats
    intercept: InterceptPrior | None
    residual: float | InverseGamma | None = None

    @property
    def hyperparameters(self) -> dict[str, Distribution | None]:
        """The last columns of a draw, after the exposures, the covariates and the intercept, with their priors."""
        effects, stage = self.effects, self.effects.second_stage
        priors: dict[str, object] = {name: effects.variance_prior(g) for g, name in enumerate(effects.variance_names)}
        priors["variance_multiplier"] = effects.variance_multiplier
        if stage:
            priors |= zip(stage.names, map(Normal, stage.mean.tolist(), stage.variance.tolist()), strict=True)
        priors |= {"concentration": effects.concentration, "null_probability": effects.null_probability}
        random = {name: prior for name, prior in priors.items() if isinstance(prior, Distribution)}
        clusters = {} if effects.concentration is None else {"clusters": None}
        return random | clusters | ({"residual_variance": self.residual} if isinstance(self.residual, tuple) else {})


def nearest_mode(thetas: Floats, centres: ArrayLike, sds: ArrayLike) -> Ints:
    """In units that all modes share, so that a narrow mode keeps its heavy tails."""
    return np.argmin([np.sum(((thetas - centre) / sds) ** 2, axis=-1) for centre in np.asarray(centres)], axis=0)


class Conflict(NamedTuple):
    """What a pilot run found where the prior conflicts with the data. It is stored as JSON.

    `columns` of the draws are in conflict, and `estimates` has their values by maximum likelihood. Each mode has its
    coefficients' `centres`, with any intercept taken at the columns' `means`, and a rough share of the posterior.
    `sds` are the widest mode's. The `live` ones may have weight, and come weightiest first.
    """

    columns: list[int]
    estimates: list[float]
    means: list[float]
    centres: list[list[float]]
    sds: list[float]
    shares: list[float]
    live: list[int]

    def modes_of(self, draws: Floats) -> Ints:
        thetas, slopes = draws[:, : len(self.centres[0])].copy(), len(self.means)
        thetas[:, slopes:] += (thetas[:, :slopes] @ self.means)[:, None]
        return nearest_mode(thetas, self.centres, self.sds)
