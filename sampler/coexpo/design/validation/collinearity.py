"""Correlations between terms, and terms that are duplicates."""

from collections.abc import Sequence
from itertools import islice

import numpy as np

from coexpo.design.findings import Findings
from coexpo.errors import people
from coexpo.numerics.arrays import Floats, Ints
from coexpo.numerics.blas import one_thread
from coexpo.schemas.design import Term
from coexpo.wording import quoted

DUPLICATE = 0.999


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
            detail = f"{names} put the rows in the same order, as duplicates on two scales do. Are both meant?"
            findings.warn("duplicate_terms", "", detail)
        else:
            cause = f"{names} are {'' if abs(r) > 1 - 1e-12 else 'nearly '}duplicates (r = {people(round(r, 6))})."
            advice = "The data inform only their combined effect; the prior splits it between them."
            findings.warn("duplicate_terms", "", cause, advice)
    if len(pairs) > 10:
        findings.warn("duplicate_terms", "", "More pairs of terms are nearly duplicates.")


@one_thread
def correlations(x: Floats | Ints, weights: Floats | None = None) -> Floats:
    """Pearson's correlations, from a few rows at a time so that no centred copy of `x` is made."""
    means, products = (
        x.mean(axis=0) if weights is None else weights @ x / weights.sum(),
        np.zeros((x.shape[1], x.shape[1])),
    )
    for start in range(0, len(x), 4096):
        block = x[start : start + 4096] - means
        block = block if weights is None else block * np.sqrt(weights[start : start + 4096, None])
        products += block.T @ block
    lengths = np.sqrt(np.diag(products))
    result = np.clip(products / np.maximum(np.outer(lengths, lengths), np.finfo(float).tiny), -1, 1)
    np.fill_diagonal(result, 1)
    return result
