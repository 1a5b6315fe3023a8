"""A table with the spec's derived columns."""

from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np

from coexpo.design.detection import cleaned
from coexpo.design.findings import Findings
from coexpo.design.lookup import matches, no_match
from coexpo.design.selection import Variable, codes_by_column, recorded_columns
from coexpo.design.validation import column_types, missing_codes
from coexpo.errors import people
from coexpo.spec import expressions
from coexpo.spec.base import pointer
from coexpo.spec.spec import Spec
from coexpo.table.column import Column
from coexpo.table.dates import not_a_date
from coexpo.table.description import Description, Profile
from coexpo.table.refusal import check_size
from coexpo.table.stored import Table
from coexpo.wording import quoted


def _sources(spec: Spec, names: Collection[str], findings: Findings) -> Iterator[tuple[str, dict[str, str]]]:
    """Each derived column with the columns that its names mean, which may be derived ones before it."""
    known = dict.fromkeys(names)
    for name, expression in (spec.derived or {}).items():
        at, sources = pointer("derived", name), {}
        if name in known:
            findings.fault("duplicate_name", at, f"The table already has a column {quoted(name)}. Choose a new name.")
        for written in expressions.columns_in(expressions.parse(expression)):
            if len(found := matches(written, known)) == 1:
                sources[written] = found[0]
            else:
                findings.fault("unknown_column", at, no_match(written, known, "column"), "Text goes in quotes.")
        known[name] = None
        yield name, sources


def described(description: Description, spec: Spec, findings: Findings) -> Description:
    """With a profile for each derived column, of which nothing is known but the name."""
    found = list(_sources(spec, [profile.name for profile in description.columns], findings))
    blanks = [Profile(name=name, type="numeric", missing=0, distinct=None) for name, _ in found]
    return description.model_copy(update={"columns": description.columns + blanks}) if found else description


def with_derived(table: Table, spec: Spec, findings: Findings) -> Table:
    """Missing codes apply before the expressions. The table's hash stays that of its file."""
    if not spec.derived:
        return table
    from coexpo.design.evaluation import Evaluator, Senseless

    names, rows = [profile.name for profile in table.description.columns], np.arange(table.description.rows)
    check_size(len(rows), len(names) + len(spec.derived))
    planned = list(_sources(spec, names, findings))
    findings.stop_if_faulty()
    names += spec.derived
    codes, recorded = codes_by_column(spec, names, Findings()), recorded_columns(spec, names, Findings())
    everywhere = spec.missing_codes if isinstance(spec.missing_codes, list) else []
    made: dict[str, Column] = {}

    def source(name: str, at: str) -> Column:
        if name in made:
            return made[name]
        own = tuple(codes.get(name, everywhere))
        variable = Variable(name, "derived", at, missing_codes=own, as_recorded=name in recorded)
        column = cleaned(table, variable, rows, findings).column
        if (profile := column.profile()).problem:
            column_types.usable(variable, profile, findings)
        elif column.type == "date" and (wrong := not_a_date(column)):
            findings.fault("not_numeric", at, f"{quoted(name)} has {quoted(wrong)}, which is no date. Correct it.")
        elif profile.stray:
            column_types.numeric(variable, profile, findings)
        elif column.type != "date":
            missing_codes.undeclared(variable, column, np.sort(column.values[~np.isnan(column.values)]), findings)
        return column

    for name, sources in planned:
        at = pointer("derived", name)
        evaluator = Evaluator(
            {key: source(each, at) for key, each in sources.items()}, len(rows), spec.near_ties == "keep"
        )
        if findings.faults:
            break
        try:
            made[name] = replace(evaluator.column(expressions.parse(spec.derived[name])), name=name)
        except Senseless as error:
            findings.fault("invalid_expression", at, f"In {quoted(name)}: {error}")
            break
        if lost := int((evaluator.undefined & made[name].missing).sum()):
            detail = f"{quoted(name)} is missing in {people(lost, 'row')} for a step such as log(0) or 1 / 0."
            findings.warn("undefined_value", at, detail)
    if findings.faults:
        findings.stop_if_faulty()
    profiles = table.description.columns + [column.profile() for column in made.values()]
    description = table.description.model_copy(update={"columns": profiles})
    return Table(description, lambda place: made[names[place]] if names[place] in made else table[names[place]])
