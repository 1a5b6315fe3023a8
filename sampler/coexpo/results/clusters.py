"""Under SP1 and SP2, which exposures have the same effect size. Nothing here depends on how clusters are labelled."""

from typing import TYPE_CHECKING

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from coexpo.diagnostics.columns import each_column
from coexpo.errors import Fault, InputError
from coexpo.numerics.arrays import Floats
from coexpo.results.intervals import estimate
from coexpo.results.schema.answers import Clusters, Group

if TYPE_CHECKING:
    from coexpo.results.fit import Fit

NOTES = [
    "Exposures are grouped by having the same effect size. That says nothing of their correlation or their chemistry.",
    "The grouping is one summary of an uncertain matrix: groups are joined while their members are, on average, more "
    "likely than not to have the same effect size. Under SP2, the effects that are probably zero form one group.",
]
PER_SD = "Sizes are compared and averaged per SD, as the prior is, whatever each effect is reported per."


def clusters(fit: "Fit", level: float) -> Clusters:
    summary = fit.summary
    if summary.same_effect is None:
        raise InputError(Fault("", f"Under {summary.prior} no two effects are equal. Fit SP1 or SP2 for this."))
    same = np.array(summary.same_effect)
    zero = np.array([(exposure.prob_zero or 0) > 0.5 for exposure in summary.exposures])
    others = np.flatnonzero(~zero)
    parts = [others[members].tolist() for members in grouping(same[np.ix_(others, others)])]
    groups = [_group(fit, members, same, level) for members in (*parts, np.flatnonzero(zero).tolist()) if members]
    count = np.bincount(fit["clusters"].ravel().astype(int))
    return Clusters(
        converged=fit.converged,
        notes=NOTES + [PER_SD] * (summary.spec.prior.per == "sd"),
        measure=summary.measure,
        level=level,
        names=[exposure.name for exposure in summary.exposures],
        same_effect=summary.same_effect,
        groups=sorted(groups, key=lambda group: (group.effect.median, group.effect.mean or 0)),
        count=(count / count.sum()).tolist(),
    )


def grouping(same: Floats) -> list[list[int]]:
    """Average linkage, cut at one half: exactly the merges that lower Binder's expected loss."""
    if len(same) < 2:
        return [list(range(len(same)))]
    labels = fcluster(linkage(1 - same[np.triu_indices(len(same), 1)], "average"), 0.5, "distance")
    return [np.flatnonzero(labels == label).tolist() for label in np.unique(labels)]


def _group(fit: "Fit", members: list[int], same: Floats, level: float) -> Group:
    summary, size = fit.summary, len(members)
    exposures = [summary.exposures[j] for j in members]
    units = fit.design.model.effects.units[members] if summary.spec.prior.per == "sd" else np.ones(size)
    average = sum(map(np.divide, each_column(fit.draws, members), units), np.zeros(fit.draws.shape[:2])) / size
    return Group(
        exposures=[exposure.name for exposure in exposures],
        zero=bool(np.mean([exposure.prob_zero or 0 for exposure in exposures]) > 0.5),
        effect=estimate(average, level, summary.ratio, summary.prior_model.zeros),
        prob_same=(same[np.ix_(members, members)].sum() - size) / (size * (size - 1)) if size > 1 else None,
    )
