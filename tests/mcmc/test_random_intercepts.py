"""Random intercepts, against quadrature and against weighted draws from the prior."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.polynomial.hermite_e import hermegauss
from scipy import stats
from scipy.special import logsumexp

import coexpo
from benchmarks.studies import grouped
from coexpo.mcmc.chain import advance, start
from coexpo.mcmc.checkpoint import State
from coexpo.mcmc.sampler import Sampler
from coexpo.numerics.distributions import HalfT
from tests.support.likelihoods import log_likelihood, study
from tests.support.models import (
    PRIORS,
    SHRUNK,
    K,
    features,
    mean_and_error,
    model_of,
    predictor,
    prior_draws,
    run_chains,
)

ROW = np.arange(18)
STRUCTURES = {"one": np.c_[ROW % 5], "nested": np.c_[ROW // 9, ROW // 3], "crossed": np.c_[ROW % 3, ROW // 5]}
SD_PRIOR = HalfT(5.0, 0.6)


def with_groups(kind, prior, groupings, shrunk=None):
    rows = study(kind, n=len(groupings), columns=K + (5 if shrunk else 1))
    plain = model_of(replace(rows, groupings=groupings, merged=False), PRIORS[prior], shrunk=shrunk)
    return plain, replace(plain, groupings=tuple("ab"[: groupings.shape[1]]), group_prior=SD_PRIOR)


def with_sds(plain, draws):
    """The usual features, the SDs, and how those go with the first effect."""
    own = sum(map(len, plain.layout.values()))
    sds = np.minimum(draws[..., own:], 3)
    return np.concatenate([features(plain, draws[..., :own]), sds, sds * draws[..., :1] ** 2], axis=-1)


CASES = [("logistic", "P2", "one", None), ("gaussian", "SP2", "nested", None), ("cox", "P1", "crossed", None)]
CASES += [
    pytest.param(*case, marks=pytest.mark.long)
    for case in [
        ("logistic", "SP1", "crossed", None),
        ("logistic", "SP2", "nested", SHRUNK),
        ("gaussian", "P2", "crossed", SHRUNK),
        ("gaussian", "P1", "one", None),
        ("poisson", "SP2", "one", None),
        ("poisson", "P2 by class", "nested", None),
        ("negative_binomial", "P2", "one", None),
        ("cox", "SP2", "nested", None),
    ]
]


@pytest.mark.parametrize(("kind", "prior", "structure", "shrunk"), CASES)
def test_against_weighted_draws_from_the_prior(kind, prior, structure, shrunk):
    plain, model = with_groups(kind, prior, groupings := STRUCTURES[structure], shrunk)
    rng, rows = np.random.default_rng(0), model.copies[0]
    draws = prior_draws(plain, size := 400_000, rng)
    sds = SD_PRIOR.scale * np.abs(rng.standard_t(SD_PRIOR.degrees, (size, groupings.shape[1])))
    eta = predictor(plain, draws)
    for group, sd in zip(groupings.T, sds.T, strict=True):
        eta += rng.normal(0, sd[:, None], (size, group.max() + 1))[:, group]
    if kind == "gaussian":
        log_weights = log_likelihood(rows, eta, draws[:, -1]) - len(rows.y) / 2 * np.log(draws[:, -1])
    else:
        log_weights = log_likelihood(rows, eta, *[draws[:, -1]] * bool(rows.family.parameter))
    weights, values = np.exp(log_weights - logsumexp(log_weights)), with_sds(plain, np.c_[draws, sds])
    expected = weights @ values
    found, error = mean_and_error(with_sds(plain, run_chains(model, 20_000)))
    assert (np.abs(found - expected) <= 4.5 * np.sqrt(error**2 + weights**2 @ (values - expected) ** 2)).all()


def test_against_quadrature():
    """An effect, the intercept and the SD on a grid, with each group's intercept integrated by Gauss-Hermite."""
    table = grouped(np.random.default_rng(3), 30, 3, 0.7, True).table
    priors = {"prior": {"model": "P1", "variance": 1}, "intercept_prior": {"variance": 4}, "group_prior": {"scale": 1}}
    spec = {"outcome": "y", "exposures": [{"columns": "x01", "scale": "none"}], "random_intercepts": "group"}
    fit = coexpo.fit(table, spec | priors | {"sampling": {"seed": 1, "draws": 15_000}})
    grid = np.meshgrid(np.linspace(-2.5, 2.5, 31), np.linspace(-5, 1, 31), np.arange(0.05, 6, 0.1), indexing="ij")
    (effect, level, sd), (nodes, weights) = (each.ravel() for each in grid), hermegauss(30)
    density = stats.norm.logpdf(effect) + stats.norm.logpdf(level, 0, 2) + stats.t.logpdf(sd, 3)
    for group in range(30):
        x, y = (table[key][table["group"] == group] for key in ("x01", "y"))
        eta = (level[:, None] + effect[:, None] * x)[:, None] + (sd[:, None] * nodes)[..., None]
        density += logsumexp((y * eta - np.logaddexp(0, eta)).sum(axis=2), axis=1, b=weights)
    mass = np.exp(density - logsumexp(density))
    for name, values in ("x01", effect), ("intercept", level), ("sd[group]", sd):
        spread = np.sqrt(mass @ values**2 - (mass @ values) ** 2)
        assert fit[name].mean() == pytest.approx(mass @ values, abs=0.03 * spread)
        assert fit[name].std() == pytest.approx(spread, rel=0.03)


@pytest.mark.parametrize("kind", ["gaussian", "negative_binomial"])
def test_draws_do_not_depend_on_checkpoints(kind):
    sampler = Sampler(with_groups(kind, "SP2", STRUCTURES["nested"])[1])
    state, pieces = start(sampler, 1, 0), []
    for target in 1, 2, 7, 8, 40:
        state, draws = advance(sampler, State.from_bytes(state.to_bytes()), target)
        pieces.append(draws)
    assert np.array_equal(np.concatenate(pieces), advance(sampler, start(sampler, 1, 0), 40)[1])
