"""A sensitivity analysis: which conclusions change from one fit to another."""

from collections import defaultdict
from collections.abc import Iterator

from pydantic import Field

from coexpo.presentation import columns as col
from coexpo.presentation.labels import labelled
from coexpo.presentation.percent_change import in_percent
from coexpo.presentation.result_table import ResultTable
from coexpo.record import Record
from coexpo.results.base import ZERO_PRIORS, IntervalsRequest, Result, on_request
from coexpo.results.comparison import Comparison, ComparisonCell, compare, comparison_table
from coexpo.results.fit_set import Fits, FitSet
from coexpo.schemas.summary import LEVEL
from coexpo.wording import counted, listed

SIDES = {"positive": "lies above no effect", "negative": "lies below no effect", "unclear": "includes no effect"}
PROBABLE = 0.75  # so that a probability near one half, which can cross it by chance, concludes nothing
LARGE_SHIFT = 0.25  # of the widest interval: about one posterior SD


class ChangedConclusion(Record):
    name: str
    detail: str
    size_only: bool = Field(False, description="True if the fits agree in their conclusion, and the estimate moves.")


class Sensitivity(Comparison):
    changes: list[ChangedConclusion] = Field(description="The exposures whose conclusion is not the same in every fit.")
    verdict: str


def sensitivity(fits: Fits, level: float = LEVEL) -> Sensitivity:
    """The fits in one table, and the exposures whose conclusion is not the same in all."""
    return FitSet.of(fits).answer(SENSITIVITY, level=level)


def _changes(fits: FitSet, request: IntervalsRequest) -> Sensitivity:
    """Fits of different outcomes, or against different reference levels, are not held against each other."""
    table, found = compare(fits, request.level, maximum_likelihood=False), []
    for row in in_percent(table).rows:
        by_outcome: dict[tuple[str | None, ...], dict[str, ComparisonCell]] = defaultdict(dict)
        for column, cell in zip(table.columns, row.cells, strict=True):
            if cell:
                levels = None if cell.step_kind == "increase" else cell.step
                by_outcome[column.outcome, column.measure, levels][column.label] = cell
        details = [detail for cells in by_outcome.values() for detail in _differences(cells, table.level)]
        shifts = [detail for cells in by_outcome.values() for detail in _shifts(cells)]
        if details or shifts:
            found.append(ChangedConclusion(name=row.name, detail=" ".join(details + shifts), size_only=not details))
    compared = counted(len(table.columns), "fit") + " that finished" * bool(table.absent)
    verdict = f"No conclusion changes across the {compared}."
    changed, moved = ([labelled(c.name, table.labels) for c in found if c.size_only == only] for only in (False, True))
    if changed:
        share = f"{len(changed)} of {counted(len(table.rows), 'effect')}"
        verdict = f"Across the {compared}, the conclusion changes for {share}: {listed(changed)}."
    if moved:
        verdict += f" The fits agree in direction, but not in size, for {listed(moved)}."
    rule = (
        "A conclusion changes if the interval excludes no effect in some fits and not in others, or if an "
        f"{ZERO_PRIORS} effect is probably (75%) zero in some and probably not in others. The size differs if the "
        "median of an association moves by over a quarter of the widest interval."
    )
    return Sensitivity(**dict(table) | {"notes": [*table.notes, rule]}, changes=found, verdict=verdict)


def _differences(cells: dict[str, ComparisonCell], level: float) -> Iterator[str]:
    sides, zeros = defaultdict(list), defaultdict(list)
    for label, cell in cells.items():
        sides[SIDES[cell.conclusion or "unclear"]].append(label)
        if cell.prob_zero is not None and max(cell.prob_zero, 1 - cell.prob_zero) >= PROBABLE:
            zeros["is probably zero" if cell.prob_zero > 0.5 else "is probably not zero"].append(label)
    for subject, split in ((f"The {100 * level:g}% interval", sides), ("The effect", zeros)):
        if len(split) > 1:
            states = (f"{state} in {listed(where, 4)}" for state, where in split.items())
            yield f"{subject} {', but '.join(states)}."


def _shifts(cells: dict[str, ComparisonCell]) -> Iterator[str]:
    by_step: dict[str | None, dict[str, ComparisonCell]] = defaultdict(dict)
    for label, cell in cells.items():
        by_step[cell.step][label] = cell
    for alike in by_step.values():
        yield from _shift(alike)


def _shift(cells: dict[str, ComparisonCell]) -> Iterator[str]:
    if all(cell.conclusion == "unclear" for cell in cells.values()):
        return
    effects = {label: cell.effect for label, cell in cells.items() if cell.effect}
    low, high = (choose(effects, key=lambda label: effects[label].median) for choose in (min, max))
    if effects[high].median - effects[low].median > LARGE_SHIFT * max(e.upper - e.lower for e in effects.values()):
        ends = [f"{(cells[at].ratio or effects[at]).median:.3g} in {listed([at])}" for at in (low, high)]
        yield f"The median moves from {ends[0]} to {ends[1]}."


def _changes_table(answer: Sensitivity) -> ResultTable:
    columns = [
        col.texts("Exposure", "exposure", (change.name for change in answer.changes)),
        col.texts("What changes", "change", (change.detail for change in answer.changes)),
    ]
    made = col.build_table("Conclusions that depend on the model", columns, [answer.verdict, *answer.notes])
    return made.warned(answer.warning)


SENSITIVITY = Result(
    name="sensitivity",
    description="The fits in one table, and which conclusions change from one to another.",
    compute=_changes,
    answer=Sensitivity,
    scope="batch",
    table=lambda answer: comparison_table(answer, answer.verdict),
    details=lambda answer: [_changes_table(answer).model_copy(update={"notes": []})] * bool(answer.changes),
    in_folder=on_request,  # the comparison has its numbers
    effects=True,
)
CHANGES = Result(
    name="changes",
    description="Only the conclusions that change from one fit to another.",
    compute=_changes,
    scope="batch",
    table=_changes_table,
    in_folder=lambda summaries: len(summaries) > 1,
)
