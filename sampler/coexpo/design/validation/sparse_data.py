"""Cautions about terms and levels that rest on few rows or few cases."""

from collections.abc import Sequence

import numpy as np

from coexpo.design.findings import Findings
from coexpo.design.lookup import shown
from coexpo.design.masking import FEWEST
from coexpo.design.selection import Variable
from coexpo.errors import people, remedy
from coexpo.numerics.arrays import Floats, Ints, two_valued
from coexpo.schemas.design import Term
from coexpo.table.column import Column
from coexpo.table.description import Level
from coexpo.wording import listed, quoted


def nearly_constant(variable: Variable, ordered: Floats, copies: int, findings: Findings) -> None:
    middle = ordered[len(ordered) // 2]
    others = len(ordered) - int(np.searchsorted(ordered, middle, "right") - np.searchsorted(ordered, middle))
    if others <= 0.05 * len(ordered) and (others < 10 * copies or not two_valued(ordered)):
        detail = (
            f"{quoted(variable.name)} is nearly constant: all but {people(others // copies, 'row')} of "
            f"{people(len(ordered) // copies)} have the same value, so its estimate rests on those rows "
            "and on the prior."
        )
        findings.warn("nearly_constant", variable.pointer, detail)


def thin_terms(exposures: Sequence[Term], covariates: Sequence[Term], rows: int, findings: Findings) -> None:
    for at, terms, consequence in (
        ("/exposures", exposures, "Maximum likelihood is inestimable, and the posterior is driven by the prior."),
        ("/covariates", covariates, "Such a coefficient is bounded only by its prior; consider merging levels."),
    ):
        if empty := [term.name for term in terms if term.no_exposed_cases]:
            findings.warn("no_exposed_cases", at, f"There are no exposed cases for {listed(empty)}. {consequence}")
        if apart := [term.name for term in terms if term.separated and not term.no_exposed_cases]:
            detail = f"Separation: cases and non-cases do not overlap in {listed(apart)}. {consequence}"
            findings.warn("separation", at, detail)
    if rare := [term.name for term in exposures if isinstance(term.detected, float) and term.detected < 0.5]:
        detail = f"Fewer than half of the values are detected for {listed(rare)}, so their rule matters."
        findings.warn("rarely_detected", "/exposures", detail)
    if len(exposures) + len(covariates) >= rows:
        detail = f"The model has more terms than its {people(rows, 'row')} can tell apart, so it leans on the prior."
        findings.warn("more_terms_than_rows", "", detail)


def thin_levels(
    variable: Variable, column: Column, levels: list[Level], cases: Ints | None, findings: Findings
) -> None:
    """`levels` starts with the reference, and `cases` are the places of the rows with events."""
    name = quoted(column.name)
    if alone := [shown(level) for level in levels if level.count == 1]:
        detail = f"In {name}, just one row has {listed(alone)}. Check the spelling, or merge it with another level."
        findings.warn("rare_level", variable.pointer, detail)
    if cases is not None and len(cases) >= FEWEST and levels[0].value not in column.take(cases).levels()[0]:
        detail = (
            f"The reference level {quoted(shown(levels[0]))} of {name} has no cases, so maximum likelihood is "
            f"inestimable for the other levels. {remedy('reference', column=column.name)} to another, or merge levels."
        )
        findings.warn("reference_without_cases", variable.pointer, detail)
