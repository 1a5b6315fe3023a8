import json
import re
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

import coexpo
import coexpo_api
from coexpo.families import FAMILIES
from coexpo.priors.models import PRIORS
from tests.support.page import (
    choose,
    describe,
    download,
    fits_the_screen,
    forest,
    press,
    run,
    settle,
    upload,
    visit_every_tab,
)
from tests.support.studies import spec, study


def latest_job(server, key):
    return server.client(key).get("/v1/jobs").json()["items"][0]


def test_the_page_is_public_and_has_a_strict_policy(server):
    for path in "/", "/page/main.js", "/page/tables.css":
        policy = server.client().get(path).raise_for_status().headers["Content-Security-Policy"]
        assert policy.startswith("default-src 'none'")
        assert not re.search(r"unsafe|\*|http", policy)


def test_signing_in_and_out(visitor, key, expected):
    expected.add(401)
    visitor.goto("/")
    visitor.get_by_label("API key").fill("wrong ключ")
    visitor.keyboard.press("Enter")
    expect(visitor.get_by_role("alert")).to_contain_text("unknown, expired or revoked")
    visitor.get_by_label("API key").fill(f" {key} ")
    visitor.keyboard.press("Enter")
    expect(visitor.get_by_text("Files that you upload appear here")).to_be_visible()
    assert visitor.evaluate("localStorage.length") == 0
    press(visitor, "Sign out")
    assert visitor.evaluate("sessionStorage.length") == 0
    visitor.goto("/#key=wrong")
    expect(visitor.get_by_role("alert")).to_contain_text("unknown, expired or revoked")


def test_a_link_signs_in_and_leaves_no_key_in_the_address(page, key, expected):
    assert key not in page.url
    page.reload()
    expect(page.get_by_role("button", name="Choose a file")).to_be_visible()
    expected.add(404)
    page.goto("/#/jobs/job_0")
    expect(page.get_by_role("heading", name="Not found")).to_be_visible()


def test_a_bad_file_names_its_fault_and_can_be_read_again(page, expected):
    expected.add(422)
    upload(page, b"")
    expect(page.get_by_role("alert")).to_contain_text("empty")
    upload(page, b"y,x,z\n0,1.5,2\n1,2.5\n0,3.5,4\n1,4.5,5\n")
    expect(page.get_by_role("alert")).to_contain_text("short rows")
    choose(page, "Short rows", "pad")
    press(page, "Read study.csv again")
    page.get_by_text("See the 3 columns").click()
    expect(page.get_by_role("row", name="z numeric 1")).to_be_visible()


def test_from_a_file_to_a_report(page, server, key):
    table = study().rename(columns={"x1": "<b>x</b>"})
    table["case"], table["site"] = table.case.map({0: "No", 1: "Yes"}), table.index % 3
    table.loc[:9, "x2"] = None
    describe(page, table, exposures="x", prior="SP2")
    page.get_by_label("Class (optional)").fill("<i>all</i>")
    for name in "age", "site":
        page.get_by_role("group", name="Columns for covariates").get_by_label(name, exact=True).check()
    page.get_by_label("Lower end").fill("0.25")
    page.get_by_label("Upper end").fill("4")

    run(page)
    expect(page.get_by_label("A case is")).to_have_attribute("aria-invalid", "true")
    choose(page, "A case is", "Yes")
    page.reload()
    expect(page.get_by_role("complementary")).to_contain_text("390 of 400")
    expect(page.locator(".preview")).to_contain_text(re.compile(r"between 0\.2\d* and 4"))
    run(page)
    expect(page.get_by_role("alert")).to_contain_text("complete rows")
    page.get_by_label("Leave out the rows").check()
    run(page)
    forest(page)

    summary = server.client(key).get(f"/v1/jobs/{latest_job(server, key)['id']}/summary").json()
    assert summary["data"]["events"] == (table.case[10:] == "Yes").sum()
    assert [each["name"] for each in summary["covariates"]] == ["age", "site=1", "site=2"]
    expect(page.get_by_role("row", name="<b>x</b>")).to_contain_text(
        f"{summary['exposures'][0]['ratio']['median']:.2f}"
    )
    assert download(page, "Download forest as PDF").startswith(b"%PDF")
    choose(page, "Intervals", "0.9")
    expect(page.get_by_role("columnheader", name="Odds ratio (90% CrI)").first).to_be_visible()
    with page.expect_download() as saved:
        press(page, "Download estimates as CSV")
    assert saved.value.suggested_filename == "estimates-90pct.csv"
    assert b"&lt;b&gt;x&lt;/b&gt;" in download(page, "Download the report")
    assert page.locator("b, i").count() == 0
    visit_every_tab(page)
    page.reload()
    expect(page.get_by_text("coexpo fit study.csv --spec spec.json")).to_be_visible()
    assert json.loads(download(page, "Download spec.json")) == summary["spec"]

    page.get_by_role("link", name="coexpo").click()
    expect(page.get_by_role("link", name="case under SP2")).to_be_visible()
    page.once("dialog", lambda dialog: dialog.accept())
    press(page, "Delete study.csv")
    expect(page.get_by_text("A model under one prior appears here")).to_be_visible()


