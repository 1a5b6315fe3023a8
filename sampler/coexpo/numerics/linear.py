"""Linear algebra for compiled code, where a call to BLAS costs more than the work or cannot take a block of rows.

A matrix named `columns` holds one column of the mathematical matrix in each of its rows.
"""

import math
from typing import Any

from numpy.typing import NDArray

from coexpo.numerics.arrays import Floats
from coexpo.numerics.jit import helper, inlined, summing

Array = NDArray[Any]


@inlined
def copy(source: Array, target: Array) -> None:
    for i in range(len(target)):
        target[i] = source[i]


@inlined
def fill(target: Array, value: float) -> None:
    for i in range(len(target)):
        target[i] = value


@inlined
def add(weight: float, source: Floats, target: Floats) -> None:
    for i in range(len(target)):
        target[i] += weight * source[i]


@inlined
def scaled(weight: float, source: Floats, target: Floats) -> None:
    for i in range(len(target)):
        target[i] = weight * source[i]


@summing
def dot(a: Floats, b: Floats, size: int) -> float:
    total = 0.0
    for i in range(size):
        total += a[i] * b[i]
    return total


@inlined
def _next_nonzero(weights: Array, j: int, count: int) -> int:
    while j < count and weights[j] == 0:
        j += 1
    return j


@helper
def combine(columns: Array, weights: Array, start: int, out: Array) -> None:
    """out += X[start:start + len(out)] @ weights, four columns at a time, passing over zero weights."""
    count = len(columns)
    j0 = _next_nonzero(weights, 0, count)
    while j0 < count:
        j1 = _next_nonzero(weights, j0 + 1, count)
        j2 = _next_nonzero(weights, j1 + 1, count)
        j3 = _next_nonzero(weights, j2 + 1, count)
        w0 = weights[j0]
        zero = w0 - w0
        w1, j1 = (weights[j1], j1) if j1 < count else (zero, j0)
        w2, j2 = (weights[j2], j2) if j2 < count else (zero, j0)
        w3, last = (weights[j3], j3) if j3 < count else (zero, j0)
        a, b, c, d = columns[j0, start:], columns[j1, start:], columns[j2, start:], columns[last, start:]
        for i in range(len(out)):
            out[i] = out[i] + w0 * a[i] + w1 * b[i] + w2 * c[i] + w3 * d[i]
        j0 = _next_nonzero(weights, j3 + 1, count)


@summing
def project(columns: Array, values: Array, start: int, out: Floats) -> None:
    """out += X[start:start + len(values)].T @ values, four columns at a time."""
    last = len(columns) - 1
    for j in range(0, last + 1, 4):
        a, b = columns[j, start:], columns[min(j + 1, last), start:]
        c, d = columns[min(j + 2, last), start:], columns[min(j + 3, last), start:]
        s0 = s1 = s2 = s3 = values.dtype.type(0)
        for i in range(len(values)):
            s0 += a[i] * values[i]
            s1 += b[i] * values[i]
            s2 += c[i] * values[i]
            s3 += d[i] * values[i]
        sums = (s0, s1, s2, s3)
        for offset in range(min(4, last + 1 - j)):
            out[j + offset] += sums[offset]


@summing
def _four_dots(matrix: Floats, first: int, other: Floats, size: int) -> tuple[float, float, float, float]:
    a, b, c, d = matrix[first], matrix[first + 1], matrix[first + 2], matrix[first + 3]
    s0 = s1 = s2 = s3 = 0.0
    for i in range(size):
        s0, s1, s2, s3 = s0 + a[i] * other[i], s1 + b[i] * other[i], s2 + c[i] * other[i], s3 + d[i] * other[i]
    return s0, s1, s2, s3


@helper
def cholesky(matrix: Floats, size: int, scale: Floats) -> None:
    """Overwrite the lower triangle with L, where L L' is the leading block, and set `scale` to 1 / diag(L).

    Past the first rows, four at a time share each read of an earlier one.
    """
    done = 0
    for i in range(size):
        if i % 4 == 0:
            done = i if i >= 32 and i + 4 <= size else 0
            for j in range(done):
                for below, total in enumerate(_four_dots(matrix, i, matrix[j], j)):
                    matrix[i + below, j] = (matrix[i + below, j] - total) * scale[j]
        row = matrix[i]
        for j in range(done, i):
            row[j] = (row[j] - dot(row, matrix[j], j)) * scale[j]
        scale[i] = 1.0 / math.sqrt(row[i] - dot(row, row, i))


@helper
def solve_lower(root: Floats, scale: Floats, size: int, vector: Floats) -> None:
    """vector = L^-1 vector. An empty `root` stands for a diagonal L."""
    if len(root):
        for i in range(size):
            vector[i] = (vector[i] - dot(root[i], vector, i)) * scale[i]
    else:
        for i in range(size):
            vector[i] *= scale[i]


@helper
def solve_upper(root: Floats, scale: Floats, size: int, vector: Floats) -> None:
    """vector = L'^-1 vector. An empty `root` stands for a diagonal L."""
    if len(root):
        for i in range(size - 1, -1, -1):
            vector[i] *= scale[i]
            add(-vector[i], root[i], vector[:i])
    else:
        solve_lower(root, scale, size, vector)
