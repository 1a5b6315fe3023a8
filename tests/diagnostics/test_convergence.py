import subprocess
import sys

import numpy as np
import pytest
from arviz_stats.base import array_stats
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter

from coexpo.diagnostics.convergence import diagnose, monte_carlo_error
from coexpo.numerics.arrays import quantiles


def autoregressive(seed, correlation, shape):
    return lfilter([1], [1, -correlation], np.random.default_rng(seed).standard_normal(shape))


@given(
    seed=st.integers(0, 1000),
    correlation=st.floats(-0.5, 0.95),
    chains=st.integers(2, 5),
    half=st.integers(20, 300),
    form=st.sampled_from([np.asarray, np.exp, np.round, lambda x: np.where(np.abs(x) < 0.7, 0, x)]),
)
def test_diagnostics_equal_the_defaults_of_arviz(seed, correlation, chains, half, form):
    values = form(autoregressive(seed, correlation, (chains, 2 * half)))
    mixing = diagnose(values, copies=1, spike=bool(seed % 2))
    assert mixing.rhat == pytest.approx(array_stats.rhat(values))
    assert mixing.ess_bulk == pytest.approx(array_stats.ess(values, method="bulk"), rel=1e-4)
    assert mixing.ess_tail == pytest.approx(array_stats.ess(values, method="tail", prob=0.05), rel=1e-4)
    assert monte_carlo_error(values, copies=1) == pytest.approx(array_stats.mcse(values), rel=1e-4)


@given(st.lists(st.floats(-1e6, 1e6), min_size=1, max_size=50), st.floats(0, 1))
def test_quantiles_equal_numpy(values, probability):
    assert quantiles(np.sort(values), [probability]) == pytest.approx([np.quantile(values, probability)], abs=1e-6)


def test_a_constant_has_no_diagnostics_but_different_constants_have_not_mixed():
    assert np.isnan(diagnose(np.zeros((4, 100)), 1, True)).all()
    assert diagnose(np.repeat([[0.0], [0.0], [0.3], [0.3]], 100, axis=1), 1, True).rhat == np.inf


def test_a_sticky_zero_is_caught_unless_it_is_rare():
    values = autoregressive(1, 0, (4, 4000))
    sticky = np.where(autoregressive(2, 0.98, values.shape) > 0, values, 0)
    mixing = diagnose(sticky, 1, True)
    assert mixing.ess_zero < 500 < 5000 < mixing.ess_bulk
    values[0, :100] = 0
    assert np.isnan(diagnose(values, 1, True).ess_zero)


def test_imputed_copies_are_judged_apart():
    values = autoregressive(1, 0, (8, 1000)) + np.repeat([0, 3], 4)[:, None]
    assert diagnose(values, 2, False).rhat < 1.01 < 1.3 < diagnose(values, 1, False).rhat
    assert monte_carlo_error(values, 2) == pytest.approx(8000**-0.5, rel=0.1)
    values[7] += 1
    assert diagnose(values, 2, False).rhat > 1.05


def test_diagnostics_load_no_xarray_and_leave_arviz_whole():
    script = "import sys, coexpo.diagnostics.convergence; assert 'xarray' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], check=True)
