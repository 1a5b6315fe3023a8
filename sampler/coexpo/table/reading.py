"""The one way in for every kind of table."""

import bz2
import codecs
import errno
import gzip
import lzma
import re
import shutil
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from importlib import import_module
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from coexpo import limits
from coexpo.errors import InputError, remedy
from coexpo.table import layout
from coexpo.table.archives import chosen_member, zip_members
from coexpo.table.cells import typed, with_sas_zeros
from coexpo.table.column import Column
from coexpo.table.description import Format, Reading, ReadOptions
from coexpo.table.refusal import check_size, check_unpacking, refuse
from coexpo.table.stored import Table
from coexpo.wording import counted, listed, quoted

PACKINGS: dict[str, tuple[bytes, Callable[[Path], Any]]] = {
    "gzip": (rb"\x1f\x8b", gzip.open),
    "bzip2": (rb"BZh\d1AY", bz2.open),
    "xz": (rb"\xfd7zXZ", lzma.open),
}
FORMATS: dict[Format, tuple[bytes, str, str]] = {  # how a file starts, and the module and function that read it
    "parquet": (rb"PAR1[\x00-\x1f]", "frames", "read_parquet"),
    "excel": (rb"PK\x03\x04|\xd0\xcf\x11\xe0", "excel", "read"),
    "xpt": (rb"HEADER RECORD\*{7}", "statistical", "read_transport"),
    "sas7bdat": (rb"\0{12}\xc2\xea\x81\x60", "statistical", "read"),
    "stata": (rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01", "statistical", "read"),
    "spss": (rb"\$FL[23]", "statistical", "read"),
    "rds": (rb"(RDX\d\n)?X\n\0\0\0|(RDA\d\r?\n)?A\r?\n[23]\r?\n\d{6}\r?\n\d{6}\r?\n", "rds", "read"),
    "json": (rb'(\xef\xbb\xbf|\xff\xfe)?[\s\0]*(\[[\s\0]*[{\[\]]|\{[\s\0]*["}])', "frames", "read_json"),
    "csv": (b"", "delimited", "read"),
}


def read_table(source: Any, options: ReadOptions | None = None, name: str | None = None) -> Table:
    """Read a path, bytes, a binary file, a pandas or Polars frame, a mapping of columns or a list of records.

    A file's format is found from its content. `name` is what messages call the file.
    """
    if isinstance(source, Table):
        return source
    options = ReadOptions.parse(options or {})
    if options.decimal and options.decimal == options.thousands:
        detail = f"The decimal and thousands marks are the same. {remedy('reading.thousands', action='remove')}."
        refuse("conflicting_keys", detail)
    try:
        "".encode(options.encoding or "utf-8")
    except (LookupError, ValueError):
        detail = f"{quoted(options.encoding)} is not a known encoding. Try utf-8, utf-16, cp1252 or cp1250."
        refuse("wrong_encoding", detail)
    is_stream = hasattr(type(source), "read") or hasattr(source, "readinto")
    if not (is_stream or isinstance(source, str | PathLike | bytes)):
        columns, reading = import_module("coexpo.table.formats.frames").read_object(source, options)
        return _table(columns, reading.model_copy(update={"options": options}))
    with TemporaryDirectory(prefix="coexpo-") as folder:
        if isinstance(source, str | PathLike):
            path = Path(source).expanduser()
            name = name or path.name
            try:
                stream = None if path.is_file() and head(path) else path.open("rb")  # a pipe can be read only once
            except OSError as error:
                refuse("cannot_open", f"Cannot open {path}: {error.strerror}.")
            if stream is None:
                return _table(*_read_file(path, Path(folder), options, name))
            with stream:
                return read_table(stream, options, name)
        with (path := Path(folder, "copy")).open("wb") as copy:
            if isinstance(source, bytes):
                copy.write(source)
            elif isinstance(source.read(0), str):
                shutil.copyfileobj(source, codecs.getwriter("utf-8")(copy))
            else:
                shutil.copyfileobj(source, copy)
        return _table(*_read_file(path, Path(folder), options, name))


def head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(1024)


def packing_of(start: bytes) -> str | None:
    return next((packing for packing, (magic, _) in PACKINGS.items() if re.match(magic, start)), None)


def format_of(start: bytes) -> Format:
    return next(form for form, (magic, _, _) in FORMATS.items() if re.match(magic, start))


def _read_file(path: Path, folder: Path, options: ReadOptions, name: str | None) -> tuple[list[Column], Reading]:
    given, zipped = options, zip_members(path)
    if zipped is not None:
        member, options = chosen_member(zipped, options)
        path = _unpacked(path, lambda archive: zipfile.Path(archive, member).open("rb"), folder / "unzipped")
    if packing := packing_of(head(path)):
        path = _unpacked(path, PACKINGS[packing][1], folder / "unpacked")
        if packing_of(head(path)):
            refuse("not_a_table", "The file is compressed twice. Unpack it first.")
    form = options.format or format_of(head(path))
    if form not in ("excel", "xpt", "rds") and options.sheet:
        refuse("unused_key", f"A file in the {form} format has no sheets. {remedy('reading.sheet', action='remove')}.")
    if form not in ("csv", "excel") and (keys := options.given("header_row", "delimiter")):
        unused = remedy(f"reading.{keys[0]}", action="remove")
        refuse("unused_key", f"This is a file in the {form} format, not a text file or a workbook. {unused}.")
    _, module, function = FORMATS[form]
    reader = getattr(import_module(f"coexpo.table.formats.{module}"), function)
    try:
        columns, reading = reader(path, options.replace(format=form))
    except (InputError, MemoryError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # the libraries share no error type, and Rust's panics are not even Exceptions
        if getattr(error, "errno", None) == errno.ENOSPC:
            raise
        cause = str(error).partition("\n")[0].replace(str(path), "the file")[:200] or type(error).__name__
        detail = (
            f"{name or 'The file'} could not be read in the {form} format ({cause}). It may be damaged, cut short, "
            "protected by a password or in another encoding. Save it again, as CSV if need be."
        )
        refuse("damaged_file", detail)
    packing = packing if zipped is None else "zip"
    return columns, reading.model_copy(update={"compression": packing, "options": given, "name": name})


def _unpacked(path: Path, opener: Callable[[Path], Any], target: Path) -> Path:
    def chunks() -> Iterator[bytes]:
        try:
            with opener(path) as packed:
                yield from iter(lambda: packed.read(2**22), b"")
        except (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile):
            detail = "The compressed file is damaged, cut short or protected by a password. Make or copy it again."
            refuse("damaged_file", detail)

    with target.open("wb") as file:
        for chunk in chunks():
            check_unpacking(path.stat().st_size, file.tell() + len(chunk))
            file.write(chunk)
    return target


def _table(columns: list[Column], reading: Reading) -> Table:
    """Give every column its type and a name of its own."""
    notes, named = list(reading.notes), {}
    if columns and not reading.header_row:
        notes += layout.left_out(0, len(columns[0]), reading.options)
        columns = layout.frame_rows(columns, reading.options)
    if not columns or not len(columns[0]):
        detail = "The table has no rows of data. It needs a row of column names, and rows of data below that."
        refuse("empty_table", detail)
    check_size(len(columns[0]), len(columns))
    if reading.header_row and reading.header_row > 1:
        notes.insert(0, f"Left out {counted(reading.header_row - 1, 'row')} above the column names.")
    mended = list(map(with_sas_zeros, columns))
    if zeroed := [new.name for new, old in zip(mended, columns, strict=True) if new is not old]:
        notes.append(f"Read 5.4e-79 as 0 in {listed(zeroed)}. It is what pandas makes of a zero in a SAS file.")
    counts = Counter(column.name for column in columns)
    for place, column in enumerate(map(typed, mended), 1):
        name = column.name
        if not name:
            if column.missing.all():
                continue
            if place == 1 and len(columns) > 1 and len(column.levels()[0]) == len(column):
                notes.append("Left out the row names in the first column.")
                continue
            name = f"(column {place})"
            notes.append(f"Column {place} has no name, and is called {quoted(name)}.")
        elif len(name) > limits.NAME_LENGTH:
            name, column = name[:60], replace(column, problem="Its name is too long. Shorten it.")
        elif counts[name] > 1:
            column = replace(column, problem=f"The file has {counts[name]} columns of this name. Rename all but one.")
        while name in named:
            name += f" ({place})"
        named[name] = replace(column, name=name)
    if not named:
        refuse("no_header", "The table has no column with a name. Add a row of column names.")
    return Table.of(list(named.values()), reading.model_copy(update={"notes": notes}))
