"""Rank-normalised split R-hat and effective sample sizes (Vehtari et al. 2021), equal to ArviZ's defaults.

They are computed here because every fit needs them, and ArviZ takes over a second to import.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from coexpo.numerics.arrays import Floats, quantiles

TAILS = (0.05, 0.95)
RARE_STATE = 0.01
FEWEST_DRAWS = 8


class Mixing(NamedTuple):
    """The diagnostics of one quantity; NaN where there is none.

    `rhat` is infinite for chains that are constant at different values. `ess_zero` is that of the indicator of zero,
    and is NaN when its rarer state has under 1% of the draws.
    """

    rhat: float = np.nan
    ess_bulk: float = np.nan
    ess_tail: float = np.nan
    ess_zero: float = np.nan


def diagnose(values: Floats, copies: int, spike: bool) -> Mixing:
    """The worst of each diagnostic over the imputed copies, for `values` of shape (copies * chains, draws)."""
    if values.shape[1] < FEWEST_DRAWS:
        return Mixing()
    each = np.array([_diagnose_copy(copy, spike) for copy in np.split(values, copies)])
    return Mixing(float(np.fmax.reduce(each[:, 0])), *np.fmin.reduce(each[:, 1:]).tolist())


def monte_carlo_error(values: Floats, copies: int) -> float | None:
    """The error of the pooled mean. Copies have different posteriors, so each one's error is found on its own."""
    if values.shape[1] < FEWEST_DRAWS:
        return None
    variance = 0.0
    for copy in np.split(values, copies):
        if spread := copy.std(ddof=1):
            variance += spread**2 / _ess(_halves(copy) / spread)
    return float(np.sqrt(variance) / copies)


def _diagnose_copy(values: Floats, spike: bool) -> Mixing:
    halves = _halves(values)
    order = _argsort_around_zeros(halves.ravel()) if spike else halves.argsort(axis=None)
    ordered = halves.ravel()[order]
    if ordered[0] == ordered[-1]:
        return Mixing()
    scores = _normal_scores(ordered, order).reshape(halves.shape)
    low, median, high = quantiles(ordered, (TAILS[0], 0.5, TAILS[1]))
    distances = np.abs(ordered - median)
    merged = distances.argsort(kind="stable")  # two sorted runs, which a stable sort merges in one pass
    folded = _normal_scores(distances[merged], order[merged]).reshape(halves.shape)
    with np.errstate(divide="ignore", invalid="ignore"):
        rhat = np.fmax(_rhat(scores), _rhat(folded))
    if not np.ptp(halves, axis=1).any():
        rhat = np.inf
    mixed_zero = spike and RARE_STATE <= np.mean(halves == 0) <= 1 - RARE_STATE
    return Mixing(
        rhat=float(rhat),
        ess_bulk=_ess(scores),
        ess_tail=min(_ess(halves <= low), _ess(halves <= high)),
        ess_zero=_ess(halves == 0) if mixed_zero else np.nan,
    )


def _rhat(chains: Floats) -> float:
    length = chains.shape[1]
    between, within = length * chains.mean(axis=1).var(ddof=1), chains.var(axis=1, ddof=1).mean()
    return float(np.sqrt((between / within + length - 1) / length))


def _ess(values: np.ndarray) -> float:
    """Autocorrelations are summed in pairs while those stay positive, and made to fall (Geyer 1992)."""
    chains, length = values.astype(float), values.shape[1]
    if np.ptp(chains) < np.finfo(float).resolution:
        return float(chains.size)
    covariances = _mean_autocovariance(chains)
    within = covariances[0] * length / (length - 1)
    rho = 1 - (within - covariances) / (within * (length - 1) / length + chains.mean(axis=1).var(ddof=1))
    rho[0] = 1
    lags = rho[: 2 * max(1, (length - 1) // 2)].reshape(-1, 2)
    pairs = lags.sum(axis=1)
    last = int(np.append(pairs[:-1] <= 0, True).argmax())
    falling = np.minimum.accumulate(pairs[:last])[:, None]
    summed = np.where(falling < pairs[:last, None], falling / 2, lags[:last]).sum()
    remainder = lags[last, 0] if lags[last, 0] > 0 or pairs[last] >= 0 else 0
    return float(chains.size / max(-1 + 2 * summed + remainder, 1 / np.log10(chains.size)))


def _mean_autocovariance(chains: Floats) -> Floats:
    """Over the chains, so one inverse transform does, and in single precision."""
    from scipy import fft

    size = fft.next_fast_len(2 * chains.shape[1], real=True)
    parts = fft.rfft((chains - chains.mean(axis=1, keepdims=True)).astype(np.float32), size).view(np.float32)
    squares = np.einsum("ij,ij->j", parts, parts)
    return fft.irfft(squares[::2] + squares[1::2], size)[: chains.shape[1]] / np.float64(chains.size)


def _halves(values: Floats) -> Floats:
    half = values.shape[1] // 2
    return np.concatenate([values[:, :half], values[:, -half:]])


def _argsort_around_zeros(values: Floats) -> np.ndarray:
    """Most of a spike's draws may be zeros, which need no sorting."""
    zero = values == 0
    others = np.flatnonzero(~zero)
    others = others[values[others].argsort()]
    negative = np.count_nonzero(values < 0)
    return np.concatenate([others[:negative], np.flatnonzero(zero), others[negative:]])


def _normal_scores(ordered: Floats, order: np.ndarray) -> Floats:
    """The normal score of each value's rank, with ties averaged, in the order that the values had before sorting."""
    edges = np.flatnonzero(np.concatenate([[True], ordered[1:] != ordered[:-1], [True]]))
    scores = np.empty(len(ordered))
    scores[order] = np.repeat(_score_table(len(ordered))[edges[:-1] + edges[1:] - 1], np.diff(edges))
    return scores


@lru_cache(maxsize=1)
def _score_table(size: int) -> Floats:
    """Blom's scores of the ranks 1, 1.5, 2, ..., size."""
    from scipy.special import ndtri

    return ndtri((np.arange(2, 2 * size + 1) / 2 - 3 / 8) / (size + 1 / 4))
