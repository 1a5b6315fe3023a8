"""Small models, draws from their priors, and running their chains."""

import numpy as np

from coexpo.mcmc.chain import advance, start
from coexpo.mcmc.sampler import Sampler
from coexpo.model import LevelPrior, Model
from coexpo.numerics.distributions import Beta, Gamma, InverseGamma
from coexpo.priors.effects import EffectPrior, SecondStage, ShrunkPrior
from coexpo.priors.models import PRIORS as MODELS

K = 4
VARIANCE = InverseGamma(5.0, 2.0)
STAGE = SecondStage(
    ("theta_a", "theta_b"), np.array([[1, 0], [1, 0.5], [0, 1], [1, -1.0]]), np.r_[0.2, 0], np.r_[0.3, 0.2]
)
RANDOM_MEAN = SecondStage(("mu",), np.ones((K, 1)), np.r_[0.3], np.r_[0.4])


def effects(model, variances=(VARIANCE,), group=None, mean=0.1, k=K, **rest):
    names = tuple(f"variance_{g}" for g in range(len(variances))) if group else ("variance",)
    return EffectPrior(MODELS[model], np.zeros(k) + mean, variances, np.array(group or [0] * k), names, **rest)


PRIORS = {
    "P1": effects("P1", (0.5,)),
    "P2": effects("P2"),
    "SP1": effects("SP1", concentration=Gamma(2.0, 1.0)),
    "SP2": effects("SP2", concentration=Gamma(2.0, 1.0), null_probability=Beta(2.0, 3.0)),
    "P1 by exposure": effects("P1", (0.1, 0.5, 1.0), [0, 1, 2, 1], mean=np.r_[0.3, 0, -0.2, 0.1]),
    "P2 second stage": effects("P2", second_stage=STAGE),
    "P2 by class": effects("P2", (VARIANCE, InverseGamma(6.0, 1.0), 0.3), [0, 1, 0, 2], second_stage=STAGE),
    "P2 multiplier": effects(
        "P2", (VARIANCE, InverseGamma(6.0, 1.0), 0.3), [0, 1, 0, 2], variance_multiplier=Gamma(3.0, 0.4)
    ),
    "P2 by exposure": effects("P2", (VARIANCE,) * K, [0, 1, 2, 3]),
    "P2 other units": effects("P2", second_stage=STAGE, units=np.r_[0.5, 1, 1.5, 0.2]),
    "SP1 random mean": effects("SP1", mean=0, second_stage=RANDOM_MEAN, concentration=1.5),
    "SP2 random mean": effects(
        "SP2", (0.4,), mean=0, second_stage=RANDOM_MEAN, concentration=2.0, null_probability=0.4
    ),
}


SHRUNK = ShrunkPrior(
    np.array([0, 1, 0, 2]), np.r_[1, 0.7, 0.5, 1], 6.0, (Gamma(3.0, 0.1), Gamma(2.0, 0.5)), ((0, 1), (0,), (1, 0))
)


def model_of(rows, prior, residual=InverseGamma(6.0, 50.0), shrunk=None):  # noqa: B008
    """The columns after the first k are covariates."""
    columns, gaussian = rows.x.shape[1], rows.family.name == "gaussian"
    q, level = columns - len(prior.mean) - (len(shrunk.group) if shrunk else 0), 2.0 if gaussian else -0.5
    intercept = LevelPrior(level, 0.5, np.full(columns, 0.2)) if rows.group is None else None
    parameter = residual if gaussian else Gamma(2.0, 0.3) if rows.family.parameter else None
    return Model((rows,), prior, np.full(q, 0.2), np.full(q, 0.3), intercept, parameter, shrunk)


def run_chains(model, draws, kernel="auto", chains=2, seed=1, **plan):
    """Every move is kept unless `plan` gives a thinning."""
    problem = Sampler(model, 0, kernel)
    if problem.plan.kernel is (surrogate := problem.plan.surrogate):
        surrogate = surrogate._replace(**{"thinning": 1} | plan)
        problem._plan = problem.plan._replace(surrogate=surrogate, kernel=surrogate)
    return np.array([advance(problem, start(problem, seed, chain), draws)[1] for chain in range(chains)])