def test_a_file_can_be_dropped(page):
    dropped = "() => { const d = new DataTransfer(); d.items.add(new File(['y,x\\n0,1\\n1,2'], 'a.csv')); return d }"
    page.get_by_text("Drop your study's file").dispatch_event("drop", {"dataTransfer": page.evaluate_handle(dropped)})
    expect(page.get_by_text("2 rows and 2 columns")).to_be_visible()


def test_problems_stand_at_their_fields(page, expected):
    expected.add(422)
    describe(page, study())
    choose(page, "Transform", "log")
    expect(page.get_by_role("region", name="Exposures step")).to_contain_text(re.compile('"x1" is -.* no log'))
    choose(page, "Transform", "")
    page.get_by_label("Lower end").fill("3")
    page.get_by_label("Upper end").fill("2")
    expect(page.get_by_role("region", name="Prior step")).to_contain_text("then a higher one")
    run(page)
    expect(page.get_by_role("region", name="Prior step").locator(".problems")).to_be_focused()
    expect(page.get_by_role("region", name="Exposures step")).not_to_contain_text("no log")


@pytest.mark.long
def test_by_keyboard_on_a_narrow_screen_with_300_columns(page, server, key):
    page.set_viewport_size({"width": 360, "height": 700})
    upload(page, study(200, np.zeros(300)))
    expect(page.get_by_role("heading", name="study.csv")).to_be_focused()

    def tab_to(locator):
        for _ in range(25):
            page.keyboard.press("Tab")
            if locator.evaluate("element => element === document.activeElement"):
                return
        pytest.fail(f"{locator} is not within 25 tab stops")

    tab_to(page.get_by_label("Outcome", exact=True))
    page.keyboard.type("measure")
    tab_to(page.get_by_label("Search exposures"))
    page.keyboard.type("x29*\n")
    for stroke in "ArrowDown", "ArrowDown", "Space":
        page.keyboard.press(stroke)
    tab_to(page.get_by_role("radio", name="All four"))
    page.keyboard.press("ArrowRight")
    assert fits_the_screen(page)
    tab_to(page.get_by_role("button", name="Fit P1"))
    page.keyboard.press("Enter")
    forest(page)
    assert fits_the_screen(page)
    assert latest_job(server, key)["spec"]["exposures"][0]["columns"] == ["x29", *(f"x{j}" for j in range(291, 300))]
    expect(page.get_by_role("columnheader", name="Difference (95% CrI)")).to_be_visible()
    tab_to(page.get_by_role("tab", name="Effects", exact=True))
    page.keyboard.press("ArrowRight")
    expect(page.get_by_role("columnheader", name="Adjusted ML")).to_be_visible()
    assert fits_the_screen(page)


@pytest.mark.long
def test_cancelling_resuming_and_extending(page, server, key):
    describe(page, study())
    page.get_by_text("More options").click()
    page.get_by_label("Effective draws wanted").fill("1000000")
    run(page)
    expect(page.get_by_role("progressbar")).to_be_visible()
    page.reload()
    press(page, "Cancel")
    press(page, "Resume")
    expect(page.get_by_role("link", name="Extends an earlier fit")).to_be_visible()
    press(page, "Cancel")
    expect(page.get_by_text("This fit was cancelled")).to_be_visible()

    order = {"dataset_id": latest_job(server, key)["dataset_id"], "spec": spec(sampling={"draws": 20})}
    page.goto(f"/#/jobs/{server.client(key).post('/v1/jobs', json=order).json()['id']}")
    expect(page.get_by_role("alert")).to_contain_text("Do not report these numbers")
    expect(page.get_by_text("NOT CONVERGED: do not").first).to_be_visible()
    press(page, "Run twice as long")
    expect(page.get_by_role("alert")).to_contain_text("4 chains of 40 draws")


