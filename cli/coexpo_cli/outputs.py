"""The flags that choose the results of a job or a batch, and the printing and saving of them."""

import json
import os
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple, get_args

import typer

from coexpo.errors import InputError, refusal
from coexpo.wording import quoted, suggestion
from coexpo_cli import cautions
from coexpo_cli.options import panel, split
from coexpo_cli.runtime import ExitCode, is_remote, print_error, print_note

if TYPE_CHECKING:
    from coexpo.presentation.result_table import ResultTable
    from coexpo_cli.runtime import JobOrBatch

results = panel("Results")
SAVE = (
    "Write the result that the file is named after, or give NAME=FILE: a table as .csv, .xlsx, .html, .txt or .json; "
    "a figure as .svg, .pdf or .png; report.html; draws as .csv, .parquet or .nc."
)


class OutputFile(NamedTuple):
    kind: str
    name: str
    path: Path


def print_tables(tables: Iterable["ResultTable"]) -> None:
    """A terminal gets tables that fit its width; a file or a pipe gets each row on one line."""
    from rich.console import Console

    for place, table in enumerate(tables):
        if place:
            typer.echo()
        if sys.stdout.isatty():
            Console().print(table)
        else:
            typer.echo(str(table), nl=False)


def require_writable(path: Path) -> None:
    if path.is_dir() or not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
        raise refusal("cannot_write", f"Cannot write {path}. Give a file's name in a folder that you can write to.")


