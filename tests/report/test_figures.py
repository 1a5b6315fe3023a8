import math
import re
from itertools import combinations
from typing import get_args
from xml.etree import ElementTree

import matplotlib as mpl
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text
from playwright.sync_api import sync_playwright

import coexpo
from coexpo import report
from coexpo.presentation import formatting as fmt
from coexpo.report.figures import canvas, effect_axis
from coexpo.report.requests import FigureName
from tests.report.conftest import NAMES
from tests.support.faults import refused
from tests.support.servers import program
from tests.support.studies import IMPUTED, OF_SHAPES, SHAPED, fitted, study


def texts(picture):
    return [node.text for node in ElementTree.fromstring(picture.to_bytes("svg")).iterfind(".//{*}text")]


def assert_legible(picture):
    """All text is on the sheet, and none lies on other text."""
    with canvas.styled():
        figure = picture.figure
        renderer = FigureCanvasAgg(figure).get_renderer()
        figure.draw(renderer)
        shown = [*figure.texts, *(text for axes in figure.axes for text in axes.texts)]
        for axes in filter(lambda each: each.axison, figure.axes):
            low, high = sorted(axes.get_xlim())
            shown += [label for label in axes.get_xticklabels() if low <= label.get_position()[0] <= high]
        boxes = [(text.get_text(), Text.get_window_extent(text, renderer).padded(-1.2)) for text in shown]
    for text, box in boxes:
        assert all(figure.bbox.contains(*corner) for corner in box.corners()), text
    for (one, first), (other, second) in combinations(boxes, 2):
        assert not first.overlaps(second), (one, other)


@pytest.mark.parametrize("name", [name for name in get_args(FigureName) if name != IMPUTED])
def test_every_figure_warns_of_no_convergence_and_keeps_names_as_text(awkward, name):
    picture = awkward.figure(name, most=20, **{"profile": {"*": "p75"}} if name == "profile_contrast" else {})
    written = texts(picture)
    assert any(text.startswith("NOT CONVERGED") for text in written)
    assert name in ("predictive", "overall", "flow") or set(NAMES) <= {text.strip() for text in written}
    assert_legible(picture)


def test_the_three_formats_and_the_same_bytes_each_time(fit_of, tmp_path):
    for format, start in {"svg": b"<?xml", "pdf": b"%PDF", "png": b"\x89PNG"}.items():
        fit_of().figure().save(tmp_path / f"forest.{format}")
        saved = (tmp_path / f"forest.{format}").read_bytes()
        assert saved.startswith(start)
        with mpl.rc_context({"text.usetex": True, "lines.linestyle": ":"}):
            assert saved == fit_of().figure().to_bytes(format)
            assert mpl.rcParams["text.usetex"]


def test_every_script_is_drawn_in_a_font_that_the_package_installs(tmp_path):
    """Matplotlib's own last resort is a box, and no system font may stand in."""
    names = ["x β-HCH Свинец", "x ⁸⁷Sr ∈ رصاص", "x 鉛 カドミウム 납"]
    fit = fitted(study(100, [0] * 3).rename(columns=dict(zip(["x1", "x2", "x3"], names, strict=True))))
    fonts = set(re.findall(rb"/FontName /\w+\+([\w-]+)", fit.figure().to_bytes("pdf")))
    assert fonts == {b"LiberationSans", b"LiberationSans-Bold", b"DejaVuSans", b"WenQuanYiMicroHei"}
    fit.figure().save(tmp_path / "forest.svg")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program("chromium")) as browser:
        page = browser.new_page()
        page.goto((tmp_path / "forest.svg").as_uri())
        loaded = page.evaluate("document.fonts.ready.then(all => [...all].map(font => font.status))")
        drawn = page.locator("text").evaluate_all(
            "all => all.map(text => [text.textContent, text.getComputedTextLength(), text.style.fontSize, "
            "text.style.fontWeight])"
        )
    assert loaded == ["loaded"] * 4
    assert set(names) <= {text for text, *_ in drawn}
    with canvas.styled():
        for text, length, size, bold in drawn:
            planned = 72 * canvas.width_of(text, float(size.removesuffix("px")), "bold" if bold else "normal")
            assert length == pytest.approx(planned, abs=1.5), text


def test_the_forest_plot_draws_each_interval_on_a_log_axis(fit_of):
    fit = fit_of()
    [axes] = fit.figure().figure.axes
    drawn = [segment[:, 0] for segment in axes.collections[0].get_segments()]
    assert np.exp(drawn) == pytest.approx(np.array([[e.ratio.lower, e.ratio.upper] for e in fit.summary.exposures]))
    assert [float(label.get_text()) for label in axes.get_xticklabels()] == pytest.approx(np.exp(axes.get_xticks()))


