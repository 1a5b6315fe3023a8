"""A continuous outcome. A QR decomposition leaves one row for each coefficient, and eta is those rows' residual.

An InvGamma(shape, scale) residual variance is integrated out, which leaves -(shape + n/2) log(scale + RSS/2), and is
drawn afterwards given each draw's RSS.
"""

import math
from typing import Any

import numpy as np

from coexpo.families.likelihood import TERMS, Data, Family, Likelihood, Mixture, Outcome, Residual
from coexpo.model import Floats, InverseGamma, Rows
from coexpo.numerics.jit import kernel
from coexpo.numerics.linear import dot

_QR_ROWS = 4096


@kernel(TERMS)
def terms(outcome: Outcome, start: int, eta: Floats, differentiate: bool, scratch: Floats) -> float:
    """A shape of zero marks a known variance, which is then `scale`."""
    shape, scale = outcome.values[0, 0], outcome.values[0, 1]
    half_squares = dot(eta, eta, len(eta)) / 2
    if not differentiate:
        return -shape * math.log(scale + half_squares) if shape else -half_squares / scale
    precision = shape / (scale + half_squares) if shape else 1 / scale
    for i in range(len(eta)):
        eta[i] *= -precision
    return 0.0


def _triangle(rows: Rows, centre: Floats) -> Floats:
    """R of the centred [x, 1, y]."""
    triangle: Any = np.empty((0, len(centre) + 2))
    for start in range(0, len(rows.y), _QR_ROWS):
        x, y = rows.x[start : start + _QR_ROWS], rows.y[start : start + _QR_ROWS]
        triangle = np.linalg.qr(np.vstack([triangle, np.column_stack([x - centre, np.ones(len(y)), y])]), mode="r")
    return triangle


def build(rows: Rows, residual: Residual) -> Likelihood:
    assert residual is not None
    centre = rows.x.mean(axis=0)
    triangle = _triangle(rows, centre)
    size, response = len(triangle), triangle[:, -1]
    random = isinstance(residual, InverseGamma)
    shape, scale = (residual.shape + len(rows.y) / 2, residual.scale) if isinstance(residual, tuple) else (0, residual)
    outcome = Outcome(np.array([[shape, scale]], dtype=float))
    data = Data(triangle[:, :-1].T.copy(), -response, np.zeros(len(centre) + 1), np.array([0, size]), outcome)

    def weights(eta: Floats) -> Floats:
        return np.full(size, shape / (scale + eta @ eta / 2) if random else 1 / scale)

    def augment(eta: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
        return np.zeros(size), weights(eta) * (rng.gamma(shape) / shape if random else 1)

    def variance(log_likelihood: Floats, rng: np.random.Generator) -> Floats:
        return np.exp(-log_likelihood / shape) / rng.gamma(shape, size=len(log_likelihood))

    start = np.r_[np.zeros(len(centre)), rows.y.mean()]
    # With few rows to spare the residual variance ranges over orders of magnitude, which no single quadratic covers.
    few_rows = random and len(rows.y) < 3 * len(start)
    mixture = Mixture(shape, shape / (scale + len(rows.y) * float(rows.y.var()) / 4)) if few_rows else Mixture()
    nuisance = variance if random else None
    return Likelihood(
        terms, data, centre, start, weights, augment, nuisance, row_work=2, separable=False, mixture=mixture
    )


def pointwise(rows: Rows, eta: Floats, variance: Floats | float) -> Floats:
    variance = np.reshape(variance, (-1, 1))
    return -((rows.y - eta) ** 2 / variance + np.log(2 * np.pi * variance)) / 2


def replicate(rows: Rows, eta: Floats, variance: Floats | float, rng: np.random.Generator) -> Floats:
    return rng.normal(eta, np.sqrt(np.reshape(variance, (-1, 1))))


FAMILY = Family(None, True, "row", terms, build, pointwise, replicate)
