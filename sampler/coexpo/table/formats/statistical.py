"""SAS, Stata and SPSS files, with their labels and declared missing values."""

import codecs
import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pyreadstat

from coexpo.table.cells import from_objects, labelled
from coexpo.table.choosing import Glimpse, chosen
from coexpo.table.column import Column
from coexpo.table.description import Reading, ReadOptions
from coexpo.table.formats import transport
from coexpo.table.formats.frames import parsed
from coexpo.table.layout import TOP_ROWS
from coexpo.table.refusal import check_size, refuse
from coexpo.wording import plain

READERS: dict[Any, Any] = {
    "xpt": pyreadstat.read_xport,
    "sas7bdat": pyreadstat.read_sas7bdat,
    "stata": pyreadstat.read_dta,
    "spss": pyreadstat.read_sav,
}


def _iconv_name(encoding: str | None) -> str | None:
    """The library knows an encoding by fewer names than Python does: latin1, but not latin-1."""
    return encoding and codecs.lookup(encoding).name.replace("iso8859", "iso-8859").replace("euc_", "euc-")


def read_transport(path: Path, options: ReadOptions) -> tuple[list[Column], Reading]:
    def glimpse(name: str) -> Glimpse:
        member, rows = members[name]
        top, _ = READERS["xpt"](
            member, row_limit=TOP_ROWS, encoding=_iconv_name(options.encoding), output_format="dict"
        )
        return Glimpse.of(rows, top)

    with TemporaryDirectory(prefix="coexpo-") as folder:
        members = transport.split(path, Path(folder))
        name, notes = chosen(list(members), options.sheet, "member", glimpse)
        columns, reading = read(members[name][0], options)
    several = {"sheet": name, "sheets": list(members), "notes": notes}
    return columns, reading.model_copy(update=several if len(members) > 1 else {})


def read(path: Path, options: ReadOptions) -> tuple[list[Column], Reading]:
    assert options.format
    with path.open("rb") as file:  # the value labels come last, and the library does not miss them
        if file.read(11) == b"<stata_dta>" and file.seek(-40, os.SEEK_END) and b"</stata_dta>" not in file.read():
            refuse("damaged_file", "This Stata file is cut short. Copy it again.")
    reader, settings = READERS[options.format], {"encoding": _iconv_name(options.encoding), "output_format": "dict"}
    _, declared = reader(
        path, metadataonly=True, **settings, **{"user_missing": True} if options.format == "spss" else {}
    )
    check_size(declared.number_rows or 0, declared.number_columns)
    try:
        (content, meta), undated = reader(path, **settings), list[str]()
    except OverflowError:
        content, meta, undated = _around_impossible_dates(partial(reader, path, **settings))
    names = list(content)

    def stored(name: str) -> Any:
        """The library widens singles, and turns those that have a date's format into dates."""
        cells = content.pop(name)
        single = meta.readstat_variable_types[name] == "float" and set(map(type, cells)) <= {float, type(None)}
        return np.array(cells, np.float32) if single else cells

    columns = parsed(((name, from_objects(stored(name))) for name in names), options)
    for place, name in enumerate(names):
        labels = meta.variable_value_labels.get(name, {}).items()
        ends = [dict.fromkeys(map(plain, (r["lo"], r["hi"]))) for r in declared.missing_ranges.get(name, [])]
        column = replace(columns[place], declared_missing=tuple(map(" to ".join, ends)))
        if name in undated:
            column = replace(column, problem="It has a date that is on no calendar, perhaps a code. Make that missing.")
        columns[place] = labelled(column, meta.column_names_to_labels.get(name), labels)
    return columns, Reading(format=options.format, encoding=meta.file_encoding)


def _around_impossible_dates(read: Callable[..., Any]) -> tuple[dict[str, Any], Any, list[str]]:
    """One date out of range stops the library. The content, with such columns left as numbers; and their names."""
    content, meta = read(disable_datetime_conversion=True)
    undated = []
    for name, cells in content.items():
        if any(isinstance(cell, float | int) and abs(cell) > 700_000 for cell in cells):  # days, as far as the year 1
            try:
                read(usecols=[name])
            except OverflowError:
                undated.append(name)
    others = [name for name in content if name not in undated]
    return content | (read(usecols=others)[0] if others else {}), meta, undated
