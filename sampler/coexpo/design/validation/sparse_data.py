"""Things that do not stop a fit, but that its reader should know."""

from collections.abc import Sequence
from itertools import islice

import numpy as np

from coexpo.design.findings import Findings
from coexpo.design.lookup import shown
from coexpo.design.terms import two_valued
from coexpo.masking import FEWEST
from coexpo.model import Floats, Ints
from coexpo.numerics.blas import one_thread
from coexpo.schemas.design import Term
from coexpo.table.column import Column
from coexpo.table.description import Level
from coexpo.wording import counted, listed, quoted

DUPLICATE = 0.999


def nearly_constant(name: str, ordered: Floats, copies: int, findings: Findings) -> None:
    middle = ordered[len(ordered) // 2]
    others = len(ordered) - int(np.searchsorted(ordered, middle, "right") - np.searchsorted(ordered, middle))
    if others <= 0.05 * len(ordered) and (others < 10 * copies or not two_valued(ordered)):
        findings.warn(
            f"{quoted(name)} is nearly constant: all but {counted(others // copies, 'row')} of "
            f"{len(ordered) // copies:,} have the same value, so its estimate rests on those rows and on the prior."
        )


def thin_terms(exposures: Sequence[Term], covariates: Sequence[Term], rows: int, findings: Findings) -> None:
    for terms, consequence in (
        (exposures, "Maximum likelihood is inestimable, and the posterior is driven by the prior."),
        (covariates, "Such a coefficient is bounded only by its prior; consider merging levels."),
    ):
        if empty := [term.name for term in terms if term.no_exposed_cases]:
            findings.warn(f"There are no exposed cases for {listed(empty)}. {consequence}")
        if apart := [term.name for term in terms if term.separated and not term.no_exposed_cases]:
            findings.warn(f"Separation: cases and non-cases do not overlap in {listed(apart)}. {consequence}")
    if rare := [term.name for term in exposures if isinstance(term.detected, float) and term.detected < 0.5]:
        findings.warn(f"Fewer than half of the values are detected for {listed(rare)}, so the substitute matters.")
    if len(exposures) + len(covariates) >= rows:
        findings.warn(f"The model has more terms than its {rows:,} rows can tell apart, so it leans on the prior.")


def thin_levels(column: Column, levels: list[Level], cases: Ints | None, findings: Findings) -> None:
    """`levels` starts with the reference, and `cases` are the places of the rows with events."""
    name = quoted(column.name)
    if alone := [shown(level) for level in levels if level.count == 1]:
        findings.warn(
            f"In {name}, just one row has {listed(alone)}. Check the spelling, or merge it with another level."
        )
    if cases is not None and len(cases) >= FEWEST and levels[0].value not in column.take(cases).levels()[0]:
        findings.warn(
            f"The reference level {quoted(shown(levels[0]))} of {name} has no cases, so maximum likelihood is "
            'inestimable for the other levels. Choose another "reference", or merge levels.'
        )


def duplicates(terms: Sequence[Term], x: Floats, findings: Findings) -> None:
    """Point out terms that are the same but for their units or, like a value and its log, but for a transform.

    Pairs are sought in a sample of the rows, and then measured on all of them.
    """
    sample = np.asfortranarray(x[:: 1 + len(x) // 5000])
    alike = np.abs(correlations(sample)) >= DUPLICATE - 0.002
    flat = np.flatnonzero(np.ptp(sample, axis=0) == 0)
    totals = np.array([x[:, place].sum() for place in flat])
    alike[np.ix_(flat, flat)] = totals[:, None] == totals
    same_order = np.zeros_like(alike)
    few = sample[:: 1 + len(sample) // 500]
    if len(few) >= 50 and (measured := [j for j in range(len(terms)) if len(np.unique(few[:, j])) >= 30]):
        ranks = np.column_stack([np.searchsorted(np.sort(few[:, j]), few[:, j]) for j in measured])
        same_order[np.ix_(measured, measured)] = np.abs(correlations(ranks)) >= 1 - 1e-9
    found = np.argwhere(np.triu(alike | same_order, 1))[: 10 + 10**8 // len(x)].tolist()
    measured_pairs = ((i, j, correlations(x[:, [i, j]])[0, 1]) for i, j in found if terms[i].column != terms[j].column)
    close = ((terms[i], terms[j], r) for i, j, r in measured_pairs if abs(r) >= DUPLICATE or same_order[i, j])
    pairs = list(islice(close, 11))
    for one, other, r in pairs[:10]:
        names = f"{quoted(one.name)} and {quoted(other.name)}"
        if abs(r) < DUPLICATE:
            findings.warn(f"{names} put the rows in the same order, as duplicates on two scales do. Are both meant?")
        else:
            findings.warn(
                f"{names} are {'' if abs(r) > 1 - 1e-12 else 'nearly '}duplicates (r = {r:.6g}). "
                "The data inform only their combined effect; the prior splits it between them."
            )
    if len(pairs) > 10:
        findings.warn("More pairs of terms are nearly duplicates.")


@one_thread
def correlations(x: Floats | Ints) -> Floats:
    """Pearson's correlations, from a few rows at a time so that no centred copy of `x` is made."""
    means, products = x.mean(axis=0), np.zeros((x.shape[1], x.shape[1]))
    for start in range(0, len(x), 4096):
        block = x[start : start + 4096] - means
        products += block.T @ block
    lengths = np.sqrt(np.diag(products))
    result = np.clip(products / np.maximum(np.outer(lengths, lengths), np.finfo(float).tiny), -1, 1)
    np.fill_diagonal(result, 1)
    return result


def constant_within(values: Floats, sets: tuple[Ints, Ints]) -> bool:
    order, starts = sets
    arranged = values[order]
    return bool((np.maximum.reduceat(arranged, starts) == np.minimum.reduceat(arranged, starts)).all())


def separates(values: Floats, cases: Ints, controls: Ints, sets: tuple[Ints, Ints] | None) -> bool:
    """Whether no case is below any control, or none is above; with matched `sets`, within each of them."""
    if sets is None:
        return all(_apart(values[cases[:most]], values[controls[:most]]) for most in (200, None))
    order, starts = sets

    def highest(signed: Floats, members: Ints) -> Floats:
        masked = np.full(len(signed), -np.inf)
        masked[members] = signed[members]
        return np.maximum.reduceat(masked[order], starts)

    return any((highest(signed, controls) <= -highest(-signed, cases)).all() for signed in (values, -values))


def _apart(one: Floats, other: Floats) -> bool:
    return bool(one.min() >= other.max() or one.max() <= other.min())
