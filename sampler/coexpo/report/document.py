"""The report: one HTML file with every table and figure in it."""

from base64 import b64encode
from functools import cache, cached_property

from coexpo.errors import InputError
from coexpo.report import words
from coexpo.report.figures.canvas import Picture
from coexpo.report.figures.named import named_figure
from coexpo.report.findings import findings
from coexpo.report.markup import filled
from coexpo.report.methods import REFERENCE, methods
from coexpo.report.requests import FigureFormat, FigureName, FigureRequest, TableName
from coexpo.report.rerun import rerun
from coexpo.report.study import Study
from coexpo.report.tables.named import named_table
from coexpo.report.tables.schema import ResultTable
from coexpo.results.comparison import likelihood_key

MOST_IN_FULL = 8
"""Of more fits than this, the report and the folder hold only what sets them side by side."""


class Contents:
    """A study's tables and figures, each made once. One that has no meaning here is None, and `reasons` says why."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self.reasons: dict[str, str] = {}
        self.table, self.picture, self.image = cache(self._table), cache(self._picture), cache(self._image)

    @cached_property
    def models(self) -> dict[str, "Contents"]:
        """The contents of each fit by itself."""
        fits = self.study.fits
        if len(fits) == 1:
            return dict.fromkeys(fits, self)
        return {label: Contents(self.study.only(label)) for label in fits} if len(fits) <= MOST_IN_FULL else {}

    @cached_property
    def analyses(self) -> dict[str, "Contents"]:
        """The same for one fit of each likelihood."""
        firsts = self.study.analyses
        if len(firsts) == 1:
            return dict.fromkeys(firsts, self)
        return {label: Contents(self.study.only(label)) for label in firsts} if len(firsts) <= MOST_IN_FULL else {}

    def _table(self, name: TableName) -> ResultTable | None:
        try:
            return named_table(self.study, name)
        except InputError as error:
            self.reasons[name] = error.faults[0].detail
            return None

    def _picture(self, name: FigureName) -> Picture | None:
        try:
            return named_figure(self.study, FigureRequest(name=name, level=self.study.level))
        except InputError as error:
            self.reasons[name] = error.faults[0].detail
            return None

    def _image(self, name: FigureName, format: FigureFormat) -> bytes | None:
        picture = self.picture(name)
        return picture.to_bytes(format) if picture else None

    def source(self, name: FigureName) -> str:
        """A figure as the address of an image, in which no script could run."""
        return "data:image/svg+xml;base64," + b64encode(self.image(name, "svg") or b"").decode()


def document(contents: Contents) -> str:
    study, models, summaries = contents.study, contents.models, contents.study.summaries
    written = {}
    for label in contents.analyses:
        key = likelihood_key(summaries[label])
        alike = [(name, summary) for name, summary in summaries.items() if likelihood_key(summary) == key]
        written[label] = methods(study.fits[label].design, dict(alike), study.level, MOST_IN_FULL)
    fits = {label: study.fits[label] for label in models}
    return filled(
        "report.html",
        title=words.subject(summaries.values()),
        contents=contents,
        study=study,
        summaries=summaries,
        first=study.first.summary,
        reading=study.first.design.reading,
        cautions=words.cautions(summaries),
        findings={label: findings(fit.estimates(study.level), fit.joint(study.level)) for label, fit in fits.items()},
        methods=written,
        reference=REFERENCE,
        reruns={label: rerun(fit.summary, study.reading(label)) for label, fit in fits.items()},
    )
