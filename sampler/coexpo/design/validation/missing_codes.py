"""Codes for missing values: those that a spec forgets, and those that it applies too widely."""

from collections.abc import Sequence

import numpy as np

from coexpo.design.findings import Findings
from coexpo.design.lookup import as_number, shown, spec_value
from coexpo.design.selection import Selection, Variable
from coexpo.design.terms import level_names
from coexpo.errors import people, remedy
from coexpo.numerics.arrays import Floats, two_valued
from coexpo.spec.spec import Spec
from coexpo.table.column import Column
from coexpo.table.description import Level
from coexpo.table.stored import Table, in_threads
from coexpo.wording import listed, quoted

CODES = {
    *(7, 8, 9, 9.99, 99.9, 99.99, 999.9, 999.99, 9999.9),
    *(int("9" * n + last) for n in range(1, 7) for last in "789"),
    *(int(d * n) for d in "78" for n in range(2, 7)),
}
MEASURED = ("exposures", "covariates", "column")
TAIL = 10
"""How far this many values at an end of a column reach shows how large a gap chance may leave there."""


def as_missing(name: str, values: Sequence[float | str | None]) -> str:
    """The remedy that makes these values missing in one column."""
    return remedy("missing_codes", {name: [spec_value(value) for value in values[:8] if value is not None]})


def _point_out(variable: Variable, codes: Sequence[float | str], sure: bool, findings: Findings) -> None:
    if codes and not variable.as_recorded:
        name = variable.name
        detail = (
            f"{quoted(name)} has {listed(codes)}, which {'seems to' if sure else 'may'} be a code for a missing "
            f"answer. If it is, {as_missing(name, [*variable.missing_codes, *codes])}; if it is a real value, "
            f"{remedy('as_recorded', [name])}."
        )
        (findings.doubt if sure else findings.warn)("undeclared_missing_code", variable.pointer, detail)


def undeclared(variable: Variable, column: Column, ordered: Floats, findings: Findings) -> None:
    """Stop at "refused", or at a value such as 9 or -999 that stands apart in `ordered` and is in `column`."""
    labels = column.value_labels
    words = column.levels()[0] if column.type == "text" else []
    names = [(v, label) for v, label in labels.items() if v in words or v in column.values]
    names += [(word, str(word)) for word in words]
    found = [names[place][0] for place in level_names.non_answers([name for _, name in names])]
    sure = bool(found)
    for sign in (1, -1) if len(ordered) and not two_valued(ordered) else ():
        codes, clear = _apart(ordered if sign > 0 else -ordered[::-1], sign)
        # A category with a name is what its name says, and a covariate's is not used as a number.
        codes = [code for code in codes if code in column.values and not (variable.categorical and code in labels)]
        clear &= not (variable.categorical and variable.role == "covariates")
        found, sure = found + codes, sure or (clear and bool(codes))
    if not getattr(variable.coding, "levels", None):
        _point_out(variable, sorted(set(found), key=lambda v: (isinstance(v, str), v)), sure, findings)
    if not (sure or variable.categorical or variable.detection) and variable.role in MEASURED:
        _negative_limits(variable, ordered, findings)


