"""Everything for a paper, as a folder or a zip file."""

import re
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, get_args

from coexpo.presentation.excel import workbook
from coexpo.presentation.html import render_template
from coexpo.report.destination import replacing
from coexpo.report.document import ReportContents, document
from coexpo.report.figures.canvas import FigureFormat
from coexpo.report.figures.registry import FIGURES
from coexpo.report.manuscript import manuscript
from coexpo.results.export import write_draws
from coexpo.results.fit_set import Fits
from coexpo.results.registry import TABLES
from coexpo.schemas.summary import LEVEL

WIDEST_SHEET = 60
"""A matrix with more columns is left to its CSV file."""
PACKED = (".png", ".parquet", ".xlsx", ".docx")


def write_folder(fits: Fits, folder: str | Path, level: float = LEVEL) -> None:
    """Write the report, the tables, the figures, the draws and the spec that repeats them."""
    with replacing(Path(folder)) as staging:
        _write(fits, staging, level)


def write_archive(fits: Fits, target: str | Path | IO[bytes], level: float = LEVEL) -> None:
    """The same as a zip file. It is staged beside a path, so a killed process leaves nothing anywhere else."""
    beside = Path(target).parent if isinstance(target, str | Path) else None
    with tempfile.TemporaryDirectory(prefix=".coexpo-archive-", dir=beside) as scratch:
        _write(fits, Path(scratch), level)
        with zipfile.ZipFile(target, "w") as archive:
            for path in sorted(filter(Path.is_file, Path(scratch).rglob("*"))):
                packing = zipfile.ZIP_STORED if path.suffix in PACKED else zipfile.ZIP_DEFLATED
                archive.write(path, path.relative_to(scratch), packing)


def _write(fits: Fits, folder: Path, level: float) -> None:
    contents = ReportContents(fits, level)
    homes = {label: _home(number, label, len(contents.fits)) for number, label in enumerate(contents.fits, 1)}
    for name, content in _files(contents, homes):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    for label in contents.models:
        fit = contents.fits[label]
        write_draws(folder / homes[label] / "draws.parquet", "parquet", fit.summary, enumerate(fit.draws))


def _home(number: int, label: str, total: int) -> str:
    """Where a fit's own files go. The number keeps apart the labels that make the same name."""
    name = "-".join([f"{number:0{len(str(total))}}", *re.findall(r"[A-Za-z0-9]+(?:\.[0-9]+)?", label)])
    return f"models/{name[:60].rstrip('.-')}/" if total > 1 else ""


def _files(contents: ReportContents, homes: dict[str, str]) -> Iterator[tuple[str, str | bytes]]:
    summaries, tables = list(contents.fits.summaries.values()), {}
    yield "report.html", document(contents)
    yield "manuscript.docx", manuscript(contents)
    in_full = {"batch": True, "fit": contents.models, "data": contents.analyses}
    for name, result in TABLES.items():
        if in_full[result.scope] and result.in_folder(summaries) and (table := contents.table(name)):
            tables[name] = table
            yield f"tables/{name}.csv", table.to_bytes("csv")
    yield "tables.xlsx", workbook({name: each for name, each in tables.items() if len(each.headings) <= WIDEST_SHEET})
    for name, figure in FIGURES.items():
        places = {homes[label]: model for label, model in contents.models.items()}
        for home, of in (places if figure.result.scope == "fit" else {"": contents}).items():
            if figure.in_folder(list(of.fits.summaries.values())) and of.picture(name):
                yield from ((f"{home}figures/{name}.{to}", of.image(name, to)) for to in get_args(FigureFormat))
    for label, (_, files) in contents.reruns.items():
        for name, text in (files | {"summary.json": contents.fits.summaries[label].model_dump_json()}).items():
            yield homes[label] + name, text + "\n"
    yield "README.txt", render_template("README.txt", contents=contents, fits=contents.fits, homes=homes)
