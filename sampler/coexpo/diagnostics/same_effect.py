"""The probability that two effects are equal, which does not depend on how clusters are labelled."""

import numpy as np

from coexpo.numerics.arrays import Floats, Ints

CELLS_AT_ONCE = 1_000_000
WORD = 64
ROUNDING = 1e-15  # of a change of units


def same_effect(effects: Floats, units: Floats | float = 1.0) -> Floats:
    """The k x k shares of draws in which two effects are equal, for `effects` of shape (chains, draws, k).

    They are compared in the prior's `units`. Each bit of the cluster labels is packed 64 draws to a word,
    so that one operation compares a pair in 64 draws.
    """
    chains, draws, k = effects.shape
    differing = np.zeros((k, k), dtype=np.int64)
    step = WORD * max(1, CELLS_AT_ONCE // (WORD * k))
    for chain in effects:
        for start in range(0, draws, step):
            bits = _bit_planes(_labels(chain[start : start + step] / units))
            for j in range(k - 1):
                differs = np.bitwise_or.reduce(bits[:, j + 1 :] ^ bits[:, j, None], axis=0)
                differing[j, j + 1 :] += np.bitwise_count(differs).sum(axis=1, dtype=np.int64)
    return 1 - (differing + differing.T) / (chains * draws)


def largest_cluster(effects: Floats) -> tuple[Ints, Floats]:
    """The size and the value of each draw's largest group of equal effects, for `effects` of shape (draws, k)."""
    labels = _labels(effects)[:, : len(effects)].T
    sizes = np.zeros(effects.shape, np.int64)
    np.add.at(sizes, (np.arange(len(effects))[:, None], labels), 1)
    member = (labels == sizes.argmax(axis=1)[:, None]).argmax(axis=1)
    return sizes.max(axis=1), effects[np.arange(len(effects)), member]


def _labels(effects: Floats) -> np.ndarray:
    """Each effect's place among the distinct values of its draw, as k x draws, padded with zeros to whole words."""
    order = effects.argsort(axis=1)
    ordered = np.sort(effects, axis=1)
    steps = np.diff(ordered, axis=1) > ROUNDING * np.abs(ordered[:, 1:])
    labels = np.zeros((WORD * -(-len(effects) // WORD), effects.shape[1]), dtype=np.uint16)
    np.put_along_axis(labels[: len(effects)], order[:, 1:], steps.cumsum(axis=1, dtype=np.uint16), axis=1)
    return np.ascontiguousarray(labels.T)


def _bit_planes(labels: np.ndarray) -> np.ndarray:
    planes = max(1, int(labels.max()).bit_length())
    return np.stack([np.packbits(labels & (1 << bit) != 0, axis=1).view(np.uint64) for bit in range(planes)])
