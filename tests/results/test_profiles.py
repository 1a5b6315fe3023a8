"""The results of the surface, against arithmetic on the draws and against the truth of simulated studies."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tests.support.faults import refused
from tests.support.studies import SHAPED, designed, fitted, from_draws, independent_draws, study

TABLE = study().assign(sex=np.tile(["F", "M"], 200), use=np.repeat(["never", "former", "current", "never"], 100))
TABLE[["x1", "x2"]] = np.exp(TABLE[["x1", "x2"]])
LOGS = {"columns": ["x1", "x2"], "transform": "log", "scale": "none", "class": "A"}


def with_any_draws(table=TABLE, family="logistic", **changes):
    design = designed(table, "P2", family, **changes)
    return from_draws(design, 0.1 * independent_draws(design, 250) + 0.2)


def ends(estimate):
    return [estimate.lower, estimate.median, estimate.upper]


def assert_describes(estimate, draws):
    np.testing.assert_allclose(ends(estimate), np.quantile(draws, [0.025, 0.5, 0.975]), atol=1e-9)


@pytest.fixture(scope="module")
def products():
    """A fit, and its surface written out by hand."""
    fit = with_any_draws(
        exposures=[LOGS | {"spline": 1}, "use"], interactions=[["x1", "x2"], ["x1", "use"]], modifier="sex"
    )
    centres = np.log(TABLE[["x1", "x2"]]).mean()

    def surface(x1, x2, former=0.25, current=0.25, male=0.5):
        a, b = np.log([x1, x2]) - centres
        values = {"x1": a, "x2": b, "use=former": former - 0.25, "use=current": current - 0.25}
        total = sum((fit[name] + (male - 0.5) * fit[f"{name}:sex=M"]) * value for name, value in values.items())
        return total + sum(fit[f"x1:{name}"] * a * values[name] for name in list(values)[1:])

    return fit, surface


def test_any_two_profiles(products):
    fit, surface = products
    found = fit.profile_contrast({"x1": 3, "use": "current"}, {"A": "p25", "x1": "0.5", "use": "never"}, at="M")
    low, middle = TABLE.x2.quantile([0.25, 0.5])
    assert_describes(found.effect, surface(3, middle, 0, 1, 1) - surface(0.5, low, 0, 0, 1))
    assert_describes(found.changes[0], surface(3, low, 0, 0, 1) - surface(0.5, low, 0, 0, 1))
    assert "extrapolates" in fit.profile_contrast({"x1": 500}).notes[-1]


@pytest.mark.parametrize(
    ("profile", "pointer", "pattern"),
    [
        ({"x1": -1}, "/profile/x1", "its transform allows"),
        ({"x1": "p0"}, "/profile/x1", "from 2 to 98"),
        ({"x9": 1}, "/profile/x9", "no exposure"),
        ({"use": "p75"}, "/profile/use", "Give one of"),
        ({"x1": "p50"}, "/profile", "the same"),
    ],
)
def test_a_profile_that_cannot_be(products, profile, pointer, pattern):
    with refused(pointer, pattern):
        products[0].profile_contrast(profile)


def test_overall_conditional_and_pair_surfaces(products):
    fit, surface = products
    low, middle, high = TABLE[["x1", "x2"]].quantile([0.25, 0.5, 0.75]).to_numpy()
    everything = fit.overall().groups[0]
    assert_describes(everything.at(75), surface(*high) - surface(*middle))
    assert_describes(everything.interquartile, surface(*high) - surface(*low))
    first, *_, current = fit.result("conditional").exposures
    assert_describes(first.effects[0], surface(high[0], low[1]) - surface(*low))
    assert_describes(current.effects[2], surface(*high, 0, 1) - surface(*high, 0, 0))
    grid = fit.result("pair_surfaces")
    [pair], (i, j) = grid.surfaces, (grid.percentiles.index(each) for each in (25, 75))
    assert_describes(pair.points[i][j], surface(low[0], high[1]) - surface(*middle))
    assert pair.points[9][9].observed
    assert not pair.points[0][-1].observed


def test_each_levels_effects_and_their_differences(products):
    fit, _ = products
    found = fit.modification()
    assert found.levels == ["F", "M"]
    assert_describes(found.exposures[0].effects[1], fit["x1"] + 0.5 * fit["x1:sex=M"])
    assert_describes(found.joint[1].differences[0], fit["x1:sex=M"] + fit["x2:sex=M"])


def test_the_surface_of_each_row(products):
    fit, surface = products
    rows = zip(TABLE.x1, TABLE.x2, TABLE.use == "former", TABLE.use == "current", TABLE.sex == "M", strict=True)
    values = np.array([surface(*row).ravel() for row in rows])
    values -= values.mean(axis=0)
    table = fit.table("surface").to_pandas()
    np.testing.assert_allclose(table["mean"], values.mean(axis=1), atol=1e-9)
    np.testing.assert_allclose(table[["lower", "upper"]].T, np.quantile(values, [0.025, 0.975], axis=1), atol=0.01)


def test_the_surface_names_the_rows_used_and_is_withheld_under_min_cell():
    table = TABLE.assign(age=TABLE.age.where(TABLE.index % 3 > 0))
    assert with_any_draws(table, missing="drop").result("surface").row[:3] == [2, 3, 5]
    with refused("", "withheld under min_cell"):
        with_any_draws(min_cell=5).result("surface")


def test_signed_shares_of_a_class():
    design = designed(TABLE, exposures=[LOGS, "x3"])
    draws = 1e-9 * independent_draws(design, 100)
    draws[:, :, :2] += 0.3, -0.1
    [found] = from_draws(design, draws).result("class_effects").classes
    assert found.effect.median == pytest.approx(0.2)
    assert {each.name: each.share for each in found.members} == pytest.approx({"x1": 0.75, "x2": -0.25})


def test_the_quartile_table_has_the_counts_and_the_textbook_estimates():
    fit = with_any_draws(exposures=[LOGS | {"columns": "x1"}, {"columns": "x2", "categories": [1, 2]}], covariates=[])
    by_quartile, stated = fit.quartiles().exposures
    counts = pd.crosstab(quarter := pd.qcut(TABLE.x1, 4), TABLE.case).to_numpy()
    assert [(each.people, each.cases) for each in by_quartile.groups] == [(100, cases) for cases in counts[:, 1]]
    log_ratio, woolf = (
        np.log(counts[3, 1] / counts[3, 0] * counts[0, 0] / counts[0, 1]),
        np.sqrt((1 / counts[[0, 3]]).sum()),
    )
    np.testing.assert_allclose(
        ends(by_quartile.groups[3].single), log_ratio + 1.959964 * woolf * np.r_[-1:2], atol=1e-5
    )
    medians = TABLE.x1.groupby(quarter, observed=True).median().to_numpy()
    assert_describes(by_quartile.groups[2].effect, fit["x1"] * np.log(medians[2] / medians[0]))
    assert [each.range for each in stated.groups] == ["<1", "1 to <2", "≥2"]
    assert_describes(stated.groups[2].effect, fit["x2=≥2"])


def test_p_for_trend_is_that_of_the_groups_medians():
    found = with_any_draws(family="gaussian", exposures=["x3"], covariates=[]).quartiles(5).exposures[0]
    medians = TABLE.x3.groupby(pd.qcut(TABLE.x3, 5), observed=True).transform("median")
    assert np.log(found.p_trend) == pytest.approx(np.log(stats.linregress(medians, TABLE.measure).pvalue), rel=1e-4)


def test_small_counts_in_a_quartile_table_are_masked():
    lowest = TABLE.x1.rank()
    table = TABLE.assign(case=TABLE.case.where(lowest > 100, (lowest <= 3).astype(int)))
    fit = with_any_draws(table, min_cell=5)
    hidden, shown = fit.quartiles().exposures[0], fit.quartiles().exposures[3]
    assert {(each.people, each.cases, each.single) for each in hidden.groups} == {("masked", "masked", None)}
    assert (hidden.p_trend, shown.groups[0].people) == (None, 100)
    with refused("/groups", "two groupings"):
        fit.quartiles(5)


def test_a_bend_is_found_in_the_exposures_own_units_and_no_other():
    table = study(1500, (0, 0.3, 0, 0))
    table = table.assign(measure=table.measure + 0.3 * table.x1**2, x1=10 * np.exp(table.x1))
    fit = fitted(table, "P2", "gaussian", exposures=[LOGS | {"columns": "x1", "spline": 4}, *SHAPED["exposures"]])
    bent, *straight = fit.curves().exposures
    for point in bent.points:
        truth = 0.3 * (np.log(point.value / 10) ** 2 - np.log(bent.reference / 10) ** 2)
        assert abs(point.median - truth) < 0.15 + 0.1 * truth
    assert table.x1.nsmallest(5).max() < bent.points[0].value < bent.points[-1].value < table.x1.nlargest(5).min()
    assert bent.bend_evidence > 0.99 > 0.9 > max(each.bend_evidence for each in straight)
    assert [each.code for each in fit.summary.diagnostics.cautions] == ["clear_bend"]


@pytest.mark.parametrize("name", ["curves", "interactions", "conditional", "pair_surfaces", "modification"])
def test_a_fit_of_straight_lines_says_what_to_set(name):
    with refused("", "[Ss]et (spline|interactions|modifier)"):
        with_any_draws().result(name)


def test_a_bend_does_not_pass_for_an_interaction():
    table = study(1000, (0, 0), 0.8)
    fit = fitted(table.assign(measure=table.measure + 0.3 * table.x1**2), "P2", "gaussian", interactions="all")
    [product] = fit.interactions().products
    assert product.lower < 0 < product.upper
