"""From a quadratic log likelihood to the coordinates that a chain moves in.

The intercept, the covariates and any second stage have normal priors, so they are integrated out of the quadratic (a
Schur complement), and the prior sees the effects alone. A point is those effects followed by the other parameters'
standardised residuals from their conditional mean.
"""

from typing import NamedTuple

import numpy as np

from coexpo.model import Model
from coexpo.numerics.arrays import Floats, Matrix, Vector
from coexpo.priors.base import PriorSampler, Target

_JITTER = 1e-13  # keeps exactly collinear covariates positive definite under a very wide prior


class Quadratic(NamedTuple):
    """The log likelihood `linear . theta - theta . precision . theta / 2`."""

    linear: Floats
    precision: Floats


class Geometry(NamedTuple):
    """`origin + point @ mapping` is theta and then the second stage.

    `penalty_origin + penalty @ point` is standard normal under the priors of all that was integrated out.
    """

    mapping: Matrix
    origin: Vector
    penalty: Matrix
    penalty_origin: Vector


class Parameters:
    """A model's linear structure, over psi: the effects as the prior sees them, the rest of theta, the second stage.

    (theta, second stage) is `offset + embedding @ psi`, and `rows @ psi - means` is standard normal under the priors.
    """

    def __init__(self, model: Model, prior: PriorSampler, centre: Floats) -> None:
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
        self.embedding[:k] *= prior.effects.units[:, None]
        self.offset[:k] *= prior.effects.units
        self.embedded = bool(stage) or bool((prior.effects.units != 1).any())
        sd = np.sqrt(np.concatenate(variances))
        self.rows, self.means = rows @ self.embedding / sd[:, None], (np.concatenate(means) - rows @ self.offset) / sd
        self.prior_quadratic = Quadratic(self.means @ self.rows, self.rows.T @ self.rows)

    def effect_moments(self, variances: Floats) -> tuple[Floats, Floats]:
        """Each effect's prior mean and variance, with any second stage, given its own variance."""
        effects = self.prior.effects
        mean = effects.mean
        if stage := effects.second_stage:
            mean, variances = mean + stage.z @ stage.mean, variances + stage.z**2 @ stage.variance
        return mean * effects.units, variances * effects.units**2

    def other_priors(self) -> tuple[Floats, Floats]:
        """`rows @ theta - means` is standard normal under the priors of the covariates and the intercept."""
        k, p = self.k, self.p
        rows = self.rows[: p - k, :p] / self.embedding.diagonal()[:p]
        return rows, self.means[: p - k] + rows @ self.offset[:p]

    def prior_centre(self) -> Floats:
        effects, (rows, means) = self.effect_moments(np.ones(self.k))[0], self.other_priors()
        return np.r_[effects, np.linalg.solve(rows[:, self.k :], means - rows[:, : self.k] @ effects)]

    def deviations(self, theta: Floats) -> Floats:
        """Of the effects from their prior means, in the prior's units."""
        return (theta[: self.k] - self.effect_moments(np.ones(self.k))[0]) / self.prior.effects.units

    def normal_posterior(self, quadratic: Quadratic, variances: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """Theta's mean and covariance if the effects are normal with these variances.

        Then each effect's deviation from its prior mean, and the share of its variance that the data remove.
        """
        (linear, precision), k, centre = self.posterior(quadratic), self.k, self.prior.centre
        own = np.r_[1 / variances, np.zeros(len(linear) - k)]
        covariance = np.linalg.inv(precision + np.diag(own + _JITTER * precision.diagonal()))
        psi, embedding = covariance @ (linear + own * np.resize(centre, len(own))), self.embedding[: self.p]
        informed = np.clip(1 - covariance.diagonal()[:k] / variances, 0, 1)
        return self.offset[: self.p] + embedding @ psi, embedding @ covariance @ embedding.T, psi[:k] - centre, informed

    def posterior(self, quadratic: Quadratic) -> Quadratic:
        """The quadratic in psi, with every prior but that of the effects."""
        linear, precision = quadratic.linear - quadratic.precision @ self.offset[: self.p], quadratic.precision
        if self.embedded:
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
        mapping = to_psi.T @ self.embedding.T if self.embedded else to_psi.T.copy()
        origin = self.offset + self.embedding @ psi
        return target, Geometry(mapping, origin, self.rows @ to_psi, self.rows @ psi - self.means)
