"""The quartile table: each group of an exposure against its lowest, and the trend."""

from typing import Any

import numpy as np
from pydantic import Field

from coexpo.design.terms.building import score_of
from coexpo.design.terms.encodings import Categories, QuantileScore, transformed
from coexpo.errors import refusal, remedy
from coexpo.numerics.arrays import Floats, quantiles, sorted_with
from coexpo.presentation import columns as col
from coexpo.presentation import formatting as fmt
from coexpo.presentation.columns import build_table
from coexpo.presentation.result_table import ResultTable
from coexpo.presentation.table_data import TableCell
from coexpo.record import Record
from coexpo.results import maximum_likelihood as ml
from coexpo.results.base import IntervalsRequest, Result, without_measurements
from coexpo.results.intervals import as_ratio
from coexpo.results.posterior import Posterior
from coexpo.results.profiles import Profiles
from coexpo.schemas.answers import Effects
from coexpo.schemas.summary import Estimate, Interval
from coexpo.wording import Count

QUARTERS = 4


class QuartilesRequest(IntervalsRequest):
    groups: int = Field(QUARTERS, ge=2, le=10, description="For an exposure that the spec does not group itself.")


class Unshrunk(Interval):
    """A maximum-likelihood estimate and its Wald interval."""

    ratio: Interval | None
    p_value: float


class ExposureGroup(Record):
    name: str
    range: str
    people: Count | None
    cases: Count | None
    person_time: float | None
    effect: Estimate | None = Field(description="Under the fit, against the lowest group, where it is null.")
    single: Unshrunk | None = Field(description="The same with the covariates alone. Null if inestimable or masked.")


class GroupedExposure(Record):
    name: str
    cut_points: list[float]
    straight: bool = Field(description="Whether the fit holds this exposure to a straight line.")
    groups: list[ExposureGroup]
    trend: Estimate = Field(description="Per group: the slope of a line through the groups' effects.")
    p_trend: float | None = Field(description="By maximum likelihood, with each person at the group's median.")


class Quartiles(Effects):
    exposures: list[GroupedExposure]


def quartiles(fit: Posterior, request: QuartilesRequest) -> Quartiles:
    design, profiles = fit.design, Profiles(fit.design, fit.draws)
    if design.mask.min_cell and request.groups != QUARTERS:
        detail = "Under min_cell, two groupings could together reveal a small count."
        raise refusal("not_applicable", f"{detail} Fit again, and {remedy('categories', request.groups)}.", "/groups")
    found = [each for name in profiles.require_graded() if (each := _grouped(profiles, name, request))]
    absent = [name for name in profiles.variables if all(each.name != name for each in found)]
    straight = [each.name for each in found if each.straight]
    notes = [
        "This fit compares each group's median with the lowest group's, adjusted for the other exposures too. "
        "Single-exposure maximum likelihood (ML) fits the groups with the covariates alone, and has no shrinkage.",
        "The trend is per group. Its P value is from ML, with each person at the group's median.",
        *[f"This fit holds {fmt.series(straight, 6)} to a straight line, so only ML can show a bend."] * bool(straight),
        *[f"Not shown, for too few values or people: {fmt.series(absent, 6)}."] * bool(absent),
        *["Cut points and estimates are weighted, and counts are not."] * (design.model.copies[0].weight is not None),
        *ml.notes(fit.summary),
        *["Cut points and counts are those of the first imputed copy."] * (len(design.model.copies) > 1),
    ]
    return Quartiles(**Effects.fields_of(fit.summary, request.level), notes=notes, exposures=found)


