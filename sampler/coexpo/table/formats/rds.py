"""R's RDS and RData files: a data frame, with its factors and the labels that haven and Hmisc give columns."""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from rdata.conversion import convert
from rdata.parser import RObject, RObjectType, parse_data

from coexpo.table.cells import Cells, factor, from_objects, labelled, unusable
from coexpo.table.choosing import Glimpse, chosen
from coexpo.table.column import Column
from coexpo.table.description import Reading, ReadOptions
from coexpo.table.formats.frames import parsed
from coexpo.table.layout import TOP_ROWS
from coexpo.table.refusal import refuse


def read(path: Path, options: ReadOptions) -> tuple[list[Column], Reading]:
    def value(node: RObject) -> Any:
        """A vector without its attributes. The library's own data frames would lose the labels."""
        bare = replace(node, info=replace(node.info, object=False, attributes=False), attributes=None)
        return convert(bare, default_encoding=options.encoding or "utf-8")

    def attribute(node: RObject, name: str) -> list[Any]:
        return value(found).tolist() if (found := _pairs(node.attributes).get(name)) else []

    def column(node: RObject, rows: int) -> Cells | Column:
        classes, vector = attribute(node, "class"), value(node)
        if not isinstance(vector, np.ndarray) or len(vector) != rows or "integer64" in classes:
            return unusable(rows, "It is a list, a matrix or a 64-bit integer. Convert it to numbers or text in R.")
        if "factor" in classes:
            return factor(np.ma.filled(vector, 0).astype(np.int64) - 1, attribute(node, "levels"))
        if unit := "D" if "Date" in classes else "s" if "POSIXct" in classes else None:
            return from_objects(np.ma.filled(vector.astype(float), np.nan).astype(f"datetime64[{unit}]").tolist())
        if vector.dtype.kind in "if":
            low, high = attribute(node, "na_range") or (np.inf, np.inf)
            declared = np.isin(vector, attribute(node, "na_values")) | (
                (vector >= low) & (vector <= high) & (low < np.inf)
            )
            vector = np.ma.masked_where(declared, vector)
        return from_objects(vector)

    def columns_of(frame: RObject) -> list[Column]:
        row_names = attribute(frame, "row.names")
        rows = abs(row_names[1]) if row_names[:1] == [None] else len(row_names)
        nodes = zip(attribute(frame, "names"), frame.value, strict=True)
        return parsed(((name, column(node, rows)) for name, node in nodes), options)

    def glimpse(name: str) -> Glimpse:
        columns = columns_of(frames[name])
        tops = {column.name: column.take(slice(TOP_ROWS)).levels() for column in columns}
        cells = {name: np.array([*levels, None], object)[places] for name, (levels, places) in tops.items()}
        return Glimpse.of(max(map(len, columns), default=0), cells)

    with warnings.catch_warnings(action="ignore"):
        content = parse_data(path.read_bytes()).object
        saved = _pairs(content) if content.info.type == RObjectType.LIST else {"1": content}
        lists = {name: node for name, node in saved.items() if node.info.type == RObjectType.VEC}
        frames = {name: node for name, node in lists.items() if "data.frame" in attribute(node, "class")}
        if not frames:
            refuse("not_a_table", "This R file holds no data frame. Save the one to use, with saveRDS().")
        name, notes = chosen(list(frames), options.sheet, "data frame", glimpse)
        columns = columns_of(frames[name])
        for place, node in enumerate(frames[name].value):
            labels = _pairs(node.attributes).get("labels")
            pairs = zip(value(labels).tolist(), attribute(labels, "names"), strict=False) if labels else ()
            label = next(map(str, attribute(node, "label")), None)
            columns[place] = labelled(columns[place], label, (pair for pair in pairs if pair[0] is not None))
    if len(frames) == 1:
        return columns, Reading(format="rds")
    return columns, Reading(format="rds", sheet=name, sheets=list(frames), notes=notes)


def _pairs(link: RObject | None) -> dict[str, RObject]:
    """The items of a pair list, as attributes and workspaces are kept."""
    found = {}
    while link is not None and link.tag is not None:
        symbol = link.tag.referenced_object or link.tag
        found[symbol.value.value.decode()], link = link.value
    return found
