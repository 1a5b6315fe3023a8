"""Everything for a paper, as a folder or a zip file."""

import re
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from coexpo.report.destination import replacing
from coexpo.report.document import Contents, document
from coexpo.report.markup import filled
from coexpo.report.requests import ArchiveRequest, FigureName, TableName
from coexpo.report.rerun import rerun
from coexpo.report.study import Fits, Study
from coexpo.report.tables.excel import workbook
from coexpo.report.tables.writing import table_file
from coexpo.results.export import write_draws
from coexpo.schemas.summary import LEVEL

OF_THE_DATA: tuple[TableName, ...] = ("flow", "terms", "descriptives", "correlations")
OF_A_FIT: tuple[TableName, ...] = (
    *("estimates", "joint", "selection", "clusters", "same_effect", "covariates", "hyperparameters"),
    *("diagnostics", "predictive"),
)
FIGURES_OF_A_FIT: tuple[FigureName, ...] = ("densities", "same_effect", "trace", "predictive")
WIDEST_SHEET = 60
"""A matrix with more columns is left to its CSV file."""
PACKED = (".png", ".parquet", ".xlsx")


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
    study = Study(fits, ArchiveRequest.parse({"level": level}).level)
    contents = Contents(study)
    homes = {label: _home(number, label, study) for number, label in enumerate(study.fits, 1)}
    for name, content in _files(contents, homes):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    for label in contents.models:
        fit = study.fits[label]
        write_draws(folder / homes[label] / "draws.parquet", "parquet", fit.summary, enumerate(fit.draws))


def _home(number: int, label: str, study: Study) -> str:
    """Where a fit's own files go. The number keeps apart the labels that make the same name."""
    name = "-".join([f"{number:0{len(str(len(study.fits)))}}", *re.findall(r"[A-Za-z0-9]+(?:\.[0-9]+)?", label)])
    return f"models/{name[:60].rstrip('.-')}/" if len(study.fits) > 1 else ""


def _files(contents: Contents, homes: dict[str, str]) -> Iterator[tuple[str, str | bytes]]:
    study, several = contents.study, len(contents.study.fits) > 1
    yield "report.html", document(contents)
    tables: list[TableName] = ["comparison", "convergence"]
    if contents.models:
        tables += ["changes", "ranking", *OF_A_FIT] if several else [*OF_A_FIT, "loo"]
    else:
        tables += ["changes"]
    tables += OF_THE_DATA if contents.analyses else []
    made = {name: table for name in tables if (table := contents.table(name))}
    yield "tables.xlsx", workbook({name: each for name, each in made.items() if len(each.headings) <= WIDEST_SHEET})
    yield from ((f"tables/{name}.csv", table_file(table, "csv")) for name, table in made.items())
    yield from _figures(contents, "", "forest", "comparison", "correlations")
    if several:
        yield from _figures(contents, "", "sensitivity")
    commands = {}
    for label, fit in study.fits.items():
        commands[label], files = rerun(fit.summary, study.reading(label))
        files["summary.json"] = fit.summary.model_dump_json()
        yield from ((homes[label] + name, text + "\n") for name, text in files.items())
    for label, model in contents.models.items():
        yield from _figures(model, homes[label], *FIGURES_OF_A_FIT)
        if model.study.warning:
            yield from _figures(model, homes[label], "rank")
    yield "README.txt", filled("README.txt", study=study, homes=homes, commands=commands, full=bool(contents.models))


def _figures(contents: Contents, home: str, *names: FigureName) -> Iterator[tuple[str, bytes]]:
    for name in names:
        for format in "svg", "pdf", "png":
            if image := contents.image(name, format):
                yield f"{home}figures/{name}.{format}", image
