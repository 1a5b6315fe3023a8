"""Random intercepts: their SDs and intraclass correlations, and each group's own."""

from itertools import islice
from statistics import NormalDist

import numpy as np
from pydantic import Field

from coexpo.errors import remedy
from coexpo.mcmc.chain import advance, start
from coexpo.mcmc.sampler import Sampler
from coexpo.model import sd_name
from coexpo.numerics.arrays import Floats
from coexpo.presentation import columns as col
from coexpo.presentation import formatting as fmt
from coexpo.presentation.columns import build_table
from coexpo.presentation.result_table import ResultTable
from coexpo.results.base import IntervalsRequest, Result, on_request
from coexpo.results.intervals import as_ratio, interval
from coexpo.results.posterior import Posterior
from coexpo.schemas.answers import Effects
from coexpo.schemas.design import GroupingFacts
from coexpo.schemas.summary import Interval, Summary
from coexpo.wording import MASKED, Count

MOST_VALUES, FEWEST_DRAWS, MOST_DRAWS, MOST_COPIES = 40_000_000, 200, 2000, 5
TYPICAL_GAP = 2**0.5 * NormalDist().inv_cdf(0.75)
"""The median distance between two standard normals."""


class GroupingVariance(GroupingFacts):
    sd: Interval
    icc: Interval = Field(description="This grouping's share of the variance that the terms leave.")
    median_ratio: Interval | None = Field(description="Between the higher and the lower of two groups, at the median.")


class RandomIntercepts(Effects):
    groupings: list[GroupingVariance]


class GroupEstimate(Interval):
    grouping: str
    group: str
    rows: Count
    ratio: Interval | None


class GroupEstimates(Effects):
    groups: list[GroupEstimate]


def random_intercepts(fit: Posterior, request: IntervalsRequest) -> RandomIntercepts:
    summary, model, level = fit.summary, fit.design.model, request.level
    sds = [fit.hyperparameter(sd_name(each.name)).ravel() for each in summary.data.groupings]
    assert model.family.noise
    noise = model.family.noise(model.copies[0], model.parameter_draws(fit.draws.reshape(-1, fit.draws.shape[2])))
    found = [
        GroupingVariance(
            **dict(facts),
            sd=interval(sd, level),
            icc=interval(sd**2 / (noise + np.square(sds).sum(axis=0)), level),
            median_ratio=as_ratio(interval(TYPICAL_GAP * sd, level)) if summary.ratio else None,
        )
        for facts, sd in zip(summary.data.groupings, sds, strict=True)
    ]
    notes = [
        "The intraclass correlation (ICC) is a grouping's share of the variance that exposures and covariates leave."
    ]
    if summary.ratio:
        notes.append(
            f"It and the SD are on the scale of the log {summary.measure}. The median ratio compares the "
            "higher of two random groups with the lower."
        )
    return RandomIntercepts(**Effects.fields_of(summary, level), notes=notes, groupings=found)


def group_estimates(fit: Posterior, request: IntervalsRequest) -> GroupEstimates:
    """The stored draws do not grow with the groups, so these come from a further chain."""
    design, summary, level = fit.design, fit.summary, request.level
    members, copies = design.model.copies[0].groupings, range(min(MOST_COPIES, len(design.model.copies)))
    assert members is not None
    sizes = [
        np.bincount(column, minlength=len(each.cells[0]))
        for column, each in zip(members.T, design.groupings, strict=True)
    ]
    count = int(np.clip(MOST_VALUES // sum(map(len, sizes)), FEWEST_DRAWS, MOST_DRAWS)) // len(copies)
    draws = np.concatenate([_intercepts(fit, copy, count) for copy in copies])
    shares = np.array([(1 - level) / 2, 0.5, (1 + level) / 2])
    ends = iter(np.quantile(draws, shares, axis=0).T.tolist())
    found, hidden = [], design.mask.hides(*np.concatenate(sizes))
    for grouping, rows in zip(design.groupings, sizes, strict=True):
        for label, size, (lower, median, upper) in zip(
            grouping.labels(), rows.tolist(), islice(ends, len(rows)), strict=True
        ):
            if size >= (summary.spec.min_cell or 0):
                effect = Interval(median=median, lower=lower, upper=upper)
                ratio = as_ratio(effect) if summary.ratio else None
                found.append(
                    GroupEstimate(
                        **dict(effect),
                        grouping=grouping.name,
                        group=label,
                        rows=MASKED if hidden else size,
                        ratio=ratio,
                    )
                )
    notes = [
        "Each group against a typical one with the same exposures and covariates. Small groups are shrunk toward it.",
        *["Groups with fewer rows than min_cell are left out, and so the others' sizes are masked."] * hidden,
    ]
    return GroupEstimates(**Effects.fields_of(summary, level), notes=notes, groups=found)


def _intercepts(fit: Posterior, copy: int, count: int) -> Floats:
    sampler, found = Sampler(fit.design.model, copy), []
    state = start(sampler, fit.summary.provenance.seed, len(fit.draws) + copy)
    for draw in range(1, count + 1):
        state = advance(sampler, state, 3 * draw)[0]
        found.append(state.latent["intercepts"].astype(np.float32))
    return np.array(found)


def _table(answer: RandomIntercepts) -> ResultTable:
    rows, level = answer.groupings, f"({fmt.percent(answer.level)} CrI)"
    columns = [
        col.texts("Grouping", "grouping", (each.name for each in rows)),
        col.texts("Within", "within", (each.within for each in rows)),
        col.fixed("Groups", "groups", (each.groups for each in rows)),
        col.intervals(f"SD {level}", "sd_", [each.sd for each in rows]),
        col.intervals(f"ICC {level}", "icc_", [each.icc for each in rows]),
        col.intervals(f"Median {answer.measure} {level}", "median_ratio_", [each.median_ratio for each in rows]),
    ]
    return build_table("Variation between groups", columns, answer.notes)


def _groups_table(answer: GroupEstimates) -> ResultTable:
    rows = answer.groups
    columns = [
        col.texts("Grouping", "grouping", (each.grouping for each in rows)),
        col.texts("Group", "group", (each.group for each in rows)),
        col.fixed("Rows", "rows", (each.rows for each in rows)),
        col.effects(col.effect_label(answer.measure, answer.level), answer, rows),
    ]
    return build_table("Each group's intercept", columns, [*col.reading_notes(answer), *answer.notes])


def _without_groups(summary: Summary) -> str | None:
    return None if summary.data.groupings else f"This fit has no groups. For them, {remedy('random_intercepts')}."


RANDOM_INTERCEPTS = Result(
    name="random_intercepts",
    description="The SD between groups, and the intraclass correlation.",
    compute=random_intercepts,
    answer=RandomIntercepts,
    inapplicable=_without_groups,
    table=_table,
    section="effects",
)
GROUP_ESTIMATES = Result(
    name="group_estimates",
    description="Each group's own intercept.",
    compute=group_estimates,
    answer=GroupEstimates,
    inapplicable=_without_groups,
    table=_groups_table,
    in_folder=on_request,
)
