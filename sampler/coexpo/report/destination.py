"""Putting results in a user's folder: an earlier result is replaced whole, and nothing else is ever touched."""

import hashlib
import json
import os
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import get_args

from coexpo.errors import refusal
from coexpo.report.figures.canvas import FigureFormat
from coexpo.report.figures.registry import FIGURES
from coexpo.results.base import on_request
from coexpo.results.registry import TABLES
from coexpo.wording import listed, quoted

MANIFEST = ".coexpo-files.json"
"""The hash of each file as it was written, which tells an earlier result from a file that the user made or edited."""
SAVED_FIGURES = [name for name, figure in FIGURES.items() if figure.in_folder is not on_request]
NAMES = (
    *("report.html", "tables.xlsx", "README.txt", "summary.json", "spec.json", "read.json", "draws.parquet"),
    "manuscript.docx",
    *(f"tables/{name}.csv" for name, result in TABLES.items() if result.in_folder is not on_request),
    *(f"figures/{name}.{format}" for name in SAVED_FIGURES for format in get_args(FigureFormat)),
)


def unpack(archive: str | Path, folder: str | Path) -> None:
    """Put the results in a zip file into a folder."""
    with replacing(Path(folder)) as staging, zipfile.ZipFile(archive) as opened:
        opened.extractall(staging)


@contextmanager
def replacing(folder: Path) -> Iterator[Path]:
    """A place to write results. Only if that succeeds do they take the place of those in `folder`."""
    check_folder(folder)
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".coexpo-", dir=folder) as scratch:
        yield (staging := Path(scratch))
        written = {path.relative_to(staging).as_posix(): _hash(path) for path in _named_as_results(staging)}
        old = [path.relative_to(folder) for path in check_folder(folder)]
        (staging / MANIFEST).write_text(json.dumps({"version": 1, "files": written}))
        moves = [(folder / name, staging / ".old" / name) for name in old]
        _move_all([*moves, *((staging / name, folder / name) for name in (*written, MANIFEST))])
        for parent in (parent for name in old for parent in name.parents[:-1]):
            with suppress(OSError):  # it still holds something
                (folder / parent).rmdir()


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    """Or none: Windows cannot move a file that is open, such as the workbook."""
    for done, (source, target) in enumerate(moves):
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            source.replace(target)
        except OSError as error:
            for source_before, target_before in reversed(moves[:done]):
                target_before.replace(source_before)
            detail = f"{quoted(source.name)} cannot be replaced ({error.strerror}). Close it, or name another folder."
            raise refusal("cannot_write", detail) from error


def check_folder(folder: Path) -> list[Path]:
    """The files of an earlier result. Refuses a folder that cannot be written, or has a user's file in the way."""
    for place in folder, *(folder / name for name in ("tables", "figures", "models")):
        nearest = next(each for each in (place, *place.absolute().parents) if os.path.lexists(each))
        if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
            detail = f"{quoted(str(nearest))} is not a folder that you can write in. Name another for the results."
            raise refusal("cannot_write", detail)
    known = {}
    with suppress(OSError, ValueError, LookupError, TypeError):
        known = dict(json.loads((folder / MANIFEST).read_text())["files"])
    found = {path.relative_to(folder).as_posix(): path for path in _named_as_results(folder)}
    if foreign := [name for name, path in found.items() if not path.is_file() or known.get(name) != _hash(path)]:
        detail = (
            f"Results in {quoted(str(folder))} could overwrite {listed(foreign, 4)}, which coexpo did not write or "
            "which you have changed since. Name another folder, or move what is in the way."
        )
        raise refusal("file_exists", detail)
    return list(found.values())


def _named_as_results(folder: Path) -> list[Path]:
    homes = [folder, *sorted(folder.glob("models/[0-9]*"))]
    return [home / name for home in homes for name in NAMES if os.path.lexists(home / name)]


def _hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
