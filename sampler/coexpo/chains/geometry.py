"""From a quadratic log likelihood to the coordinates that a chain moves in.

The intercept, the covariates and any second stage have normal priors, so they are integrated out of the quadratic (a
Schur complement), and the prior sees the effects alone. A point is those effects followed by the other parameters'
standardised residuals from their conditional mean.
"""

from typing import NamedTuple

import numpy as np

from coexpo.model import Floats, Model
from coexpo.priors.base import Prior, Target

_JITTER = 1e-13  # keeps exactly collinear covariates positive definite under a very wide prior


class Quadratic(NamedTuple):
    """The log likelihood `linear . theta - theta . precision . theta / 2`."""

    linear: Floats
    precision: Floats


class Geometry(NamedTuple):
    """`origin + point @ mapping` is theta and then the second stage.

    `penalty_origin + penalty @ point` is standard normal under the priors of all that was integrated out.
    """

    mapping: Floats
    origin: Floats
    penalty: Floats
    penalty_origin: Floats


class Parameters:
    """A model's linear structure, over psi: the effects as the prior sees them, the rest of theta, the second stage.

    (theta, second stage) is `offset + embedding @ psi`, and `rows @ psi - means` is standard normal under the priors.
    """

    def __init__(self, model: Model, prior: Prior, centre: Floats) -> None:
        k, slopes, stage = prior.k, len(centre), prior.second_stage
        self.prior, self.k, self.p = prior, k, slopes + (model.intercept is not None)
        size = self.p + (len(stage.names) if stage else 0)
        self.embedding, self.offset = np.eye(size), np.r_[prior.offset, np.zeros(size - k)]
        rows, means, variances = np.eye(size)[k:], [model.covariate_mean], [model.covariate_variance]
        if model.intercept:
            rows[slopes - k, :slopes] = model.intercept.at - centre
            means, variances = [*means, np.r_[model.intercept.mean]], [*variances, np.r_[model.intercept.variance]]
        if stage:
            self.embedding[:k, self.p :] = stage.z
            means, variances = [*means, stage.mean], [*variances, stage.variance]
        sd = np.sqrt(np.concatenate(variances))
        self.rows, self.means = rows @ self.embedding / sd[:, None], (np.concatenate(means) - rows @ self.offset) / sd
        self.prior_quadratic = Quadratic(self.means @ self.rows, self.rows.T @ self.rows)

    def posterior(self, quadratic: Quadratic) -> Quadratic:
        """The quadratic in psi, with every prior but that of the effects."""
        linear, precision = quadratic.linear - quadratic.precision @ self.offset[: self.p], quadratic.precision
        if len(self.offset) > self.p:
            embedding = self.embedding[: self.p]
            linear, precision = linear @ embedding, embedding.T @ precision @ embedding
        return Quadratic(linear + self.prior_quadratic.linear, precision + self.prior_quadratic.precision)

    def reduce(self, quadratic: Quadratic) -> tuple[Target, Geometry]:
        k, (linear, precision) = self.k, self.posterior(quadratic)
        others = precision[k:, k:]
        whiten = np.linalg.inv(np.linalg.cholesky(others + np.diag(_JITTER * others.diagonal())))
        cross, centre = whiten @ precision[k:, :k], whiten @ linear[k:]
        target, basis = self.prior.bind(linear[:k] - centre @ cross, precision[:k, :k] - cross.T @ cross)

        to_psi, psi = np.eye(len(linear)), np.zeros(len(linear))
        to_psi[k:, :k], to_psi[k:, k:], psi[k:] = -whiten.T @ cross, whiten.T, centre @ whiten
        if basis is not None:
            to_psi[:, :k] = to_psi[:, :k] @ basis
        mapping = to_psi.T @ self.embedding.T if len(self.offset) > self.p else to_psi.T.copy()
        origin = self.offset + self.embedding @ psi
        return target, Geometry(mapping, origin, self.rows @ to_psi, self.rows @ psi - self.means)
