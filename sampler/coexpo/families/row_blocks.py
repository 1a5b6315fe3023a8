"""Arranging rows for a fast pass: merging identical rows, ordering them by group and cutting them into runs."""

import numpy as np

from coexpo.families.base import Rows
from coexpo.families.likelihood import OutcomeArrays, PassData
from coexpo.numerics.arrays import Floats, Ints, aligned

_BLOCK_CELLS = 1 << 16  # a block of the matrix stays in the processor's second-level cache
CACHED_CELLS = 4e6  # a larger matrix is read from main memory: at about half the speed, and best in long runs
_WORTH_MERGING = 0.8  # merging copies the matrix, so it has to save a fifth of the rows


def merge_rows(rows: Rows, *values: Floats) -> tuple[Floats, Floats]:
    """The distinct rows of the matrix, transposed, and the weighted sum of each of `values` over the copies of each."""
    x, counts = rows.x, [each * rows.weights for each in values]
    columns = np.require(x.T, requirements=["C", "W"])
    if rows.merged and all(len(np.unique(column[:4096])) < 4000 for column in columns):
        key = np.random.default_rng(0).uniform(1, 2, len(columns)) / np.maximum(np.ptp(columns, axis=1), 1e-300)
        fingerprint = sum((weight * column for weight, column in zip(key, columns, strict=True)), np.zeros(len(x)))
        _, first, group = np.unique(fingerprint, return_index=True, return_inverse=True)
        if len(first) < _WORTH_MERGING * len(x) and all((c == c[first][group]).all() for c in columns):
            return np.take(columns, first, axis=1), np.array([np.bincount(group, count) for count in counts])
    return columns, np.array(counts, dtype=float)


def group_starts(group: Ints) -> Ints:
    """Where each run of equal values starts, and then the end."""
    return np.r_[0, np.flatnonzero(np.diff(group)) + 1, len(group)]


def arrange(
    columns: Floats,
    outcome: OutcomeArrays,
    *,
    intercept: bool,
    starts: Ints | None = None,
    offset: Floats | None = None,
) -> tuple[PassData, Floats]:
    """The data of a pass, and the column means at which it is centred. No run of rows cuts a group of `starts`."""
    count, size = columns.shape
    centre = columns.mean(axis=1)
    step = 64 * np.clip(_BLOCK_CELLS // (64 * max(count, 1)), 8, 32)
    cuts = np.arange(0, size, step * (8 if columns.size > CACHED_CELLS else 1))
    if starts is not None:
        cuts = starts[np.searchsorted(starts, cuts)]
    if columns.size <= CACHED_CELLS:
        columns, unaligned = aligned(count, size), columns
        columns[:, :size] = unaligned
    constant = np.r_[-centre, [1.0] * intercept]
    blocks = np.unique(np.r_[cuts, size]).astype(np.int64)
    return PassData(columns, np.zeros(size) if offset is None else offset, constant, blocks, outcome), centre
