"""A sensitivity analysis: which conclusions change from one fit to another."""

from collections import defaultdict
from collections.abc import Iterator

from coexpo.results.schema.batches import Change, Column, Comparison, Row, Sensitivity
from coexpo.wording import counted, listed

SIDES = {"positive": "above no effect", "negative": "below no effect", "unclear": "open to no effect"}
LARGE_SHIFT = 0.25  # of the widest interval: about one posterior SD


def changes(table: Comparison) -> Sensitivity:
    found = [
        Change(name=row.name, detail=" ".join(details))
        for row in table.rows
        if (details := list(_differences(row, table.columns, table.level)))
    ]
    fits = counted(len(table.columns), "fit")
    verdict = f"No conclusion changes across the {fits}."
    if found:
        names = listed([change.name for change in found])
        verdict = f"Across the {fits}, the conclusion changes for {len(found)} of {len(table.rows)} exposures: {names}."
    rule = (
        "A conclusion changes if the interval excludes no effect in some fits and not in others, if an SP2 effect is "
        "probably zero in some and not in others, or if the median moves by over a quarter of the widest interval."
    )
    return Sensitivity(**dict(table) | {"notes": [*table.notes, rule]}, changes=found, verdict=verdict)


def _differences(row: Row, columns: list[Column], level: float) -> Iterator[str]:
    cells = {column.label: cell for column, cell in zip(columns, row.cells, strict=True) if cell}
    sides, zeros = defaultdict(list), defaultdict(list)
    for label, cell in cells.items():
        sides[SIDES[cell.conclusion or "unclear"]].append(label)
        if cell.prob_zero is not None:
            zeros["probably zero" if cell.prob_zero > 0.5 else "probably not zero"].append(label)
    for subject, split in ((f"The {100 * level:g}% interval", sides), ("The effect", zeros)):
        if len(split) > 1:
            yield (
                f"{subject} is "
                + ", but ".join(f"{state} in {listed(where, 4)}" for state, where in split.items())
                + "."
            )
    effects = {label: cell.effect for label, cell in cells.items() if cell.effect}
    low, high = (choose(effects, key=lambda label: effects[label].median) for choose in (min, max))
    if effects[high].median - effects[low].median > LARGE_SHIFT * max(e.upper - e.lower for e in effects.values()):
        ends = [f"{(cells[at].ratio or effects[at]).median:.3g} in {listed([at])}" for at in (low, high)]
        yield f"The median moves from {ends[0]} to {ends[1]}."
