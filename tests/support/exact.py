"""The studies in tests/exact, whose posteriors are known by enumeration, and how closely a summary must match them."""

import json
from pathlib import Path

import numpy as np
import pytest

EXACT = Path(__file__).parents[1] / "exact"
PRIORS = ("P1", "P2", "SP1", "SP2")
KERNELS = {
    "logistic": ("surrogate", "gibbs"),
    "gaussian": ("surrogate", "gibbs"),
    "poisson": ("surrogate",),
    "negative_binomial": ("surrogate",),
    "conditional_logistic": ("surrogate",),
    "cox": ("surrogate",),
}


def exact_case(family, prior, kernel="auto"):
    """The data file, the spec and the posterior."""
    case = json.loads((EXACT / f"{family}.json").read_text())[PRIORS.index(prior)]
    case["spec"]["sampling"]["kernel"] = kernel
    return EXACT / f"{family}.csv", case["spec"], case["posterior"]


def assert_matches(summary, posterior):
    """`summary` is the JSON form. Means within 0.04 SD, SDs within 4%, probabilities within 0.02."""
    assert summary["diagnostics"]["converged"]
    found = {key: np.array([row.get(key) for row in summary["exposures"]]) for key in summary["exposures"][0]}
    sd = np.array(posterior["sd"])
    assert found["mean"] / sd == pytest.approx(posterior["mean"] / sd, abs=0.04)
    assert found["sd"] == pytest.approx(sd, rel=0.04)
    for key in posterior.keys() & {"prob_positive", "prob_zero"}:
        assert found[key] == pytest.approx(posterior[key], abs=0.02)
    if "same" in posterior:
        assert np.array(summary["same_effect"]) == pytest.approx(np.array(posterior["same"]), abs=0.02)
    for key in posterior.keys() & {"variance", "concentration", "null_probability", "dispersion"}:
        estimate = summary["hyperparameters"][key]
        assert estimate["mean"] == pytest.approx(posterior[key], abs=0.04 * estimate["sd"])
