"""Under a prior that clusters, which exposures have the same effect size, however clusters are labelled."""

import numpy as np
from pydantic import Field

from coexpo.diagnostics.columns import each_column
from coexpo.numerics.arrays import Floats
from coexpo.presentation import columns as col
from coexpo.presentation import formatting as fmt
from coexpo.presentation.result_table import ResultTable
from coexpo.presentation.table_data import TableCell
from coexpo.priors.models import PRIORS
from coexpo.record import Record
from coexpo.results.base import ZERO_PRIORS, IntervalsRequest, Result, ResultRequest, too_many_pairs
from coexpo.results.intervals import estimate
from coexpo.results.posterior import Posterior
from coexpo.schemas.answers import Effects
from coexpo.schemas.summary import Estimate, Summary

NOTES = [
    "Exposures are grouped by having the same effect size. That says nothing of their correlation or their chemistry.",
    "The grouping is one summary of an uncertain matrix: groups are joined while their members are, on average, more "
    f"likely than not to have the same effect size. Under {ZERO_PRIORS}, the effects that are probably zero form one "
    "group.",
]
CLUSTER_PRIORS = " or ".join(name for name, prior in PRIORS.items() if prior.clusters)
SAME_EFFECT_TITLE = "The probability that two exposures have the same effect size"
BOTH_ZERO = "Two effects that are both zero count as the same."
PER_SD = "Sizes are compared and averaged per SD, as the prior is, whatever each effect is reported per."


class EffectGroup(Record):
    exposures: list[str]
    zero: bool = Field(description="True for the group of effects that are more likely zero than not.")
    effect: Estimate = Field(description="The average effect of the members.")
    prob_same: float | None = Field(description="The average probability that two members are equal.")


class EffectClusters(Effects):
    names: list[str]
    same_effect: list[list[float]]
    groups: list[EffectGroup] = Field(description="One representative grouping, from the lowest effect to the highest.")
    count: list[float] = Field(description="Entry i is the posterior probability of i distinct non-zero effects.")


def clusters(fit: Posterior, request: IntervalsRequest) -> EffectClusters:
    summary, level = fit.summary, request.level
    same = np.array(summary.same_effect)
    zero = np.array([(exposure.prob_zero or 0) > 0.5 for exposure in summary.exposures])
    others = np.flatnonzero(~zero)
    parts = [others[members].tolist() for members in grouping(same[np.ix_(others, others)])]
    groups = [_group(fit, members, same, level) for members in (*parts, np.flatnonzero(zero).tolist()) if members]
    count = np.bincount(fit.hyperparameter("clusters").ravel().astype(int))
    return EffectClusters(
        **Effects.fields_of(summary, level),
        notes=NOTES + [PER_SD] * (summary.spec.prior.per == "sd"),
        names=[exposure.name for exposure in summary.exposures],
        same_effect=summary.same_effect,
        groups=sorted(groups, key=lambda group: (group.effect.median, group.effect.mean or 0)),
        count=(count / count.sum()).tolist(),
    )


def grouping(same: Floats) -> list[list[int]]:
    """Average linkage, cut at one half: exactly the merges that lower Binder's expected loss."""
    from scipy.cluster.hierarchy import fcluster, linkage

    if len(same) < 2:
        return [list(range(len(same)))]
    labels = fcluster(linkage(1 - same[np.triu_indices(len(same), 1)], "average"), 0.5, "distance")
    return [np.flatnonzero(labels == label).tolist() for label in np.unique(labels)]


def _group(fit: Posterior, members: list[int], same: Floats, level: float) -> EffectGroup:
    summary, size = fit.summary, len(members)
    exposures = [summary.exposures[j] for j in members]
    units = fit.design.model.effects.units[members] if summary.spec.prior.per == "sd" else np.ones(size)
    columns = each_column(fit.draws, [summary.block("exposures")[j] for j in members])
    average = sum(map(np.divide, columns, units), np.zeros(fit.draws.shape[:2])) / size
    return EffectGroup(
        exposures=[exposure.name for exposure in exposures],
        zero=bool(np.mean([exposure.prob_zero or 0 for exposure in exposures]) > 0.5),
        effect=estimate(average, level, summary.ratio, summary.prior_model.zeros),
        prob_same=(same[np.ix_(members, members)].sum() - size) / (size * (size - 1)) if size > 1 else None,
    )


def _clusters_table(answer: EffectClusters) -> ResultTable:
    groups = answer.groups
    label = f"Average {answer.measure} ({fmt.percent(answer.level)} CrI)"
    members = (
        TableCell(text=fmt.visible(fmt.series(g.exposures, 30)), values=["; ".join(g.exposures)]) for g in groups
    )
    columns = [
        col.texts("Group", "group", (f"{i}{' (mostly zero)' * group.zero}" for i, group in enumerate(groups, 1))),
        col.fixed("Size", "size", (len(group.exposures) for group in groups)),
        col.effects(label, answer, [group.effect for group in groups]),
        col.probabilities("P(same)", "prob_same", (group.prob_same for group in groups)),
        col.column("Exposures", ["exposures"], members, numeric=False),
    ]
    likeliest = max(range(len(answer.count)), key=answer.count.__getitem__)
    notes = [
        *answer.notes,
        "P(same) is the average probability that two members have the same effect size.",
        f"The most probable number of distinct non-zero effect sizes is {likeliest} "
        f"(probability {fmt.probability(answer.count[likeliest])}).",
    ]
    return col.build_table("Exposures with the same effect size", columns, notes)


def _same_effect_table(summary: Summary) -> ResultTable:
    columns = col.matrix([each.name for each in summary.exposures], summary.same_effect or [], fmt.probability)
    return col.build_table(SAME_EFFECT_TITLE, columns, [BOTH_ZERO] * summary.prior_model.zeros)


def _without_clusters(summary: Summary) -> str | None:
    reason = f"Under {summary.prior} no two effects are equal. Fit {CLUSTER_PRIORS} for this."
    return None if summary.prior_model.clusters else reason


CLUSTERS = Result(
    name="clusters",
    description=f"Under {CLUSTER_PRIORS}, which exposures have the same effect size.",
    compute=clusters,
    answer=EffectClusters,
    inapplicable=_without_clusters,
    table=_clusters_table,
)
SAME_EFFECT = Result(
    name="same_effect",
    description=f"Under {CLUSTER_PRIORS}, the probability that two effects are equal.",
    compute=lambda fit, _: fit.summary,
    request=ResultRequest,
    inapplicable=_without_clusters,
    table=_same_effect_table,
    no_table=too_many_pairs,
)
