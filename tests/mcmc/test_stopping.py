import numpy as np
import pytest
from scipy.signal import lfilter

import coexpo
from coexpo.diagnostics.columns import WORTH_THREADS, map_columns
from coexpo.mcmc.stopping import check_progress, first_target
from tests.support.studies import designed, fitted, independent_draws, study


@pytest.fixture(scope="module")
def design():
    return designed(study(effects=[0.1] * 20), "SP2")


def slow(shape, correlation, seed=3):
    return lfilter([1], [1, -correlation], np.random.default_rng(seed).standard_normal(shape))


def test_independent_draws_stop_at_once(design):
    verdict = check_progress(design, independent_draws(design, 2 * first_target(design)))
    assert (verdict.next_target, verdict.converged, verdict.fraction) == (None, True, 1)
    assert len(verdict.diagnostics) == len(design.columns)


@pytest.mark.parametrize("correlation", [0.6, 0.9, 0.98])
def test_few_checks_and_little_overshoot(design, correlation):
    draws = independent_draws(design, 60_000)
    draws[:, :, 7] = slow(draws.shape[:2], correlation)
    targets = [first_target(design)]
    while target := check_progress(design, draws[:, : targets[-1]]).next_target:
        targets.append(target)
    needed = 1000 / 4 * (1 + correlation) / (1 - correlation)
    assert len(targets) <= 4
    assert 0.8 * needed < targets[-1] < 1.7 * needed


@pytest.mark.parametrize("column", [0, 19, 20, 21, -1])
def test_a_fault_that_the_quick_look_misses_still_blocks_the_stop(design, column):
    draws = independent_draws(design, 2000)
    draws[0, :, column] *= 3  # the same mean and no autocorrelation: only the folded R-hat shows it
    verdict = check_progress(design, draws)
    assert not verdict.converged
    assert verdict.next_target > 2000


def test_the_zero_indicator_must_mix_too(design):
    draws = independent_draws(design, 2000)
    draws[:, :, 3] *= slow(draws.shape[:2], 0.95) > 0
    assert check_progress(design, draws).next_target > 2000


def test_a_constant_is_skipped_but_chains_stuck_apart_are_not(design):
    draws = independent_draws(design, 1000)
    draws[:, :, 2] = 0
    assert check_progress(design, draws).converged
    draws[:2, :, 2] = 0.4
    assert not check_progress(design, draws).converged
    assert not check_progress(design, np.zeros_like(draws)).converged


def test_a_run_gives_up_at_the_maximum():
    design = designed(study(), sampling={"max_draws": 730})
    draws = slow((4, len(design.columns), 730), 0.99).swapaxes(1, 2)
    assert check_progress(design, draws[:, :500]).next_target == 730
    assert check_progress(design, draws)[:2] == (None, False)


def test_a_fixed_length_is_kept_whatever_the_diagnostics():
    design = designed(study(), sampling={"draws": 5000})
    assert first_target(design) == 5000
    assert check_progress(design, independent_draws(design, 2000)).next_target == 5000
    assert check_progress(design, independent_draws(design, 5000))[:2] == (None, True)


def test_the_summarys_spec_gives_the_same_draws():
    first = fitted(study(), "SP2", sampling={"target_ess": 1500})
    again = coexpo.fit(study(), first.summary.model_dump(mode="json")["spec"])
    assert first.summary.spec.sampling.draws == first.draws.shape[1] > first_target(first.design)
    assert np.array_equal(first.draws, again.draws)
    assert first.summary.diagnostics == again.summary.diagnostics


@pytest.mark.parametrize("length", [10, WORTH_THREADS])
def test_columns_keep_their_order_on_one_thread_or_several(length):
    draws, columns = np.random.default_rng(0).normal(size=(2, length, 19)), [18, *range(3, 15)]
    found = map_columns(lambda j, values: (j, np.array_equal(values, draws[:, :, j])), draws, columns)
    assert list(found) == [(j, True) for j in columns]
