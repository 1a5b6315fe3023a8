"""Exposure-response curves, and the evidence that each bends."""

from collections.abc import Iterator

import numpy as np
from pydantic import Field

from coexpo.errors import remedy
from coexpo.presentation import columns as col
from coexpo.presentation import formatting as fmt
from coexpo.presentation.columns import build_table
from coexpo.presentation.result_table import ResultTable
from coexpo.record import Record
from coexpo.results.base import IntervalsRequest, Result
from coexpo.results.posterior import Posterior
from coexpo.results.profiles import Profiles, held
from coexpo.schemas.answers import Effects
from coexpo.schemas.summary import Estimate, Summary

CLEAR_BEND = 0.95
TABULATED = (10, 25, 75, 90)
EVIDENCE = (
    "The evidence for a bend is the highest level at which a credible band around the whole curve leaves out its "
    f"straight line. From {CLEAR_BEND} the bend is clear; below it, the data are compatible with a line."
)


class CurvePoint(Estimate):
    """The effect of being at `value`, in the exposure's own units, and not at its median."""

    value: float
    percentile: float | None = Field(description="Null for a point that only fills the gap between two percentiles.")


class ExposureCurve(Record):
    name: str
    classes: list[str]
    transform: str = Field(description="The scale on which the curve is shrunk toward a straight line.")
    reference: float = Field(description="The median.")
    bend_evidence: float
    points: list[CurvePoint] = Field(description="By value. They stop short of the extremes, which are people's own.")

    def at(self, percentile: float) -> CurvePoint | None:
        return next((point for point in self.points if point.percentile == percentile), None)


class Curves(Effects):
    exposures: list[ExposureCurve]


def bend_evidence(profiles: Profiles) -> Iterator[tuple[str, float]]:
    """For each exposure with a curve, by a simultaneous band (Besag et al. 1995) over its percentiles."""
    surface, terms = profiles.design.surface, profiles.design.exposures
    for j, places in surface.bend_columns.items():
        grid = np.percentile(profiles.x[:: 1 + len(profiles.x) // 20_000, j], np.linspace(2.5, 97.5, 20))
        bends = profiles.draws[:, places] @ surface.curves[j].bends(grid).T
        centre, sd = bends.mean(axis=0), bends.std(axis=0) + 1e-300
        yield terms[j].column, float(np.mean(np.abs((bends - centre) / sd).max(axis=1) < np.abs(centre / sd).max()))


def curves(fit: Posterior, request: IntervalsRequest) -> Curves:
    profiles, found = Profiles(fit.design, fit.draws), []
    percents = np.unique(np.clip([1, 2.5, *range(5, 100, 5), 97.5, 99], profiles.edge, 100 - profiles.edge))
    for name, evidence in bend_evidence(profiles):
        if not profiles.graded([name]):
            continue
        variable, marked = profiles.variables[name], profiles.percentiles(name, percents)
        term, ends = fit.design.exposures[variable.columns[0]], next(variable.encoding.encode(marked[[0, -1]]))
        assert variable.encoding.decode
        values = np.r_[marked, variable.encoding.decode(np.linspace(ends[0], ends[1], 31)[1:-1, None])]
        effects = profiles.difference(profiles.at_values(profiles.typical, name, values), profiles.typical)
        labels = [*percents.tolist(), *[None] * (len(values) - len(percents))]
        points = [
            CurvePoint(**dict(effect), value=value, percentile=label)
            for effect, value, label in zip(profiles.estimates(effects, request.level), values, labels, strict=True)
        ]
        about = {"name": name, "classes": term.classes, "transform": term.transform, "bend_evidence": evidence}
        reference = float(profiles.percentiles(name, 50))
        found.append(ExposureCurve(**about, reference=reference, points=sorted(points, key=lambda p: p.value)))
    notes = [f"Each value is compared with the exposure's median. {held(profiles)}", EVIDENCE]
    return Curves(**Effects.fields_of(fit.summary, request.level), notes=notes, exposures=found)


def _table(answer: Curves) -> ResultTable:
    rows = answer.exposures
    evidence = (each.bend_evidence for each in rows)
    columns = [
        col.texts("Exposure", "exposure", (each.name for each in rows)),
        col.numbers("Median", "reference", (each.reference for each in rows), fmt.short),
        *(col.effects(f"{p}th percentile", answer, [each.at(p) for each in rows], f"_p{p}") for p in TABULATED),
        col.numbers("Evidence for a bend", "bend_evidence", evidence, fmt.probability, lambda e: e >= CLEAR_BEND),
    ]
    title = f"Exposure-response curves: {answer.measure}s against the median"
    sections = col.by_class([each.classes for each in rows])
    return build_table(title, columns, [*col.reading_notes(answer), *answer.notes], sections, "class")


def _points_table(answer: Curves) -> ResultTable:
    points = [point for curve in answer.exposures for point in curve.points]
    columns = [
        col.texts("Exposure", "exposure", (curve.name for curve in answer.exposures for _ in curve.points)),
        col.numbers("Value", "value", (each.value for each in points), fmt.short),
        col.numbers("Percentile", "percentile", (each.percentile for each in points), fmt.short),
        *col.posterior(answer, points),
    ]
    return build_table("The points of each curve", columns, [*col.reading_notes(answer), answer.notes[0]])


def _without_curves(summary: Summary) -> str | None:
    has_curves = any(group.curved for group in summary.spec.exposures)
    return None if has_curves else f"Every exposure of this fit is a straight line. For curves, {remedy('spline', 4)}."


CURVES = Result(
    name="curves",
    description="Each exposure-response curve in the exposure's own units, and the evidence for a bend.",
    compute=curves,
    answer=Curves,
    inapplicable=_without_curves,
    table=_table,
    section="shape",
    effects=True,
)
CURVE_POINTS = Result(
    name="curve_points",
    description="The points of each curve, to draw it elsewhere.",
    compute=curves,
    inapplicable=_without_curves,
    table=_points_table,
    effects=True,
)
