import io
import json
import re
import shlex
import zipfile
from html.parser import HTMLParser

import numpy as np
import polars as pl
import pytest

import coexpo
from coexpo.report.destination import unpack
from coexpo.report.document import ReportContents, document
from coexpo.report.findings import findings
from coexpo.report.folder import write_archive
from coexpo.report.methods import methods
from coexpo.results.fit_set import FitSet
from coexpo.table.description import ReadOptions
from tests.report.conftest import NAMES
from tests.support.studies import fitted, spec, study


class Report(HTMLParser):
    def __init__(self, fits):
        super().__init__()
        self.tags, self.addresses, self.ids, self.text = set(), [], set(), ""
        self.feed(document(ReportContents(fits, 0.95)))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]
        self.ids.add(dict(attributes).get("id"))

    def handle_data(self, data):
        self.text += re.sub(r"\s+", " ", data)


def methods_of(fit):
    return " ".join(methods(fit.design, {"": fit.summary}, 0.95, 1))


def test_the_report_needs_nothing_else_and_keeps_names_as_text(awkward):
    read = Report(awkward)
    assert all(address.startswith("data:image/") or address[1:] in read.ids for address in read.addresses)
    assert not read.tags & {"script", "link", "b", "i"}
    assert all(name in read.text for name in NAMES)
    assert read.text.index("NOT CONVERGED") < read.text.index("In brief")
    assert "THE CHAINS DID NOT CONVERGE" in read.text
    assert "The computation converged" not in read.text


def test_no_name_or_value_can_turn_the_reports_prose_around():
    table = study().assign(case=lambda t: t["case"].map({0: "no", 1: "a\u202eb\x1bc"}))
    text = Report(fitted(table, outcome={"column": "case", "event": "a\u202eb\x1bc"})).text
    assert "case=a b c" in text
    assert not {"\u202e", "\x1b"} & set(text)


@pytest.mark.parametrize(
    ("family", "measure", "design"),
    [
        ("gaussian", "difference", "linear regression"),
        ("poisson", "rate ratio", "The logarithm of years was the offset"),
        ("conditional_logistic", "odds ratio", "matched sets in set"),
        ("cox", "hazard ratio", "Efron"),
    ],
)
def test_each_family_has_its_own_words(fit_of, family, measure, design):
    text = Report(fit_of("P2", family)).text.lower()
    assert design.lower() in text
    assert f"we report {measure}s" in text
    assert set(re.findall(r"\b(?:odds|rate|hazard) ratio", text)) <= {measure}


@pytest.mark.long
def test_several_fits_side_by_side(four):
    text = Report(four).text
    assert "The computation converged for every model" in text
    assert all(f"Under the prior {prior}," in text for prior in four)
    assert text.count("Participants in the data") == 1
    assert "predicts" in text


def test_many_fits_are_only_compared(fit_of):
    text = Report({f"fit {i}": fit_of() for i in range(13)}).text
    assert "only sets them side by side" in text
    assert "The priors of the other 5 models" in text


def test_findings_give_each_effect_its_direction():
    fit = fitted(study(1000, (1, -1, 0)), "P2", "cox")
    rising, falling, rest, _ = findings(FitSet(fit), 0.95)
    up, down = (f"{each.name}, hazard ratio {each.ratio.median:.2f}" for each in fit.summary.exposures[:2])
    assert re.match(f"1 exposure of 3 is associated with a higher hazard of case.*: {up}", rising)
    assert re.match(f"1 exposure of 3 is associated with a lower hazard of case.*: {down}", falling)
    assert "greatest for x3" in rest