def _apart(values: Floats, sign: int) -> tuple[list[float], bool]:
    """The usual codes at the top of sorted values, if they stand apart; and whether no outlier would."""
    end, most, codes = len(values), 0, list[float]()
    found: tuple[list[float], bool] = [], False
    while values[end - 1] in CODES or (sign < 0 and values[end - 1] == 1):
        code, start = float(values[end - 1]), int(np.searchsorted(values, values[end - 1]))
        codes, most, end = [sign * code, *codes], max(most, end - start), start
        if not end or values[end - 1] == values[0]:
            break
        last, whole = values[end - 1], (values[:end][-100:] % 1 == 0).all()
        gap, span, tail = code - last, last - values[0], last - values[max(end - TAIL, 0)]
        step = last - values[np.searchsorted(values, last) - 1]
        only_negative = sign < 0 and last <= 0 and values[0] < -1
        alone = len(values) - end == 1 and tail > 0
        if only_negative or (gap >= 2 and gap > max(step, span * (1 if alone else 0.25))):
            if whole and sign > 0 and code <= 9:  # a count thins out and skips numbers, but a scale's top is common
                sure = bool(last == values[max(end - TAIL - (end // 20) * (gap < 4), 0)])
            else:
                piled = most >= 3 and (code > 1 or not whole)
                sure = bool(piled or (gap > 3 * tail and (gap >= 2 or not whole)) or (only_negative and code > 9))
            found = (codes, sure) if sure or not found[1] else found
    return found


def _negative_limits(variable: Variable, ordered: Floats, findings: Findings) -> None:
    """Laboratories write minus the limit for a non-detect. A signed variable has no such hole around zero."""
    rows = int(np.searchsorted(ordered, 0))
    if variable.as_recorded or not 1 < rows < len(ordered):
        return
    negative, positive = ordered[:rows], ordered[rows:]
    lowest = [positive[0]]
    while len(lowest) < TAIL and lowest[-1] < positive[-1]:
        lowest.append(positive[np.searchsorted(positive, lowest[-1], "right")])
    if len(lowest) < 5 or (hole := (lowest[0] - negative[-1]) / np.diff(lowest).mean()) < 1.5:
        return
    limits = np.unique(negative)
    each = rows / len(limits)
    repeated = len(limits) <= TAIL and each >= 2 and hole * each >= 20 and (len(limits) == 1 or hole > 6)
    low = 5 <= rows < len(positive) and hole > 20 and -negative[rows // 2] <= positive[len(positive) // 4]
    # A logarithm's floor lies in the thin tail of a symmetric column, or is no limit since many values are smaller.
    mean, sd, median = ordered.mean(), ordered.std(), ordered[len(ordered) // 2]
    in_tail = rows < 0.02 * len(ordered) and lowest[0] - limits[0] < 2 * sd and mean - median < 0.15 * sd
    logged = (limits % 1).all() and (in_tail or -limits[-1] > positive[len(positive) // 20])
    if (repeated or low) and not logged and abs(mean) > 0.02 * sd:  # a centred column is signed
        rule = remedy("detection", {"negative_limits": True}, variable.name)
        rule = "replace it" if variable.role == "column" else rule
        detail = (
            f"{quoted(variable.name)} has {listed(limits.tolist(), 3)} in {people(rows, 'row')}, apart from its "
            f"positive values. If that is minus a detection limit, {rule}; if it is a code, "
            f"{as_missing(variable.name, limits.tolist())}; if it is a real value, "
            f"{remedy('as_recorded', [variable.name])}."
        )
        findings.doubt("negative_limits", variable.pointer, detail)


def among_non_events(variable: Variable, events: list[Level], others: list[Level], findings: Findings) -> None:
    """Stop at an outcome's value that says that the status is unknown, or that is neither its yes nor its no."""
    numbers = [level.value for level in events + others if not isinstance(level.value, str)]
    yes_or_no = any(map(level_names.is_case, events)) and any(map(level_names.is_none, others))

    def unknown(level: Level) -> bool:
        if isinstance(level.value, str) or level.label:
            return level_names.is_non_answer(shown(level)) or (yes_or_no and not level_names.is_none(level))
        lower = [number for number in numbers if number < level.value and number not in CODES]
        is_code = level.value < 0 or (level.value in CODES and level.value - max(lower, default=0) >= 2)
        return is_code and len(others) > 1

    if (found := [level.value for level in others if unknown(level)]) and not variable.as_recorded:
        detail = (
            f"{quoted(variable.name)} has {listed(found)}, which would count as no event. If the status is unknown "
            f"there, {as_missing(variable.name, [*variable.missing_codes, *found])}; if there was no event, "
            f"{remedy('as_recorded', [variable.name])}."
        )
        findings.doubt("unknown_status", variable.pointer, detail)


def for_all_columns(table: Table, spec: Spec, selection: Selection, findings: Findings) -> None:
    """Stop at a code for every column that is an ordinary value in some, where it would drop people for it."""
    by_column = spec.missing_codes if isinstance(spec.missing_codes, dict) else {"*": spec.missing_codes or []}
    numbers = [as_number(code) for code in by_column.get("*", []) if not isinstance(code, bool)]
    if not (codes := [number for number in numbers if number is not None]):
        return
    variables = selection.modelled + [variable for tests in selection.filter for variable in tests]
    names = [name for v in variables for name in [*[v.name] * bool(v.missing_codes), *v.companions]]
    names = [name for name in dict.fromkeys(names) if name not in by_column]
    hits = list(zip(names, in_threads(lambda n: _hits(table[n], codes), names, table.description.rows), strict=True))
    if measured := [(name, inside) for name, (_, inside) in hits if inside]:
        coded = [(name, found) for name, (found, inside) in hits if found and not inside]
        example = as_missing(*coded[0]) if coded else as_missing("COLUMN", codes)
        detail = (
            f"The codes for all columns include {listed(sorted({code for _, found in measured for code in found}))}, "
            f"among the measured values of {listed([name for name, _ in measured])}, so people with such a value "
            f"would be taken as missing. Name each column that has codes: for instance, {example}."
        )
        findings.doubt("code_among_values", "/missing_codes", detail)


def _hits(column: Column, codes: list[float]) -> tuple[list[float], list[float]]:
    """The codes that a column holds, and those of them that are not clearly apart from its other values."""
    hit = np.isin(column.values, codes)
    found = np.unique(column.values[hit]).tolist()
    others = np.sort(column.values[~hit & ~np.isnan(column.values)]) if found else np.zeros(0)

    def above(code: float, values: Floats) -> bool:
        distinct = values[np.diff(values, append=np.inf) > 0]
        tail = values[-1] - min(values[-TAIL:][0], distinct[-3 if len(distinct) > TAIL else -1])
        return bool(code - values[-1] > min(tail, (values[-1] - values[0]) / 4))

    def apart(code: float) -> bool:
        return code < 0 <= others[0] or above(code, others) or above(-code, -others[::-1])

    return found, [code for code in found if len(others) and code not in column.value_labels and not apart(code)]
