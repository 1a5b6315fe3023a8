"""Columns of numbers as few bytes, quickly and without loss."""

import numpy as np
import zstandard

from coexpo.numerics.arrays import Floats

MISSING = np.iinfo(np.int32).min
SAMPLE = 4096


def compressed(content: bytes | memoryview) -> bytes:
    """Bytes whose start hardly compresses get zstd's quickest level."""
    start = memoryview(content).cast("B")[: 8 * SAMPLE]
    worthwhile = len(zstandard.compress(start, 1)) < 0.7 * len(start)
    return zstandard.compress(content, 1 if worthwhile else -100)


def pack(values: Floats) -> tuple[memoryview, int | None]:
    """The values as int32 and the power of ten that divides them, if that gives each back exactly; else as float64."""
    sample = values[:: 1 + len(values) // SAMPLE]
    for digits in range(10) if len(values) > SAMPLE else ():
        if _scaled(sample, digits) is not None:
            if (scaled := _scaled(values, digits)) is not None:
                return scaled, digits
            break
    return np.ascontiguousarray(values, "<f8").data, None


def _scaled(values: Floats, digits: int) -> memoryview | None:
    missing = np.isnan(values)
    with np.errstate(all="ignore"):
        scaled = values * 10.0**digits
        whole = np.rint(scaled, out=scaled).astype("<i4")
    exact = (np.divide(whole, 10.0**digits, out=scaled) == values) & (whole != MISSING)
    whole[missing] = MISSING
    return whole.data if (exact | missing).all() else None


def unpack(content: bytes, digits: int | None) -> Floats:
    if digits is None:
        return np.frombuffer(content, "<f8")
    whole = np.frombuffer(content, "<i4")
    values = whole / 10.0**digits
    values[whole == MISSING] = np.nan
    return values
