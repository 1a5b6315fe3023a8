"""`coexpo combine`: one table from several."""

from pathlib import Path
from typing import Annotated, Any

import typer

from coexpo.errors import refusal
from coexpo_cli.flags import List, ReadFlags, Text
from coexpo_cli.options import panel, split, with_flag_groups
from coexpo_cli.outputs import require_writable
from coexpo_cli.runtime import connect, is_dataset_id, print_note

long = panel("A long table, with a row for each person and analyte")


@with_flag_groups
def combine(
    data: Annotated[list[str], typer.Argument(metavar="DATA...", help="Files, or the ids of datasets on a service.")],
    read: ReadFlags,
    by: Annotated[List, typer.Option(metavar="KEY,...", help="The columns that match rows. Else they stack.")] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="A .parquet, which keeps labels, or a .csv.")] = None,
    drop: Annotated[List, typer.Option(metavar="A,B,...", help="Columns to leave out.")] = None,
    names_from: Annotated[Text, long("COLUMN", "Names the analyte, which becomes a column.")] = None,
    values_from: Annotated[List, long("A,B,...", "The result, then any limit or qualifier.")] = None,
) -> None:
    """Join and stack tables: rows are matched by key, and columns by name. Datasets give a new dataset."""
    keys: dict[str, Any] = {"names_from": names_from, "values_from": split(values_from), "drop": split(drop)}
    if all(map(is_dataset_id, data)):
        if out or read.options().model_dump():
            raise refusal("unused_key", "Datasets are combined into a dataset. Remove --out and any reading flags.")
        with connect() as client:
            dataset = client.combine(data, split(by), **keys)
        print_note("\n".join(dataset.reading.notes))
        typer.echo(dataset.id)
        return
    if not out:
        raise refusal("missing_key", "Say where to write the combined table, as in --out study.parquet.")
    from coexpo.table import combining, writing
    from coexpo.table.description import CombineOptions
    from coexpo.table.reading import read_table

    writing.check_suffix(out)
    require_writable(out)
    if out.exists() and any(Path(name).exists() and out.samefile(name) for name in data):
        raise refusal("file_exists", f"{out} is one of the files to combine. Give --out another name.")
    options, reading = CombineOptions.parse(keys | {"by": split(by)}), read.options()
    table = combining.combined([(name, read_table(name, reading)) for name in data], options)
    writing.write_table(table, out)
    columns = table.description.columns
    lost = [f'"{each.name}" is left empty. {each.problem}' for each in columns if each.problem]
    if out.suffix.lower() == ".csv" and any(each.label for each in columns[:-1]):
        lost.append("A CSV file has no labels. To keep them, write a .parquet file.")
    print_note("\n".join([*table.description.reading.notes, *lost, f"Saved {out}."]))