@pytest.mark.long
def test_the_example_under_all_four_priors(page):
    press(page, "Try a simulated example")
    run(page)
    forest(page)
    headings = page.get_by_role("columnheader").all_inner_texts()
    assert headings[3:9] == ["Single-exposure ML", "Adjusted ML", "P1", "P2", "SP1", "SP2"]
    visit_every_tab(page)
    page.get_by_role("link", name="SP1").click()
    expect(page.get_by_role("heading", name="case under SP1")).to_be_visible()
    forest(page)


@pytest.mark.long
@pytest.mark.parametrize(
    ("outcome", "family", "columns", "measure"),
    [
        ("count", "poisson", {"Person-time": "years"}, "Rate ratio"),
        ("case", "conditional_logistic", {"Matched set": "set"}, "Odds ratio"),
        ("case", "cox", {"Time of event or censoring": "time"}, "Hazard ratio"),
    ],
)
def test_the_other_families(page, server, key, outcome, family, columns, measure):
    describe(page, study(), outcome)
    choose(page, "Kind of outcome", family)
    for label, column in columns.items():
        choose(page, label, column)
    expect(page.get_by_text(f"95% of {measure.lower()}s lie between")).to_be_visible()
    run(page)
    forest(page)
    expect(page.get_by_role("columnheader", name=f"{measure} (95% CrI)")).to_be_visible()
    fitted = latest_job(server, key)["spec"]
    assert fitted["family"] == family
    assert set(columns.values()) <= set(map(str, fitted["outcome"].values()))
    visit_every_tab(page)


def test_a_rate_of_a_status_asks_for_its_event(page):
    table = study().assign(case=lambda table: table.case.map({0: "No", 1: "Yes"}))
    describe(page, table)
    choose(page, "Kind of outcome", "poisson")
    choose(page, "Person-time", "years")
    choose(page, "An event is", "Yes")
    expect(page.get_by_role("complementary")).to_contain_text(f"Events{(table.case == 'Yes').sum()}")
    choose(page, "Outcome", "count")
    expect(page.get_by_role("complementary")).to_contain_text(f"Events{table['count'].sum():,}")
    expect(page.get_by_label("An event is")).to_have_count(0)


def test_the_case_is_preset_only_where_the_service_would_take_it(page):
    upload(page, (Path(__file__).parents[2] / "inputs" / "zero_is_case.sav").read_bytes(), "study.sav")
    choose(page, "Outcome", "case")
    page.get_by_role("group", name="Columns for exposures").get_by_label("a", exact=True).check()
    case = page.get_by_label("A case is")
    expect(case).to_have_attribute("aria-invalid", "true")
    expect(case.locator(":checked")).to_have_text("Choose a value")
    expect(page.get_by_role("region", name="Outcome step")).to_contain_text("means a case: for instance, choose 0.")
    case.select_option("0")
    expect(page.get_by_role("complementary")).to_contain_text("Events54")
    page.goto("/#/")
    describe(page, study())
    expect(case.locator(":checked")).to_have_text("Automatic: 1")


@pytest.mark.parametrize("stated", [{}, {"ratio_range": [0.995, 1.005]}])
def test_the_middle_of_three_widths_is_the_previewed_prior(page, server, key, stated):
    table = study().assign(x4=lambda table: (table.x4 > 0).astype(int))
    describe(page, table, prior="P1")
    for label, end in zip(("Lower end", "Upper end"), stated.get("ratio_range", ()), strict=False):
        page.get_by_label(label).fill(str(end))
    page.get_by_label("Also fit with a range").check()
    run(page)
    forest(page)
    client, usual = server.client(key), coexpo.fit(table, spec({"model": "P1"} | stated)).summary.prior_ranges
    for job, factor in zip(client.get("/v1/jobs").json()["items"], (2, 1, 0.5), strict=True):
        ranges = [each["effect"] for each in client.get(f"/v1/jobs/{job['id']}/summary").json()["prior_ranges"]]
        widths = [factor * (each.effect.upper - each.effect.lower) for each in usual]
        assert [each["upper"] - each["lower"] for each in ranges] == pytest.approx(widths, rel=1e-9)


