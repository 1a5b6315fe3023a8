"""A column as the spec means it: with its missing codes, and with the rule for values below the detection limit."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from coexpo.design.findings import Findings
from coexpo.design.lookup import Wanted, as_number
from coexpo.design.rounding import snapped
from coexpo.design.selection import Variable
from coexpo.design.validation import column_types, missing_codes
from coexpo.numerics.arrays import Bools, Floats, Ints
from coexpo.spec.variables import Detection
from coexpo.table.column import Column
from coexpo.table.notation import BELOW_LIMIT
from coexpo.table.stored import Table
from coexpo.wording import counted, quoted

SHARE_OF_LIMIT = {"limit/sqrt2": 1 / math.sqrt(2), "limit/2": 0.5, "limit": 1.0}


class Cleaned(NamedTuple):
    """`below` marks the cells under the detection limit, if there is a rule."""

    column: Column
    below: Bools | None = None


def equal_to(column: Column, wanted: Sequence[Any]) -> Bools:
    """Which cells hold one of these values from a spec."""
    values = Wanted(wanted)

    def is_wanted(value: float | str) -> bool:
        return values.mean(value, column.value_labels.get(value))

    candidates = {0.0, 1.0, *column.value_labels, *map(as_number, wanted)}
    numbers = [number for number in candidates if isinstance(number, float) and is_wanted(number)]
    found = np.isin(column.values, numbers)
    if column.codes is not None:
        found |= np.array([*map(is_wanted, column.words), False])[column.codes]
    return found


def substitute(rule: Detection) -> str:
    """Files that flag non-detects and give no limit, such as those of NHANES, have already filled the cells in."""
    filled_in = rule.flag and rule.limit is None and not rule.negative_limits
    return rule.substitute or ("keep" if filled_in else "limit/sqrt2")


def cleaned(table: Table, variable: Variable, rows: Ints, findings: Findings) -> Cleaned:
    """Some rows of a variable's column."""

    def read(name: str, missing: Sequence[Any]) -> tuple[Column, Bools | np.bool_]:
        """A column without its missing codes, and where they were."""
        column = table[name]
        column = column if len(rows) == len(column) and (rows[1:] > rows[:-1]).all() else column.take(rows)
        if not missing:
            return column, np.False_
        gone = equal_to(column, missing)
        return _with(column, gone, np.nan), gone

    def companion(name: str) -> Column:
        return read(name, variable.companions.get(name, ()))[0]

    column, gone = read(variable.name, variable.missing_codes)
    if not (rule := variable.detection) or column.type in ("text", "date"):
        return Cleaned(column)

    def fault(where: Bools, what: str) -> None:
        if where.any():
            count, first = counted(int(where.sum()), "row"), rows[where.argmax()] + 1
            detail = f"{quoted(column.name)}, in {count} (the first is data row {first:,}): {what}"
            findings.fault("invalid_detection", variable.pointer_to("detection"), detail)

    below, limit = _written_limits(column)
    if rule.negative_limits:
        below, limit = below | (column.values < 0), np.where(column.values < 0, -column.values, limit)
    if rule.limit is not None:
        given: Floats | float
        if isinstance(rule.limit, str):
            limits = companion(rule.limit)
            as_limit = Variable(rule.limit, "", variable.pointer_to("detection", "limit"))
            profile = limits.profile(rows)
            # Some files give a limit only beside the values that are below it, and a flag may say that none is.
            if profile.type != "empty" or profile.problem or not rule.flag:
                column_types.usable(as_limit, profile, findings)
            column_types.numeric(as_limit, profile, findings)
            given = limits.values
        else:
            given = rule.limit
        limit = np.where(np.isnan(limit), given, limit)
        if not rule.flag:
            below |= (column.values if variable.exact else snapped(column.values, limit)) < limit
    if rule.flag:
        flag = companion(rule.flag)
        raised = equal_to(flag, [True, "1"])
        strange = ~(raised | equal_to(flag, [False, "0"]) | flag.missing)
        fault(strange, f"its flag {quoted(rule.flag)} is neither 1 (below the limit) nor 0. Recode the flag.")
        if _upside_down(column.values, raised):
            detail = (
                f"its flag {quoted(rule.flag)} is 1 for the highest values, so it seems to mean detected. It must be 1 "
                'below the limit. Recode it, or remove "flag" and give the "limit" alone.'
            )
            fault(raised, detail)
        below |= raised & ~gone
        if rule.limit is None:
            limit = np.where(np.isnan(limit), column.values, limit)
    method = substitute(rule)
    filled = column.values if method == "keep" else 0.0 if method == "zero" else limit * SHARE_OF_LIMIT[method]
    unknown = below & ~(np.isfinite(filled) & ((filled > 0) | (method in ("keep", "zero"))))
    remedy = 'Give a "substitute" and a "limit".' if method == "keep" else 'Give the "limit", as a number or a column.'
    fault(unknown, f"the value is below the detection limit, and there is no limit above zero to go by. {remedy}")
    if (negative := below & (column.values < 0)).any():  # the substitute would hide a code such as -9
        minus_limit = (column.values == -limit) & (limit <= np.nanmax(column.values))
        if (negative & ~minus_limit).any():
            others = np.sort(column.values[~np.isnan(column.values) & ~minus_limit])
            missing_codes.undeclared(variable, replace(column, codes=None, words=()), others, findings)
    return Cleaned(_with(column, below, np.where(unknown, 1.0, filled)), below)


def _upside_down(values: Floats, raised: Bools) -> bool:
    """Whether the flagged values lie above all the others, and vary as measurements do."""
    flagged, others = (values[rows & ~np.isnan(values)] for rows in (raised, ~raised))
    return bool(len(others) and len(flagged) and flagged.min() >= others.max() and len(np.unique(flagged)) >= 5)


def _written_limits(column: Column) -> tuple[Bools, Floats]:
    """Which cells say that they are below the limit, and the limit where they state it."""
    found = [BELOW_LIMIT.fullmatch(word) for word in column.words] + [None]
    stated = [as_number(match["limit"]) if match and match["limit"] else None for match in found]
    places = np.full(len(column), -1) if column.codes is None else column.codes
    return np.array(list(map(bool, found)))[places], np.array(stated, float)[places]


def _with(column: Column, where: Bools, values: Floats | float) -> Column:
    places = None if column.codes is None else np.where(where, -1, column.codes).astype(np.int32)
    return replace(column, values=np.where(where, values, column.values), codes=places)
