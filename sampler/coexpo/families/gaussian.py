"""A continuous outcome. A QR decomposition leaves one row for each coefficient, and eta is those rows' residual.

An InvGamma(shape, scale) residual variance is integrated out, which leaves -(shape + n/2) log(scale + RSS/2), and is
drawn afterwards given each draw's RSS.
"""

import math
from typing import Any

import numpy as np

from coexpo.families.base import Family, FamilyParameter, ParameterPrior, Rows
from coexpo.families.likelihood import Block, Likelihood, OutcomeArrays, PassData
from coexpo.numerics.arrays import Floats, Matrix, Vector
from coexpo.numerics.distributions import InverseGamma
from coexpo.numerics.jit import Compiled
from coexpo.numerics.linear import dot

_QR_ROWS = 4096


@Compiled
def terms(outcome: OutcomeArrays, start: int, eta: Vector, differentiate: bool, scratch: Matrix) -> float:
    """A shape of zero marks a known variance, which is then `scale`."""
    shape, scale = outcome.values[0, 0], outcome.values[0, 1]
    half_squares = dot(eta, eta, len(eta)) / 2
    if not differentiate:
        return -shape * math.log(scale + half_squares) if shape else -half_squares / scale
    precision = shape / (scale + half_squares) if shape else 1 / scale
    for i in range(len(eta)):
        eta[i] *= -precision
    return 0.0


@Compiled
def _given_weight(outcome: OutcomeArrays, log_likelihood: float) -> float:
    shape, precision, weight = outcome.values[0, 0], outcome.values[0, 2], outcome.block[0]
    return shape * math.log(weight) - weight * precision * math.exp(-log_likelihood / shape)


def _triangle(rows: Rows, centre: Floats) -> Floats:
    """R of the centred and weighted [x, 1, y] or, if the rows may not be merged, that matrix itself."""
    triangle: Any = np.empty((0, len(centre) + 2))
    step = _QR_ROWS if rows.merged else len(rows.y)
    for some in (slice(start, start + step) for start in range(0, len(rows.y), step)):
        more = np.column_stack([rows.x[some] - centre, np.ones(len(rows.y[some])), rows.y[some]])
        more = more if rows.weight is None else more * np.sqrt(rows.weight[some, None])
        triangle = np.linalg.qr(np.vstack([triangle, more]), mode="r") if rows.merged else more
    return triangle


def build(rows: Rows, residual: ParameterPrior) -> Likelihood:
    assert residual is not None
    centre = rows.x.mean(axis=0)
    triangle = _triangle(rows, centre)
    size, response = len(triangle), triangle[:, -1]
    random = isinstance(residual, InverseGamma)
    shape, scale = (residual.shape + len(rows.y) / 2, residual.scale) if isinstance(residual, tuple) else (0, residual)
    precision = shape / (scale + len(rows.y) * float(rows.y.var()) / 4)
    outcome = OutcomeArrays(np.array([[shape, scale, precision]], dtype=float))
    data = PassData(triangle[:, :-1].T.copy(), -response, np.zeros(len(centre) + 1), np.array([0, size]), outcome)

    def weights(_: object, eta: Floats) -> Floats:
        return np.full(size, shape / (scale + eta @ eta / 2) if random else 1 / scale)

    def augment(eta: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
        return np.zeros(size), weights(outcome, eta) * (rng.gamma(shape) / shape if random else 1)

    def variance(log_likelihood: Floats, rng: np.random.Generator) -> Floats:
        return np.exp(-log_likelihood / shape) / rng.gamma(shape, size=len(log_likelihood))

    start = np.r_[np.zeros(len(centre)), rows.y.mean()]
    # With few rows to spare the residual variance ranges over orders of magnitude, which no single quadratic covers.
    few_rows = rows.merged and len(rows.y) < 3 * (len(start) - rows.shrunk)
    block = Block(_given_weight, (), shape, precision) if random and few_rows else Block()
    nuisance = variance if random else None
    return Likelihood(terms, data, centre, start, weights, augment, nuisance, row_work=2, separable=False, block=block)


def pointwise(rows: Rows, eta: Floats, variance: Floats | float) -> Floats:
    variance = np.reshape(variance, (-1, 1))
    return -((rows.y - eta) ** 2 / variance + np.log(2 * np.pi * variance)) / 2


def replicate(rows: Rows, eta: Floats, variance: Floats | float, rng: np.random.Generator) -> Floats:
    return rng.normal(eta, np.sqrt(np.reshape(variance, (-1, 1))))


FAMILY = Family(
    name="gaussian",
    title="A measurement (linear)",
    regression="linear regression",
    measure="difference",
    outcome="measurement",
    allows=("transform",),
    level=lambda rows: float(rows.y.mean()),
    build=build,
    kernels=(terms, _given_weight),
    # The default is worth a fiftieth of a row, and does not mask a residual that is a thousandth of the outcome's SD.
    parameter=FamilyParameter(
        "residual_variance", "residual variance", "residual_prior", lambda sd: InverseGamma(0.01, 1e-6 * sd**2)
    ),
    gibbs=True,
    pointwise=pointwise,
    replicate=replicate,
    noise=lambda _, variance: variance,
)