@pytest.mark.long
def test_classes_a_filter_and_three_widths(page, server, key):
    describe(page, study().assign(case=lambda table: table.case == 1), exposures="x1", prior="P1")
    page.get_by_label("Class (optional)").fill("first")
    press(page, "Add another class")
    second = page.get_by_role("group", name="Columns for exposures").last
    second.get_by_label("x2").click()
    second.get_by_label("x4").click(modifiers=["Shift"])
    page.get_by_label("Lower end").fill("0.25")
    page.get_by_label("Upper end").fill("4")
    page.get_by_label("Also fit with a range").check()
    page.get_by_text("More options").click()
    press(page, "Keep only some rows")
    choose(page, "Keep rows where", "set")
    choose(page, "Test", "at_most")
    page.get_by_label("Value", exact=True).fill("59")
    expect(page.get_by_role("complementary")).to_contain_text("300 of 400")
    run(page)
    forest(page)
    jobs = server.client(key).get("/v1/jobs").json()["items"]
    assert {job["label"] for job in jobs} == {f"P1, width x {each}" for each in (0.5, 1, 2)}
    classes = [(each.get("class"), each["columns"]) for each in jobs[0]["spec"]["exposures"]]
    assert classes == [(["first"], ["x1"]), (None, ["x2", "x3", "x4"])]
    page.get_by_role("tab", name="Sensitivity").click()
    settle(page)
    expect(page.get_by_role("tabpanel")).to_contain_text("the 3 fits")


def test_a_family_that_the_page_does_not_name_is_fitted_and_checked(page, server, key):
    scripts = "".join(path.read_text() for path in Path(coexpo_api.__path__[0], "page").rglob("*.js"))
    assert re.findall("|".join([*FAMILIES, *PRIORS]), scripts) == []
    describe(page, study(), "count")
    choose(page, "Kind of outcome", FAMILIES["negative_binomial"].title)
    choose(page, "Person-time", "years")
    expect(page.get_by_label("Dispersion")).to_have_count(0)
    expect(page.get_by_text("95% of rate ratios lie between")).to_be_visible()
    run(page)
    forest(page)
    fitted = latest_job(server, key)["spec"]
    assert (fitted["family"], fitted["outcome"]["person_time"]) == ("negative_binomial", "years")
    expect(page.get_by_text("(negative binomial)").first).to_be_visible()
    visit_every_tab(page)
    page.get_by_role("tab", name="Prior and posterior").click()
    expect(page.get_by_role("row", name="dispersion")).to_be_visible()
    page.get_by_role("tab", name="Checks").click()
    expect(page.get_by_role("img", name="Predictive check")).to_be_visible()


def test_curves_interactions_a_modifier_and_profiles(page, server, key):
    describe(page, study().assign(sex=np.tile(["F", "M"], 200)))
    for label, value in ("Shape", "curve"), ("Interactions", "all"), ("Effects differ by", "sex"):
        choose(page, label, value)
    run(page)
    forest(page)
    spec = latest_job(server, key)["spec"]
    assert (spec["exposures"][0]["spline"], spec["interactions"], spec["modifier"]) == (4, "all", "sex")
    for tab, figure in ("Shape", "Exposure-response curves"), ("By sex", "Effects by the modifier"):
        page.get_by_role("tab", name=tab).click()
        expect(page.get_by_role("img", name=figure)).to_be_visible()
        settle(page)
    page.get_by_role("tab", name="Profiles").click()
    page.get_by_label("x1 to").fill("p90")
    page.get_by_label("x1 from").fill("-1")
    page.keyboard.press("Enter")
    expect(page.get_by_role("row", name="x1 -1")).to_contain_text("(p90)")
    assert b"All together" in download(page, "Download profile_contrast as CSV")


@pytest.mark.parametrize(
    ("label", "said"), [("Sampling units", "allow for the survey's design"), ("Groups", "Variation between groups")]
)
def test_a_survey_or_groups(page, label, said):
    describe(page, study().assign(area=np.arange(400) // 20))
    page.get_by_text("Survey or groups", exact=True).click()
    choose(page, label, "area")
    run(page)
    forest(page)
    expect(page.get_by_role("tabpanel")).to_contain_text(said)
    visit_every_tab(page)
