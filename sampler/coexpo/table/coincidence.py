"""How unlikely it is that a row of data equals the sums, means or other statistics of other rows by chance.

A cell that agrees with a statistic, as far as it was rounded, is evidence of -log p, where p is the chance that a cell
of its column is that near. Evidence adds over a row's cells, and a cell that disagrees counts against.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from coexpo.numerics.arrays import Bools, Floats

STATISTICS = ("sum", "mean", "count", "standard deviation", "median", "minimum", "maximum")
ORDINAL = slice(4, None)  # the statistics that are values of the data
SAMPLE = 2000
SLACK = 0.02  # in standard deviations: a spreadsheet computes with digits that it does not export
COMMON = 0.1  # a greater chance than this is no evidence
AGAINST = 4.0
UNITS = 10.0 ** np.arange(-12, 1)


def statistics(cells: Floats) -> tuple[list[float], list[float]]:
    """The `STATISTICS` of a column's cells, and by how much a cell may miss each besides its rounding."""
    cells = cells[known] if not (known := np.isfinite(cells)).all() else cells
    low, high = cells.min(initial=np.inf), cells.max(initial=-np.inf)
    if (count := len(cells)) < 2 or high - low > 1e100:  # the squares would overflow
        return [np.nan] * len(STATISTICS), [0.0] * len(STATISTICS)
    total = cells.sum()
    sd = np.sqrt(np.einsum("i,i", centred := cells - total / count, centred) / (count - 1))
    ordered = np.sort(cells[:: 1 + count // 50_000])
    median = (ordered[len(ordered) // 2] + ordered[(len(ordered) - 1) // 2]) / 2
    # A sum that no cell comes near is told even if rows were added or deleted after it was made.
    stale = abs(total) / 4 if abs(total) > 4 * max(high, -low) else SLACK * sd
    slack = [stale, SLACK * sd, count // 100, sd * (SLACK + 0.6 / count), SLACK * sd * (count > SAMPLE), 0.0, 0.0]
    return [total, total / count, count, sd, median, low, high], slack


def rounding(cells: Floats) -> Floats:
    """Half a unit of each number's last decimal, or what single precision blurs."""
    size, cells = np.abs(cells), cells[..., None]
    fits = np.abs(np.rint(cells / UNITS) * UNITS - cells) <= 1e-13 * size[..., None]
    return np.maximum(0.500001 * (fits * UNITS).max(-1), 1e-7 * size)


def _nearly_equal(rows: Floats) -> Bools:
    """For each row, each pair of its cells."""
    return np.isclose(rows[:, None], rows[..., None], rtol=0.03, atol=0)


class Ordinary:
    """What the cells of some columns are like, from a sample of their rows."""

    def __init__(self, columns: Sequence[Floats]) -> None:
        self.sample = [cells[:: 1 + len(cells) // SAMPLE] for cells in columns]

    @cached_property
    def ordered(self) -> list[Floats]:
        return [np.sort(cells[np.isfinite(cells)]) for cells in self.sample]

    def evidence(self, column: int, cells: Floats, statistic: Floats, slack: Floats | float) -> Floats:
        """For each cell: 0 if it is blank, and `-AGAINST` if it is not the statistic."""
        ordered, half, miss = self.ordered[column], rounding(cells), np.abs(cells - statistic)
        if (count := len(ordered)) < 3:
            return np.zeros(miss.shape)
        width = np.maximum(miss, half)
        left, right = ordered.searchsorted(cells), ordered.searchsorted(cells, "right")
        near = ordered.searchsorted(statistic + width, "right") - ordered.searchsorted(statistic - width)
        # Where few cells are, the density is that of the nearest ones, and falls with the distance beyond them all.
        span = np.maximum(cells, ordered[np.minimum(right + 1, count - 1)])
        span -= np.minimum(cells, ordered[np.maximum(left - 2, 0)])
        step = np.diff(np.unique(ordered)).min(initial=np.inf)
        bulk = max(ordered[-1 - max(1, count // 10)] - ordered[count // 10], step)
        expected = 4 * np.minimum(1, 2 * width / span) * np.minimum(1, bulk / span)
        chance = np.maximum(near - (right > left), expected) / count
        agreeing = np.where(chance < COMMON, -np.log(np.maximum(chance, 0.1 / count**3)), 0)
        return np.where(miss <= half + slack, agreeing, np.where(np.isnan(miss), 0, -AGAINST))

    @cached_property
    def _correlations(self) -> Floats:
        ranks = np.array(
            [
                np.where(np.isfinite(cells), o.searchsorted(cells) + o.searchsorted(cells, "right") - len(o), 0.0)
                for cells, o in zip(self.sample, self.ordered, strict=True)
            ]
        )
        ranks /= np.maximum(1, np.linalg.norm(ranks, axis=1, keepdims=True))
        return np.abs(ranks @ ranks.T)

    @cached_property
    def _often_equal(self) -> Bools:
        return _nearly_equal(np.column_stack([cells[:: 1 + len(cells) // 200] for cells in self.sample])).mean(0) > 0.2

    def total(self, evidence: Floats, power: int = 8) -> Floats:
        """The sum over columns, the last axis, in which those that agree and are correlated count as one."""
        alike = (evidence > 0) @ self._correlations**power
        return np.where(evidence > 0, evidence / np.maximum(1, alike), evidence).sum(-1)

    def judged(self, rows: Floats, block: Sequence[Floats]) -> tuple[Floats, Bools]:
        """The evidence that each row summarises the block, and whether it does so in every cell.

        A row is of one statistic, or else mixes those that are not ordinal, as totals of cases beside mean ages do.
        """
        expected, slack = np.transpose([statistics(cells) for cells in block], (1, 2, 0))[:, :, None]
        near = np.abs(rows - expected) <= slack + rounding(rows)
        most = np.maximum(near.sum(-1).max(0), near[: ORDINAL.start].any(0).sum(-1))
        if (2 * most <= np.isfinite(rows).sum(1)).all():
            return np.zeros(len(rows)), np.zeros(len(rows), bool)
        evidence = np.stack(
            [self.evidence(j, rows[:, j], expected[..., j], slack[..., j]) for j in range(len(block))], -1
        )
        # A person's visits, or imputed copies, repeat cells, which are then their own mean.
        repeated = (rows == [cells[-1] for cells in block]) | ((rows == expected[-1]) & (rows == expected[-2]))
        evidence = np.where(repeated, np.minimum(evidence, 0), evidence)
        # A person's replicate weights repeat each other, and are one coincidence. Counts may well be equal.
        alike = np.maximum((_nearly_equal(rows) & self._often_equal).sum(-1), 1)
        evidence = np.where(
            (evidence > 0) & (np.array(STATISTICS) != "count")[:, None, None], evidence / alike, evidence
        )
        evidence[ORDINAL] = np.minimum(evidence[ORDINAL], np.log(len(self.sample[0])))  # some row must be the least
        mixed = evidence[: ORDINAL.start].max(0)
        whole = (evidence.min(-1) >= 0) & (min(map(len, block)) > 1)
        # Correlated columns are often at their lowest together, such as at the limits of detection.
        ordinal = np.where(whole[ORDINAL], self.total(evidence[ORDINAL], 2), -np.inf)
        mixed = self.total(np.where(mixed > 0, np.maximum(0, mixed - 2), mixed))
        return np.vstack([self.total(evidence[: ORDINAL.start]), ordinal, mixed]).max(0), whole.any(0)


class Running:
    """Sums and means down a few columns, carried from one stretch of rows to the next."""

    def __init__(self, columns: Sequence[Floats]) -> None:
        self.columns, self.ordinary, self.carried = columns, Ordinary(columns), np.zeros((len(columns), 2))
        # The highest and lowest cells are left out, since totals among them would widen the spread.
        middles = (o[len(o) // 50 : len(o) - len(o) // 50] for o in self.ordinary.ordered)
        self.slack = [SLACK * middle.std() for middle in middles]
        counted = (np.unique(ordered, return_counts=True) for ordered in self.ordinary.ordered)
        self.common = [values[times > 2 + times.sum() / 3] for values, times in counted]

    def matches(self, start: int, at: int, stop: int, needed: float) -> list[int]:
        """The few rows from `at` to `stop` that seem most to be the sums or means of all since `start`."""
        if at == stop:
            return []
        near, running = np.zeros(stop - at, np.int8), []
        for j, cells in enumerate(column[at:stop] for column in self.columns):
            known, (total, count) = np.isfinite(cells), self.carried[j] * (at > start)
            filled = cells if known.all() else np.where(known, cells, 0)
            sums, counts = np.cumsum(filled) + total, np.cumsum(known, dtype=np.int32) + count
            self.carried[j] = sums[-1], counts[-1]
            running.append((cells, sums := sums - filled, means := sums / (counts - known)))
            telling = ~np.isin(cells, self.common[j])
            near += telling & (np.abs(means - cells) <= 5 * self.slack[j])
            near += np.int8(3) * (telling & (np.abs(sums - cells) <= 5 * self.slack[j]))  # rarer, so tried first
        rows = np.flatnonzero(near >= min(2, len(self.columns)))
        rows = rows[at + rows > start + 1]
        if not len(rows := rows[np.argsort(-near[rows], kind="stable")[:200]]):
            return []
        each = [
            self.ordinary.evidence(j, cells[rows], np.stack([sums[rows], means[rows]]), self.slack[j]).max(0)
            for j, (cells, sums, means) in enumerate(running)
        ]
        evidence = self.ordinary.total(np.stack(each, -1))
        best = np.argsort(-evidence)[:5]
        return sorted((at + rows[best[evidence[best] >= needed]]).tolist())