def test_the_methods_follow_the_spec():
    table = study().assign(x1=lambda t: np.exp(t.x1), site=lambda t: t.index % 3)
    table.loc[:4, "x2"] = None
    fit = fitted(
        table,
        {"model": "P1", "ratio_range": [0.5, 2]},
        exposures=[{"columns": "x1", "transform": "log2", "scale": "none"}, {"columns": "x2", "quantiles": 4}],
        covariates=[{"column": "age", "spline": 3}, {"column": "site", "reference": 2}],
        filter=[{"column": "years", "at_least": 0.1}],
        missing="drop",
        sampling={"chains": 3, "draws": 700},
    )
    text = methods_of(fit)
    for phrase in (
        "x1 by the base-2 logarithm, with effects per doubling",
        "x2 as a score of 4 quantile groups",
        "age (natural cubic spline with 3 degrees of freedom) and site (categorical with reference 2)",
        "years was at least 0.1",
        "Of 400 participants, 395 were analysed",
        "mean 0 and variance 0.125",
        "95% of the odds ratios between 0.5 and 2.",
        "3 chains of 700 draws",
    ):
        assert phrase in text


def test_the_methods_name_each_parameter_of_a_random_prior():
    prior = {"model": "SP2", "variance": {"shape": 3, "scale": 0.7}, "concentration": {"shape": 2, "scale": 5}}
    text = methods_of(fitted(study(), prior | {"null_probability": 0.6}, sampling={"draws": 50}))
    assert "concentration that was itself gamma (shape 2, scale 5)" in text
    assert "exactly zero, with probability 0.6," in text
    assert "variance that was itself inverse-gamma (shape 3, scale 0.7)" in text


def test_a_folder_holds_what_repeats_its_draws(tmp_path):
    data, folder = tmp_path / "my study.csv", tmp_path / "out"
    data.write_text(study().to_csv(index=False))
    fit = coexpo.fit(coexpo.read_table(data, ReadOptions(last_row=301)), spec("SP1", sampling={"seed": None}))
    fit.save(folder)

    command = shlex.split((folder / "README.txt").read_text().splitlines()[-1])
    assert command == ["coexpo", "fit", data.name, "--spec", "spec.json", "--read", "read.json"]
    options = ReadOptions.parse(json.loads((folder / "read.json").read_text()))
    again = coexpo.fit(coexpo.read_table(data, options), coexpo.load_spec(folder / "spec.json"))
    assert again.summary.data.rows_used == 300
    assert np.array_equal(pl.read_parquet(folder / "draws.parquet")["x1"], again["x1"].ravel())
    assert pl.read_csv(folder / "tables/estimates.csv")["odds_ratio"][0] == fit.summary.exposures[0].ratio.median
    assert {path.suffix for path in folder.glob("figures/same_effect.*")} == {".svg", ".pdf", ".png"}


@pytest.mark.long
def test_an_archive_gives_each_fit_a_safe_folder_of_its_own(fit_of, tmp_path):
    fits = {"../P1": fit_of("P1"), "P1": fit_of("P1", "cox")}
    write_archive(fits, file := io.BytesIO())
    archive = zipfile.ZipFile(file)
    unpack(file, tmp_path)
    assert all((tmp_path / name).is_file() for name in archive.namelist())
    assert {"report.html", "tables.xlsx", "figures/sensitivity.pdf"} <= set(archive.namelist())
    specs = {name: json.loads(archive.read(name))["family"] for name in archive.namelist() if "spec" in name}
    assert specs == {"models/1-P1/spec.json": "logistic", "models/2-P1/spec.json": "cox"}


@pytest.mark.long
def test_the_telomere_report_has_the_published_findings(public_data):
    """Gibson et al. (2019) found the furan LBXF03LA, and the whole mixture, to go with longer telomeres."""
    codes = [{"column": name, "type": "categorical"} for name in ("race_cat", "edu_cat", "bmi_cat3")]
    model = {
        "outcome": {"column": "TELOMEAN", "transform": "log"},
        "exposures": [{"columns": "LBX*LA", "transform": "log"}],
        "covariates": ["age_cent", "age_sq", "male", "ln_lbxcot", "LBXWBCSI", "LBX*PCT", *codes],
        "missing": "drop",
        "sampling": {"seed": 1},
    }
    text = Report(coexpo.fit(public_data / "nhanes/pops_telomere.csv", model)).text
    assert "Of 1,330 participants, 1,003 were analysed" in text
    assert re.search(r"associated with higher TELOMEAN[^:]*: LBXF03LA, percent change", text)
    assert re.search(r"all exposures together[^;]*; the probability of higher TELOMEAN is >?0\.99", text)
