"""Any figure of one fit or of several, by name."""

from collections.abc import Callable
from functools import partial

import numpy as np

from coexpo.errors import Fault, InputError
from coexpo.report import words
from coexpo.report.figures import densities, heatmaps, soundness
from coexpo.report.figures.canvas import Picture, styled
from coexpo.report.figures.choosing import choose, choose_exposures
from coexpo.report.figures.forest import MOST_PANELS, forest
from coexpo.report.figures.sensitivity import sensitivity
from coexpo.report.requests import FigureName, FigureRequest
from coexpo.report.study import Study
from coexpo.report.tables.building import by_class
from coexpo.report.tables.data import SAME_EFFECT, pearson
from coexpo.report.tables.named import clustered
from coexpo.report.tables.soundness import parameters
from coexpo.results import Fit
from coexpo.results.batch import compare
from coexpo.results.schema.batches import Comparison

Drawer = Callable[[Study, FigureRequest], Picture]


def named_figure(study: Study, request: FigureRequest) -> Picture:
    with styled():
        return DRAWERS[request.name](study, request)


def _only(study: Study) -> Fit:
    if len(study.fits) > 1:
        raise InputError(Fault("/name", "This figure shows one fit at a time. Ask for it of one of the fits."))
    return study.first


def _side_by_side(study: Study, request: FigureRequest, answer: Comparison) -> Picture:
    if len(answer.columns) > MOST_PANELS:
        return sensitivity(answer, study.alarm, request)
    return forest(answer, words.subject(study.summaries.values()), study.alarm, request)


def _densities(study: Study, request: FigureRequest) -> Picture:
    fit = _only(study)
    exposures = fit.summary.exposures
    places, left_out = choose_exposures(exposures, request, densities.MOST_EXPOSURES)
    curves, per = fit.densities().exposures, words.per_in_common(exposures[j].per for j in places)
    title = f"Prior and posterior of each effect under {fit.summary.prior}"
    return densities.densities([curves[j] for j in places], fit.summary.measure, title, study.alarm, per, left_out)


def _correlations(study: Study, request: FigureRequest) -> Picture:
    fit = study.first if len(study.analyses) == 1 else _only(study)
    exposures = fit.summary.exposures
    places, left_out = choose_exposures(exposures, request, len(exposures))
    classes, groups = by_class([each.classes for each in exposures]), dict[str, list[int]]()
    for j in places:
        groups.setdefault(classes[j] if classes else "", []).append(j)
    outlined = f"Outlined, from the top: {words.series(groups)}." if len(groups) > 1 else None
    return heatmaps.heat_map(
        [each.name for each in exposures],
        correlation := fit.design.correlation,
        list(groups.values()),
        heatmaps.CORRELATION,
        "Correlations between the exposures",
        study.alarm,
        pearson(bool(np.isnan(correlation).any())),
        outlined,
        left_out,
    )


def _same_effect(study: Study, request: FigureRequest) -> Picture:
    from coexpo.results.clusters import grouping

    summary = clustered(_only(study)).summary
    exposures, same = summary.exposures, np.array(summary.same_effect)
    names, distinct = [each.name for each in exposures], (-same.sum(axis=1)).tolist()
    places, left_out = choose(names, distinct, request, heatmaps.MOST_LEGIBLE, "least shared effects")
    effect, shown = [each.mean or each.median for each in exposures], set(places)
    groups = [kept for group in grouping(same) if (kept := sorted(shown.intersection(group), key=effect.__getitem__))]
    groups.sort(key=lambda group: sum(effect[j] for j in group) / len(group))
    return heatmaps.heat_map(
        names,
        same,
        groups,
        heatmaps.SAME_EFFECT,
        f"{SAME_EFFECT} under {summary.prior}",
        study.alarm,
        "Exposures run from the lowest effect to the highest.",
        "Outlined: one representative grouping." if len(groups) > 1 else None,
        "Two effects that are both zero count as the same." if summary.prior == "SP2" else None,
        "This says nothing of how the exposures themselves are correlated.",
        left_out,
    )


def _chains(draw: Callable[..., Picture], title: str, study: Study, request: FigureRequest) -> Picture:
    fit = _only(study)
    summary, found = fit.summary, parameters(fit.summary)
    slowness = [1 / each.ess_bulk if each.ess_bulk else float("stuck" in (each.note or "")) for each in found]
    names, most = [each.name for each in found], soundness.MOST_QUANTITIES
    places, left_out = choose(names, slowness, request, most, "lowest effective sample size (ESS)")
    copy = "These are the chains of the first imputed copy." if summary.data.copies > 1 else None
    draws = fit.draws[: summary.diagnostics.chains]
    return draw(draws, {j: found[j] for j in places}, f"{title} under {summary.prior}", study.alarm, copy, left_out)


def _predictive(study: Study, _: FigureRequest) -> Picture:
    fit = _only(study)
    title = f"Observed and simulated {fit.summary.outcome} under {fit.summary.prior}"
    return soundness.predictive(study.predictive(fit), title, study.alarm)


DRAWERS: dict[FigureName, Drawer] = {
    "forest": lambda study, request: _side_by_side(study, request, compare(study.fits, study.level, False)),
    "comparison": lambda study, request: _side_by_side(study, request, study.comparison),
    "sensitivity": lambda study, request: sensitivity(study.sensitivity, study.alarm, request),
    "densities": _densities,
    "correlations": _correlations,
    "same_effect": _same_effect,
    "trace": partial(_chains, soundness.trace, "Traces of the chains"),
    "rank": partial(_chains, soundness.rank, "Ranks of the chains"),
    "predictive": _predictive,
}
