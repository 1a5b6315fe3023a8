"""A likelihood on one table, and the passes over the rows that all families share.

A family sees only the linear predictor eta. Its kernel `terms(outcome, start, eta, differentiate, scratch)` takes the
run of rows that begins at `start`. It returns their log likelihood or, if `differentiate`, overwrites `eta` with the
derivative of the log likelihood in each row's predictor.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from coexpo.numerics.arrays import Floats, IndexMatrix, Indices, Ints, Matrix, Vector, aligned
from coexpo.numerics.jit import Compiled, helper
from coexpo.numerics.linear import combine, dot, project

_CHUNK_CELLS = 1 << 18
_DIFFERENCE_STEP = 1e-5


class OutcomeArrays(NamedTuple):
    """A family's own arrays, one in each row of these matrices, and the values of its `Block`."""

    values: Matrix
    indices: IndexMatrix = np.empty((0, 0), np.int64)
    block: Vector = np.ones(1)


class PassData(NamedTuple):
    """eta = offset + constant . theta + columns.T @ theta. The likelihood factorises at the row numbers in `cuts`."""

    columns: Matrix
    offset: Vector
    constant: Vector
    cuts: Indices
    outcome: OutcomeArrays


Terms = Callable[[OutcomeArrays, int, Vector, bool, Matrix], float]
JointDensity = Callable[[OutcomeArrays, float], float]


@helper
def predict(data: PassData, theta: Floats, level: float, start: int, eta: Floats) -> None:
    offset = data.offset[start:]
    for i in range(len(eta)):
        eta[i] = offset[i] + level
    combine(data.columns, theta, start, eta)


@helper
def log_likelihood(terms: Terms, data: PassData, theta: Floats, buffer: Floats, scratch: Floats) -> float:
    total, level = 0.0, dot(data.constant, theta, len(data.constant))
    for run in range(len(data.cuts) - 1):
        start = data.cuts[run]
        eta = buffer[: data.cuts[run + 1] - start]
        predict(data, theta, level, start, eta)
        total += terms(data.outcome, start, eta, False, scratch)
    return total


@Compiled
def expand(
    terms: Terms, data: PassData, theta: Vector, eta: Vector, score: Vector, slopes: Vector, scratch: Matrix
) -> float:
    """Fill `eta` and `score`, add X' score to `slopes` and return the log likelihood, reading each row once."""
    total, level = 0.0, dot(data.constant, theta, len(data.constant))
    for run in range(len(data.cuts) - 1):
        start, stop = data.cuts[run], data.cuts[run + 1]
        predictor, derivative = eta[start:stop], score[start:stop]
        predict(data, theta, level, start, predictor)
        for i in range(stop - start):
            derivative[i] = predictor[i]
        total += terms(data.outcome, start, predictor, False, scratch)
        terms(data.outcome, start, derivative, True, scratch)
        project(data.columns, derivative, start, slopes)
    return total


@Compiled
def likelihood_alone(outcome: OutcomeArrays, log_likelihood: float) -> float:
    return log_likelihood


class Block(NamedTuple):
    """Positive parameters that a chain carries beside the coefficients, and that kernels read from `outcome.block`.

    `density(outcome, log_likelihood)` is the log of the likelihood times the prior of the parameters' logs. Those with
    `names` are reported.

    A block with a `precision` is a weight w, for a likelihood that is the integral over log w of
    w^shape exp(-w precision (constant + eta . eta / 2)). The chain's quadratic is multiplied by it, and is then exact.
    """

    density: Compiled = likelihood_alone
    names: tuple[str, ...] = ()
    shape: float = 0.0
    precision: float = 0.0


class Expansion(NamedTuple):
    value: float
    gradient: Floats
    eta: Floats


