"""The negative binomial family, against SciPy, quadrature and R."""

import json
import subprocess

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

import coexpo
from coexpo.families import FAMILIES
from coexpo.families.base import Rows
from coexpo.numerics.distributions import Gamma
from tests.support.faults import refused
from tests.support.servers import program

FAMILY = FAMILIES["negative_binomial"]
SPEC = {"family": FAMILY.name, "outcome": {"column": "y", "person_time": "years"}, "exposures": "x*"}


def counts(rows=600, dispersion=0.7, level=1.0, seed=0):
    rng = np.random.default_rng(seed)
    x, years = rng.standard_normal((rows, 3)), rng.uniform(0.5, 2, rows)
    mean = (
        years * np.exp(level + x @ [0.4, 0, -0.2]) * (rng.gamma(1 / dispersion, dispersion, rows) if dispersion else 1)
    )
    return pl.DataFrame(x, ["x1", "x2", "x3"]).with_columns(years=years, y=rng.poisson(mean))


def fitted(table, **changes):
    return coexpo.fit(table, SPEC | {"sampling": {"seed": 1}} | changes)


def log_pmf(y, mean, dispersion):
    return stats.nbinom.logpmf(y, 1 / dispersion, 1 / (1 + dispersion * mean))


@given(seed=st.integers(0, 1000), dispersion=st.floats(1e-4, 30), merged=st.booleans())
def test_the_density_and_its_gradient_are_scipys(seed, dispersion, merged):
    table, theta = counts(80, seed=seed), np.r_[0.3, -0.1, 0.2, 0.8]
    x, y = table[:, :3].to_numpy(), table["y"].to_numpy().astype(float)
    rows = Rows(FAMILY, np.sign(x), y) if merged else Rows(FAMILY, x, y, table["years"].to_numpy())
    likelihood = FAMILY.build(rows, Gamma(2.0, 0.5)).given(np.r_[dispersion])
    here, eta = likelihood.expand(theta), (rows.x - likelihood.centre) @ theta[:3] + theta[3]
    mean = rows.expected_counts(eta)
    expected = np.sum(log_pmf(y, mean, dispersion) + special.gammaln(y + 1)) + Gamma(2.0, 0.5).log_density(dispersion)
    assert likelihood.block.density(likelihood.data.outcome, here.value) == pytest.approx(expected, abs=1e-6)
    score = (y - mean) / (1 + dispersion * mean)
    assert here.gradient == pytest.approx(np.r_[score @ (rows.x - likelihood.centre), score.sum()], abs=1e-8)
    assert FAMILY.pointwise(rows, eta[None], dispersion)[0] == pytest.approx(log_pmf(y, mean, dispersion), abs=1e-7)


def test_wide_priors_agree_with_glm_nb(tmp_path):
    (table := counts(1500)).write_csv(tmp_path / "counts.csv")
    script = """f <- MASS::glm.nb(y ~ x1 + x2 + x3 + offset(log(years)), read.csv("counts.csv"))
    cat(jsonlite::toJSON(list(b = coef(f)[-1], se = sqrt(diag(vcov(f)))[-1], size = f$theta), digits = 12))"""
    done = subprocess.run([program("Rscript"), "-e", script], cwd=tmp_path, capture_output=True, check=True)
    r = {name: np.array(values) for name, values in json.loads(done.stdout).items()}
    exposures, prior = {"columns": "x*", "scale": "none"}, {"model": "P1", "variance": 100}
    fit = fitted(table, exposures=exposures, prior=prior, sampling={"seed": 1, "target_ess": 8000})
    assert [each.mean for each in fit.summary.exposures] / r["se"] == pytest.approx(r["b"] / r["se"], abs=0.06)
    assert [each.sd for each in fit.summary.exposures] == pytest.approx(r["se"], rel=0.06)
    assert fit.summary.hyperparameters["dispersion"].median == pytest.approx(1 / r["size"][0], rel=0.02)
    adjusted = [row.cells[1] for row in fit.comparison().rows]
    assert [cell.effect.median for cell in adjusted] == pytest.approx(r["b"], abs=1e-5)
    assert [cell.sd for cell in adjusted] == pytest.approx(r["se"], rel=1e-3)


@pytest.mark.parametrize(("dispersion", "level"), [(0, 1), (0, 9), (0.01, 9), (0.3, -2), (8, 3)])
def test_it_converges_from_poisson_counts_to_very_skewed_ones(dispersion, level):
    fit = fitted(counts(dispersion=dispersion, level=level), prior="SP2")
    found = fit.estimates(0.999)
    assert fit.converged
    assert found.exposures[0].lower < 0.4 * fit.design.exposures[0].divisor < found.exposures[0].upper
    assert found.hyperparameters["dispersion"].lower - 1e-3 < dispersion < found.hyperparameters["dispersion"].upper
    assert not any(cell.inestimable for row in fit.comparison().rows for cell in row.cells)


def test_a_known_dispersion_is_the_limit_of_a_narrow_prior():
    known, narrow = (fitted(counts(), dispersion_prior=each) for each in (3, {"shape": 3e6, "scale": 1e-6}))
    assert "dispersion" not in known.summary.columns
    assert known.summary.exposures[0].sd == pytest.approx(narrow.summary.exposures[0].sd, rel=0.1)
    assert known.summary.exposures[0].sd > 1.5 * fitted(counts()).summary.exposures[0].sd


def test_it_is_checked_ranked_and_reported(tmp_path):
    table = counts()
    fit, poisson = fitted(table), fitted(table, family="poisson", outcome=SPEC["outcome"] | {"dispersion": 1})
    assert not any(each.surprising for each in fit.predictive(0.99).statistics)
    assert any(each.surprising for each in poisson.predictive(0.99).statistics)
    assert fit.loo().p_loo == pytest.approx(5, abs=1.5)
    assert coexpo.rank({"Poisson": poisson, "NB": fit}).verdict.startswith('"NB" predicts clearly better')
    fit.report(tmp_path / "report.html")
    text = (tmp_path / "report.html").read_text()
    assert "negative binomial regression" in text
    assert "gamma (shape 0.5, scale 2) for the dispersion" in text


def test_keys_of_other_families_are_refused():
    with refused("/outcome/dispersion", "no use for"):
        fitted(counts(), outcome=SPEC["outcome"] | {"dispersion": 2})
    with refused("/dispersion_prior", "The poisson family has no dispersion"):
        fitted(counts(), family="poisson", dispersion_prior=1)
