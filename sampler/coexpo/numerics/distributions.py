"""The distributions of hyperparameters.

`log_density` is up to a constant, and is that of the value on the whole line: its log if it is positive, and its logit
if it is a probability.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from coexpo.numerics.arrays import Floats

_TINY = 1e-200


class Normal(NamedTuple):
    mean: float
    variance: float

    def log_density(self, value: float) -> float:
        return -((value - self.mean) ** 2) / (2 * self.variance)


class Gamma(NamedTuple):
    shape: float
    scale: float

    def log_density(self, value: float) -> float:
        return self.shape * math.log(value) - value / self.scale


class InverseGamma(NamedTuple):
    shape: float
    scale: float

    def log_density(self, value: float) -> float:
        return -self.shape * math.log(value) - self.scale / value


class Beta(NamedTuple):
    alpha: float
    beta: float

    def log_density(self, value: float) -> float:
        return self.alpha * math.log(value) + self.beta * math.log1p(-value)


class BetaPrime(NamedTuple):
    """`scale` times the ratio of two standard gamma variables: an inverse gamma whose scale is gamma."""

    alpha: float
    beta: float
    scale: float


class HalfT(NamedTuple):
    degrees: float
    scale: float


Distribution = Normal | Gamma | InverseGamma | Beta | BetaPrime | HalfT


def student_widening(degrees: Any) -> Any:
    """About the factor on a variance that widens a normal 95% interval to Student's."""
    return 1 + 2.8 / degrees


def quantile(distribution: float | Distribution, probability: Floats) -> Floats:
    """A number stands for a hyperparameter that is fixed."""
    from scipy import special

    match distribution:
        case Normal(mean, variance):
            return mean + np.sqrt(variance) * special.ndtri(probability)
        case Gamma(shape, scale):
            return scale * np.maximum(special.gammaincinv(shape, probability), _TINY)
        case InverseGamma(shape, scale):
            return scale / np.maximum(special.gammainccinv(shape, probability), _TINY)
        case Beta(alpha, beta):
            return special.betaincinv(alpha, beta, probability)
        case HalfT(degrees, scale):
            return scale * special.stdtrit(degrees, (1 + probability) / 2)
        case BetaPrime(alpha, beta, scale):
            rest = np.maximum(special.betaincinv(beta, alpha, 1 - probability), _TINY)
            return scale * special.betaincinv(alpha, beta, probability) / rest
    return np.full(len(probability), distribution)
