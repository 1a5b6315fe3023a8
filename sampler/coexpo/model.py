"""A model as numbers alone: what a design hands to the chains."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from coexpo.spec.prior import ModelName
from coexpo.spec.whole import FamilyName

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]


class InverseGamma(NamedTuple):
    shape: float
    scale: float


class Gamma(NamedTuple):
    shape: float
    scale: float


class Beta(NamedTuple):
    alpha: float
    beta: float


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
    `variance_names` has the draws' column name for each variance.
    """

    model: ModelName
    mean: Floats
    variances: tuple[float | InverseGamma, ...]
    variance_group: Ints
    variance_names: tuple[str, ...] = ("variance",)
    second_stage: SecondStage | None = None
    concentration: float | Gamma | None = None
    null_probability: float | Beta | None = None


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
    def hyperparameters(self) -> tuple[str, ...]:
        """Names of the last columns of a draw, which follow the exposures, the covariates and the intercept."""
        effects = self.effects
        names = [n for n, v in zip(effects.variance_names, effects.variances, strict=True) if isinstance(v, tuple)]
        if effects.second_stage:
            names += effects.second_stage.names
        if isinstance(effects.concentration, Gamma):
            names.append("concentration")
        if isinstance(effects.null_probability, Beta):
            names.append("null_probability")
        if effects.concentration is not None:
            names.append("clusters")
        if isinstance(self.residual, InverseGamma):
            names.append("residual_variance")
        return tuple(names)
