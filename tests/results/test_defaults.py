"""The default priors give sensible answers whatever the units, and on studies that the data alone cannot settle."""

import numpy as np
import pytest

import coexpo
from tests.support.studies import PRIORS, designed, fitted, study
from tests.support.telomere import TELOMERE_SPEC


def standardised_gaps(one, other, factor):
    pairs = zip(one.summary.exposures, other.summary.exposures, strict=True)
    return np.array([[(b.mean / factor - a.mean) / a.sd, b.sd / factor / a.sd - 1] for a, b in pairs])


@pytest.mark.parametrize("prior", PRIORS)
def test_no_unit_changes_a_conclusion(prior):
    table, sampling = study(), {"target_ess": 4000}
    grams = table.assign(measure=3300 + 500 * table["measure"], x1=1e6 * table["x1"], age=table["age"] / 1000)
    one, other = (fitted(t, prior, "gaussian", sampling) for t in (table, grams))
    assert np.abs(standardised_gaps(one, other, 500)).max() < 0.08


def test_one_flag_is_not_shrunk_with_many_null_continuous_exposures():
    table, rng = study(2000, [0] * 20), np.random.default_rng(3)
    table["x0"] = (rng.random(2000) < 0.1).astype(int)
    table["case"] = (rng.random(2000) < np.where(table["x0"], 0.4, 0.2)).astype(int)
    row = fitted(table).comparison().rows[-1]
    _, unshrunk, posterior = row.cells
    assert row.name == "x0"
    assert posterior.effect.median > 0.85 * unshrunk.effect.median


@pytest.mark.parametrize("prior", [*PRIORS, {"model": "P2", "flags": {"mean": 0.1}}, {"model": "P2", "variance": 0.2}])
def test_the_defaults_of_a_mixed_model_resolve_to_themselves(prior):
    table = study().assign(x4=lambda t: (t["x4"] > 0).astype(int))
    design = designed(table, prior)
    assert designed(table, design.spec.prior.model_dump()).spec.prior == design.spec.prior
    assert len(design.model.effects.variances) == 1 + (prior in ("P1", "P2") or "flags" in prior)


@pytest.mark.long
@pytest.mark.parametrize("prior", PRIORS)
def test_more_exposures_than_rows_with_a_duplicate(prior):
    fit = fitted(study(20, [0.3] * 25).assign(x2=lambda t: t["x1"]), prior)
    assert fit.converged
    assert all(0 < exposure.sd < 2 for exposure in fit.summary.exposures)
    assert any("duplicates" in warning for warning in fit.summary.diagnostics.warnings)
    assert all(row.cells[1].inestimable for row in fit.comparison().rows)


def test_the_published_telomere_findings(public_data):
    """Gibson et al. (2019) found LBXF03LA, LBXPCBLA, LBX118LA and the mixture as a whole positively associated."""
    spec = TELOMERE_SPEC | {"prior": "SP2", "sampling": {"seed": 1, "target_ess": 4000}}
    fit = coexpo.fit(public_data / "nhanes" / "pops_telomere.csv", spec)
    strongest = sorted(fit.summary.exposures, key=lambda exposure: -exposure.prob_positive)
    assert [exposure.name for exposure in strongest[:3]] == ["LBXF03LA", "LBXPCBLA", "LBX118LA"]
    assert fit.joint().effects[0].lower > 0