def _draw(law, size, rng):
    if isinstance(law, InverseGamma):
        return law.scale / rng.gamma(law.shape, size=size)
    if isinstance(law, Gamma):
        return rng.gamma(*law, size)
    return rng.beta(*law, size) if isinstance(law, Beta) else np.full(size, law or 0.0)


def prior_draws(model, size, rng):
    """Draws from the prior in a chain's columns, by the generative story alone (a Polya urn for SP1 and SP2)."""
    prior, k, stage = model.effects, len(model.effects.mean), model.effects.second_stage
    variances = np.column_stack([_draw(variance, size, rng) for variance in prior.variances])
    named, mean = {}, prior.mean
    if prior.variance_multiplier:
        named["variance_multiplier"] = multiplier = _draw(prior.variance_multiplier, size, rng)
        variances *= multiplier[:, None] ** [isinstance(variance, InverseGamma) for variance in prior.variances]
    named |= zip(prior.variance_names, variances.T, strict=True)
    if stage:
        theta = rng.normal(stage.mean, np.sqrt(stage.variance), (size, len(stage.names)))
        named, mean = named | dict(zip(stage.names, theta.T, strict=True)), mean + theta @ stage.z.T
    beta = rng.normal(mean, np.sqrt(variances[:, prior.variance_group]))
    if prior.concentration:
        named["concentration"] = concentration = _draw(prior.concentration, size, rng)
        named["null_probability"] = null = _draw(prior.null_probability, size, rng)
        beta *= rng.random((size, k)) >= null[:, None]
        for j in range(1, k):
            earlier = beta[np.arange(size), rng.integers(j, size=size)]
            beta[:, j] = np.where(rng.random(size) < j / (j + concentration), earlier, beta[:, j])
        ordered = np.sort(beta, axis=1)
        named["clusters"] = ((np.diff(ordered, prepend=-np.inf) > 0) & (ordered != 0)).sum(axis=1)
    if own := model.family.parameter:
        named[own.name] = _draw(model.parameter, size, rng)
    gamma = rng.normal(model.covariate_mean, np.sqrt(model.covariate_variance), (size, len(model.covariate_mean)))
    if shrunk := model.shrunk:
        multipliers = np.column_stack([_draw(each, size, rng) for each in shrunk.multipliers])
        scales = np.column_stack([multipliers[:, own].prod(axis=1) for own in shrunk.factors])
        variances = shrunk.shape * scales / rng.gamma(shrunk.shape, size=scales.shape)
        gamma = np.c_[rng.normal(0, np.sqrt(variances[:, shrunk.group])) * shrunk.units, gamma]
    theta = np.c_[beta * prior.units, gamma]
    if intercept := model.intercept:
        theta = np.c_[theta, rng.normal(intercept.mean, np.sqrt(intercept.variance), size) - theta @ intercept.at]
    return np.column_stack([theta, *(named[name] for name in model.hyperparameters)])


def predictor(model, draws):
    x = model.copies[0].x
    return draws[:, : x.shape[1]] @ x.T + (draws[:, x.shape[1], None] if model.intercept else 0)


def features(model, draws):
    """What is compared: every column, the coefficients' squares, and which effects are zero or equal."""
    k, slopes = len(model.effects.mean), model.copies[0].x.shape[1]
    first, second = np.triu_indices(k, 1)
    parts = draws, draws[..., :slopes] ** 2, draws[..., :k] == 0, draws[..., first] == draws[..., second]
    return np.concatenate(parts, axis=-1)


def mean_and_error(values):
    """Over chains and draws, with the Monte Carlo error by batch means."""
    batches = values.reshape(50, -1, values.shape[-1]).mean(axis=1)
    return batches.mean(axis=0), batches.std(axis=0, ddof=1) / np.sqrt(len(batches))
