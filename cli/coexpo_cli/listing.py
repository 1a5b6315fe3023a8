"""Prints a list of jobs, batches or datasets, as a table or as JSON."""

import json
from collections.abc import Callable, Iterable
from itertools import islice
from typing import Any

import typer

from coexpo_cli.outputs import print_tables

Columns = dict[str, Callable[[Any], str]]
CREATED: Columns = {"Created": lambda entry: f"{entry.created_at.astimezone():%Y-%m-%d %H:%M}"}


def print_list(title: str, entries: Iterable[Any], columns: Columns, as_json: bool, limit: int = 10**9) -> None:
    from coexpo.presentation.columns import build_table, texts

    found = list(islice(entries, limit + 1))
    rows, notes = found[:limit], ["There are more: raise --limit."] * (len(found) > limit)
    if as_json or not rows:
        records = [row.model_dump(mode="json") for row in rows]
        typer.echo(json.dumps(records, indent=2) if as_json else "There are none.")
        return
    made = [texts(label, label, map(text, rows)) for label, text in columns.items()]
    print_tables([build_table(title, made, notes)])
