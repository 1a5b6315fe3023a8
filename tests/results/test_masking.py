"""Nobody's own values in any output, and no count under `min_cell` by any arithmetic."""

import io
import json
import re
import zipfile
from collections import defaultdict
from itertools import product
from typing import get_args

import numpy as np
import pandas as pd
import pytest

import coexpo
from coexpo import report
from coexpo.design import masking
from coexpo.families import FAMILIES
from coexpo.families.base import Rows
from coexpo.report.folder import write_archive
from coexpo.report.requests import FigureName, TableName
from coexpo.results.fit_set import FitSet
from coexpo.results.registry import SERVED
from coexpo.schemas.design import Dropped, Flow, Term
from tests.support.faults import refused
from tests.support.studies import IMPUTED, OF_GROUPS, OF_SHAPES, REQUIRED_OPTIONS, fitted, spec, study

SHORT = {"draws": 50}


def results(fit):
    """Every result of a fit that it has, as JSON."""
    found = {}
    for name in SERVED:
        try:
            answer = fit.result(name, **REQUIRED_OPTIONS.get(name, {}))
            found[name] = answer.model_dump(mode="json")
        except coexpo.InputError:
            continue
    return found


def masked(fit, min_cell):
    """The fit as a service with this `min_cell` shows it."""
    shown = FitSet(fit, min_cell).first
    return coexpo.Fit(shown.design, shown.draws, shown.summary)


def numbers_in(text):
    return np.array([float(each) for each in re.findall(r"-?\d+\.?\d*(?:e[+-]?\d+)?", text)])


def all_text(fit, table, model):
    write_archive(fit, file := io.BytesIO())
    with zipfile.ZipFile(file) as archive:
        files = [archive.read(name).decode() for name in archive.namelist() if name.endswith((".csv", ".json"))]
    return " ".join([json.dumps(results(fit)), coexpo.check(table, model).model_dump_json(), *files])


def test_a_lone_case_is_not_described():
    table = study(200).assign(case=lambda t: (t.index == 7).astype(int), smoker=lambda t: t.index % 2)
    model = spec(covariates=["age", "smoker"], sampling=SHORT)
    fit = coexpo.fit(table, model)
    assert all(each.groups[0] and each.groups[1:] == [None, None] for each in fit.descriptives().columns)
    assert [(term.exposed, term.exposed_cases) for term in fit.design.covariates[1:]] == [(100, None)]
    assert not any(
        "no exposed cases" in text
        for text in coexpo.check(table.assign(smoker=1 - table.smoker), model).warnings  # it would tell the status
    )
    assert not np.isclose(numbers_in(all_text(fit, table, model)), table.age[7], rtol=1e-7).any()
    with refused("", "few people"):
        fit.predictive()


def test_a_level_with_one_row_has_no_outcome_and_no_correlation():
    table = study(200).assign(x4=lambda t: np.where(t.index == 3, "d", np.array([*"abc"])[t.index % 3]))
    fit = fitted(table.assign(x3=np.where(table.index == 5, 47.25, 0)), sampling=SHORT)
    terms = {term.name: term for term in fit.design.exposures}
    assert [terms[f"x4={level}"].exposed_cases is None for level in "bcd"] == [False, False, True]
    groups = {each.name: each.groups for each in fit.descriptives().columns}
    assert [groups[f"x4={level}"][1] is None for level in "abcd"] == [True, False, False, True]
    assert [r is None for r in fit.correlations().pearson[0]] == [False, False, True, False, False, True]
    assert "47.25" not in json.dumps(results(fit))


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_no_output_has_a_lowest_or_a_highest_value(family):
    table = study()
    table.loc[0, "count"] = 4321
    exposures = ["x1", "x2", {"columns": "x3", "quantiles": 4}]
    model = spec("P2", family, SHORT, exposures=exposures, covariates=[{"column": "age", "spline": 3}])
    model["outcome"] = {"column": "count", "dispersion": 2} if family == "poisson" else "measure"
    fit = coexpo.fit(table, model)
    shown = numbers_in(all_text(fit, table, model))
    extremes = [*table[["x1", "x3", "age", "measure"]].agg(["min", "max"]).to_numpy().ravel(), 4321]
    assert not np.isclose(shown[:, None], extremes, rtol=1e-8, atol=0).any()
    knots = [f"{knot:.4g}" for knot in table.age.quantile([1 / 3, 2 / 3])]
    assert [each.per for each in fit.summary.covariates] == [f"{end} vs lowest" for end in (*knots, "highest")]
    observed = {each.name: each.observed for each in fit.predictive().statistics}
    assert observed["Mean of the 5 highest"] == pytest.approx(table[fit.summary.outcome].nlargest(5).mean())


