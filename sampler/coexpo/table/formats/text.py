"""A text file as blocks of whole rows in UTF-8."""

import os
import re
import shutil
from collections.abc import Generator
from contextlib import ExitStack
from math import inf
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, cast

from charset_normalizer import from_bytes

from coexpo.errors import remedy
from coexpo.table.description import ReadOptions
from coexpo.table.refusal import refuse

SMALL_FILE = 2 * 2**20
FIRST_BLOCK = 2**18
BLOCK = 8 * 2**20
LINES_IN_A_ROW = 1000
EXAMINED = 64 * 2**20
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
MISREAD = re.compile(rb"\xc3[\x80-\xbf]")  # an accented letter in UTF-8
NOT_A_TABLE = (
    "This is not a table in a known format. Save it as CSV, Excel, Parquet, SAS, Stata, SPSS, RDS or JSON; "
    "if it is text in an unusual encoding, give the reading option encoding."
)


def text_encoding(path: Path, options: ReadOptions) -> str:
    if options.encoding:
        return options.encoding
    with path.open("rb") as file:
        start = file.read(EXAMINED)
        start += (rest := file.readline())[: len(rest) // 2 * 2]  # whole characters, in UTF-16 too
    # With chunks of one byte the library does not weigh how the text reads, which takes some UTF-8 for cp1252.
    found = from_bytes(start, 1, chunk_size=1, threshold=inf, cp_isolation=ENCODINGS, preemptive_behaviour=False).best()
    if found is None:
        refuse("not_a_table", NOT_A_TABLE)
    if found.encoding == "cp1252" and MISREAD.search(start):  # one town would become two levels
        cause = "The file is partly UTF-8, as if files were joined."
        refuse("wrong_encoding", cause, f"Save it in one encoding, or {remedy('reading.encoding')}.")
    return found.encoding.replace("_", "-")


def blocks(path: Path, encoding: str) -> Generator[bytes, None, None]:
    """A small file is one block. A large one starts with a short block, from which its layout is found."""
    with ExitStack() as stack:
        file: IO[bytes] = stack.enter_context(path.open("rb"))
        if encoding != "utf-8" or not file.readline(BLOCK).endswith(b"\n"):
            copy = stack.enter_context(TemporaryFile("w+", encoding="utf-8", newline=""))
            shutil.copyfileobj(stack.enter_context(path.open(encoding=encoding)), copy)
            copy.flush()
            file = cast("IO[bytes]", copy.buffer)
        file.seek(0)
        yield file.read() if path.stat().st_size <= SMALL_FILE else _rows(file, FIRST_BLOCK, 20)
        while block := _rows(file, BLOCK, 0):
            yield block


def _rows(file: IO[bytes], size: int, more_lines: int) -> bytes:
    """About `size` bytes and some more lines, up to a line's end that is outside quotation marks."""
    start = file.tell()
    file.seek(size, os.SEEK_CUR)
    for _ in range(1 + more_lines):
        _line(file)
    size = file.tell() - start  # finding the end first saves a copy of the block
    file.seek(start)
    parts = [file.read(size)]
    quotes = parts[0].count(b'"') if b'"' in parts[0] else 0
    while quotes % 2 and len(parts) < LINES_IN_A_ROW and (line := _line(file)):
        parts.append(line)
        quotes += line.count(b'"')
    return b"".join(parts)


def _line(file: IO[bytes]) -> bytes:
    if len(line := file.readline(BLOCK)) == BLOCK:
        refuse("not_a_table", f"The file has a line of more than {BLOCK:,} bytes, so it is not a table of text.")
    return line
