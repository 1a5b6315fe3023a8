"""The report: one HTML file with every table and figure in it."""

import shlex
from base64 import b64encode
from collections.abc import Callable
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

from coexpo.errors import InputError
from coexpo.presentation import formatting as fmt
from coexpo.presentation.html import render_template
from coexpo.priors.models import PRIORS
from coexpo.report import exhibits
from coexpo.report.figures.registry import FIGURES
from coexpo.report.findings import failed_checks, findings
from coexpo.report.methods import REFERENCE, methods
from coexpo.results.base import MOST_IN_FULL, IntervalsRequest
from coexpo.results.fit_set import Fits, FitSet
from coexpo.results.registry import RESULTS
from coexpo.results.sensitivity import sensitivity
from coexpo.schemas.summary import LEVEL, Summary
from coexpo.table.description import Reading


class ReportContents:
    """Some fits' tables and figures, each made once. One that does not apply is None, and `reasons` says why."""

    def __init__(self, fits: Fits, level: float) -> None:
        self.fits, self.level = FitSet.of(fits), IntervalsRequest.parse({"level": level}).level
        self.reasons: dict[str, str] = {}
        self.table, self.picture = (cache(partial(self._made, make)) for make in (exhibits.table, exhibits.figure))
        self.image = cache(lambda name, format: self.picture(name).to_bytes(format))

    def _made(self, make: Callable[..., Any], name: str) -> Any:
        try:
            return make(self.fits, name, level=self.level)
        except InputError as error:
            self.reasons[name] = error.faults[0].detail
            return None

    @cached_property
    def models(self) -> dict[str, "ReportContents"]:
        """The contents of each fit by itself, unless there are too many."""
        return self._each(list(self.fits))

    @cached_property
    def analyses(self) -> dict[str, "ReportContents"]:
        """The same for one fit of each likelihood."""
        return self._each(list(self.fits.analyses))

    def _each(self, labels: list[str]) -> dict[str, "ReportContents"]:
        if len(labels) == 1:
            return {labels[0]: self}
        return {one: ReportContents(self.fits.only(one), self.level) for one in labels if len(labels) <= MOST_IN_FULL}

    @cached_property
    def reruns(self) -> dict[str, tuple[str, dict[str, str]]]:
        """The command and the files that repeat each fit. Those of the same data share the first one's reading."""
        readings, found = {}, {}
        for label, fit in self.fits.items():
            if (data := fit.summary.provenance.data_hash) not in readings:
                readings[data] = fit.design.reading
                fit.release()
            found[label] = _rerun(fit.summary, readings[data])
        return found

    @cached_property
    def methods(self) -> dict[str, list[str]]:
        """The paragraphs on each likelihood and its fits."""
        fits = self.fits
        alike = {label: {name: fits.summaries[name] for name in fits.analyses[label]} for label in self.analyses}
        return {label: methods(fits[label].design, own, self.level, MOST_IN_FULL) for label, own in alike.items()}

    def source(self, name: str) -> str:
        """A figure as the address of an image, in which no script could run."""
        return "data:image/svg+xml;base64," + b64encode(self.image(name, "svg")).decode()


def write_report(fits: Fits, path: str | Path, level: float = LEVEL) -> None:
    """Write the report on one fit, or on several side by side, as one HTML file."""
    Path(path).write_bytes(document(ReportContents(fits, level)).encode())


def document(contents: ReportContents) -> str:
    fits, level, found = contents.fits, contents.level, {}
    for label, model in contents.models.items():
        found[label] = findings(model.fits, level)
    return render_template(
        "report.html",
        title=fits.title,
        contents=contents,
        sensitivity=sensitivity(fits, level) if len(fits) > 1 else None,
        findings=found,
        failed={label: names for label, of in contents.models.items() if (names := failed_checks(of.fits, level))},
        methods=contents.methods,
        reference=REFERENCE,
        priors=[PRIORS[name] for name in dict.fromkeys(each.prior for each in fits.summaries.values())],
        results=RESULTS.values(),
        figures=FIGURES.values(),
    )


def _rerun(summary: Summary, reading: Reading) -> tuple[str, dict[str, str]]:
    """The spec has every default, the seed and the final number of draws, so the same data give the same draws."""
    files, name = {"spec.json": summary.spec.model_dump_json(indent=2)}, fmt.visible(reading.name or "DATA")
    command = ["coexpo", "fit", "./" * name.startswith("-") + name, "--spec", "spec.json"]
    if reading.options.model_dump():
        files["read.json"] = reading.options.model_dump_json(indent=2)
        command += ["--read", "read.json"]
    return shlex.join(command), files
