from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from coexpo.mcmc import checkpoint as stored
from coexpo.mcmc.chain import advance, start
from coexpo.mcmc.checkpoint import State
from coexpo.mcmc.quadratics import at_mode
from coexpo.mcmc.sampler import Sampler
from coexpo.mcmc.transition import Move
from coexpo.mcmc.walker import make_space
from tests.support.likelihoods import study
from tests.support.models import PRIORS, K, model_of, run_chains


@cache
def undisturbed(kind, prior, kernel):
    model = model_of(study(kind, columns=K + 1), PRIORS[prior])
    other = Sampler(model, 0, kernel)
    return Sampler(model, 0, kernel), advance(other, start(other, 7, 0), 200)[1]


@pytest.mark.parametrize(
    ("kind", "prior", "kernel"),
    [
        ("logistic", "SP2", "auto"),
        ("gaussian", "P2 second stage", "auto"),
        ("cox", "P2 by class", "auto"),
        ("matched", "SP1", "auto"),
        ("logistic", "SP2", "gibbs"),
        ("gaussian", "P2", "gibbs"),
    ],
)
@settings(max_examples=3)
@given(targets=st.sets(st.integers(0, 199), min_size=2, max_size=5))
def test_draws_do_not_depend_on_slices_targets_or_checkpoints(kind, prior, kernel, targets):
    problem, expected = undisturbed(kind, prior, kernel)
    state, pieces = start(problem, 7, 0), []
    for target in [*sorted(targets), 200]:
        while state.draws < target:
            state, draws = advance(problem, State.from_bytes(state.to_bytes()), target, seconds=0)
            pieces.append(draws)
    assert np.array_equal(np.concatenate(pieces), expected)


def test_advancing_leaves_the_earlier_state_as_it_was():
    problem, expected = undisturbed("logistic", "SP2", "auto")
    state = start(problem, 7, 0)
    for _ in range(2):
        assert np.array_equal(advance(problem, state, 200)[1], expected)


def test_chains_and_seeds_differ_and_start_apart():
    problem, _ = undisturbed("logistic", "SP2", "auto")
    starts = [start(problem, seed, chain) for seed in (1, 2) for chain in range(4)]
    assert len({state.theta.tobytes() for state in starts}) == 8
    assert len({state.frame["labels"].tobytes() for state in starts}) > 3


def test_a_checkpoint_from_a_later_format_is_refused(monkeypatch):
    state = start(undisturbed("logistic", "SP2", "auto")[0], 1, 0)
    with monkeypatch.context() as patch:
        patch.setattr(stored, "_FORMAT", 99)
        later = state.to_bytes()
    with pytest.raises(ValueError, match="Upgrade"):
        State.from_bytes(later)


def test_doubling_person_time_moves_only_the_intercept():
    rows = study("poisson", n=200, columns=K + 1)
    model = model_of(rows, PRIORS["P2"])
    model = replace(model, intercept=replace(model.intercept, variance=1e8))
    doubled = replace(model, copies=(replace(rows, person_time=2 * rows.person_time),))
    shift = np.subtract(*(run_chains(each, 20_000).mean(axis=(0, 1)) for each in (model, doubled)))
    assert shift == pytest.approx([*[0] * (K + 1), np.log(2), 0], abs=0.01)


@pytest.mark.parametrize("prior", ["P1", "P2 second stage", "P2 by class", "SP2"])
@pytest.mark.parametrize(("kind", "rows"), [("logistic", 60), ("gaussian", 8)])
def test_a_chain_keeps_its_place_under_another_surrogate(kind, rows, prior):
    problem = Sampler(model_of(study(kind, n=rows, columns=K + 1), PRIORS[prior]))
    state, before = advance(problem, start(problem, 1, 0), 50)
    other = make_space(
        problem.likelihood, problem.parameters, at_mode(problem.likelihood, problem.parameters, np.ones(K)), kicks=False
    )
    still = problem.plan.surrogate._replace(space=other, moves=(Move(0, 0, 0),))
    problem._plan = problem.plan._replace(surrogate=still, kernel=still)
    later, after = advance(problem, state, 51)
    assert not np.allclose(later.z, state.z)
    assert after[0, : K + 2] == pytest.approx(before[-1, : K + 2], abs=1e-9)
