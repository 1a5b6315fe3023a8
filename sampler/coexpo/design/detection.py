"""A column as the spec means it: with its missing codes, its rule for non-detects and its divisor."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from coexpo.design import spellings
from coexpo.design.censoring import SHARE_OF_LIMIT, Complain, censoring, recorded_as
from coexpo.design.findings import Findings
from coexpo.design.lookup import equal_to
from coexpo.design.selection import Variable
from coexpo.design.validation import column_types, missing_codes
from coexpo.numerics.arrays import Bools, Floats, Ints
from coexpo.spec.variables import Detection
from coexpo.table.column import Column
from coexpo.table.dates import as_days
from coexpo.table.stored import Table
from coexpo.wording import counted, quoted


class Cleaned(NamedTuple):
    """If there is a detection `rule`, which has its defaults filled in, `below` marks the cells under the limit.

    `limits` has a lower and an upper row, which are finite for the cells that the rule would have imputed. Until they
    are, those hold a substitute.
    """

    column: Column
    below: Bools | None = None
    rule: Detection | None = None
    limits: Floats | None = None


def cleaned(table: Table, variable: Variable, rows: Ints, findings: Findings) -> Cleaned:
    """Some rows of a variable's column."""

    def fault(where: Bools, what: str) -> None:
        if where.any():
            count, first = counted(int(where.sum()), "row"), rows[where.argmax()] + 1
            detail = f"{quoted(variable.name)}, in {count} (the first is data row {first:,}): {what}"
            findings.fault("invalid_detection", variable.pointer_to("detection"), detail)

    column = table[variable.name]
    if getattr(variable.coding, "spellings", None):
        column = spellings.merged(column, variable.coding.reference)
    column, gone = _read(column, rows, variable.missing_codes)
    if column.type == "date" and variable.role in ("time", "entry"):
        column = Column(column.name, "numeric", as_days(column), label=column.label)
    made = Cleaned(column)
    if column.type in ("text", "date"):
        return made
    if variable.detection:
        made = _detected(table, variable, rows, column, gone, fault, findings)
    if name := variable.divide_by:
        divisor = _numbers(table, variable, name, rows, variable.pointer_to("divide_by"), findings)
        as_divisor = Variable(name, "", variable.pointer_to("divide_by"), as_recorded=name in variable.recorded)
        missing_codes.undeclared(as_divisor, divisor, np.sort(divisor.values[~np.isnan(divisor.values)]), findings)
        if (wrong := (divisor.values <= 0) & ~made.column.missing).any():
            cause = f"{quoted(name)} is zero or negative in data row {rows[wrong.argmax()] + 1:,}, so it cannot divide."
            advice = f"If that is a code, {missing_codes.as_missing(name, [divisor.values[wrong.argmax()]])}."
            findings.fault("negative_value", as_divisor.pointer, cause, advice)
        by = np.where(divisor.values <= 0, 1.0, divisor.values)
        column = replace(made.column, values=made.column.values / by, value_labels={}, shapes=None)
        made = made._replace(column=column, limits=None if made.limits is None else made.limits / by)
    return made


def _read(column: Column, rows: Ints, missing: Sequence[Any]) -> tuple[Column, Bools | np.bool_]:
    """Some rows without their missing codes, and where those were."""
    column = column if len(rows) == len(column) and (rows[1:] > rows[:-1]).all() else column.take(rows)
    if not missing:
        return column, np.False_
    gone = equal_to(column, missing)
    return _with(column, gone, np.nan), gone


def _numbers(
    table: Table, variable: Variable, name: str, rows: Ints, at: str, findings: Findings, may_be_empty: bool = False
) -> Column:
    """A column of limits or divisors."""
    column, companion = _read(table[name], rows, variable.companions.get(name, ()))[0], Variable(name, "", at)
    profile = column.profile(rows)
    if profile.type != "empty" or profile.problem or not may_be_empty:
        column_types.usable(companion, profile, findings)
    column_types.numeric(companion, profile, findings)
    return column


def _detected(
    table: Table,
    variable: Variable,
    rows: Ints,
    column: Column,
    gone: Bools | np.bool_,
    fault: Complain,
    findings: Findings,
) -> Cleaned:
    assert variable.detection
    rule = variable.detection
    limits: Floats | float | None
    if isinstance(rule.limit, str):
        # Some files give a limit only beside the values that are below it, and it may be that none is.
        at = variable.pointer_to("detection", "limit")
        limits = _numbers(table, variable, rule.limit, rows, at, findings, may_be_empty=bool(rule.flag)).values
        if not (rule.blank or rule.flag):
            only_beside_blanks = (table[rule.limit].missing | table[variable.name].missing).all()
            rule = rule.replace(blank="below" if only_beside_blanks else None)
    else:
        limits = rule.limit
    flag = _read(table[rule.flag], rows, variable.companions.get(rule.flag, ()))[0] if rule.flag else None
    values, below, above, limit, recorded = censoring(column, rule, limits, flag, variable.exact, fault)
    below, above = below & ~gone, above & ~gone
    # Files with a 0/1 flag and no limit, such as those of NHANES, have already filled the cells in.
    qualifier = rule.below or (rule.flag and table[rule.flag].words and table[rule.flag].type != "boolean")
    filled_in = rule.flag and rule.limit is None and not (rule.negative_limits or qualifier)
    method = rule.substitute or ("keep" if filled_in else "limit/sqrt2")
    if method == "impute" and filled_in and not rule.recorded_as:
        rule = rule.replace(recorded_as=recorded_as(values, below, recorded))
    limit = np.where(recorded, limit / SHARE_OF_LIMIT[rule.recorded_as or "limit"], limit)
    share = SHARE_OF_LIMIT.get(method, SHARE_OF_LIMIT["limit/sqrt2"])
    filled = values if method == "keep" else 0.0 if method == "zero" else limit * share
    unknown = below & ~(np.isfinite(filled) & ((filled > 0) | (method in ("keep", "zero"))))
    remedy = 'Give a "substitute" and a "limit".' if method == "keep" else 'Give the "limit", as a number or a column.'
    fault(unknown, f"the value is below the detection limit, and there is no limit above zero to go by. {remedy}")
    if (negative := below & (values < 0)).any():  # the substitute would hide a code such as -9
        minus_limit = (values == -limit) & (limit <= np.nanmax(values))
        if (negative & ~minus_limit).any():
            others = np.sort(values[~np.isnan(values) & ~minus_limit])
            missing_codes.undeclared(variable, replace(column, codes=None, words=()), others, findings)
    rule, values = rule.replace(substitute=method), np.where(below, np.where(unknown, 1.0, filled), values)
    if above.any():
        rule = rule.replace(above=rule.above or ("limit" if method in ("keep", "zero") else method).replace("/", "*"))
        values = np.where(above, limit / SHARE_OF_LIMIT.get(str(rule.above).replace("*", "/"), 1), values)
    bounds = None
    if "impute" in (method, rule.above):
        over, under = above & (rule.above == "impute"), below & (method == "impute") & ~unknown
        bounds = np.array([np.where(over, limit, -np.inf), np.where(under, limit, np.inf)])
    return Cleaned(_with(column, ~np.isnan(values), values), below, rule, bounds)


def _with(column: Column, where: Bools, values: Floats | float) -> Column:
    places = None if column.codes is None else np.where(where, -1, column.codes).astype(np.int32)
    return replace(column, values=np.where(where, values, column.values), codes=places)