def _grouped(profiles: Profiles, name: str, request: QuartilesRequest) -> GroupedExposure | None:
    """Groups that equal values leave empty are left out."""
    design, variable, rows = profiles.design, profiles.variables[name], profiles.design.model.copies[0]
    values = [variable.values(each.x, copy) for copy, each in enumerate(design.model.copies)]
    score = variable.encoding.score if isinstance(variable.encoding, Categories) else variable.encoding
    if not isinstance(score, QuantileScore):
        score = score_of(*sorted_with(values[0], rows.weight), request.groups, design.spec.near_ties == "keep")
    numbers = [next(score.encode(each)).astype(int) for each in values]
    if len(filled := np.unique(numbers[0])) < 2:
        return None
    members = [numbers[0] == group for group in filled]
    within = (sorted_with(values[0][own], None if rows.weight is None else rows.weight[own]) for own in members)
    people, medians = np.sum(members, axis=1), np.array([quantiles(own, 0.5, weights=by) for own, by in within])
    shares = np.array(members) @ rows.weights
    moved = profiles.at_values(profiles.typical, name, medians)
    effects, centred = profiles.difference(moved, moved[:1]), filled - np.average(filled, weights=shares)
    trend = shares * centred @ effects / (shares @ centred**2)
    cases = None if rows.family.measured else np.array([rows.y[own].sum() for own in members])
    shown = design.mask.shows_counts(people, cases, rows)
    single: list[Unshrunk | None] = [None] * (len(filled) - 1)
    p_trend = None
    if shown:
        places = [np.searchsorted(filled, each).clip(max=len(filled) - 1) for each in numbers]
        scores = transformed(medians, design.exposures[variable.columns[0]].transform)
        single = [
            _unshrunk(each, request.level, rows.family.ratio)
            for each in ml.of_columns(design, [np.eye(len(filled))[own, 1:] for own in places])
        ]
        p_trend = next(
            (each.p_value for each in ml.of_columns(design, [scores[own, None] for own in places]) if each), None
        )

    def count(counts: Floats | None, place: int) -> Any:
        return None if counts is None else int(counts[place]) if shown else design.mask.blank

    time = rows.person_time if rows.time is None else rows.time - (0 if rows.entry is None else rows.entry)
    groups = [
        ExposureGroup(
            name=score.names()[group],
            range=score.ranges()[group],
            people=count(people, place),
            cases=count(cases, place),
            person_time=time[members[place]].sum() if shown and time is not None else None,
            effect=profiles.estimates(effects[place], request.level)[0] if place else None,
            single=single[place - 1] if place else None,
        )
        for place, group in enumerate(filled)
    ]
    straight = len(variable.columns) == 1 < len(filled) - 1 and variable.columns[0] not in design.surface.curves
    about = {"name": name, "cut_points": score.cuts.tolist(), "straight": straight, "p_trend": p_trend}
    return GroupedExposure(**about, groups=groups, trend=profiles.estimates(trend, request.level)[0])


def _unshrunk(wald: ml.Wald | None, level: float, ratio: bool) -> Unshrunk | None:
    if wald is None:
        return None
    effect = wald.interval(level)
    return Unshrunk(**dict(effect), ratio=as_ratio(effect) if ratio else None, p_value=wald.p_value)


def _table(answer: Quartiles) -> ResultTable:
    rows: list[tuple[GroupedExposure, Any]] = [
        (each, group) for each in answer.exposures for group in (*each.groups, None)
    ]
    fitted = col.effects(
        f"This fit ({fmt.percent(answer.level)} CrI)", answer, [g.effect if g else e.trend for e, g in rows]
    )
    single = col.effects(
        f"Single-exposure ML ({fmt.percent(answer.level)} CI)", answer, [g and g.single for _, g in rows], "_ml"
    )
    lowest = TableCell(text=f"{fmt.no_effect(answer.ratio)} (reference)", values=[float(answer.ratio), None, None])
    for place, (each, group) in enumerate(rows):
        if group is each.groups[0]:
            fitted.cells[place] = single.cells[place] = lowest
    columns = [
        col.texts("Group", "group", (group.name if group else "Trend" for _, group in rows)),
        col.texts(
            "Range", "range", (group.range if group and group.range != group.name else None for _, group in rows)
        ),
        col.fixed("People", "people", (group and group.people for _, group in rows)),
        col.fixed("Cases", "cases", (group and group.cases for _, group in rows)),
        col.numbers("Person-time", "person_time", (group and group.person_time for _, group in rows), fmt.short),
        fitted,
        single,
        col.numbers("P for trend", "p_trend", (None if group else each.p_trend for each, group in rows), fmt.p_value),
    ]
    title, notes = f"{fmt.capital(answer.measure)}s by exposure group", [*col.reading_notes(answer), *answer.notes]
    return build_table(title, columns, notes, [each.name for each, _ in rows], "exposure")


QUARTILES = Result(
    name="quartiles",
    description="Each exposure's quartiles or stated groups: people, cases, each against the lowest, and the trend.",
    compute=quartiles,
    request=QuartilesRequest,
    answer=Quartiles,
    inapplicable=without_measurements,
    table=_table,
    in_folder=lambda summaries: any(
        g.given("spline", "quantiles", "categories") for s in summaries for g in s.spec.exposures
    ),
    section="shape",
    folded=True,
    effects=True,
)
