"""Curves, products, a modifier and categories, from a spec to the design."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.interpolate import CubicSpline

import coexpo
from coexpo.design.precheck import precheck
from coexpo.design.preparing import prepare
from coexpo.design.terms.building import knots_of
from coexpo.design.terms.surface import Curve
from coexpo.spec import Grid, parse_spec
from tests.support.faults import refused
from tests.support.studies import SHAPED, designed, spec, study

TABLE = study().assign(sex=np.tile(["F", "M"], 200), site=np.repeat(list("abcd"), 100), flag=np.arange(400) % 7 == 0)
CLASSES = [{"columns": ["x1", "x2"], "class": "A"}, {"columns": ["x3", "x4"], "class": "B"}]


def names(terms):
    return [term.name for term in terms]


@given(st.integers(0, 99), st.integers(2, 8), st.floats(0.01, 2))
def test_bends_are_a_natural_spline_less_its_line(seed, degrees, skew):
    column = np.exp(skew * np.random.default_rng(seed).standard_normal(200))
    curve = Curve.through(knots := knots_of(np.sort(column), degrees), column)
    whole = np.c_[np.ones(200), (column - column.mean()) / column.std(), curve.bends(column)]
    np.testing.assert_allclose(whole.T @ whole / 200, np.eye(degrees + 1), atol=1e-4)
    basis = CubicSpline(knots, np.eye(degrees + 1), bc_type="natural")(column)
    np.testing.assert_allclose(whole @ np.linalg.lstsq(whole, basis)[0], basis, atol=1e-5)
    assert curve.sizes @ curve.sizes == pytest.approx(1)


def test_the_surface_gives_the_matrix_again():
    design = designed(TABLE, **SHAPED | {"modifier": "site"})
    x, surface, layout = design.model.copies[0].x, design.surface, design.model.layout
    np.testing.assert_allclose(surface.columns(x[:, :4], surface.modifier.values), x[:, : layout["shrunk"].stop])
    assert [len(surface.bend_columns[0]), len(surface.product_columns), len(surface.difference_columns)] == [3, 6, 12]
    assert names(design.covariates) == [
        "age", "site=b", "site=c", "site=d", "age:site=b", "age:site=c", "age:site=d",
    ]  # fmt: skip
    assert [variable.columns.start for variable in design.variables[-2:]] == list(layout["covariates"][:2])


def test_all_levels_of_a_modifier_differ_alike_before_the_data():
    modifier = designed(TABLE, modifier="site").surface.modifier
    at = modifier.centred(np.arange(4.0)) @ modifier.contrasts
    np.testing.assert_allclose(np.linalg.norm(at[:, None] - at, axis=2), 1 - np.eye(4), atol=1e-12)


@pytest.mark.parametrize(
    ("interactions", "expected"),
    [
        ("within", "x1:x2 x3:x4"),
        ("between", "x1:x3 x1:x4 x2:x3 x2:x4"),
        ([["x4", "A"], ["x1", "x4"]], "x1:x4 x2:x4"),
        ([["B", "B"], ["x1", "x*"]], "x1:x2 x1:x3 x1:x4 x3:x4"),
    ],
)
def test_pairs_of_exposures_and_of_classes(interactions, expected):
    terms = designed(TABLE, exposures=CLASSES, interactions=interactions).shrunk
    assert names(term for term in terms if term.kind == "product") == expected.split()


def test_the_prior_does_not_depend_on_units():
    def prior_sds(table, scale):
        exposures = [{"columns": "x*", "spline": 4, "scale": scale}]
        model = designed(table, "P2", "gaussian", **SHAPED | {"exposures": exposures}).model
        typical = [np.prod([np.prod(model.shrunk.multipliers[j]) for j in own]) for own in model.shrunk.factors]
        sds = model.copies[0].x[:, model.layout["shrunk"]].std(axis=0) * model.shrunk.units
        return sds * np.sqrt(typical)[model.shrunk.group] / table.measure.std()

    other = TABLE.assign(x1=1000 * TABLE.x1 + 5, age=TABLE.age / 12, measure=40 * TABLE.measure)
    np.testing.assert_allclose(prior_sds(other, "none"), prior_sds(TABLE, "sd"), rtol=1e-6)


def test_the_resolved_spec_gives_the_same_model():
    first = designed(TABLE, **SHAPED | {"modifier": "sex", "shrunk_prior": {"curves": 0.5}})
    again = prepare(coexpo.read_table(TABLE), first.spec.model_dump(mode="json"))
    assert (again.spec, again.columns) == (first.spec, first.columns)
    assert again.model.shrunk.multipliers == first.model.shrunk.multipliers
    assert first.model.shrunk.multipliers[0] == (1, 0.5)


@pytest.mark.parametrize(
    ("family", "outcome"),
    [("conditional_logistic", {"matched_set": "set"}), ("cox", {"time": "time", "strata": "site"})],
)
def test_a_matching_factor_or_stratum_modifies_without_an_effect_of_its_own(family, outcome):
    design = designed(TABLE, "P2", family, outcome={"column": "case"} | outcome, modifier="site")
    assert names(design.covariates) == ["age", "age:site=b", "age:site=c", "age:site=d"]
    assert prepare(coexpo.read_table(TABLE), design.spec).columns == design.columns


def test_a_covariates_level_that_one_sex_lacks_gets_no_term():
    table = TABLE.assign(pregnant=TABLE.flag & (TABLE.sex == "F"))
    design = designed(table, covariates=["age", "pregnant"], modifier="sex")
    assert names(design.covariates) == ["age", "pregnant", "sex=M", "age:sex=M"]


def test_imputed_copies_share_their_curves_and_centres():
    copies = pd.concat([TABLE.assign(copy=1), TABLE.assign(copy=2, x1=TABLE.x1.where(~TABLE.flag, 0.5))])
    first, second = (rows.x for rows in designed(copies, **SHAPED, imputation="copy").model.copies)
    np.testing.assert_allclose(first[~TABLE.flag], second[~TABLE.flag])


def test_categories_by_quantiles_and_by_stated_cut_points():
    table = TABLE.assign(x2=np.tile([1, 3.5, 4, 5, 6.1], 80))
    design = designed(table, exposures=[{"columns": "x1", "categories": 4}, {"columns": "x2", "categories": [3.5, 5]}])
    assert names(design.exposures) == ["x1=Q2", "x1=Q3", "x1=Q4", "x2=3.5 to <5", "x2=≥5"]
    assert [term.exposed for term in design.exposures] == [100, 100, 100, 160, 160]
    assert [term.joint_weight for term in design.exposures] == [0, 0, 1, 0, 1]


@pytest.mark.parametrize(
    ("changes", "pointer", "pattern"),
    [
        ({"exposures": [{"columns": "flag", "spline": 4}]}, "/exposures/0", "only 2 values.*Remove spline"),
        ({"interactions": "within"}, "/interactions", "No exposure has a class"),
        ({"interactions": [["x1", "age"]]}, "/interactions/0", "no exposure.*set modifier"),
        ({"interactions": [["x1", "x1"]]}, "/interactions/0", "paired with itself"),
        ({"exposures": ["x1"], "interactions": "all"}, "/interactions", "No two exposures"),
        ({"exposures": ["w*"], "interactions": "all"}, "/interactions", "more than 1,000 products"),
        ({"exposures": ["x1", "x2"], "modifier": "x1"}, "/modifier", "is an exposure"),
        ({"modifier": "case"}, "/modifier", "already the outcome"),
        ({"modifier": "rare"}, "/modifier", '"odd" of "rare" has only 3 rows'),
    ],
)
def test_what_is_refused_before_anything_is_queued(changes, pointer, pattern):
    wide = pd.DataFrame(np.random.default_rng(0).random((400, 46))).add_prefix("w")
    table = coexpo.read_table(TABLE.join(wide).assign(rare=["odd"] * 3 + ["usual"] * 397))
    with refused(pointer, pattern):
        precheck(table.description, parse_spec(spec(**changes)))


@pytest.mark.parametrize(
    ("edit", "pattern"),
    [({"age": np.nan}, "has no complete rows"), ({"case": 0}, "has no cases"), ({"case": 1}, "has only cases")],
)
def test_a_level_that_cannot_have_effects_of_its_own(edit, pattern):
    table = TABLE.assign(**{name: TABLE[name].where(TABLE.site != "c", value) for name, value in edit.items()})
    with refused("/modifier", f'"c" of "site" {pattern}.*Merge it'):
        designed(table, modifier="site", missing="drop")


def test_a_stated_group_with_no_rows():
    with refused("/exposures/0", 'no rows in "≥50"'):
        designed(TABLE, exposures=[{"columns": "x1", "categories": [0, 50]}])


def test_the_levels_of_a_numeric_modifier():
    row = np.arange(400)
    for values, levels in (2000 + row % 21, ["2005", "2010", "2015"]), (np.maximum(row - 378, 0), ["0", "11"]):
        assert list(designed(TABLE.assign(m=values), modifier="m", as_recorded="m").surface.modifier.levels) == levels
    with refused("/modifier", "All but 2 rows have the same"):
        designed(TABLE.assign(m=np.maximum(row - 397, 0) * 1.5), modifier="m", as_recorded="m")


def test_a_grid_of_covariates_keeps_the_modifiers_coding():
    model = parse_spec(spec(covariates=["age", {"column": "set", "type": "categorical"}], modifier="set"))
    [crude] = Grid.parse({"covariate_sets": [[]]}).expand(model)
    assert crude.spec.covariates == model.covariates[1:]
