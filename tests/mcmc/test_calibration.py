"""Tests over many simulated outcomes: parameters from the prior, data from them, and then the sampler."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from coexpo.families import FAMILIES
from coexpo.mcmc.kernels.gibbs import GibbsKernel
from coexpo.mcmc.sampler import Sampler
from coexpo.mcmc.walker import Walker
from tests.support.likelihoods import study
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

pytestmark = [pytest.mark.long, pytest.mark.parametrize("prior", ["P1", "P2", "SP1", "SP2"])]


KINDS = "logistic", "gaussian", "poisson", "negative_binomial", "matched", "cox"


def with_outcome_from(model, draw, rng):
    """A Cox outcome has no ties, censoring or late entry, so that its partial likelihood is that of the ranks."""
    rows, eta = model.copies[0], predictor(model, draw[None])
    if rows.time is None:
        return replace(model, copies=(replace(rows, y=rows.family.replicate(rows, eta, draw[-1:], rng)[0]),))
    time = rng.exponential(np.exp(-eta[0]))
    return replace(model, copies=(replace(rows, y=np.ones(len(time)), time=time, entry=None),))


def test_every_family_is_calibrated_here(prior):
    assert {study(kind).family.name for kind in KINDS} == set(FAMILIES)


def assert_calibrated(model, studies, length):
    """Simulation-based calibration (Talts et al. 2018): the truth's rank among the draws is uniform."""
    rng, ranks = np.random.default_rng(0), []
    for seed, truth in enumerate(prior_draws(model, studies, rng)):
        draws = run_chains(with_outcome_from(model, truth, rng), length, chains=1, seed=seed)[0, :: length // 100]
        below, tied = (draws < truth).sum(axis=0), (draws == truth).sum(axis=0)
        ranks.append((below + rng.random(len(truth)) * (tied + 1)) / (len(draws) + 1))
    assert stats.kstest(np.array(ranks), "uniform").pvalue.min() > 0.001 / len(KINDS)


@pytest.mark.parametrize("kind", KINDS)
def test_the_surrogate_kernel_is_calibrated(prior, kind):
    assert_calibrated(model_of(study(kind, n=80, columns=K + 1), PRIORS[prior]), 200, 2000)


def test_shrunk_terms_are_calibrated(prior):
    kind = "gaussian" if prior.startswith("SP") else "logistic"
    assert_calibrated(model_of(study(kind, n=80, columns=K + 5), PRIORS[prior], shrunk=SHRUNK), 120, 600)


@pytest.mark.parametrize("kind", ["logistic", "gaussian"])
def test_the_gibbs_kernel_keeps_the_joint_law(prior, kind):
    """Geweke (2004): alternating a step of the chain with new data leaves the parameters with their prior."""
    rng, model = np.random.default_rng(0), model_of(study(kind, n=6, columns=K + 1), PRIORS[prior])
    draws = [prior_draws(model, 1, rng)[0]]
    frame = Sampler(model).parameters.prior.start(rng)
    for _ in range(4100):
        problem = Sampler(with_outcome_from(model, draws[-1], rng))
        theta = draws[-1][: K + 2].copy()
        theta[-1] += theta[:-1] @ problem.likelihood.centre
        walker = Walker(problem.likelihood, problem.parameters, frame, np.zeros(K + 2), rng)
        draws.append(problem.draws(GibbsKernel().walk(walker, theta, 1), rng)[0])
        frame = walker.frame
    found, error = mean_and_error(features(model, np.array(draws[101:])))
    expected = features(model, prior_draws(model, 400_000, rng)).mean(axis=0)
    assert (np.abs(found - expected) <= 4.5 * error).all()
