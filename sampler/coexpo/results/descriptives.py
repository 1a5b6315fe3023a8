"""The rows used: each column in its own units, overall and by case status."""

from collections.abc import Iterator, Sequence
from itertools import starmap
from typing import Any

import numpy as np
from pydantic import Field

from coexpo.design.design import Design
from coexpo.design.masking import FEWEST_DESCRIBED
from coexpo.design.terms.building import spread_of
from coexpo.design.terms.encodings import TRANSFORMS, EncodedVariable, Flag, Indicators
from coexpo.numerics.arrays import sorted_with
from coexpo.presentation import columns as col
from coexpo.presentation import formatting as fmt
from coexpo.presentation.result_table import ResultTable
from coexpo.presentation.table_data import TableCell
from coexpo.record import Record
from coexpo.results.base import Result, ResultRequest
from coexpo.results.posterior import Posterior
from coexpo.wording import MASKED, Count, Masked, number

ROLES = {"outcome": "Outcome", "exposure": "Exposures", "covariate": "Covariates"}


class GroupStatistics(Record):
    """One column in one group of rows. For a 0/1 column, `count` is the number of ones and `mean` their share."""

    mean: float
    sd: float
    median: float
    q1: float
    q3: float
    count: int | None
    geometric_mean: float | None = Field(None, description="If all values are positive, and they are many.")


class DescribedColumn(Record):
    name: str
    role: str = Field(examples=["outcome", "exposure", "covariate"])
    unit: str | None = Field(description="The transform that the values are under; null for the column's own units.")
    groups: list[GroupStatistics | Masked | None] = Field(description="Null where the rows are too few to describe.")
    detected: float | Masked | None = Field(None, description="The share that is not below the detection limit.")
    missing: Count | None = Field(None, description="Values that were imputed or, if none was, rows left out for one.")


class Descriptives(Record):
    groups: list[str] = Field(examples=[["All", "Cases", "Non-cases"]])
    sizes: list[Count]
    columns: list[DescribedColumn]
    notes: list[str]
    unit: str = Field("participants", description="What the rows are.")


def descriptives(fit: Posterior, _: ResultRequest) -> Descriptives:
    design, mask = fit.design, fit.design.mask
    rows, outcome = design.model.copies[0], design.spec.outcome
    groups = {"All": np.ones(len(rows.y), dtype=bool)}
    if rows.family.outcome == "event":
        groups |= {"Cases": rows.y == 1, "Non-cases": rows.y == 0}
    parts = list(groups.values())
    measured = {
        outcome.column: TRANSFORMS[outcome.transform or "none"][1](rows.y) if len(groups) == 1 else None,
        outcome.person_time: rows.person_time,
        outcome.entry: rows.entry,
        outcome.time: rows.time,
    }
    columns = [
        DescribedColumn(name=name, role="outcome", unit=None, groups=_by_group(values, parts, design))
        for name, values in measured.items()
        if name and values is not None
    ]
    columns += [row for variable in design.variables for row in _variable(design, variable, parts)]
    gaps, detected = design.flow.missing, {term.column: term.detected for term in design.terms if not term.derived}
    columns = [c.model_copy(update={"missing": gaps.get(c.name), "detected": detected.get(c.name)}) for c in columns]
    for variable in design.variables:
        levels = (j for j, c in enumerate(columns) if c.name.startswith(f"{variable.name}="))
        if (first := next(levels, None)) is not None:
            columns[first] = columns[first].model_copy(update={"missing": gaps.get(variable.name)})
    notes = ["These are the values of the first imputed copy."] if len(design.model.copies) > 1 else []
    notes += ["Medians, quartiles and percentages are weighted, and counts are not."] * (rows.weight is not None)
    if any(gaps.values()):
        imputed = (
            "were imputed; people who lack the outcome or a modifier were left out"
            if design.spec.missing == "impute"
            else None
        )
        notes.append(f"Missing values {imputed or 'are counted among those eligible, and their rows were left out'}.")
    if any(None in column.groups for column in columns):
        notes.append("A cell is blank where it, or what it leaves of the total, would describe only a few people.")
    sizes = [design.flow.rows_used, *(MASKED if mask.hides_events else int(part.sum()) for part in parts[1:])]
    return Descriptives(groups=list(groups), sizes=sizes, columns=columns, notes=notes, unit=design.flow.unit)


