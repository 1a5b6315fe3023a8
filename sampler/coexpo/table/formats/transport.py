"""The members of a SAS transport file, of version 5 or 8. ReadStat takes a file for one member, and for a whole one."""

import mmap
import re
from itertools import pairwise
from pathlib import Path

from coexpo.table.refusal import refuse

RECORD = 80
LIBRARY = 3 * RECORD
HEADER = re.compile(rb"HEADER RECORD\*{7}(?:MEMB|NAM|OBS).{3,5}HEADER RECORD!{7}")
CUT_SHORT = "This SAS transport file is cut short. Copy it again."


def split(path: Path, folder: Path) -> dict[str, tuple[Path, int]]:
    """Each member as a file of its own, with the number of rows that it has room for."""
    members: dict[str, tuple[Path, int]] = {}
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        headers = [found.start() for found in HEADER.finditer(content) if not found.start() % RECORD]
        if len(content) % RECORD or not headers or len(headers) % 3:
            refuse("damaged_file", CUT_SHORT)
        starts = [*headers, len(content)]
        for place, (start, end) in enumerate(pairwise(starts[::3])):
            columns, data = starts[3 * place + 1], starts[3 * place + 2] + RECORD
            is_long = content[start + 24 : start + 26] == b"V8"
            name = content[start + 168 : start + (200 if is_long else 176)].decode("latin-1").strip(" \0")
            step, count = int(content[start + 74 : start + 78]), int(content[columns + 48 : columns + 58])
            lengths = range(columns + RECORD + 4, columns + RECORD + step * count, step)
            rows, rest = divmod(end - data, max(1, sum(int.from_bytes(content[at : at + 2]) for at in lengths)))
            # Only version 8 counts its rows. In both, the last row is followed by blanks up to the record's end.
            declared = content[data - 32 : data - 17].strip() if is_long else b""
            if (
                rest >= RECORD
                or content[end - rest : end].strip(b" \0")
                or (declared.isdigit() and int(declared) > rows)
            ):
                refuse("damaged_file", CUT_SHORT)
            if len(headers) > 3:
                (path := folder / str(place)).write_bytes(content[:LIBRARY] + content[start:end])
            members[name if name and name not in members else f"{name} ({place + 1})"] = path, rows
    return members
