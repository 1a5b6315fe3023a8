"""The stored form of draws: NumPy's versioned array format inside a checksummed Zstandard frame."""

import io

import numpy as np
import zstandard

from coexpo.numerics.arrays import Floats

CHUNK_BYTES = 4 * 2**20


def encode(draws: Floats, first_draw: int) -> dict[int, bytes]:
    """Cut one chain's new draws into chunks, each under the number of its first draw."""
    compressor = zstandard.ZstdCompressor(level=1, write_checksum=True)
    length = max(1, CHUNK_BYTES // (8 * draws.shape[1]))
    chunks = {}
    for start in range(0, len(draws), length):
        buffer = io.BytesIO()
        np.save(buffer, np.ascontiguousarray(draws[start : start + length]), allow_pickle=False)
        chunks[first_draw + start] = compressor.compress(buffer.getbuffer())
    return chunks


def decode(chunk: bytes) -> Floats:
    return np.load(io.BytesIO(zstandard.decompress(chunk)), allow_pickle=False)
