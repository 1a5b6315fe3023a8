"""A sensitivity analysis: which conclusions change from one fit to another."""

from collections import defaultdict
from collections.abc import Iterator

from coexpo.results.schema.batches import Cell, Change, Comparison, Sensitivity, kind_of_step
from coexpo.wording import counted, listed

SIDES = {"positive": "above no effect", "negative": "below no effect", "unclear": "open to no effect"}
PROBABLE = 0.75  # so that a probability near one half, which can cross it by chance, concludes nothing
LARGE_SHIFT = 0.25  # of the widest interval: about one posterior SD


def changes(table: Comparison) -> Sensitivity:
    """Fits of different outcomes, or against different reference levels, are not held against each other."""
    found = []
    for row in table.rows:
        by_outcome: dict[tuple[str | None, ...], dict[str, Cell]] = defaultdict(dict)
        for column, cell in zip(table.columns, row.cells, strict=True):
            if cell:
                levels = cell.per if " vs " in (cell.per or "") else None
                by_outcome[column.outcome, column.measure, levels][column.label] = cell
        if details := [detail for cells in by_outcome.values() for detail in _differences(cells, table.level)]:
            found.append(Change(name=row.name, detail=" ".join(details)))
    fits = counted(len(table.columns), "fit") + " that finished" * bool(table.absent)
    verdict = f"No conclusion changes across the {fits}."
    if found:
        names = listed([change.name for change in found])
        verdict = f"Across the {fits}, the conclusion changes for {len(found)} of {len(table.rows)} exposures: {names}."
    rule = (
        "A conclusion changes if the interval excludes no effect in some fits and not in others, if an SP2 effect is "
        "probably (75%) zero in some and probably not in others, or if the median of an association moves by over a "
        "quarter of the widest interval."
    )
    return Sensitivity(**dict(table) | {"notes": [*table.notes, rule]}, changes=found, verdict=verdict)


def _differences(cells: dict[str, Cell], level: float) -> Iterator[str]:
    sides, zeros = defaultdict(list), defaultdict(list)
    for label, cell in cells.items():
        sides[SIDES[cell.conclusion or "unclear"]].append(label)
        if cell.prob_zero is not None and max(cell.prob_zero, 1 - cell.prob_zero) >= PROBABLE:
            zeros["probably zero" if cell.prob_zero > 0.5 else "probably not zero"].append(label)
    for subject, split in ((f"The {100 * level:g}% interval", sides), ("The effect", zeros)):
        if len(split) > 1:
            yield (
                f"{subject} is "
                + ", but ".join(f"{state} in {listed(where, 4)}" for state, where in split.items())
                + "."
            )
    by_step: dict[str | None, dict[str, Cell]] = defaultdict(dict)
    for label, cell in cells.items():
        by_step[kind_of_step(cell.per)][label] = cell
    for alike in by_step.values():
        yield from _shift(alike)


def _shift(cells: dict[str, Cell]) -> Iterator[str]:
    if all(cell.conclusion == "unclear" for cell in cells.values()):
        return
    effects = {label: cell.effect for label, cell in cells.items() if cell.effect}
    low, high = (choose(effects, key=lambda label: effects[label].median) for choose in (min, max))
    if effects[high].median - effects[low].median > LARGE_SHIFT * max(e.upper - e.lower for e in effects.values()):
        ends = [f"{(cells[at].ratio or effects[at]).median:.3g} in {listed([at])}" for at in (low, high)]
        yield f"The median moves from {ends[0]} to {ends[1]}."
