"""Surveys and random intercepts, against R's survey and lme4 and against long NumPyro runs."""

import json
import subprocess

import numpy as np
import pandas as pd
import pytest

import coexpo
from benchmarks.studies import grouped, survey
from coexpo.design.preparing import prepare
from coexpo.results import maximum_likelihood
from tests.exact import long_runs
from tests.support.servers import program
from tests.support.studies import PRIORS

WIDE = {"prior": {"model": "P1", "variance": 1e6}, "sampling": {"seed": 1, "target_ess": 4000}}


def r(code, folder, table=None):
    """Run R code that leaves a table in `d`, which starts as `table`, and a list in `out`."""
    if table is not None:
        table.to_csv(folder / "d.csv", index=False)
    script = (
        f'{"d <- read.csv(" + repr("d.csv") + ");" if table is not None else ""}{code}; write.csv(d, "d.csv", '
        'row.names = FALSE); jsonlite::write_json(out, "out.json", digits = NA)'
    )
    subprocess.run([program("Rscript"), "-e", script], cwd=folder, check=True, capture_output=True)
    return folder / "d.csv", {
        key: np.array(value) for key, value in json.loads((folder / "out.json").read_text()).items()
    }


def as_they_are(*names):
    return {"exposures": [{"columns": list(names), "scale": "none", "type": "numeric"}]}


def posterior(fit):
    return np.array([(each.mean, each.sd) for each in fit.summary.exposures]).T


def test_sleepstudy(tmp_path):
    code = "library(lme4); d <- sleepstudy; m <- lmer(Reaction ~ Days + (1 | Subject), d)"
    path, out = r(
        f"{code}; out <- list(b = coef(summary(m))[2, 1:2], sd = as.data.frame(VarCorr(m))$sdcor, u = "
        "ranef(m)$Subject[[1]])",
        tmp_path,
    )
    fit = coexpo.fit(
        path,
        {"outcome": "Reaction", "random_intercepts": "Subject", "as_recorded": "Days"} | as_they_are("Days") | WIDE,
    )
    np.testing.assert_allclose(posterior(fit).ravel(), out["b"], atol=0.04)
    [found], (between, within) = fit.result("random_intercepts").groupings, out["sd"]
    assert (found.sd.median, found.icc.median) == pytest.approx(
        (between, between**2 / (between**2 + within**2)), rel=0.04
    )
    groups = fit.result("group_estimates").groups
    assert (groups[0].group, groups[0].rows) == ("308", 10)
    np.testing.assert_allclose([each.median for each in groups], out["u"], atol=2)


def test_cbpp(tmp_path):
    cows = "d <- cbpp[rep(seq_len(nrow(cbpp)), cbpp$size), ]; d$y <- as.integer(sequence(cbpp$size) <= d$incidence)"
    model = "m <- glmer(y ~ period + (1 | herd), d, binomial, nAGQ = 15); d <- d[c('y', 'period', 'herd')]"
    path, out = r(f"library(lme4); {cows}; {model}; out <- list(b = coef(summary(m))[-1, 1:2], sd = m@theta)", tmp_path)
    exposures = [{"columns": "period", "type": "categorical"}]
    fit = coexpo.fit(path, {"outcome": "y", "exposures": exposures, "random_intercepts": "herd"} | WIDE)
    (mean, sd), (estimate, error) = posterior(fit), out["b"].T
    assert (np.abs(mean - estimate) < 0.2 * error).all()
    np.testing.assert_allclose(sd, error, rtol=0.06)
    assert fit.summary.hyperparameters["sd[herd]"].median == pytest.approx(out["sd"][0], rel=0.12)


@pytest.mark.long
@pytest.mark.parametrize("name", json.loads(long_runs.STORED.read_text()))
def test_long_numpyro_runs(name):
    (table, spec), stored = long_runs.case(name), json.loads(long_runs.STORED.read_text())[name]
    fit = coexpo.fit(table, spec | {"sampling": {"seed": 1, "target_ess": 2500}})
    columns = [*fit.summary.block("exposures"), *(fit.summary.block("shrunk") or [-1])]
    expected = np.array([stored[key] for key in ("lower", "median", "upper")])
    gaps = np.quantile(fit.draws[..., columns], [0.1, 0.5, 0.9], axis=(0, 1)) - expected
    assert np.abs(gaps / (expected[2] - expected[0])).max() < 0.08


