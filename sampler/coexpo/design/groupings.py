"""The groups that have random intercepts."""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from coexpo import limits
from coexpo.design.findings import Findings
from coexpo.design.rows import Remaining
from coexpo.errors import remedy
from coexpo.families.base import Rows, SampleDesign
from coexpo.numerics.arrays import Ints, combined, connected
from coexpo.schemas.design import GroupingFacts
from coexpo.table.column import Column
from coexpo.wording import plain, quoted

FEW_GROUPS = 5


@dataclass(frozen=True)
class Grouping:
    """`cells` have each group's value in the columns that make it."""

    name: str
    cells: list[Column]

    def labels(self) -> list[str]:
        parts = (([plain(own.value_labels.get(v, v)) for v in own.levels()[0]], own.levels()[1]) for own in self.cells)
        return list(map("/".join, zip(*([names[place] for place in places] for names, places in parts), strict=True)))


def with_groupings(
    study: Rows, remaining: Remaining, findings: Findings
) -> tuple[Rows, tuple[Grouping, ...], list[GroupingFacts]]:
    """The study with each row's groups. Rows that any chain of groups links are one unit for maximum likelihood."""
    groupings, numbers = [], dict[str, Ints]()
    for name, variables in remaining.selection.groupings.items():
        columns = [remaining.column(variable) for variable in variables]
        numbers[name] = combined(*(column.labels() for column in columns))
        firsts = np.unique(numbers[name], return_index=True)[1]
        groupings.append(Grouping(name, [column.take(firsts) for column in columns]))
        _check_size(name, np.bincount(numbers[name][study.copy == 0]), study, findings)
    if not groupings:
        return study, (), []
    within: dict[str, str] = {}
    for coarse, fine in combinations(sorted(numbers, key=lambda name: numbers[name].max()), 2):
        if combined(numbers[coarse], numbers[fine]).max() > numbers[fine].max():
            _crossed(coarse, fine, int(numbers[coarse].max()) + 1, findings)
        elif numbers[coarse].max() == numbers[fine].max():
            detail = f"{quoted(coarse)} and {quoted(fine)} make the same groups. Keep one of them."
            findings.fault("unsuitable_groups", "/random_intercepts", detail)
        else:
            within[fine] = coarse
    members = np.column_stack(list(numbers.values()))
    units = connected(members)
    sample = SampleDesign(np.zeros(units.max() + 1, np.int64), int(units.max()))
    facts = [
        GroupingFacts(name=name, groups=len(np.unique(own[study.copy == 0])), within=within.get(name))
        for name, own in numbers.items()
    ]
    return replace(study, groupings=members, psu=units, sample=sample, merged=False), tuple(groupings), facts


def one_group(name: str, findings: Findings) -> None:
    detail = f"All the rows used are in one group of {quoted(name)}, so there is no variance between groups."
    findings.fault("unsuitable_groups", "/random_intercepts", detail, "Leave it out.")


def _check_size(name: str, sizes: Ints, study: Rows, findings: Findings) -> None:
    if (count := np.count_nonzero(sizes)) == 1:
        one_group(name, findings)
    elif sizes.max() == 1 and not (
        study.family.outcome == "count" and study.family.parameter is None and study.y.max() > 1
    ):
        detail = f"Each group of {quoted(name)} has one row, so its intercept cannot be told from that row's own noise."
        findings.fault("unsuitable_groups", "/random_intercepts", detail, "Leave it out.")
    elif count < FEW_GROUPS:
        detail = f"{quoted(name)} has only {count} groups, so the SD between them rests on its prior."
        findings.warn("few_groups", "/random_intercepts", detail, "A categorical covariate may serve better.")


def _crossed(coarse: str, fine: str, fewer: int, findings: Findings) -> None:
    nest = f"If its numbers start again in each, {remedy('random_intercepts', [f'{coarse}/{fine}'])}."
    cause = f"Groups of {quoted(fine)} have rows in several groups of {quoted(coarse)}, so the two are crossed."
    if fewer > limits.CROSSED_GROUPS:
        limit = f"The smaller of two crossed groupings may have {limits.CROSSED_GROUPS:,} groups."
        findings.fault("unsuitable_groups", "/random_intercepts", cause, limit, nest)
    else:
        findings.warn("crossed_groups", "/random_intercepts", cause, nest)
