"""The variance of a weighted likelihood's score under a sampling design."""

import numpy as np

from coexpo.families.base import Rows
from coexpo.families.likelihood import Likelihood
from coexpo.numerics.arrays import Floats


def row_scores(likelihood: Likelihood, eta: Floats, rows: int) -> Floats:
    """Each of so many rows' part of the gradient (rows x theta), from a likelihood whose rows were not merged."""
    x, scores = likelihood.matrix().T, np.zeros((rows, len(likelihood.start)))
    own = likelihood.row_scores
    scores[likelihood.order] = own(x, eta) if own else x * likelihood.derivatives(eta)[0][:, None]
    return scores


def score_variance(rows: Rows, scores: Floats) -> Floats:
    """From replicate weights, or between sampling units that were drawn with replacement within strata.

    Units with no row here count as zeros. The only unit of a stratum is centred at the mean of all, which is cautious.
    """
    assert rows.sample
    if rows.replicates is not None:
        changes = (rows.replicates - 1).T @ scores
        return rows.sample.replicate_scale * changes.T @ changes
    assert rows.psu is not None
    strata, sizes = rows.sample.strata, np.bincount(rows.sample.strata)
    totals = np.column_stack([np.bincount(rows.psu, column, len(strata)) for column in scores.T])
    means = np.column_stack([np.bincount(strata, column) for column in totals.T]) / sizes[:, None]
    means[sizes == 1] = totals.mean(axis=0)
    centred = (totals - means[strata]) * np.sqrt(sizes / np.maximum(sizes - 1, 1))[strata, None]
    return centred.T @ centred
