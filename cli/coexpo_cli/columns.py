"""A dataset's description as a table."""

from coexpo.report import words
from coexpo.report.tables import building
from coexpo.report.tables.schema import ResultTable
from coexpo.resources import Dataset
from coexpo.table.description import Profile, Reading
from coexpo.wording import counted, listed, plain, quoted

LEVELS_SHOWN = 5


def described(dataset: Dataset) -> ResultTable:
    profiles = dataset.columns
    columns = [
        building.texts("Column", "column", (each.name for each in profiles)),
        building.texts("Type", "type", (each.type for each in profiles)),
        building.counts("Missing", "missing", (each.missing for each in profiles)),
        building.texts("Values", "values", map(_values, profiles)),
        building.texts("Label", "label", (each.label for each in profiles)),
    ]
    problems = [f"{quoted(each.name)} cannot be used. {each.problem}" for each in profiles if each.problem]
    title = f"{dataset.name}: {counted(dataset.rows, 'row')}, {counted(len(profiles), 'column')}"
    return building.table(title, columns, [_how(dataset.reading), *dataset.reading.notes, *problems])


def _values(profile: Profile) -> str:
    levels, parts = profile.levels, []
    if levels and (len(levels) <= LEVELS_SHOWN or profile.minimum is None or any(each.label for each in levels)):
        names = (f"{plain(each.value)}{f' = {each.label}' * bool(each.label)} ({each.count:,})" for each in levels)
        parts.append(words.series(names, LEVELS_SHOWN))
    elif profile.minimum is not None and profile.maximum is not None:
        parts.append(f"{profile.minimum:.6g} to {profile.maximum:.6g}")
        if stray := profile.stray:
            parts.append(f"{listed(stray.examples, 3)} in {counted(stray.count, 'cell')}")
    elif profile.type != "empty":
        parts.append(f"{profile.distinct or 'many'} different")
    if profile.declared_missing:
        parts.append(f"declared missing: {words.series(profile.declared_missing, 3)}")
    return "; ".join(parts)


def _how(reading: Reading) -> str:
    keys = "compression", "sheet", "encoding", "delimiter", "decimal"
    found = [f"{key} {quoted(value)}".replace('"\t"', "tab") for key in keys if (value := getattr(reading, key))]
    return f"Read as {', '.join([reading.format, *found])}."
