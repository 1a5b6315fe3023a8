"""What results withhold so that they disclose nobody. Every such decision is made here.

Always: no statistic rests on so few rows that it gives away their values. Under `min_cell`: no count from 1 to below
it is shown, and neither is any number from which it would follow. Zeros are shown, as the estimates betray them anyway.
"""

import math
from collections.abc import Iterable, Sequence
from itertools import compress, groupby, repeat
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from coexpo.errors import Caution, Maskable
from coexpo.families.base import Rows
from coexpo.numerics.arrays import Floats
from coexpo.numerics.blas import one_thread
from coexpo.schemas.design import Flow, Term
from coexpo.wording import MASKED

FEWEST = 3
"""Of two people, each could work out the other's value."""
FEWEST_DESCRIBED = 10
"""A mean, an SD and three quartiles are five equations."""
FEW_VALUES = 3
"""A mean and an SD give the count of each of so many values."""


def small(counts: ArrayLike, least: float) -> NDArray[np.bool_]:
    return np.greater(counts, 0) & np.less(counts, least)


def with_complements(sizes: Floats, least: float) -> NDArray[np.bool_]:
    """Which levels' sizes to hide, given that their sum is known. The reference level is the first.

    It goes with any that are small, since a complement that was picked for its size would say something of theirs.
    """
    if (found := small(sizes, least)).any():
        found[: 1 + (not found[1:].any())] = True
        found |= sizes[found].sum() < least * found.sum()
    return found


