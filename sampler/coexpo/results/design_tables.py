"""Tables of what goes into a fit: a dataset's columns, the row flow and the terms."""

from collections.abc import Sequence

from coexpo.presentation import columns as col
from coexpo.presentation import formatting as fmt
from coexpo.presentation.result_table import ResultTable
from coexpo.results.base import Result, ResultRequest
from coexpo.schemas.design import Flow, Term
from coexpo.table.description import Description, Profile
from coexpo.wording import MASKED, Masked, counted, number, plain, quoted

MOST_LEVELS = 6
SURVEY = {
    "strata": "Survey strata",
    "units": "Sampling units",
    "replicates": "Replicate weights",
    "degrees_of_freedom": "Design degrees of freedom",
    "population": "Sum of the weights",
    "design_effect": "Design effect, on average over the exposures",
}


def flow_table(found: Flow) -> ResultTable:
    analysed = f"{fmt.capital(found.unit)} analysed"
    steps: dict[str, float | Masked | None] = {f"{fmt.capital(found.unit)} in the data": found.rows_read}
    steps |= {f"Left out: {each.reason}": each.rows for each in found.dropped}
    steps |= {
        analysed: found.rows_used,
        f"Events (outcome = {found.event})" if found.event else "Events": found.events,
        "Matched sets or strata": found.sets,
        "Person-time": found.person_time,
        "Imputed copies": found.copies if found.copies > 1 else None,
    }
    steps |= {f"Groups of {each.name}": each.groups for each in found.groupings}
    steps |= {SURVEY[key]: value for key, value in found.survey or ()}
    shown = {step: count for step, count in steps.items() if count is not None}
    heading, cells = col.numbers("Number", "number", shown.values(), fmt.short)
    cells = [cell.model_copy(update={"strong": step == analysed}) for step, cell in zip(shown, cells, strict=True)]
    commonest = sorted(found.missing.items(), key=lambda each: 0 if each[1] == MASKED else -each[1])
    missing = [f"{name} ({number(n)})" for name, n in commonest if n]
    notes = [
        "Each is counted under the first reason that applies." if len(found.dropped) > 1 else None,
        f"Missing values: {fmt.series(missing)}." if missing else None,
    ]
    return col.build_table(analysed, [col.texts("Step", "step", shown), col.TableColumn(heading, cells)], notes)


def dataset_table(found: Description) -> ResultTable:
    """A dataset's columns, and how its file was read."""
    rows, reading = found.columns, found.reading
    columns = [
        col.texts("Column", "column", (each.name for each in rows)),
        col.texts("Label", "label", (each.label for each in rows)),
        col.texts("Type", "type", (each.type for each in rows)),
        col.fixed("Missing", "missing", (each.missing for each in rows)),
        col.texts("Values", "values", map(_values, rows)),
        col.texts("Declared missing", "declared_missing", (fmt.series(each.declared_missing, 3) for each in rows)),
    ]
    how = reading.model_dump(exclude={"name", "options", "format", "sheets", "notes"})
    details = ", ".join(f"{key} {quoted(value)}" for key, value in how.items()).replace("\t", "tab")
    notes = [f"Read as {reading.format}{f', with {details}' * bool(details)}.", *reading.notes]
    return col.build_table(
        f"{reading.name or 'Table'}: {counted(found.rows, 'row')}, {counted(len(rows), 'column')}", columns, notes
    )


def _values(profile: Profile) -> str:
    if profile.problem:
        return profile.problem
    if profile.levels and (len(profile.levels) <= MOST_LEVELS or profile.minimum is None):
        levels = (f"{plain(e.value)}{f' = {e.label}' * bool(e.label)} ({e.count:,})" for e in profile.levels)
        return fmt.series(levels, MOST_LEVELS)
    if profile.minimum is None or profile.maximum is None:
        return "" if profile.type == "empty" else f"{profile.distinct or 'Many'} different"
    stray = f", and {fmt.series(profile.stray.examples, 3)}" if profile.stray else ""
    return f"{fmt.short(profile.minimum)} to {fmt.short(profile.maximum)}{stray}"


def terms_table(exposures: Sequence[Term], covariates: Sequence[Term]) -> ResultTable:
    rows = [*exposures, *covariates]
    columns = [
        col.texts("Term", "term", (each.name for each in rows)),
        col.texts("Label", "label", (each.label for each in rows)),
        col.texts("Class", "class", (", ".join(each.classes) for each in rows)),
        col.texts("Effect is per", "per", (each.per for each in rows)),
        col.fixed("Exposed", "exposed", (each.exposed for each in rows)),
        col.fixed("Exposed cases", "exposed_cases", (each.exposed_cases for each in rows)),
        col.numbers("Detected", "detected", (each.detected for each in rows), "{:.1%}".format),
    ]
    sections = ["Exposures"] * len(exposures) + ["Covariates"] * len(covariates) if covariates else None
    return col.build_table("Terms in the model", columns, sections=sections, section_key="role")


FLOW = Result(
    name="flow",
    description="From the rows read to the rows analysed.",
    compute=lambda fit, _: fit.design.flow,
    request=ResultRequest,
    scope="data",
    table=flow_table,
)
TERMS = Result(
    name="terms",
    description="The model's terms, and what each effect is per.",
    compute=lambda fit, _: (fit.design.exposures, fit.design.covariates),
    request=ResultRequest,
    scope="data",
    table=lambda terms: terms_table(*terms),
)
