"""What a family provides, and the passes over the rows that all families share.

A family sees only the linear predictor eta. Its kernel `terms(outcome, start, eta, differentiate, scratch)` takes the
block of rows that begins at `start`. It returns their log likelihood or, if `differentiate`, overwrites `eta` with the
derivative of the log likelihood in each row's predictor.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numba import types

from coexpo.model import Floats, Ints, InverseGamma, Rows
from coexpo.numerics.jit import INDEX_MATRIX, INDICES, MATRIX, VECTOR, Kernel, helper, kernel, record
from coexpo.numerics.linear import combine, dot, project

Residual = float | InverseGamma | None
_CHUNK_CELLS = 1 << 18
_DIFFERENCE_STEP = 1e-5


class Outcome(NamedTuple):
    """A family's own arrays, one in each row of these matrices. All families share the type."""

    values: Floats
    indices: Ints = np.empty((0, 0), np.int64)


class Data(NamedTuple):
    """eta = offset + constant . theta + columns.T @ theta. The likelihood factorises at the row numbers in `blocks`."""

    columns: Floats
    offset: Floats
    constant: Floats
    blocks: Ints
    outcome: Outcome


OUTCOME = record(Outcome, MATRIX, INDEX_MATRIX)
DATA = record(Data, MATRIX, VECTOR, VECTOR, INDICES, OUTCOME)
TERMS = types.float64(OUTCOME, types.int64, VECTOR, types.boolean, MATRIX)


@helper
def predict(data: Data, theta: Floats, level: float, start: int, eta: Floats) -> None:
    offset = data.offset[start:]
    for i in range(len(eta)):
        eta[i] = offset[i] + level
    combine(data.columns, theta, start, eta)


@helper
def log_likelihood(terms: Any, data: Data, theta: Floats, buffer: Floats, scratch: Floats) -> float:
    total, level = 0.0, dot(data.constant, theta, len(data.constant))
    for block in range(len(data.blocks) - 1):
        start = data.blocks[block]
        eta = buffer[: data.blocks[block + 1] - start]
        predict(data, theta, level, start, eta)
        total += terms(data.outcome, start, eta, False, scratch)
    return total


@kernel(types.float64(types.FunctionType(TERMS), DATA, VECTOR, VECTOR, VECTOR, VECTOR, MATRIX))
def expand(terms: Any, data: Data, theta: Floats, eta: Floats, score: Floats, slopes: Floats, scratch: Floats) -> float:
    """Fill `eta` and `score`, add X' score to `slopes` and return the log likelihood, reading each block once."""
    total, level = 0.0, dot(data.constant, theta, len(data.constant))
    for block in range(len(data.blocks) - 1):
        start, stop = data.blocks[block], data.blocks[block + 1]
        predictor, derivative = eta[start:stop], score[start:stop]
        predict(data, theta, level, start, predictor)
        for i in range(stop - start):
            derivative[i] = predictor[i]
        total += terms(data.outcome, start, predictor, False, scratch)
        terms(data.outcome, start, derivative, True, scratch)
        project(data.columns, derivative, start, slopes)
    return total


class Mixture(NamedTuple):
    """The likelihood is the integral over log w of w^shape exp(-w precision (constant + eta . eta / 2)).

    A chain then keeps the weight w in its state, and its surrogate is exact. A shape of zero stands for no mixture.
    """

    shape: float = 0.0
    precision: float = 0.0


class Expansion(NamedTuple):
    value: float
    gradient: Floats
    eta: Floats


@dataclass(frozen=True)
class Likelihood:
    """A family's likelihood on one table, as a function of theta: the slopes, then any intercept at `centre`.

    `weights(eta)` is minus the second derivative in each row's predictor, where that matrix is diagonal. `augment(eta,
    rng)` draws latent variables given which the log likelihood is `linear . eta - weights . eta^2 / 2`, and returns
    (linear, weights): a family that has it has a Gibbs kernel. `nuisance(log likelihoods, rng)` draws a parameter that
    `terms` integrates out. `row_work` is the time that `terms` takes for a row, in multiply-adds of a pass.
    A `separable` likelihood can stay high however large the effects grow.
    """

    terms: Kernel
    data: Data
    centre: Floats
    start: Floats
    weights: Callable[[Floats], Floats] | None = None
    augment: Callable[[Floats, np.random.Generator], tuple[Floats, Floats]] | None = None
    nuisance: Callable[[Floats, np.random.Generator], Floats] | None = None
    scratch_shape: tuple[int, int] = (0, 0)
    row_work: float = 12.0
    separable: bool = True
    mixture: Mixture = Mixture()  # noqa: RUF009

    @property
    def columns(self) -> Floats:
        """Without the padding that may follow the rows."""
        return self.data.columns[:, : len(self.data.offset)]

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
        if self.weights:
            return self.gram(self.weights(eta))
        columns = self.columns
        sd = np.array([column.std() or 1.0 for column in columns])
        scaled = np.zeros((len(sd), len(sd)))
        for batch in np.array_split(np.arange(len(sd)), min(len(sd), 1 + columns.size // (1 << 23))):
            changes = np.empty((len(batch), len(eta)))
            for change, j in zip(changes, batch, strict=True):
                step = (columns[j] - self.centre[j]) * (_DIFFERENCE_STEP / sd[j])
                change[:] = self._score(eta - step) - self._score(eta + step)
            for rows, chunk in self.chunks():
                scaled[batch] += changes[:, rows] @ chunk.T / (2 * _DIFFERENCE_STEP * sd)
        values, vectors = np.linalg.eigh(scaled + scaled.T)
        return (vectors * np.maximum(values / 2, 0)) @ vectors.T * np.outer(sd, sd)

    def _score(self, eta: Floats) -> Floats:
        """Overwrite eta."""
        scratch = np.empty(self.scratch_shape)
        for start, stop in pairwise(self.data.blocks):
            self.terms(self.data.outcome, start, eta[start:stop], True, scratch)
        return eta


@dataclass(frozen=True)
class Family:
    """`ratio` names exp(effect), and `unit` what leave-one-out leaves out; either is None where it has no meaning.

    `pointwise(rows, eta, variance)` is the log likelihood of each unit (draws x units; sets in ascending order of their
    number), and `replicate(rows, eta, variance, rng)` a new outcome for each draw (draws x rows). `eta` has that
    shape too, with the intercept and without log person-time, and `variance` is each draw's residual variance, if any.
    """

    ratio: str | None
    intercept: bool
    unit: str | None
    terms: Kernel
    build: Callable[[Rows, Residual], Likelihood]
    pointwise: Callable[[Rows, Floats, Any], Floats] | None = None
    replicate: Callable[[Rows, Floats, Any, np.random.Generator], Floats] | None = None