@dataclass(frozen=True)
class Likelihood:
    """A family's likelihood on one table, as a function of theta: the slopes, then any intercept at `centre`.

    `curvature` is minus the second derivative in each row's predictor, where that matrix is diagonal. `augment(eta,
    rng)` draws latent variables given which the log likelihood is `linear . eta - weights . eta^2 / 2`, and returns
    (linear, weights): a family that has it has a Gibbs kernel. `nuisance(log likelihoods, rng)` draws a parameter that
    `terms` integrates out. `row_work` is the time that `terms` takes for a row, in multiply-adds of a pass.
    A `separable` likelihood can stay high however large the effects grow.

    Rows that were not merged come from the places `order`. Where rows interact, `row_scores(x, eta)` splits the
    gradient.
    """

    terms: Compiled
    data: PassData
    centre: Floats
    start: Floats
    curvature: Callable[[OutcomeArrays, Floats], Floats] | None = None
    augment: Callable[[Floats, np.random.Generator], tuple[Floats, Floats]] | None = None
    nuisance: Callable[[Floats, np.random.Generator], Floats] | None = None
    scratch_shape: tuple[int, int] = (0, 0)
    row_work: float = 12.0
    separable: bool = True
    block: Block = Block()  # noqa: RUF009
    order: Ints | slice = field(default_factory=lambda: slice(None))
    row_scores: Callable[[Floats, Floats], Floats] | None = None

    @property
    def columns(self) -> Floats:
        """Without the padding that may follow the rows."""
        return self.data.columns[:, : len(self.data.offset)]

    def given(self, block: Floats) -> Self:
        return replace(self, data=self.data._replace(outcome=self.data.outcome._replace(block=block)))

    def matrix(self) -> Floats:
        """The whole centred design matrix, transposed."""
        return np.hstack([chunk for _, chunk in self.chunks()])

    def with_matrix(self, matrix: Floats, offset: Floats) -> Self:
        columns = aligned(*matrix.shape)
        columns[:, : len(offset)] = matrix
        return replace(self, data=self.data._replace(columns=columns, offset=offset, constant=np.zeros(len(matrix))))

    def derivatives(self, eta: Floats) -> tuple[Floats, Floats]:
        """Each row's score and curvature. Where rows interact, its expected number of events stands for the second."""
        score = self._score(eta.copy())
        return score, self.weights(eta) if self.curvature else np.maximum(self.data.outcome.values[0] - score, 0)

    def weights(self, eta: Floats) -> Floats:
        assert self.curvature
        return self.curvature(self.data.outcome, eta)

    def expand(self, theta: Floats) -> Expansion:
        eta, score = np.empty((2, len(self.data.offset)))
        gradient = np.zeros(len(theta))
        value = expand(self.terms.pointer, self.data, theta, eta, score, gradient, np.empty(self.scratch_shape))
        return Expansion(value, gradient + self.data.constant * score.sum(), eta)

    def chunks(self) -> Iterator[tuple[slice, Floats]]:
        """The centred design matrix, transposed, in new pieces of bounded size."""
        columns, constant = self.columns, self.data.constant
        step = max(256, _CHUNK_CELLS // len(constant))
        for start in range(0, columns.shape[1], step):
            rows = slice(start, min(start + step, columns.shape[1]))
            part = columns[:, rows]
            chunk = np.empty((len(constant), part.shape[1]))
            np.add(part, constant[: len(part), None], out=chunk[: len(part)])
            chunk[len(part) :] = constant[len(part) :, None]
            yield rows, chunk

    def project(self, values: Floats) -> Floats:
        """X' values."""
        total = self.data.constant * values.sum()
        total[: len(self.columns)] += self.columns @ values
        return total

    def gram(self, weights: Floats) -> Floats:
        """X' diag(weights) X."""
        total = np.zeros((len(self.start),) * 2)
        for rows, chunk in self.chunks():
            chunk *= np.sqrt(weights[rows])
            total += chunk @ chunk.T
        return total

    def information(self, eta: Floats) -> Floats:
        """Minus the Hessian. Where rows interact, it comes from central differences of the exact score."""
        if self.curvature:
            return self.gram(self.weights(eta))
        columns = self.columns
        sd = np.array([column.std() or 1.0 for column in columns])
        scaled = np.zeros((len(sd), len(sd)))
        for batch in np.array_split(np.arange(len(sd)), min(len(sd), 1 + columns.size // (1 << 23))):
            changes = np.empty((len(batch), len(eta)))
            for change, j in zip(changes, batch, strict=True):
                step = (columns[j] + self.data.constant[j]) * (_DIFFERENCE_STEP / sd[j])
                change[:] = self._score(eta - step) - self._score(eta + step)
            for rows, chunk in self.chunks():
                scaled[batch] += changes[:, rows] @ chunk.T / (2 * _DIFFERENCE_STEP * sd)
        values, vectors = np.linalg.eigh(scaled + scaled.T)
        return (vectors * np.maximum(values / 2, 0)) @ vectors.T * np.outer(sd, sd)

    def _score(self, eta: Floats) -> Floats:
        """Overwrite eta."""
        scratch = np.empty(self.scratch_shape)
        for start, stop in pairwise(self.data.cuts):
            self.terms(self.data.outcome, start, eta[start:stop], True, scratch)
        return eta