class Mask:
    """What may be shown of a design's rows. With `everything`, every count is taken as small.

    Of the terms at the places `thin`, nothing is described. Those at `unsplit` are not described by case status.
    """

    @one_thread
    def __init__(self, rows: Rows, terms: Sequence[Term], min_cell: int | None, everything: bool = False) -> None:
        self.min_cell, self.everything, self.rows = min_cell, everything, len(rows.y)
        self.least = math.inf if everything else min_cell or 0
        self.fewest = max(FEWEST, self.least)
        self.blank = MASKED if min_cell else None
        parts = [np.ones(self.rows), rows.y, 1 - rows.y][: 1 if rows.family.measured else 2 + (rows.y.max() <= 1)]
        totals = np.array([part.sum() for part in parts])
        self.thin: set[int] = set()
        tables: list[tuple[list[int], Floats]] = []
        for _, run in groupby((j for j, term in enumerate(terms) if not term.derived), lambda j: terms[j].column):
            if levels := self._levels(rows.x, places := list(run), terms[places[0]]):
                counts = np.array([[level @ part for part in parts] for level in levels])
                tables.append((places, np.vstack([totals - counts.sum(axis=0), counts])))
        # So few cases that each level with any must have one or two are as telling as a small count.
        filled = [np.count_nonzero(counts, axis=0) for _, counts in tables if min_cell]
        self.hides_events = self.hides(*totals) or any(((n >= self.least) & (totals <= n + 1)).any() for n in filled)
        self.few_events = self.hides_events or bool(small(totals, FEWEST).any())
        self.unsplit = set(self.thin)
        for places, counts in tables:
            thin = with_complements(counts[:, 0], self.fewest)
            # All levels go together, since a pattern of masked cells, with the margins, may leave one value for each.
            unsplit = thin | self.few_events | self.hides(*counts.ravel())
            # A known zero would give the other cells; and a level under 3 with both outcomes would be known to have 2.
            thin |= bool(min_cell) and (not counts[unsplit].all() or (min_cell == FEWEST and thin.any()))
            for found, hidden in (self.thin, thin), (self.unsplit, unsplit):
                found.update(compress(places, hidden[1:] if terms[places[0]].kind == "flag" else repeat(hidden.any())))
        self._by_level = bool(self.unsplit) and all(term.kind == "flag" or term.derived for term in terms)

    def _levels(self, x: Floats, places: list[int], term: Term) -> list[Floats]:
        """The rows of each of a column's levels but the first. A measurement has none, unless its values are few."""
        if term.kind == "flag":
            return [x[:, j] for j in places]
        tied = term.spread is None or term.spread.lower_quartile == term.spread.upper_quartile
        if self.min_cell or tied or self.rows < FEWEST_DESCRIBED:
            if not self.describes(ordered := np.sort(values := x[:, places[0]])):
                self.thin.update(places)
            elif self.min_cell and len(distinct := np.unique(ordered)) <= FEW_VALUES:
                return [values == each for each in distinct[1:]]
        return []

    def hides(self, *counts: Any) -> bool:
        """Whether any of these counts is small, or was masked before."""
        return MASKED in counts or bool(small(counts, self.least).any())

    def hides_estimate(self, j: int) -> bool:
        """Whether to withhold a term's maximum likelihood: a crude ratio and its error give the counts behind them."""
        return bool(self.min_cell) and j in self.unsplit

    def describes(self, ordered: Floats) -> bool:
        """Whether sorted values may have a mean and quartiles: not if they are few, or all but a few are equal."""
        if len(ordered) < max(FEWEST_DESCRIBED, self.least):
            return False
        middle = ordered[len(ordered) // 2]
        others = np.searchsorted(ordered, middle) + len(ordered) - np.searchsorted(ordered, middle, "right")
        return not small(others, self.fewest)

    def described(self, groups: Sequence[Floats], places: Sequence[int]) -> int:
        """How many of a column's sorted groups may be described: none, the first, which has all rows, or every one.

        `places` are those of its terms. An outcome has none, and its mean may give the number of events.
        """
        flag, split = groups[0].dtype == bool, not self.few_events and self.unsplit.isdisjoint(places)
        if flag:
            return 0 if self.min_cell and self.thin.intersection(places) else len(groups) if split else 1
        if self.thin.intersection(places) or not self.describes(groups[0]) or (self.hides_events and not places):
            return 0
        return len(groups) if split and all(self.describes(group) for group in groups[1:] if len(group)) else 1

    def shows_counts(self, people: Floats, cases: Floats | None, rows: Rows) -> bool:
        """Whether the people and the cases in some groups may be shown. They go together, as a column's levels do."""
        cells = [] if cases is None else [*cases, *(people - cases)] if rows.y.max() <= 1 else list(cases)
        return bool(people.min() >= self.fewest) and not (self.few_events or self.hides(*cells))

    def shows_shares(self, sizes: Floats) -> bool:
        """Whether the shares of some levels, with so many people each, may be shown."""
        return bool(sizes.sum() >= FEWEST_DESCRIBED) and not self.hides(*sizes)

    def shows_groups(self, group: NDArray[np.intp], rows: Rows) -> bool:
        """Whether the outcome may be averaged in these groups. If all terms are flags, the groups are their levels."""
        sizes, events = np.bincount(group), np.bincount(group, rows.y)
        cells = [] if rows.family.measured else [*events, *(sizes - events)] if rows.y.max() <= 1 else events
        return bool(sizes.min() >= FEWEST) and not (self._by_level or self.hides(*sizes, *cells))

    def correlations(self, pearson: Floats, x: Floats, terms: Sequence[Term]) -> Floats:
        """NaN where withheld. With a rare flag a correlation gives its rows' values; of two flags, their overlap."""
        thin = np.isin(np.arange(len(terms)), list(self.thin))
        hidden = thin | thin[:, None]
        if self.min_cell and (flags := [j for j, term in enumerate(terms) if term.kind == "flag"]):
            both = x[:, flags].T @ x[:, flags]
            one = np.diag(both) - both
            hidden[np.ix_(flags, flags)] |= small([both, one, one.T, len(x) - both - one - one.T], self.least).any(0)
        np.fill_diagonal(hidden, False)
        return np.where(hidden, np.nan, pearson)

    def undirected(self, terms: Sequence[Term]) -> list[Term]:
        """The terms as cautions may speak of them: "no exposed cases" would tell a lone person's status."""
        told = {"no_exposed_cases": False}
        return [t.model_copy(update=told) if self.few_events or j in self.thin else t for j, t in enumerate(terms)]

    def term(self, j: int, term: Term) -> Term:
        changes: dict[str, Any] = {}
        if j in self.thin:
            changes |= {"exposed": MASKED} if self.min_cell and term.kind == "flag" else {}
            changes |= {"spread": None, "cut_points": []}
            if term.kind == "flag" and term.spread and not {term.level, term.reference} <= {"0", "1", "2"}:
                changes |= {"per": "higher value vs lower", "level": None, "reference": None}
        if j in self.unsplit and term.exposed_cases is not None:
            changes["exposed_cases"] = self.blank
        known = self.rows - (0 if isinstance(term.missing, str) else term.missing or 0)
        if term.missing and self.hides(term.missing, known):
            changes |= {"missing": MASKED} | ({} if term.detected is None else {"detected": MASKED})
        if isinstance(term.detected, float):
            detected = round(term.detected * known)
            changes |= {"detected": MASKED} if self.hides(detected, known - detected) else {}
        return term.model_copy(update=changes) if changes else term

    def flow(self, flow: Flow) -> Flow:
        changes: dict[str, Any] = {}
        steps = [step.rows for step in flow.dropped]
        if self.hides(*steps, flow.rows_used):
            changes["dropped"] = [step.model_copy(update={"rows": MASKED}) for step in flow.dropped]
            total = flow.rows_dropped
            if len(steps) < 2 or total == MASKED or total < self.least * len(steps) or self.hides(flow.rows_used):
                changes |= {"rows_read": MASKED, "rows_dropped": total and MASKED}
        if changes or self.hides(*flow.missing.values()):
            changes["missing"] = {name: count and MASKED for name, count in flow.missing.items()}
        if self.hides(flow.rows_used):
            changes["rows_used"] = MASKED
            changes["groupings"] = [each.model_copy(update={"groups": MASKED}) for each in flow.groupings]
            hidden = {"units": None, "degrees_of_freedom": MASKED, "population": None}
            changes["survey"] = flow.survey and flow.survey.model_copy(update=hidden)
        if self.hides_events:
            changes |= {"events": flow.events and MASKED, "sets": flow.sets and MASKED}
        return flow.model_copy(update=changes)

    def cautions(self, cautions: Iterable[Caution]) -> list[Caution]:
        """Under `min_cell`, with every count masked. That a level is rare would itself give its count."""
        if not self.min_cell:
            return list(cautions)
        notice = f"Counts from 1 to {self.min_cell - 1:,}, and numbers that would reveal them, are masked."
        masked = [
            each.with_parts(Maskable.of(MASKED, p.noun) if isinstance(p, Maskable) else p for p in each.parts)
            for each in cautions
            if each.code not in ("counts_masked", "rare_level")
        ]
        return [*masked, Caution.of("counts_masked", notice, "/min_cell")]