def test_models_stand_side_by_side_on_one_scale(four):
    picture = report.figure(four, "comparison")
    assert len(picture.figure.axes) == 6
    assert len({axes.get_xlim() for axes in picture.figure.axes}) == 1
    assert {"Adjusted ML", *four, "active", "Odds ratio (log scale)"} <= set(texts(picture))
    assert_legible(picture)


def test_outcomes_of_different_kinds_keep_their_own_axes(fit_of):
    fits = {"cases": fit_of(), "levels": fit_of("P2", "gaussian")}
    ratios, differences = report.figure(fits).figure.axes
    for axes, none in (ratios, "1"), (differences, "0"):
        assert axes.get_xticklabels()[list(axes.get_xticks()).index(0)].get_text() == none
    assert_legible(report.figure(fits, "sensitivity"))


def test_the_spike_is_drawn_as_mass(fit_of):
    fit = fit_of("SP2")
    for axes, exposure in zip(fit.figure("densities").figure.axes, fit.summary.exposures, strict=True):
        stems = [line.get_ydata()[1] for line in axes.lines if line.get_marker() == "o"]
        assert stems == [exposure.prior_prob_zero, exposure.prob_zero]


@given(st.floats(-12, 0), st.floats(0, 12), st.floats(0.75, 6), st.booleans())
@example(-0.001, 0.001, 0.75, False)
def test_ticks_stand_where_their_labels_say_and_give_the_scale(low, high, width, ratio):
    with canvas.styled():
        ticks = effect_axis.ticks(*effect_axis.padded(round(low, 3), round(high, 3)), ratio, width)
    assert len(ticks) >= 2
    assert 0 in ticks or min(ticks) < 0 < max(ticks)
    for at, label in ticks.items():
        value = float(label.replace(fmt.MINUS, "-").replace(",", ""))
        assert value == pytest.approx(math.exp(at) if ratio else at, rel=1e-6, abs=1e-12)


@pytest.mark.parametrize("count", [1, 2, 18, pytest.param(300, marks=pytest.mark.long)])
def test_figures_are_legible_with_few_and_many_long_names(count):
    table = study(600, [0.5, *[0] * (count - 1)])
    table.columns = [f"x_serum_lipid_adjusted_congener_{name}" if name[0] == "x" else name for name in table]
    fit = fitted(table, "SP2", sampling={"draws": 100})
    plain = [name for name in get_args(FigureName) if name not in (*OF_SHAPES, "profile_contrast", IMPUTED)]
    for name in plain if count in (1, 300) else ("forest", "densities", "correlations"):
        assert_legible(fit.figure(name))
    if count in (2, 18):
        shaped = fitted(table, sampling={"draws": 50}, **SHAPED)
        for name in OF_SHAPES:
            assert_legible(shaped.figure(name))


def test_choosing_exposures(fit_of):
    names = {"x1", "x2", "x3", "x4"}
    assert names & set(texts(fit_of().figure(exposures=["x3", "*1"]))) == {"x1", "x3"}
    written = texts(fit_of().figure(most=2))
    assert names & set(written) == {"x1", "x2"}
    assert "the 2 of 4 with the clearest effects" in " ".join(written)
    with refused("/exposures/0", "no exposure"):
        fit_of().figure(exposures=["x9"])


def test_what_cannot_be_drawn_is_refused_with_the_reason(four, fit_of):
    with refused("/name", "one fit at a time"):
        report.figure(four, "trace")
    with refused("", "SP1 or SP2"):
        fit_of().figure("same_effect")
    with refused("", "Cox"):
        fit_of("P2", "cox").figure("predictive")


@pytest.mark.parametrize(("prior", "family", "panels"), [("P1", "gaussian", 1), ("SP2", "cox", 2)])
def test_the_preview_of_a_prior(prior, family, panels):
    picture = report.prior_figure(coexpo.preview(prior=prior, exposures=18, family=family))
    assert len(picture.figure.axes) == panels
    again = report.prior_figure(coexpo.preview(prior=prior, exposures=18, family=family))
    assert again.to_bytes("svg") == picture.to_bytes("svg")
    assert_legible(picture)


@pytest.mark.parametrize("name", ["forest", "sensitivity"])
def test_fits_of_other_rows_still_say_what_an_effect_is_per(name):
    fits = [fitted(study(rows), sampling={"draws": 20}) for rows in (100, 200)]
    assert "Each effect is per SD." in " ".join(texts(report.figure(fits, name)))
