"""Which rows a fit uses: the filter, the imputed copies, missing values, and what the family cannot use."""

import operator
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from coexpo import limits
from coexpo.design.detection import cleaned
from coexpo.design.findings import Findings
from coexpo.design.lookup import as_number, equal_to, means, no_level
from coexpo.design.rounding import snapped_to_any, with_ties
from coexpo.design.selection import Selection, Variable
from coexpo.design.terms.encodings import transformed
from coexpo.design.validation import column_types, missing_codes
from coexpo.errors import remedy
from coexpo.families.base import Family, Impossible, Rows
from coexpo.numerics.arrays import Bools, Ints, combined
from coexpo.schemas.design import Dropped
from coexpo.spec.base import pointer
from coexpo.table.column import Column
from coexpo.table.notation import ISO_DATE
from coexpo.table.stored import Table
from coexpo.wording import counted, listed, plain, quoted

COMPARISONS = {"at_least": operator.ge, "at_most": operator.le, "greater_than": operator.gt, "less_than": operator.lt}


class Remaining:
    """The rows still in the study, in the order of their imputed copies, and an account of those that left.

    `sample` has the rows and their copies before any left.
    """

    def __init__(self, table: Table, selection: Selection, labels: Mapping[str, str], findings: Findings) -> None:
        self.labels = labels
        self.table, self.selection, self.findings = table, selection, findings
        self.rows = np.arange(table.description.rows)
        self.copy = np.zeros(len(self.rows), np.int64)
        self.copies = 1
        self.dropped: list[Dropped] = []
        self.missing: dict[str, int] = {}
        if selection.imputation:
            self._number_copies(selection.imputation)
        self.read = int((self.copy == 0).sum())
        self.sample = self.rows, self.copy
        self._filter()

    def column(self, variable: Variable, findings: Findings | None = None, rows: Ints | None = None) -> Column:
        return cleaned(self.table, variable, self.rows if rows is None else rows, findings or Findings()).column

    def drop(self, rows: Bools, reason: str) -> None:
        if count := int(rows[self.copy == 0].sum()):
            self.dropped.append(Dropped(reason=reason, rows=count))
        self.rows, self.copy = self.rows[~rows], self.copy[~rows]

    def _number_copies(self, variable: Variable) -> None:
        column, own = self.table[variable.name], Findings()
        profile, (levels, copy) = column.profile(), column.levels()
        name, first = quoted(variable.name), 0
        if column_types.usable(variable, profile, own) and profile.missing:
            detail = f"{name} is missing in data row {profile.first_missing_row:,}. Number every row's copy."
            own.fault("invalid_imputation", variable.pointer, detail)
        if len(levels) > 1 and plain(levels[0]) == "0":
            original = np.flatnonzero(copy == 0)
            if any(cleaned(self.table, v, original, Findings()).column.missing.any() for v in self.selection.modelled):
                first = 1
                detail = f"Copy 0 of {name} has missing values, so it is taken as the original and left out."
                self.findings.warn("original_left_out", "/imputation", detail)
        counts = np.bincount(copy[copy >= 0])
        sizes = counts[first:]
        if len(sizes) > limits.COPIES:
            detail = f"{name} has {len(sizes):,} values, and the limit is {limits.COPIES} copies."
            own.fault("invalid_imputation", variable.pointer, detail)
        elif len(set(sizes)) > 1 or (first and counts[0] > sizes[0]):
            cause = f"The copies in {name} have different numbers of rows ({listed(counts.tolist())})."
            advice = "Each must be a whole table; in Stata, use mi convert flong."
            own.fault("invalid_imputation", variable.pointer, cause, advice)
        self.findings.extend(own)
        if own.faults:
            self.findings.stop_if_faulty()
        order = np.argsort(copy, kind="stable")
        self.rows = order[copy[order] >= first]
        self.copy, self.copies = copy[self.rows] - first, len(sizes)

    def _filter(self) -> None:
        own = Findings()
        for tests in filter(None, self.selection.filter):
            columns = [self.column(variable) for variable in tests]
            passed = np.any([self._passes(v, column, own) for v, column in zip(tests, columns, strict=True)], axis=0)
            unknown = np.all([column.missing for column in columns], axis=0) & ~passed
            text = " or ".join(_condition(test, self.labels.get(test.name, test.name)) for test in tests)
            self.drop(unknown, f"not known to meet the criterion {text}")
            self.drop(~passed[~unknown], f"did not meet the criterion {text}")
            if not own.faults and len(np.unique(self.copy)) < self.copies:
                own.fault("no_rows_left", tests[0].pointer_to(), f"No row is left after the filter {text}. Loosen it.")
            if own.faults:
                self.findings.extend(own)
                self.findings.stop_if_faulty()

    def _passes(self, variable: Variable, column: Column, findings: Findings) -> Bools:
        test, missing = variable.coding, column.missing
        passed = missing.copy() if test.missing else ~missing
        whole = next(profile for profile in self.table.description.columns if profile.name == variable.name)
        if column.problem:
            column_types.usable(variable, column.profile(), findings)
        if not variable.exact and column.type in ("numeric", "mixed"):
            cells = [getattr(test, key) for key in test.given("equals", "not_equals", *COMPARISONS)]
            marks = map(as_number, [*cells, *(test.one_of or ()), *(test.none_of or ())])
            column = replace(column, values=snapped_to_any(column.values, [m for m in marks if m is not None]))
        for key in test.given("equals", "not_equals", "one_of", "none_of"):
            wanted = getattr(test, key) if key.endswith("_of") else [getattr(test, key)]
            passed &= equal_to(column, wanted) == (key in ("equals", "one_of"))
            # A misspelt level would silently match no row. A list of identifiers may well have some that are absent.
            for each in wanted if whole.levels or whole.type == "numeric" else ():
                is_word = whole.type == "text" or as_number(each) is None
                if is_word and not any(means(each, level.value, level.label) for level in whole.levels):
                    findings.fault("unknown_value", variable.pointer, no_level(each, column.name, whole.levels))
        for key in test.given(*COMPARISONS):
            bound: Any = getattr(test, key)
            if column.type == "date" and column.codes is not None and ISO_DATE.fullmatch(str(bound)):
                compare, day = COMPARISONS[key], bound.replace("T", " ")
                days = [compare(word.replace("T", " ")[: len(day)], day) for word in column.words]
                passed &= np.array([*days, False])[column.codes]
            elif column.type == "date" or (number := as_number(bound)) is None:
                detail = f"Compare numbers with a number, and dates with a date like 2020-12-31, not {quoted(bound)}."
                findings.fault("invalid_value", variable.pointer + pointer(key), detail)
            elif column_types.numeric(variable, column.profile(self.rows), findings):
                passed &= COMPARISONS[key](column.values, number)
        if test.given(*COMPARISONS) and column.type == "numeric":
            missing_codes.undeclared(variable, column.take(passed), np.sort(column.values[~missing]), self.findings)
        return passed

    def drop_incomplete(self, variables: list[Variable]) -> None:
        incomplete = np.zeros(len(self.rows), bool)
        for variable in variables:
            missing = self.column(variable).missing
            self.missing[variable.name] = int(missing[self.copy == 0].sum())
            incomplete |= missing
        self.drop(incomplete, "missing values")

    def study(self, family: Family, event: list[Any] | None, transform: str | None) -> Rows:
        """The outcome side of the rows, less those that the family cannot use."""
        parts: dict[str, Any] = {}
        for variable in self.selection.design:
            column = self.column(variable)
            if variable.role == "column":
                y = equal_to(column, event) if event else transformed(column.values, transform)
                parts["y"] = np.array(y, float)
            elif variable.role in ("matched_set", "strata"):
                parts["group"] = combined(parts.get("group", self.copy), column.labels())
            elif variable.role != "random_intercepts":
                parts[variable.role] = np.array(column.values)
        study = Rows(family, np.empty((0, 0)), row=self.rows, copy=self.copy, **parts)
        keep = np.ones(len(self.rows), bool)
        if (tied := with_ties(study)) is not study and self.selection.design[0].exact:
            detail = f"Some times differ only by rounding, and are untied. To tie them, {remedy('near_ties', 'merge')}."
            self.findings.warn("near_ties", "/near_ties", detail)
        else:
            study = tied
        for found in family.screen(study):
            if not isinstance(found, Impossible):
                self.drop(found.rows[keep], found.reason)
                keep &= ~found.rows
            elif count := int(found.rows.sum()):
                detail = (
                    f"{counted(count, 'row')} ha{'s' if count == 1 else 've'} {found.what}, the first in data row "
                    f"{study.row[found.rows].min() + 1:,}. {found.remedy}, or leave such rows out with a filter."
                )
                self.findings.fault("impossible_rows", pointer("outcome", found.key), detail)
        return study.take(keep)


def _condition(variable: Variable, name: str) -> str:
    tests = {key: value for key, value in variable.coding.model_dump().items() if key != "column"}
    words = (f"{key.replace('_', ' ')} {listed(v) if isinstance(v, list) else quoted(v)}" for key, v in tests.items())
    return f"{name} {' and '.join(words)}"
