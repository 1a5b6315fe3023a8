"""Arrays for the passes over the rows, which run much faster when no vector load straddles two cache lines."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

_LINE_BYTES = 64


def aligned(count: int, length: int, dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """`count` rows of at least `length` zeros, each starting on a cache line."""
    itemsize = np.dtype(dtype).itemsize
    line = _LINE_BYTES // itemsize
    width = -(-length // line) * line
    flat = np.zeros(count * width + line, dtype)
    return flat[-flat.ctypes.data % _LINE_BYTES // itemsize :][: count * width].reshape(count, width)
