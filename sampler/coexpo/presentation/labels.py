"""Columns' labels in place of their names."""

import re
from collections.abc import Mapping
from typing import TypeVar

from coexpo.presentation import formatting as fmt
from coexpo.presentation.table_data import TableCell, TableData

Table = TypeVar("Table", bound=TableData)
JOINTS = re.compile(r"( \N{MULTIPLICATION SIGN} | with |:|, | and )")


def labelled(text: str, labels: Mapping[str, str]) -> str:
    """A column's name, or a term's that is made of such names, as a reader should see it."""
    if not labels or text in labels:
        return labels.get(text, text)
    if (bare := text.strip(" †*")) != text and bare:
        return text.replace(bare, labelled(bare, labels), 1)
    name, is_level, level = text.partition("=")
    if is_level and name in labels and not JOINTS.search(level):
        return f"{labels[name]}: {level}"
    if len(parts := JOINTS.split(text)) == 1:
        return text
    return "".join(part if place % 2 else labelled(part, labels) for place, part in enumerate(parts))


def with_labels(table: Table, labels: Mapping[str, str]) -> Table:
    """The text has labels. The values keep the names, for programs, and gain the first column's `label`."""
    if not labels or any("label" in heading.keys for heading in table.headings):
        return table

    def shown(text: str) -> str:
        return fmt.visible(labelled(text, labels))

    def cell(old: TableCell, first: bool) -> TableCell:
        name = str(old.values[0]) if old.values else ""
        values = [*old.values, labelled(name, labels)] if first and old.values else old.values
        return old.model_copy(update={"text": shown(old.text), "values": values})

    headings = [each.model_copy(update={"label": shown(each.label)}) for each in table.headings]
    if named := any(shown(row.cells[0].text) != row.cells[0].text for row in table.rows):
        headings[0] = headings[0].model_copy(update={"keys": [*headings[0].keys, "label"]})
    rows = []
    for row in table.rows:
        pairs = enumerate(zip(headings, row.cells, strict=True))
        cells = [old if heading.numeric else cell(old, named and not at) for at, (heading, old) in pairs]
        rows.append(row.model_copy(update={"cells": cells, "section": row.section and shown(row.section)}))
    return table.model_copy(update={"headings": headings, "rows": rows})
