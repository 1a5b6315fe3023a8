import pickle

import numpy as np
import polars as pl
import pytest

import coexpo
from benchmarks.workloads import columns, correlated_blocks
from coexpo import example
from coexpo.example import binary_outcome
from tests.support.exact import exact_case

SPEC = {"outcome": "y", "exposures": ["x*"], "sampling": {"seed": 1}}


def frame(y, x, **others):
    return pl.DataFrame({"y": y} | {f"x{j:03}": column for j, column in enumerate(x.T)} | others)


def test_the_example_recovers_its_strong_effect():
    fit = coexpo.fit(example.herbicides(), example.SPEC | {"prior": "P2", "sampling": {"seed": 1}})
    assert fit.summary.diagnostics.converged
    assert max(fit.summary.exposures, key=lambda row: row.prob_positive).name in ("herbicide_09", "herbicide_02")


def test_the_draws_do_not_depend_on_the_threads_and_progress_ends_at_one():
    table, spec, reports = pl.DataFrame(columns("sparse")), SPEC | {"prior": "SP2"}, []
    alone = coexpo.fit(table, spec, threads=1, progress=reports.append)
    assert np.array_equal(alone.draws, coexpo.fit(table, spec, threads=4).draws)
    assert min(reports) >= 0
    assert max(reports) == reports[-1] == 1


@pytest.mark.parametrize("prior", ["P2", "SP2"])
def test_covariate_levels_with_no_cases_converge(prior):
    rng = np.random.default_rng(3)
    x, site = correlated_blocks(rng, 1000, 12, 4), rng.integers(0, 25, 1000)
    y = binary_outcome(rng, 0.4 * x[:, 0], 0.06) * ((site > 0) & (site < 21))
    table = frame(y, x, site=[f"site {number:02}" for number in site])
    assert coexpo.fit(table, SPEC | {"covariates": ["site"], "prior": prior}).summary.diagnostics.converged


@pytest.mark.parametrize("prior", ["P1", "P2", "SP1", "SP2"])
@pytest.mark.parametrize("family", ["logistic", "gaussian"])
def test_more_exposures_than_rows_converge(family, prior):
    rng = np.random.default_rng(3)
    x = correlated_blocks(rng, 50, 80, 10)
    signal = 0.3 * x[:, :3].sum(axis=1)
    y = binary_outcome(rng, signal, 0.4) if family == "logistic" else signal + rng.standard_normal(50)
    assert coexpo.fit(frame(y, x), SPEC | {"prior": prior}).summary.diagnostics.converged


@pytest.mark.parametrize("name", ["matched", "survival", "rates"])
def test_shuffling_the_rows_changes_no_estimate(name):
    table = pl.DataFrame(columns(name, n=1000))
    spec = SPEC | {"outcome": {"column": "y", table.columns[-1]: table.columns[-1]}, "prior": "SP2"}
    first, second = (coexpo.fit(rows, spec).summary for rows in (table, table.sample(fraction=1, shuffle=True, seed=0)))
    for a, b in zip(first.exposures, second.exposures, strict=True):
        assert a.mean == pytest.approx(b.mean, abs=4 * np.hypot(a.mcse_mean, b.mcse_mean))
        assert a.prob_zero == pytest.approx(b.prob_zero, abs=4 * np.hypot(a.mcse_prob_zero, b.mcse_prob_zero))


def test_a_fit_can_be_pickled():
    fit = coexpo.fit(*exact_case("poisson", "P2")[:2])
    assert pickle.loads(pickle.dumps(fit)).loo() == fit.loo()