def _variable(design: Design, variable: EncodedVariable, parts: list[np.ndarray]) -> Iterator[DescribedColumn]:
    """One row, or one for each level."""
    name, encoding, places, x = variable.name, variable.encoding, variable.columns, design.model.copies[0].x
    role = "exposure" if places[0] in design.model.layout["exposures"] else "covariate"
    found: list[tuple[str, np.ndarray, Sequence[int]]] = [(name, variable.values(x), places)]
    if isinstance(encoding, Flag | Indicators):
        terms, several = design.terms, len(places) > 1
        found = [(f"{name}={terms[places[0]].reference}", variable.values(x) == 0, places)] * several
        for j in places:
            level = terms[j].level
            found.append((f"{name}={level}" if level not in (None, "1") or several else name, x[:, j] != 0, [j]))
    for label, values, own in found:
        yield DescribedColumn(name=label, role=role, unit=None, groups=_by_group(values, parts, design, own))


def _by_group(values: np.ndarray, parts: list[np.ndarray], design: Design, places: Sequence[int] = ()) -> list[Any]:
    """A column in all rows and then in each group. `places` are those of the terms that it stands for."""
    weight, mask = design.model.copies[0].weight, design.mask
    ordered = [sorted_with(values[part], None if weight is None else weight[part]) for part in parts]
    shown = mask.described([own for own, _ in ordered], places)
    return [*starmap(_statistics, ordered[:shown]), *[mask.blank] * (len(parts) - shown)]


def _statistics(ordered: np.ndarray, weights: np.ndarray | None) -> GroupStatistics | None:
    if not len(ordered):
        return None
    mean, sd, q1, median, q3 = dict(spread_of(ordered.astype(float), weights)).values()
    count = int(ordered.sum()) if ordered.dtype == bool else None
    many = np.count_nonzero(np.diff(ordered.astype(float))) >= FEWEST_DESCRIBED  # or it would help to solve for counts
    geometric = (
        np.exp(np.average(np.log(ordered), weights=weights)) if count is None and ordered[0] > 0 and many else None
    )
    return GroupStatistics(mean=mean, sd=sd, median=median, q1=q1, q3=q3, count=count, geometric_mean=geometric)


def _table(answer: Descriptives) -> ResultTable:
    rows = answer.columns
    columns = [col.texts("Variable", "variable", (each.name for each in rows))]
    for place, (group, size) in enumerate(zip(answer.groups, answer.sizes, strict=True)):
        keys = [f"{group} {key}" for key in GroupStatistics.model_fields]
        columns.append(col.column(f"{group} (n = {number(size)})", keys, (_cell(each.groups[place]) for each in rows)))
    geometric = (getattr(each.groups[0], "geometric_mean", None) if each.role == "exposure" else None for each in rows)
    columns += [
        col.numbers("Geometric mean", "geometric_mean", geometric, fmt.short),
        col.numbers("Detected", "detected", (each.detected for each in rows), "{:.1%}".format),
        col.fixed("Missing", "missing", (each.missing for each in rows)),
    ]
    notes = ["Median (quartiles) in the variable's own units, or number (%).", *answer.notes]
    return col.build_table(
        f"Description of the {answer.unit} analysed", columns, notes, [ROLES[r.role] for r in rows], "role"
    )


def _cell(spread: GroupStatistics | Masked | None) -> TableCell | None:
    if not isinstance(spread, GroupStatistics):
        return col.WITHHELD if spread else None
    if spread.count is None:
        text = "{} ({}, {})".format(*map(fmt.short, (spread.median, spread.q1, spread.q3)))
    else:
        text = f"{spread.count:,} ({spread.mean:.1%})"
    return TableCell(text=text, values=[value for _, value in spread])


DESCRIPTIVES = Result(
    name="descriptives",
    description="The rows used, by case status where there is one.",
    compute=descriptives,
    request=ResultRequest,
    answer=Descriptives,
    scope="data",
    table=_table,
)
