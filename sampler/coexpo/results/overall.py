"""The overall effect of moving all exposures, or a class, together across their percentiles."""

from pydantic import Field

from coexpo.presentation import columns as col
from coexpo.presentation import formatting as fmt
from coexpo.presentation.columns import build_table
from coexpo.presentation.result_table import ResultTable
from coexpo.record import Record
from coexpo.results.base import IntervalsRequest, Result, beyond_lines, without_measurements
from coexpo.results.curves import TABULATED
from coexpo.results.joint import groups_of
from coexpo.results.posterior import Posterior
from coexpo.results.profiles import Profiles, held
from coexpo.schemas.answers import Effects
from coexpo.schemas.summary import Estimate


class OverallEffect(Record):
    name: str
    exposures: list[str] = Field(description="Those that move.")
    percentiles: list[int]
    effects: list[Estimate] = Field(description="Of all being at each percentile, against all at their medians.")
    interquartile: Estimate = Field(description="All at their 75th percentiles, against all at their 25th.")

    def at(self, percentile: int) -> Estimate | None:
        return self.effects[self.percentiles.index(percentile)] if percentile in self.percentiles else None


class Overall(Effects):
    groups: list[OverallEffect] = Field(description="All exposures together, then each class.")


def overall(fit: Posterior, request: IntervalsRequest) -> Overall:
    profiles, found = Profiles(fit.design, fit.draws), []
    graded, percents = profiles.require_graded(), [p for p in range(10, 91, 5) if min(p, 100 - p) >= profiles.edge]
    for name, members in groups_of(fit.design):
        if names := profiles.graded(fit.design.exposures[j].column for j in members):
            effects = profiles.difference(profiles.at_percentiles(profiles.typical, names, percents), profiles.typical)
            across = effects[percents.index(75)] - effects[percents.index(25)]
            *each, interquartile = (
                *profiles.estimates(effects, request.level),
                *profiles.estimates(across, request.level),
            )
            found.append(
                OverallEffect(
                    name=name, exposures=names, percentiles=percents, effects=each, interquartile=interquartile
                )
            )
    still = [name for name in profiles.variables if name not in graded]
    notes = [
        "Every exposure in the group is at the same percentile of its own, against all at their medians. "
        "That extrapolates if few people have all of them high, or all low.",
        *[held(profiles)] * (len(found) > 1 or bool(fit.design.surface.modifier)),
        *[f"With no percentiles, these do not move: {fmt.series(still)}."] * bool(still),
    ]
    return Overall(**Effects.fields_of(fit.summary, request.level), notes=notes, groups=found)


def _table(answer: Overall) -> ResultTable:
    rows = answer.groups
    columns = [
        col.texts("Exposures moved", "name", (each.name for each in rows)),
        col.fixed("Number", "exposures", (len(each.exposures) for each in rows)),
        *(col.effects(f"{p}th percentile", answer, [each.at(p) for each in rows], f"_p{p}") for p in TABULATED),
        col.effects("75th vs 25th", answer, [each.interquartile for each in rows], "_interquartile"),
    ]
    title = f"Overall effect of the mixture: {answer.measure}s against the medians"
    return build_table(title, columns, [*col.reading_notes(answer), *answer.notes])


OVERALL = Result(
    name="overall",
    description="The effect of moving all exposures, or a class, together across their percentiles.",
    compute=overall,
    answer=Overall,
    inapplicable=without_measurements,
    table=_table,
    in_folder=beyond_lines,
    section="joint",
    effects=True,
)