def published(cells, min_cell):
    """All that results show of a table of levels by case status, and its zeros, which the cautions tell."""
    level = np.repeat(np.arange(len(cells)) // 2, cells)
    y = np.repeat(1.0 - np.arange(len(cells)) % 2, cells)
    x = (level[:, None] == np.arange(1, len(cells) // 2)).astype(float)
    terms = [Term(name="", column="", kind="flag", per="", exposed=f.sum(), exposed_cases=f @ y) for f in x.T]
    mask = masking.Mask(Rows(FAMILIES["logistic"], x, y), terms, min_cell)
    counts = [(each.exposed, each.exposed_cases) for each in map(mask.term, range(len(terms)), terms)]
    return len(y), "masked" if mask.hides_events else y.sum(), *counts, *np.equal(cells, 0)


@pytest.mark.parametrize(
    ("levels", "rows", "min_cell"), [(2, 24, 3), (2, 30, 5), (3, 15, 3), pytest.param(3, 26, 4, marks=pytest.mark.long)]
)
def test_no_small_count_follows_from_what_is_shown_of_a_table(levels, rows, min_cell):
    """Whoever knows the rules and tries every table is left with more than one value for each small count."""
    alike = defaultdict(list)
    for some in product(range(rows + 1), repeat=2 * levels - 1):
        if sum(some) <= rows and all(np.reshape(cells := (*some, rows - sum(some)), (-1, 2)).sum(axis=1)):
            cases, others = cells[::2], cells[1::2]
            if sum(cases) and sum(others):
                alike[published(cells, min_cell)].append([*cells, *np.add(cases, others), sum(cases), sum(others)])
    for shown, tables in alike.items():
        known = np.array(tables[0])[np.ptp(tables, axis=0) == 0]
        assert not masking.small(known, min_cell).any(), (shown, tables)


def test_what_reveals_nothing_is_shown():
    assert published([40, 60, 20, 30, 0, 5], 5)[1:4] == (60, (50, 20), (5, 0))
    assert published([40, 60, 20, 30, 2, 25], 5)[1:4] == (62, (50, "masked"), (27, "masked"))
    assert published([40, 60, 20, 30, 2, 2], 5)[1:4] == (62, (50, "masked"), ("masked", "masked"))


def test_no_small_count_follows_from_what_is_shown_of_the_flow():
    mask, alike = masking.Mask(Rows(FAMILIES["gaussian"], np.empty((50, 0)), np.zeros(50)), [], 3), defaultdict(list)
    for filtered, only_a, only_b, both in (each for each in product(range(13), repeat=4) if sum(each) < 13):
        steps = {"filter": filtered, "missing": only_a + only_b + both}
        missing, total = {"a": only_a + both, "b": only_b + both}, sum(steps.values())
        dropped = [Dropped(reason=reason, rows=rows) for reason, rows in steps.items() if rows]
        flow = Flow(
            rows_read=50 + total, dropped=dropped, rows_dropped=total, rows_used=50, missing=missing, events=None
        )
        alike[mask.flow(flow).model_dump_json()].append([*steps.values(), *missing.values(), total])
    for shown, flows in alike.items():
        assert not masking.small(np.array(flows[0])[np.ptp(flows, axis=0) == 0], 3).any(), shown


def sparse():
    """413 rows, of which 2 have no age. Of the others 3 have `rare`, and 37 have `x4`, among them 4 cases."""
    table = study(413).assign(rare=0, x4=0, lead=lambda t: np.exp(t.x3).round(2).astype(str))
    table.loc[:1, "age"] = None
    cases, others = (table.index[2:][table.case[2:] == status] for status in (1, 0))
    table.loc[[*cases[:4], *others[:33]], "x4"] = 1
    table.loc[[cases[9], *others[40:42]], "rare"] = 1
    table.loc[10:12, "lead"] = "<0.01"
    lead = {"columns": "lead", "detection": {"substitute": "limit/2"}}
    return table, spec(exposures=["x1", "x4", "rare", lead], missing="drop", sampling=SHORT)


@pytest.mark.parametrize("afterwards", [False, True])
def test_small_counts_and_their_complements_are_masked_in_every_output(afterwards, tmp_path):
    table, model = sparse()
    open_fit, check = coexpo.fit(table, model), coexpo.check(table, model | {"min_cell": 5})
    fit = masked(open_fit, 5) if afterwards else coexpo.fit(table, model | {"min_cell": 5})
    np.testing.assert_array_equal(fit.draws, open_fit.draws)
    assert (check.flow, check.exposures) == (fit.design.flow, list(fit.design.exposures))
    flow, (_, x4, rare, lead) = check.flow, check.exposures
    assert (flow.rows_read, flow.rows_dropped, flow.rows_used, flow.missing) == (
        "masked",
        "masked",
        411,
        {"age": "masked"},
    )
    assert (x4.exposed, x4.exposed_cases, rare.exposed, rare.spread) == (37, "masked", "masked", None)
    assert (lead.detected, fit.summary.data.rows_dropped) == ("masked", "masked")
    assert [each.exposed_cases for each in fit.summary.exposures] == [None, "masked", "masked", None]
    assert not any("rare" in (pair.first, pair.second) for pair in check.correlations)
    groups = {each.name: each.groups for each in fit.descriptives().columns}
    assert (groups["x4"][0].count, groups["x4"][1:], groups["rare"]) == (37, ["masked"] * 2, ["masked"] * 3)
    assert [row.cells[0].masked for row in fit.comparison().rows] == [False, True, True, False]
    assert any("all but 3 rows" in text for text in open_fit.summary.diagnostics.warnings)
    assert any("all but [masked] rows" in text for text in fit.summary.diagnostics.warnings)
    fit.save(tmp_path)
    prose = re.sub(r"<style>.*</style>|<img[^>]*>|<[^>]*>", " ", (tmp_path / "report.html").read_text(), flags=re.S)
    assert "Of [masked] participants, 411 were analysed" in prose
    assert "We masked counts from 1 to 4" in prose
    assert not re.search(r"(?<![\d.,])(413|408|[1-4] rows?)(?![\d.,])", re.sub(r"table of \d+ rows?", "", prose))
    assert pd.read_csv(tmp_path / "tables" / "flow.csv")["number"].isna().tolist() == [True, True, False, False]
    assert json.loads((tmp_path / "spec.json").read_text())["min_cell"] == 5


def test_the_predictive_check_has_no_group_with_a_small_count():
    table = study()
    groups = fitted(table, sampling=SHORT, min_cell=11).predictive().calibration
    assert 1 < len(groups) < 10
    assert all(10.5 < each.observed * 400 / len(groups) < 400 / len(groups) - 10.5 for each in groups)


@pytest.mark.parametrize("family", ["logistic", "poisson", "conditional_logistic", "cox"])
def test_a_few_events_are_masked_and_every_table_and_figure_is_still_made_or_refused(family):
    table = study(200).assign(case=lambda t: (t.index % 50 == 0).astype(int), count=lambda t: t.case)
    fit = fitted(table, "P2", family, SHORT, min_cell=5)
    assert (fit.summary.data.events, fit.summary.spec.intercept_prior) == ("masked", None)
    assert fit.descriptives().sizes[1:] in ([], ["masked"] * 2)
    assert all(each.groups[0] == "masked" for each in fit.descriptives().columns if each.name == "count")
    np.testing.assert_array_equal(coexpo.fit(table, fit.summary.spec).draws, fit.draws)
    refusals = set()
    for make, names in (fit.table, TableName), (fit.figure, FigureName):
        for name in get_args(names):
            try:
                make(name, **REQUIRED_OPTIONS.get(name, {}))
            except coexpo.InputError:
                refusals.add(name)
    other_models = {"selection", "clusters", "same_effect", "curve_points", *OF_SHAPES, *OF_GROUPS, IMPUTED}
    assert refusals - {"loo", "ranking"} == {"predictive", "surface", *other_models}


def test_fits_of_nearly_the_same_rows_cannot_be_subtracted(tmp_path):
    table, model = sparse()
    fits = {"crude": coexpo.fit(table, model | {"covariates": [], "min_cell": 5}), "adjusted": coexpo.fit(table, model)}
    assert report.table(fits, "convergence").columns()["rows_used"] == [413, None]
    assert [each.rows_used for each in coexpo.sensitivity(fits).columns] == [413, "masked"]
    report.write_folder(fits, tmp_path)
    for path in *tmp_path.glob("tables/*.csv"), *tmp_path.glob("models/*/summary.json"):
        assert not {411, 4 / 37} & set(numbers_in(path.read_text())), path
    assert fits["adjusted"].summary.data.rows_used == 411


def test_a_min_cell_that_could_mask_nothing_is_refused():
    with refused("/min_cell", "3"):
        coexpo.fit(study(), spec(min_cell=2))


def test_no_caution_gives_a_count(tmp_path):
    table = study(200).assign(case=lambda t: t.case.map({1: "case", 0: "control"}).mask(t.index == 3, "benign"))
    table["site"] = np.where(table.index == 4, "C", np.where(table.index % 2, "A", "B"))
    table["x5"] = table.x1 + 0.01 * table.x2 * table.x3
    model = spec(sampling=SHORT, outcome={"column": "case", "event": "case"}, covariates=["site"], as_recorded="case")
    telling = re.compile(r'("|&#34;) \(n = \d|\(r = \d|just one row')
    unmasked, fit = coexpo.fit(table, model), coexpo.fit(table, model | {"min_cell": 5})
    assert len(telling.findall(" ".join(unmasked.summary.diagnostics.warnings))) == 4
    assert any('"benign" (n = [masked])' in text for text in fit.summary.diagnostics.warnings)
    report.write_folder({"masked": fit, "masked by the other": unmasked}, tmp_path)
    texts = [path.read_text() for path in tmp_path.rglob("*") if path.suffix in (".json", ".html")]
    for text in *texts, coexpo.check(table, model | {"min_cell": 5}).model_dump_json():
        assert not telling.search(text)
    for summary in tmp_path.glob("models/*/summary.json"):
        parts = [part for each in json.loads(summary.read_text())["diagnostics"]["cautions"] for part in each["parts"]]
        assert [part["text"] for part in parts if isinstance(part, dict) and "noun" in part] == ["[masked]"] * 3
