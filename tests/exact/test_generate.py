"""The generator reproduces the stored posteriors, and its parts agree with SciPy's."""

import json
import shutil

import numpy as np
import pytest
from scipy import stats

from tests.exact import generate
from tests.exact.enumeration import labelings, posterior
from tests.exact.generate import ACCURACY, FOLDER, gap, read, simulate_negative_binomial
from tests.exact.likelihoods import cox, negative_binomial

FAMILIES = sorted(path.stem for path in FOLDER.glob("*.csv"))


def stored_case(family, prior):
    study, cases = read(family)
    (case,) = (case for case in cases if case["spec"]["prior"]["model"] == prior)
    return study, case["spec"], case["posterior"]


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(
    ("prior", "draws"),
    [("P1", 2**14), ("P2", 2**14), *(pytest.param(prior, 2**10, marks=pytest.mark.long) for prior in ("SP1", "SP2"))],
)
def test_fewer_draws_and_another_seed_reproduce_the_stored_posterior(family, prior, draws):
    study, spec, stored = stored_case(family, prior)
    assert gap(posterior(study, spec, draws, seed=2), stored) <= ACCURACY


def test_a_change_in_any_figure_is_a_gap():
    *_, stored = stored_case("negative_binomial", "SP2")
    assert gap(stored, stored) == 0
    for name, value in stored.items():
        assert gap(stored, stored | {name: np.add(value, 0.01)}) > ACCURACY
        assert gap(stored, {key: stored[key] for key in stored.keys() - {name}}) > ACCURACY


@pytest.mark.parametrize(("prior", "bell_number"), [("SP1", 15), ("SP2", 52)])
def test_the_labelings_are_the_whole_prior(prior, bell_number):
    _, spec, _ = stored_case("poisson", prior)
    probabilities = [probability for _, probability, _ in labelings(spec["prior"])]
    assert len(probabilities) == bell_number
    assert sum(probabilities) == pytest.approx(1)


def test_the_negative_binomial_likelihood_is_scipys():
    study, _ = read("negative_binomial")
    dispersion = np.geomspace(1e-4, 100, 25)[:, None]
    eta = np.random.default_rng(1).normal(scale=2, size=(len(dispersion), len(study)))
    mu = study["person_time"] * np.exp(eta)
    counts = stats.nbinom(1 / dispersion, 1 / (1 + dispersion * mu))
    assert counts.mean() == pytest.approx(mu)
    assert counts.var() == pytest.approx(mu + dispersion * mu**2)
    assert negative_binomial(study, eta, dispersion) == pytest.approx(counts.logpmf(study["y"]).sum(axis=1), rel=1e-9)


def test_the_negative_binomial_study_is_the_simulated_one():
    assert (FOLDER / "negative_binomial.csv").read_text() == simulate_negative_binomial()


def test_tied_event_times_are_refused():
    with pytest.raises(ValueError, match="Tied event times"):
        cox({"y": np.array([1, 1, 0]), "time": np.array([2, 2, 3])}, np.zeros((1, 3)))


def test_only_a_posterior_that_is_out_of_date_is_rewritten(tmp_path, monkeypatch):
    current, outdated = read("poisson")[1][:2]
    shutil.copy(FOLDER / "poisson.csv", tmp_path)
    (tmp_path / "poisson.json").write_text(json.dumps([current, outdated | {"posterior": current["posterior"]}]))
    monkeypatch.setattr(generate, "FOLDER", tmp_path)
    generate.generate("poisson")
    kept, written = read("poisson")[1]
    assert kept == current
    assert written["spec"] == outdated["spec"]
    assert gap(written["posterior"], outdated["posterior"]) <= ACCURACY