def assert_agrees(path, spec, out, least, most):
    """Maximum likelihood is R's. The posterior is centred there, with SDs from `least` to `most` times R's errors."""
    fit, (estimate, error) = coexpo.fit(path, spec | WIDE), out["b"].T
    walds = maximum_likelihood.adjusted(fit.design)
    np.testing.assert_allclose([each[:2] for each in walds], out["b"], rtol=2e-3)
    mean, sd = posterior(fit)
    assert (np.abs(mean - estimate) < 0.25 * sd).all()
    assert least < min(sd / error) <= max(sd / error) < most
    return fit


API = {
    "apistrat": ("ids = ~1, strata = ~stype", {"strata": "stype"}, 1.1),
    "apiclus1": ("ids = ~dnum", {"psu": "dnum"}, 1.7),
    # A few heavy schools whose scores cancel within a district make one of R's errors a third of the others.
    "apiclus2": ("ids = ~dnum", {"psu": "dnum"}, 3),
}


@pytest.mark.parametrize("name", API)
def test_the_api_surveys(name, tmp_path):
    design, keys, most = API[name]
    code = f"library(survey); data(api); d <- {name}[c('api00', 'ell', 'meals', 'mobility', 'pw', 'stype', 'dnum')]"
    code += f"; s <- svydesign({design}, weights = ~pw, data = d); m <- svyglm(api00 ~ ell + meals + mobility, s)"
    code += (
        "; out <- list(b = cbind(coef(m), SE(m))[-1, ], df = degf(s), mean = coef(svymean(~ell, s)), sd = "
        "sqrt(coef(svyvar(~ell, s))), q = coef(svyquantile(~ell, s, 1:3 / 4)))"
    )
    path, out = r(code, tmp_path)
    spec = {"outcome": "api00", "survey": {"weights": "pw"} | keys, "as_recorded": "*", "random_intercepts": []}
    fit = assert_agrees(path, spec | as_they_are("ell", "meals", "mobility"), out, 0.9, most)
    described = fit.descriptives().columns[1].groups[0]
    assert [described.mean, described.sd, described.q1, described.median, described.q3] == pytest.approx(
        [*out["mean"], *out["sd"], *out["q"]]
    )
    assert fit.summary.data.survey.degrees_of_freedom == out["df"][0]


@pytest.fixture(scope="module")
def many_units():
    """With 400 sampling units, and an outcome for each family."""
    rng = np.random.default_rng(1)
    table = pd.DataFrame(survey(rng, 200, 100).table)[["y", "x01", "x07", "x13", "c01", "weight", "stratum", "psu"]]
    risk = np.exp(0.5 * table.y)
    counts = {"case": (table.y > 0.8).astype(int), "count": rng.poisson(risk), "years": rng.uniform(1, 2, len(table))}
    return table.assign(**counts, time=np.ceil(8 * rng.exponential(1 / risk)), dead=rng.integers(0, 2, len(table)))


@pytest.mark.parametrize(
    ("outcome", "model"),
    [
        ("y", "svyglm(y ~ {}, s)"),
        ("case", "svyglm(case ~ {}, s, family = quasibinomial)"),
        (
            {"column": "count", "person_time": "years"},
            "svyglm(count ~ {} + offset(log(years)), s, family = quasipoisson)",
        ),
        ({"column": "dead", "time": "time"}, "svycoxph(Surv(time, dead) ~ {}, s)"),
    ],
)
def test_a_subpopulation_with_hundreds_of_units(many_units, outcome, model, tmp_path):
    design = "s <- subset(svydesign(~psu, strata = ~stratum, weights = ~weight, data = d, nest = TRUE), c01 > -0.5)"
    code = f"library(survey); {design}; m <- {model.format('x01 + x07 + x13')}"
    path, out = r(f"{code}; out <- list(b = tail(cbind(coef(m), SE(m)), 3))", tmp_path, many_units)
    keys = {
        "survey": {"weights": "weight", "strata": "stratum", "psu": "psu"},
        "filter": {"column": "c01", "greater_than": -0.5},
    }
    assert_agrees(path, {"outcome": outcome} | keys | as_they_are("x*"), out, 0.9, 1.1)


