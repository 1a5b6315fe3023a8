"""From a result to its table. Nothing here needs the data or the draws, so a client can do it too."""

from collections.abc import Callable
from typing import Any

from coexpo.report.tables import data, effects, several, soundness
from coexpo.report.tables.schema import ResultTable
from coexpo.results.schema import answers, batches
from coexpo.schemas.design import Check, Flow, Term
from coexpo.schemas.summary import Summary
from coexpo.table.description import Description

TABULATORS: dict[type, Callable[[Any], ResultTable]] = {
    Summary: effects.estimates,
    Flow: data.flow,
    answers.Joint: effects.combinations,
    answers.Contrast: effects.combinations,
    answers.Selection: effects.selection,
    answers.Clusters: effects.clusters,
    answers.Loo: soundness.loo,
    answers.Predictive: soundness.predictive,
    answers.Descriptives: data.descriptives,
    answers.Correlations: data.correlations,
    batches.Comparison: several.comparison,
    batches.Sensitivity: several.comparison,
    batches.Ranking: several.ranking,
}


def tabulate(result: Any) -> ResultTable:
    """The table of a summary, an answer, a row flow, a list of terms or a dataset's description."""
    if isinstance(result, list) and all(isinstance(each, Term) for each in result):
        return data.terms(result)
    if isinstance(result, Description):
        return data.description(result)
    if type(result) not in TABULATORS:
        raise TypeError(f"A {type(result).__name__} has no table.")
    return TABULATORS[type(result)](result).at(getattr(result, "level", None)).lacking(getattr(result, "absent", {}))


def overview(result: Any) -> list[ResultTable]:
    """The tables to show of a result at first sight: of a summary, a check or any answer. There may be none."""
    if isinstance(result, Check):
        return [data.flow(result.flow), data.terms(result.exposures, result.covariates)] if result.flow else []
    if isinstance(result, batches.Sensitivity) and result.changes:
        return [tabulate(result), several.changes(result).model_copy(update={"notes": []})]
    return [tabulate(result)] if type(result) in TABULATORS else []
