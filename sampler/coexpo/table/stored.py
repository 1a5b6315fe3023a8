"""A table, in memory or in its stored form.

The stored form is a zip archive. `table.json` has the version and the description. Column number i has the members
`i.json` (type, words, labels), `i.values` (see `packing`), `i.codes` (int32) and, from version 2, `i.shapes` (see
`spelling`), each compressed with zstd; an array that a column does not need is absent.
"""

import hashlib
import json
import zipfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import IO, TypeVar

import numpy as np
import zstandard

from coexpo.table.cells import no_numbers
from coexpo.table.column import Column
from coexpo.table.description import Description, Profile, Reading
from coexpo.table.packing import compressed, pack, unpack
from coexpo.table.refusal import refuse

VERSION = 2
THREADS = 4
T = TypeVar("T")
R = TypeVar("R")


def in_threads(work: Callable[[T], R], items: Sequence[T], rows: int) -> Iterator[R]:
    """Map over columns in order, a few at a time if they are long enough to gain by it."""
    if rows < 50_000:
        yield from map(work, items)
        return
    with ThreadPoolExecutor(THREADS) as pool:
        for start in range(0, len(items), 4 * THREADS):
            yield from pool.map(work, items[start : start + 4 * THREADS])


class Table:
    """Named columns of equal length. A table that was loaded reads a column each time that it is asked for."""

    def __init__(self, description: Description, column_at: Callable[[int], Column]) -> None:
        self.description, self._column_at = description, column_at

    @classmethod
    def of(cls, columns: list[Column], reading: Reading) -> "Table":
        rows = len(columns[0])
        profiles, digests = zip(*in_threads(_described, columns, rows), strict=True)
        data_hash = hashlib.sha256(b"".join(digests)).hexdigest()
        return cls(Description(rows=rows, columns=profiles, reading=reading, data_hash=data_hash), columns.__getitem__)

    @cached_property
    def _places(self) -> dict[str, int]:
        return {profile.name: place for place, profile in enumerate(self.description.columns)}

    def __getitem__(self, name: str) -> Column:
        return self._column_at(self._places[name])

    def __repr__(self) -> str:
        return f"<Table of {self.description.rows:,} rows and {len(self._places):,} columns>"

    def save(self, target: str | Path | IO[bytes]) -> None:
        with zipfile.ZipFile(target, "w") as archive:
            manifest = {"version": VERSION, "description": self.description.model_dump(mode="json")}
            archive.writestr("table.json", json.dumps(manifest), zipfile.ZIP_DEFLATED)
            for members in in_threads(self._packed, range(len(self._places)), self.description.rows):
                for name, content in members.items():
                    archive.writestr(name, content)

    def _packed(self, place: int) -> dict[str, bytes]:
        column = self._column_at(place)
        values, digits = pack(column.values) if column.type not in ("text", "date") else (None, None)
        facts = {"type": column.type, "words": column.words, "problem": column.problem, "digits": digits}
        members = {
            "json": json.dumps(facts | {"value_labels": list(column.value_labels.items())}).encode(),
            "values": values,
            "codes": None if column.codes is None else np.ascontiguousarray(column.codes, "<i4").data,
            "shapes": None if column.shapes is None else column.shapes.tobytes(),
        }
        return {f"{place}.{kind}": compressed(content) for kind, content in members.items() if content is not None}

    @classmethod
    def load(cls, source: str | Path | IO[bytes]) -> "Table":
        """Open a stored table. The file stays open for as long as the table is in use."""
        archive = zipfile.ZipFile(source)
        manifest = json.loads(archive.read("table.json"))
        if manifest["version"] > VERSION:
            detail = "This table was stored by a newer release of coexpo. Upgrade, or upload its file again."
            refuse("newer_release", detail)
        description, members = Description.model_validate(manifest["description"]), set(archive.namelist())

        def column_at(place: int) -> Column:
            kinds = [kind for kind in ("json", "values", "codes", "shapes") if f"{place}.{kind}" in members]
            content = {kind: zstandard.decompress(archive.read(f"{place}.{kind}")) for kind in kinds}
            profile, names = description.columns[place], json.loads(content["json"])
            return Column(
                profile.name,
                names["type"],
                unpack(content["values"], names["digits"]) if "values" in content else no_numbers(description.rows),
                np.frombuffer(content["codes"], "<i4") if "codes" in content else None,
                tuple(names["words"]),
                profile.label,
                dict(names["value_labels"]),
                tuple(profile.declared_missing),
                names["problem"],
                np.frombuffer(content["shapes"], np.uint8) if "shapes" in content else None,
            )

        return cls(description, column_at)


def _described(column: Column) -> tuple[Profile, bytes]:
    profile = column.profile()
    digest = hashlib.sha256(json.dumps([column.name, column.words]).encode())
    # Formats differ in the bits of a NaN.
    values = np.where(np.isnan(column.values), np.nan, column.values) if profile.missing else column.values
    digest.update(np.ascontiguousarray(values, "<f8").data)
    if column.codes is not None:
        digest.update(np.ascontiguousarray(column.codes, "<i4").data)
    return profile, digest.digest()
