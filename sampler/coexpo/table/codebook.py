"""A codebook file: a table with a row for each column of a study."""

from typing import Any

from coexpo import limits
from coexpo.errors import InputError
from coexpo.spec.variables import CodebookEntry
from coexpo.table.description import ReadOptions
from coexpo.table.notation import Notation
from coexpo.table.reading import read_table
from coexpo.table.refusal import refuse
from coexpo.wording import listed, plain, quoted

HEADINGS = {
    **dict.fromkeys(("column", "variable", "name"), "column"),
    **{"label": "label", "unit": "unit", "units": "unit", "class": "class", "lod": "limit"},
    **{key: key for key in ("limit", "flag", "below", "substitute")},
}
LISTS = ("class", "below")


def read_codebook(source: Any, options: ReadOptions | None = None) -> dict[str, dict[str, Any]]:
    """The value of a spec's `codebook`, from anything that `read_table` takes. Other headings are ignored."""
    # Most rows of a codebook would pass for notes or units in a table of data.
    every_row = ReadOptions(last_row=limits.ROWS, keep_rows=list(range(1, 10_001)))
    table, fields = (
        read_table(source, every_row.replace(**(options or ReadOptions()).model_dump())),
        dict[str, list[Any]](),
    )
    for profile in table.description.columns:
        if key := HEADINGS.get(profile.name.casefold()):
            levels, places = table[profile.name].levels()
            fields.setdefault(key, [levels[place] if place >= 0 else None for place in places])
    if "column" not in fields or len(fields) == 1:
        others = listed([key for key in dict.fromkeys(HEADINGS.values()) if key != "column"])
        refuse("no_header", f'A codebook needs the heading "column", and any of {others}.')
    book = {}
    for cells in zip(*fields.values(), strict=True):
        given = {key: plain(cell) for key, cell in zip(fields, cells, strict=True) if cell is not None}
        if (name := given.pop("column", None)) in book:
            refuse("duplicate_name", f"The codebook lists {quoted(name)} twice.")
        if name:
            book[name] = _entry(name, given)
    return book


def _entry(name: str, cells: dict[str, str]) -> dict[str, Any]:
    given: dict[str, Any] = {k: [each.strip() for each in v.split(";")] if k in LISTS else v for k, v in cells.items()}
    if "limit" in given and (number := Notation().numbers([given["limit"]])[0]) == number:
        given["limit"] = number
    entry = {key: given.pop(key) for key in ("label", "unit", "class") if key in given}
    try:
        return CodebookEntry.parse(entry | ({"detection": given} if given else {})).model_dump(mode="json")
    except InputError as error:
        refuse("invalid_value", f"In the codebook, for {quoted(name)}: {error}")