@pytest.mark.parametrize(
    ("kind", "keys"),
    [
        ("type = 'Fay', fay.rho = 0.3", {"replicate_method": "brr", "fay": 0.3}),
        ("type = 'JKn'", {"replicate_scale": 0.5}),
    ],
)
def test_replicate_weights(kind, keys, tmp_path):
    design = (
        "s <- as.svrepdesign(svydesign(~psu, strata = ~stratum, weights = ~weight, data = d, nest = TRUE), "
        f"{kind}, mse = TRUE)"
    )
    code = (
        f"library(survey); {design}; m <- svyglm(y ~ x01 + x07, s); d <- cbind(d[c('y', 'x01', 'x07', 'weight')], "
        "rep = weights(s, 'analysis'))"
    )
    path, out = r(
        f"{code}; out <- list(b = cbind(coef(m), SE(m))[-1, ])",
        tmp_path,
        pd.DataFrame(survey(np.random.default_rng(2), 30).table),
    )
    spec = {"outcome": "y", "survey": {"weights": "weight", "replicates": "rep.*"} | keys} | as_they_are("x*")
    walds = maximum_likelihood.adjusted(prepare(coexpo.read_table(path), spec))
    np.testing.assert_allclose([each[:2] for each in walds], out["b"], rtol=0.03)


def test_nhanes(public_data):
    first, *others = (
        pd.read_sas(public_data / "nhanes" / "raw" / f"{name}_J.xpt.gz", format="xport")
        for name in ("DEMO", "PFAS", "TCHOL", "BMX")
    )
    table = first.set_index("SEQN").join([each.set_index("SEQN") for each in others])
    spec = {
        "outcome": "LBXTC",
        "exposures": [
            {"columns": ["LBXNFOA", "LBXNFOS", "LBXPFHS", "LBXPFNA", "LBXPFDE"], "transform": "log2", "scale": "none"}
        ],
        "covariates": ["RIDAGEYR", {"column": "RIAGENDR", "type": "categorical"}, "BMXBMI"],
        "survey": {"weights": "WTSB2YR", "strata": "SDMVSTRA", "psu": "SDMVPSU"},
        "filter": {"column": "RIDAGEYR", "at_least": 20},
        "missing": "drop",
    }
    svyglm = np.array([[1.181, 0.440, 2.324, 1.563, 1.563], [3.077, 1.575, 1.902, 2.222, 3.315]])
    fit = assert_agrees(table, spec, {"b": svyglm.T}, 0.9, 1.7)
    assert (fit.summary.data.rows_used, fit.summary.data.survey.degrees_of_freedom) == (1595, 15)
    assert 0.9 < fit.joint().effects[0].sd / 1.624 < 1.7


@pytest.mark.long
@pytest.mark.parametrize("prior", PRIORS)
@pytest.mark.parametrize("design", ["survey", "groups"])
def test_a_report_with_curves_and_a_modifier(design, prior, tmp_path):
    rng = np.random.default_rng(1)
    study = survey(rng) if design == "survey" else grouped(rng, 40, 20, 0.4, True)
    shapes = {"exposures": [{"columns": ["x01", "x07", "x13"], "spline": 3}], "interactions": "all", "modifier": "c01"}
    fit = coexpo.fit(study.table, study.spec(prior, **shapes, sampling={"seed": 1, "target_ess": 400}))
    assert fit.converged
    if prior == "SP2":
        fit.report(tmp_path / "report.html")
        said = {"survey": "15 strata (stratum) and 30 primary sampling units", "groups": "conditional on the group"}
        assert said[design] in (tmp_path / "report.html").read_text()
