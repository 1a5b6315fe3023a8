"""Tables of the data behind a fit, and of pairs of exposures."""

from collections.abc import Callable, Sequence

from coexpo.report import words
from coexpo.report.tables import building as b
from coexpo.report.tables.schema import Cell, ResultTable
from coexpo.results.schema.answers import Correlations, Descriptives, Spread
from coexpo.schemas.design import Flow, Term
from coexpo.schemas.summary import Summary
from coexpo.table.description import Description, Profile
from coexpo.wording import MASKED, Masked, counted, number, plain, quoted

MOST_LEVELS = 6
ROLES = {"outcome": "Outcome", "exposure": "Exposures", "covariate": "Covariates"}
SAME_EFFECT = "The probability that two exposures have the same effect size"


def flow(found: Flow) -> ResultTable:
    steps: dict[str, float | Masked | None] = {
        "Rows in the data" if found.copies == 1 else "Rows in a copy": found.rows_read
    }
    steps |= {f"Left out: {each.reason}": each.rows for each in found.dropped}
    steps |= {
        "Rows analysed": found.rows_used,
        f"Events (outcome = {found.event})" if found.event else "Events": found.events,
        "Matched sets or strata": found.sets,
        "Person-time": found.person_time,
        "Imputed copies": found.copies if found.copies > 1 else None,
    }
    shown = {step: count for step, count in steps.items() if count is not None}
    heading, cells = b.numbers("Number", "number", shown.values(), words.short)
    cells = [
        cell.model_copy(update={"strong": step == "Rows analysed"}) for step, cell in zip(shown, cells, strict=True)
    ]
    commonest = sorted(found.missing.items(), key=lambda each: 0 if each[1] == MASKED else -each[1])
    missing = [f"{name} ({number(n)})" for name, n in commonest if n]
    notes = [
        "A row is counted under the first reason that applies." if len(found.dropped) > 1 else None,
        f"Missing values: {words.series(missing)}." if missing else None,
    ]
    return b.table("Rows analysed", [b.texts("Step", "step", shown), b.Column(heading, cells)], notes)


def description(found: Description) -> ResultTable:
    """A dataset's columns, and how its file was read."""
    rows, reading = found.columns, found.reading
    columns = [
        b.texts("Column", "column", (each.name for each in rows)),
        b.texts("Label", "label", (each.label for each in rows)),
        b.texts("Type", "type", (each.type for each in rows)),
        b.counts("Missing", "missing", (each.missing for each in rows)),
        b.texts("Values", "values", map(_values, rows)),
        b.texts("Declared missing", "declared_missing", (words.series(each.declared_missing, 3) for each in rows)),
    ]
    how = reading.model_dump(exclude={"name", "options", "format", "sheets", "notes"})
    details = ", ".join(f"{key} {quoted(value)}" for key, value in how.items()).replace("\t", "tab")
    notes = [f"Read as {reading.format}{f', with {details}' * bool(details)}.", *reading.notes]
    return b.table(
        f"{reading.name or 'Table'}: {counted(found.rows, 'row')}, {counted(len(rows), 'column')}", columns, notes
    )


def _values(profile: Profile) -> str:
    if profile.problem:
        return profile.problem
    if profile.levels and (len(profile.levels) <= MOST_LEVELS or profile.minimum is None):
        levels = (f"{plain(e.value)}{f' = {e.label}' * bool(e.label)} ({e.count:,})" for e in profile.levels)
        return words.series(levels, MOST_LEVELS)
    if profile.minimum is None or profile.maximum is None:
        return "" if profile.type == "empty" else f"{profile.distinct or 'Many'} different"
    stray = f", and {words.series(profile.stray.examples, 3)}" if profile.stray else ""
    return f"{words.short(profile.minimum)} to {words.short(profile.maximum)}{stray}"


def terms(exposures: Sequence[Term], covariates: Sequence[Term] = ()) -> ResultTable:
    rows = [*exposures, *covariates]
    columns = [
        b.texts("Term", "term", (each.name for each in rows)),
        b.texts("Label", "label", (each.label for each in rows)),
        b.texts("Class", "class", (", ".join(each.classes) for each in rows)),
        b.texts("Effect is per", "per", (each.per for each in rows)),
        b.counts("Exposed", "exposed", (each.exposed for each in rows)),
        b.counts("Exposed cases", "exposed_cases", (each.exposed_cases for each in rows)),
        b.numbers("Detected", "detected", (each.detected for each in rows), "{:.1%}".format),
    ]
    sections = ["Exposures"] * len(exposures) + ["Covariates"] * len(covariates) if covariates else None
    return b.table("Terms in the model", columns, sections=sections, section_key="role")


def descriptives(answer: Descriptives) -> ResultTable:
    rows = answer.columns
    columns = [b.texts("Variable", "variable", (each.name + (f" ({each.unit})" if each.unit else "") for each in rows))]
    for place, (group, size) in enumerate(zip(answer.groups, answer.sizes, strict=True)):
        keys = [f"{group} {key}" for key in Spread.model_fields]
        columns.append(b.column(f"{group} (n = {number(size)})", keys, (_spread(each.groups[place]) for each in rows)))
    notes = ["Median (quartiles) in the variable's own units, or number (%).", *answer.notes]
    return b.table("Description of the rows analysed", columns, notes, True, [ROLES[r.role] for r in rows], "role")


def correlations(answer: Correlations) -> ResultTable:
    columns = _matrix(answer.names, answer.pearson, lambda value: words.fixed(value, 2))
    return b.table("Correlations between the exposures", columns, [pearson(any(None in row for row in answer.pearson))])


def pearson(gaps: bool) -> str:
    return "Pearson correlations, after any transform." + " Those left out would disclose a few people's values." * gaps


def same_effect(summary: Summary) -> ResultTable:
    columns = _matrix([each.name for each in summary.exposures], summary.same_effect or [], words.probability)
    notes = ["Two effects that are both zero count as the same."] * (summary.prior == "SP2")
    return b.table(SAME_EFFECT, columns, notes, summary.diagnostics.converged)


def _spread(spread: Spread | Masked | None) -> Cell | None:
    if not isinstance(spread, Spread):
        return b.WITHHELD if spread else None
    if spread.count is None:
        text = "{} ({}, {})".format(*map(words.short, (spread.median, spread.q1, spread.q3)))
    else:
        text = f"{spread.count:,} ({spread.mean:.1%})"
    return Cell(text=text, values=[value for _, value in spread])


def _matrix(
    names: list[str], values: Sequence[Sequence[float | None]], write: Callable[[float], str]
) -> list[b.Column]:
    """The columns of a symmetric matrix, whose halves share their cells."""
    lower = [b.numbers("", "", row[: i + 1], write).cells for i, row in enumerate(values)]
    columns = [b.column(name, [name], lower[i] + [row[i] for row in lower[i + 1 :]]) for i, name in enumerate(names)]
    return [b.texts("Exposure", "exposure", names), *columns]
