"""Curves, products and a modifier, from a file to the report."""

import re

import numpy as np
import pytest

import coexpo
from benchmarks import surfaces
from benchmarks.studies import SHAPES, surface
from coexpo import example_births
from coexpo.families import FAMILIES
from tests.support.studies import PRIORS, SHAPED, fitted, study


def opening(fit, folder):
    fit.report(folder / "report.html")
    return re.sub(r"\s+", " ", (folder / "report.html").read_text().partition('<h2 id="data"')[0])


def test_the_demo_finds_its_truth_and_says_so_first(tmp_path):
    (tmp_path / "births.csv").write_bytes(example_births.births())
    fit = coexpo.fit(tmp_path / "births.csv", example_births.SPEC)
    text = opening(fit, tmp_path)
    assert "The curve of &#34;manganese&#34; clearly bends" in text.partition("<main>")[0]
    assert "Clear interactions: lead with cadmium" in text
    assert re.findall(r"The difference of (\w+) differs by sex", text) == ["pfoa", "PFAS"]
    assert "the class Metals together" in text
    assert "all exposures together" not in text
    assert "does not fit" not in text


def test_a_failed_predictive_check_is_said_at_the_top(tmp_path):
    table = study()
    text = opening(fitted(table.assign(measure=np.exp(table.measure)), "P2", "gaussian"), tmp_path)
    assert re.search("The model does not fit the data.*Skewness.*<main>", text)
    assert "Raising all exposures together" in text


@pytest.mark.long
@pytest.mark.parametrize("prior", PRIORS)
@pytest.mark.parametrize("family", FAMILIES)
def test_every_family_and_prior_finds_a_product(family, prior):
    table = study(2000, (0.3, 0.3, 0), 0.2)
    rng, risk = np.random.default_rng(2), 0.3 * table.x1 + 0.4 * table.x1 * table.x2
    table = table.assign(
        case=rng.random(2000) < 1 / (1 + np.exp(-risk)) if family != "cox" else np.arange(2000) % 4 > 0,
        measure=risk + rng.standard_normal(2000),
        count=rng.poisson(table.years * np.exp(risk)),
        time=rng.exponential(np.exp(-risk)),
    )
    fit = fitted(table, prior, family, sampling={"target_ess": 400}, **SHAPED)
    found = fit.interactions().products[0]
    assert (fit.converged, found.first, found.second) == (True, "x1", "x2")
    assert abs(found.median - 0.4) < 3 * found.sd


@pytest.mark.long
@pytest.mark.parametrize("shape", SHAPES)
def test_intervals_cover_the_surface(shape):
    found = [surfaces.accuracy(surface(np.random.default_rng(seed), shape), seed) for seed in range(1, 5)]
    assert np.mean(found, axis=0)[1] >= 0.9


@pytest.mark.long
def test_a_confounder_whose_effect_differs_makes_no_modification():
    assert np.mean([surfaces.modification(np.zeros(10), seed)[0] for seed in range(30)]) <= 0.07
