"""Every result by name. The routes, the worker, the client, the commands, the report and the folder all read this."""

from coexpo.errors import refusal
from coexpo.presentation.html import render_template
from coexpo.presentation.result_table import ResultTable
from coexpo.record import Record, notebook_html
from coexpo.results import (
    class_effects,
    clusters,
    comparison,
    convergence,
    correlations,
    curves,
    densities,
    descriptives,
    design_tables,
    estimates,
    imputed,
    interactions,
    joint,
    loo,
    modification,
    overall,
    pair_surfaces,
    predictive,
    profile_contrast,
    quartiles,
    random_intercepts,
    ranking,
    selection,
    sensitivity,
    surface,
)
from coexpo.results.base import Result
from coexpo.wording import quoted, suggestion

RESULTS = {
    result.name: result
    for result in (
        comparison.COMPARISON,
        convergence.CONVERGENCE,
        sensitivity.SENSITIVITY,
        sensitivity.CHANGES,
        ranking.RANKING,
        estimates.ESTIMATES,
        curves.CURVES,
        curves.CURVE_POINTS,
        quartiles.QUARTILES,
        interactions.INTERACTIONS,
        interactions.CONDITIONAL,
        pair_surfaces.PAIR_SURFACES,
        modification.MODIFICATION,
        overall.OVERALL,
        joint.JOINT,
        class_effects.CLASS_EFFECTS,
        joint.CONTRAST,
        profile_contrast.PROFILE_CONTRAST,
        surface.SURFACE,
        selection.SELECTION,
        clusters.CLUSTERS,
        clusters.SAME_EFFECT,
        densities.DENSITIES,
        random_intercepts.RANDOM_INTERCEPTS,
        random_intercepts.GROUP_ESTIMATES,
        estimates.COVARIATES,
        estimates.HYPERPARAMETERS,
        convergence.DIAGNOSTICS,
        predictive.PREDICTIVE,
        loo.LOO,
        design_tables.FLOW,
        design_tables.TERMS,
        descriptives.DESCRIPTIVES,
        imputed.IMPUTED,
        correlations.CORRELATIONS,
    )
}
"""In the order of the workbook's sheets, and of each section of the report."""
TABLES = {name: result for name, result in RESULTS.items() if result.table}
SERVED = {name: result for name, result in RESULTS.items() if result.answer}
_BY_ANSWER = {result.answer: result for result in TABLES.values() if result.answer}


def served_result(name: str, batch: bool = False) -> Result:
    known = [key for key, result in SERVED.items() if result.scope == "batch" or not batch]
    if name not in known:
        raise refusal("unknown_name", f"There is no result {quoted(name)}. {suggestion(name, known, 'results')}")
    return SERVED[name]


def overview(answer: Record) -> list[ResultTable]:
    """The tables to show of an answer at first sight. They need no data or draws, so a client can make them."""
    result = _BY_ANSWER[type(answer)]
    return [result.tabulate(answer), *result.details(answer)]


for _answer in _BY_ANSWER:
    notebook_html.register(_answer, lambda answer: render_template("notebook.html", tables=overview(answer)))
