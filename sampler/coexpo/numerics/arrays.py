"""Array types, and small operations on arrays.

The types that state their dimensions are contiguous, and are what compiled functions take.
"""

from functools import reduce
from typing import Annotated, Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Vector = Annotated[NDArray[np.float64], "float64", 1]
Matrix = Annotated[NDArray[np.float64], "float64", 2]
Indices = Annotated[NDArray[np.int64], "int64", 1]
IndexMatrix = Annotated[NDArray[np.int64], "int64", 2]
SingleVector = Annotated[NDArray[np.float32], "float32", 1]
SingleMatrix = Annotated[NDArray[np.float32], "float32", 2]

_LINE_BYTES = 64


def aligned(count: int, length: int, dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """`count` rows of at least `length` zeros, each starting on a cache line, so that no vector load straddles two."""
    itemsize = np.dtype(dtype).itemsize
    line = _LINE_BYTES // itemsize
    width = -(-length // line) * line
    flat = np.zeros(count * width + line, dtype)
    return flat[-flat.ctypes.data % _LINE_BYTES // itemsize :][: count * width].reshape(count, width)


def quantiles(ordered: Floats, shares: ArrayLike, snap: bool = False, weights: Floats | None = None) -> Floats:
    """Quantiles of sorted values, interpolated as R and NumPy do by default.

    With `snap`, one that misses a value only by the rounding of its share is that value, as a cut point must be.
    With `weights`, it is the least value with that share at or below it, as in R's survey package.
    """
    if weights is not None:
        below = np.cumsum(weights)
        return ordered[np.searchsorted(below, np.asarray(shares) * below[-1] * (1 - 1e-12))]
    at = np.asarray(shares) * (len(ordered) - 1)
    at = np.where(np.abs(at - np.rint(at)) < 1e-9, np.rint(at), at) if snap else at
    below, above = ordered[np.floor(at).astype(int)], ordered[np.ceil(at).astype(int)]
    return below + (at % 1) * (above - below)


def sorted_with(values: Floats, weights: Floats | None) -> tuple[Floats, Floats | None]:
    """Values in order, and any weights in the same order."""
    if weights is None:
        return np.sort(values), None
    order = np.argsort(values, kind="stable")
    return values[order], weights[order]


def standard_deviation(values: Floats, weights: Floats | None) -> float:
    return float(
        values.std(ddof=1)
        if weights is None
        else np.sqrt(np.cov(values, aweights=weights, ddof=0) * len(values) / (len(values) - 1))
    )


def two_valued(ordered: Floats) -> bool:
    return bool(ordered[np.searchsorted(ordered, ordered[0], "right") % len(ordered)] == ordered[-1])


def renumbered(group: Ints) -> Ints:
    """The same groups, numbered from 0 with no gaps."""
    return np.unique(group, return_inverse=True)[1].astype(np.int64)


def combined(*groups: Ints) -> Ints:
    """Numbers for the combinations of several groupings that occur."""
    return reduce(lambda one, other: renumbered(one * (other.max(initial=0) + 1) + other), groups, groups[0] * 0)


def connected(members: Ints) -> Ints:
    """Numbers for the sets of rows that shared groups link, given each row's groups (rows x groupings)."""
    from scipy.sparse import coo_array, csgraph

    nodes = members + np.r_[0, np.cumsum(members.max(axis=0) + 1)[:-1]]
    edges = np.repeat(nodes[:, 0], nodes.shape[1]), nodes.ravel()
    graph = coo_array((np.ones(nodes.size, bool), edges), (nodes.max() + 1,) * 2)
    return renumbered(csgraph.connected_components(graph, directed=False)[1][nodes[:, 0]])
