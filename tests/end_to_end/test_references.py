"""Posteriors of public data, against long runs of other samplers."""

import csv
import json

import pytest

import coexpo
from benchmarks.workloads import benchmark_spec
from tests.support.exact import PRIORS, assert_matches


@pytest.mark.parametrize("prior", PRIORS)
def test_nhanes(public_data, prior):
    spec = benchmark_spec("pops", prior, seed=1, target_ess=40_000)
    fit = coexpo.fit(public_data / "nhanes" / "pops_diabetes_prepared.csv", spec)
    reference = json.loads((public_data / "nhanes" / "pops_diabetes_posterior.json").read_text())[prior]
    assert_matches(fit.summary.model_dump(mode="json"), reference)


@pytest.mark.parametrize("kernel", ["surrogate", pytest.param("gibbs", marks=pytest.mark.long)])
def test_german_credit(public_data, kernel):
    spec = {
        "outcome": "y",
        "exposures": [{"columns": ["x*"], "scale": "none"}],
        "prior": {"model": "P1", "mean": 0, "variance": 1},
        "intercept_prior": {"variance": 1},
        "sampling": {"seed": 1, "target_ess": 10_000, "kernel": kernel},
    }
    fit = coexpo.fit(public_data / "designs" / "german_credit.csv", spec)
    with (public_data / "designs" / "german_credit_posterior.csv").open() as file:
        slopes = list(csv.DictReader(file))[:24]
    reference = {key: [float(row[key]) for row in slopes] for key in ("mean", "sd")}
    assert_matches(fit.summary.model_dump(mode="json"), reference)
