"""Any table of one fit or of several, by name."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

from coexpo.errors import Fault, InputError
from coexpo.report import words
from coexpo.report.requests import TableName
from coexpo.report.study import Study
from coexpo.report.tables import data, effects, several, soundness
from coexpo.report.tables.answers import tabulate
from coexpo.report.tables.building import stacked
from coexpo.report.tables.schema import ResultTable

if TYPE_CHECKING:
    from coexpo.results import Fit

MOST_PAIRED, MOST_CELLS = 500, 2_000_000
OfAFit = Callable[["Fit", float], ResultTable]


def _paired(fit: "Fit") -> "Fit":
    if len(fit.summary.exposures) > MOST_PAIRED:
        detail = f"A table of pairs has at most {MOST_PAIRED} exposures. Use the result's own matrix, or the figure."
        raise InputError(Fault("", detail))
    return fit


def clustered(fit: "Fit") -> "Fit":
    if fit.summary.same_effect is None:
        fit.clusters()  # which refuses, with the reason
    return fit


def _covariates(fit: "Fit", level: float) -> ResultTable:
    if not fit.summary.covariates:
        raise InputError(Fault("", "This model has no covariates."))
    return effects.covariates(fit.estimates(level)).at(level)


def _hyperparameters(fit: "Fit", level: float) -> ResultTable:
    if not fit.summary.hyperparameters:
        raise InputError(Fault("", "Every hyperparameter of this model is fixed."))
    return soundness.hyperparameters(fit.estimates(level)).at(level)


OF_A_FIT: dict[TableName, OfAFit] = {
    "estimates": lambda fit, level: tabulate(fit.estimates(level)),
    "joint": lambda fit, level: tabulate(fit.joint(level)),
    "selection": lambda fit, level: tabulate(fit.selection(level)),
    "clusters": lambda fit, level: tabulate(fit.clusters(level)),
    "same_effect": lambda fit, _: data.same_effect(_paired(clustered(fit)).summary),
    "loo": lambda fit, _: tabulate(fit.loo()),
    "covariates": _covariates,
    "hyperparameters": _hyperparameters,
    "diagnostics": lambda fit, _: soundness.diagnostics(fit.summary),
}
OF_THE_DATA: dict[TableName, OfAFit] = {
    "flow": lambda fit, _: data.flow(fit.design.flow),
    "terms": lambda fit, _: data.terms(fit.design.exposures, fit.design.covariates),
    "descriptives": lambda fit, _: tabulate(fit.descriptives()),
    "correlations": lambda fit, _: tabulate(_paired(fit).correlations()),
}
OF_A_STUDY: dict[TableName, Callable[[Study], ResultTable]] = {
    "comparison": lambda study: tabulate(study.comparison),
    "sensitivity": lambda study: tabulate(study.sensitivity),
    "changes": lambda study: several.changes(study.sensitivity),
    "ranking": lambda study: tabulate(study.ranking),
    "convergence": lambda study: soundness.convergence(study.summaries, study.absent).warned(study.warning),
}


def named_table(study: Study, name: TableName) -> ResultTable:
    return _named(study, name).lacking(study.absent)


def _named(study: Study, name: TableName) -> ResultTable:
    """A table of one fit is stacked over the fits that have it. If none has, the first one's reason is raised."""
    if name in OF_A_STUDY:
        return OF_A_STUDY[name](study)
    if name in OF_THE_DATA:
        made = _stack(study.analyses, OF_THE_DATA[name], study.level)
        return made.warned(study.warning)
    if name == "predictive":
        return _stack(study.fits, lambda fit, _: tabulate(study.predictive(fit)), study.level)
    made = _stack(study.fits, OF_A_FIT[name], study.level)
    retitled = name == "estimates" and len(study.fits) > 1
    return made.model_copy(update={"title": words.subject(study.summaries.values())}) if retitled else made


def _stack(fits: "Mapping[str, Fit]", make: OfAFit, level: float) -> ResultTable:
    tables, refusals, cells = {}, [], 0
    for label, fit in fits.items():
        try:
            tables[label] = make(fit, level)
        except InputError as error:
            refusals.append(error)
        else:
            cells += len(tables[label].rows) * len(tables[label].headings)
        if cells > MOST_CELLS:
            raise InputError(Fault("", f"This table would have over {MOST_CELLS:,} cells. Ask for it fit by fit."))
        if len(fits) > 1:
            fit.release()
    if not tables:
        raise refusals[0]
    return stacked(tables) if len(fits) > 1 else next(iter(tables.values()))