@dataclass
class OutputFlags:
    out: Annotated[Path | None, results("DIR", "Save the report, tables, figures, draws and spec here.")] = None
    show: Annotated[list[str] | None, results("A,B,...", "Print these tables instead; see `coexpo results`.")] = None
    contrast: Annotated[list[str] | None, results("A=1,B=-1", "Print a weighted sum of exposures or classes.")] = None
    profile: Annotated[list[str] | None, results("A=5,B=p75", "Print this profile against the medians.")] = None
    versus: Annotated[list[str] | None, results("A=1,B=p25", "Compare --profile with this one instead.")] = None
    option: Annotated[list[str] | None, results("KEY=VALUE", "An option of a table or a figure.")] = None
    save: Annotated[list[str] | None, results("FILE", SAVE)] = None
    level: Annotated[float, results("P", "The probability inside each interval.")] = 0.95
    plot_only: Annotated[list[str] | None, results("A,B,...", "Figures show only these exposures.")] = None
    plot_most: Annotated[int | None, results("N", "Figures show only this many: the clearest effects.")] = None
    as_json: Annotated[bool, results(None, "Print JSON, and nothing else, on standard output.", "--json")] = False
    quiet: Annotated[bool, results(None, "Show no progress.", "--quiet")] = False

    def check(self, is_batch: bool, detach: bool = False) -> None:
        """Refuse now what would be refused after the fit."""
        from coexpo.report.destination import check_folder
        from coexpo.report.figures.base import FigureOptions
        from coexpo.results.registry import TABLES

        if detach and self.wants_results:
            detail = "With --detach there are no results yet. Ask `coexpo jobs show ID` for them later."
            raise refusal("invalid_flag", detail)
        if 50 <= self.level < 100:
            raise refusal("invalid_flag", f"Give a probability, as in --level {self.level / 100:g}.", "/level")
        FigureOptions.parse({"level": self.level, "most": self.plot_most})
        for name in split(self.show):
            _require_known(name, TABLES, "/show", "table")
        self._weights()
        self._check_options()
        for target in self.targets():
            require_writable(target.path)
            if is_batch and target.kind == "draws":
                raise refusal("invalid_flag", "Several fits have several files of draws. Use --out DIR.", "/save")
        if self.out:
            check_folder(self.out)

    @property
    def wants_results(self) -> bool:
        return bool(self.out or self._shown or self.contrast or self.save)

    @property
    def _shown(self) -> list[str]:
        return list(dict.fromkeys(split(self.show) + ["profile_contrast"] * bool(self.profile or self.versus)))

    def _options(self, kind: str, name: str) -> dict[str, Any]:
        """Those of --option that a table or a figure has. A list or a mapping is written as JSON."""
        known = _option_names(kind, name)
        given = {key: value for key, _, value in (text.partition("=") for text in self.option or ()) if key in known}
        flags = {"profile": self.profile, "reference": self.versus}
        profiles = {
            key: dict(text.rpartition("=")[::2] for text in split(own))
            for key, own in flags.items()
            if own and key in known
        }
        try:
            return {key: json.loads(v) if v.startswith(("[", "{")) else v for key, v in given.items()} | profiles
        except ValueError as error:
            raise refusal("invalid_syntax", f"A list or a mapping must be JSON: {error}.", "/option") from None

    def _check_options(self) -> None:
        from coexpo.report.requests import FILES

        known: set[str] = set()
        for kind, name in [("table", name) for name in self._shown] + [each[:2] for each in self.targets()]:
            if kind in ("table", "figure") and not (name == "contrast" and self.contrast):
                FILES[kind].parse({"name": name} | self._options(kind, name))
                known |= _option_names(kind, name)
        for text in self.option or ():
            _require_known(text.partition("=")[0], sorted(known), "/option", "option", " See `coexpo results`.")

    def _weights(self) -> dict[str, dict[str, float]]:
        from coexpo.results.joint import ContrastRequest

        found = {}
        for text in self.contrast or ():
            terms = [term.rpartition("=")[::2] for term in split([text])]
            if not all(name for name, _ in terms) or len(dict(terms)) < len(terms):
                raise refusal("invalid_flag", "Give each name once, with its weight, as in a=1,b=-1.", "/contrast")
            found[text] = ContrastRequest.parse({"weights": dict(terms)}).weights
        return found

    def targets(self) -> list[OutputFile]:
        return [self._target(text) for text in self.save or ()]

    def _target(self, text: str) -> OutputFile:
        from coexpo.presentation.result_table import TableFormat, format_of
        from coexpo.report.figures.canvas import FigureFormat
        from coexpo.report.figures.registry import FIGURES
        from coexpo.results.export import DRAWS_EXTENSIONS
        from coexpo.results.registry import TABLES

        name, _, file = text.partition("=")
        name, path = (name, Path(file).expanduser()) if file and name.isidentifier() else (Path(text).stem, Path(text))
        if (name, path.suffix) == ("report", ".html") or (name == "draws" and path.suffix[1:] in DRAWS_EXTENSIONS):
            return OutputFile(name, name, path)
        if name in ("report", "draws"):
            detail = f"The report is .html, and the draws are .{', .'.join(DRAWS_EXTENSIONS)}."
            raise refusal("invalid_flag", detail, "/save")
        is_figure = format_of(path, get_args(Literal[TableFormat, FigureFormat])) in get_args(FigureFormat)
        kind, names = ("figure", FIGURES) if is_figure else ("table", TABLES)
        remedy = f" For a file of another name, write --save NAME={path}."
        _require_known(name, names, "/save", kind, remedy)
        return OutputFile(kind, name, path)

    def wait_and_deliver(self, work: "JobOrBatch", default: str, detach: bool, note: str = "") -> None:
        """Wait for work that this command queued, cancelling it on an interrupt, and deliver its results."""
        if detach:
            typer.echo(work.id)
            return
        try:
            with work.cancelled_if_interrupted():
                if is_remote() and not self.quiet:
                    print_note(f"Queued {work.id}{note}.")
                work.wait()
        except SystemExit:
            if is_remote() and work.state.status == "cancelled":
                print_note(f"Cancelled {work.id}. `coexpo jobs extend` resumes a job.")
            raise
        self.deliver(work, default)

    def deliver(self, work: "JobOrBatch", default: str | None) -> None:
        """Save and print all that was asked for, or else the result `default`, and exit with the right code.

        One result's refusal does not hold back the others, since the fit may be gone when the command ends.
        """
        targets = [OutputFile("folder", "", self.out)] if self.out else []
        steps: list[Callable[[], None]] = [partial(self._save, work, each) for each in targets + self.targets()]
        codes: list[ExitCode] = []
        steps += [partial(self._print, work, default, codes)] if default else []
        for step in steps:
            try:
                step()
            except Exception as error:
                codes.append(print_error(error))
        if code := min([*codes, *cautions.report(work)], default=0):
            raise typer.Exit(code)

    def _save(self, work: "JobOrBatch", target: OutputFile) -> None:
        kind, name, path = target
        if kind == "folder":
            if not self.quiet:
                print_note("Drawing the figures and writing the report.")
            work.save(path, self.level)
        elif kind == "report":
            work.report(path, self.level)
        elif kind == "draws":
            work.save_draws(path)  # type: ignore[union-attr]
        elif kind == "figure":
            shown: dict[str, Any] = {"exposures": split(self.plot_only), "most": self.plot_most}
            work.figure(name, self.level, **shown | self._options(kind, name)).save(path)
        else:
            self._table(work, name).save(path)
        if not self.quiet:
            print_note(f"Saved {path}. Start with {path / 'report.html'}." if kind == "folder" else f"Saved {path}.")

    def _table(self, work: "JobOrBatch", name: str) -> "ResultTable":
        from coexpo.presentation.columns import stacked
        from coexpo_client import RemoteFit

        if not (name == "contrast" and self.contrast):
            return work.table(name, self.level, **self._options("table", name))
        fits = [work] if isinstance(work, RemoteFit) else [fit for fit in work if fit.state.status == "succeeded"]
        tables = {
            f"{fit.state.label}: {text}": fit.table(name, self.level, weights=weights)
            for text, weights in self._weights().items()
            for fit in fits
        }
        absent = {job.label: job.status for job in work.entries() if job.status != "succeeded"}
        return (stacked(tables) if len(tables) > 1 else tables.popitem()[1]).lacking(absent)

    def _print(self, work: "JobOrBatch", default: str, codes: list[ExitCode]) -> None:
        if not (self._shown or self.contrast):
            self._print_default(work, default)
            return
        tables = {}
        for name in self._shown + ["contrast"] * bool(self.contrast):
            try:
                tables[name] = self._table(work, name)
            except InputError as error:
                codes.append(print_error(error))
        if self.as_json:
            typer.echo(json.dumps({name: table.columns() for name, table in tables.items()}, indent=2))
        elif tables:
            print_tables(tables.values())
        else:
            self._print_default(work, default)

    def _print_default(self, work: "JobOrBatch", default: str) -> None:
        from coexpo.results.registry import overview
        from coexpo.schemas.summary import LEVEL
        from coexpo_client import RemoteFit

        is_job = isinstance(work, RemoteFit)
        result = work.summary if is_job and self.level == LEVEL else work.result(default, level=self.level)  # type: ignore[union-attr]
        if self.as_json:
            typer.echo(result.model_dump_json(indent=2))
        elif is_job or len(result.columns) <= cautions.MAX_FITS:
            print_tables(overview(result))
            if is_job:
                typer.echo(f"\n{cautions.footer(result)}")
        else:
            verdict = getattr(result, "verdict", "")
            typer.echo(f"{verdict} The table is too wide to print: use --save {default}.csv.".strip())


def _option_names(kind: str, name: str) -> set[str]:
    from coexpo.report.requests import FigureRequest, TableRequest

    return (TableRequest if kind == "table" else FigureRequest).results[name].request.model_fields.keys() - {"level"}


def _require_known(name: str, names: Iterable[str], at: str, noun: str, remedy: str = "") -> None:
    if name not in names:
        detail = f"There is no {noun} {quoted(name)}. {suggestion(name, names, noun + 's')}{remedy}"
        raise refusal("unknown_name", detail, at)
