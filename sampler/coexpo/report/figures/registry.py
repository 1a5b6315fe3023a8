"""Every figure by name. The routes, the client, the commands, the report and the folder all read this."""

from coexpo.report.figures import (
    chains,
    contrasts,
    curves,
    densities,
    flow,
    forest,
    heatmaps,
    imputed,
    predictive,
    sensitivity,
)

FIGURES = {
    figure.name: figure
    for figure in (
        forest.FOREST,
        forest.BESIDE_ML,
        sensitivity.PANELS,
        *curves.FIGURES,
        *contrasts.FIGURES,
        densities.PRIOR_AND_POSTERIOR,
        heatmaps.SAME_EFFECT_MAP,
        heatmaps.CORRELATION_MAP,
        flow.FLOW_CHART,
        imputed.BESIDE_OBSERVED,
        chains.TRACE,
        chains.RANK,
        predictive.PREDICTIVE_CHECK,
    )
}
