"""What an imputation model must hold beside the terms: the outcome, the weights and the groups."""

from collections.abc import Iterator

import numpy as np

from coexpo.families.base import Rows
from coexpo.numerics.arrays import Floats, Ints, renumbered

MOST_INDICATORS = 100


def outcome_columns(study: Rows) -> Iterator[Floats]:
    """A time to an event enters as the event and the cumulative hazard (White and Royston 2009)."""
    yield study.y
    if study.family.outcome == "count" and study.y.max() > 1:
        yield np.log1p(study.y)
    if study.person_time is not None:
        yield from (study.person_time, np.log(study.person_time))
    if study.time is not None:
        yield cumulative_hazard(study)


def cumulative_hazard(study: Rows) -> Floats:
    """Nelson and Aalen's estimate over each row's own follow-up, within its stratum."""
    assert study.time is not None
    entry = np.full(len(study.y), -np.inf) if study.entry is None else study.entry
    distinct, ranks = np.unique(np.concatenate([entry, study.time]), return_inverse=True)
    # Strata are laid end to end on one axis, so that no two are at risk together.
    start, stop = ranks.reshape(2, -1) + len(distinct) * (0 if study.group is None else study.group)
    times, events = np.unique(stop[study.y > 0], return_counts=True)
    at_risk = np.searchsorted(np.sort(start), times) - np.searchsorted(np.sort(stop), times)
    hazard = np.append(0, np.cumsum(events / at_risk))
    return hazard[np.searchsorted(times, stop, "right")] - hazard[np.searchsorted(times, start, "right")]


def design_columns(study: Rows, terms: int) -> tuple[list[Floats], list[Ints]]:
    """The weights, and a 0/1 column for each set, stratum, group or sampling unit; and groupings that have too many.

    Those enter through `mean_of_others`. With few groups, such means would give away a row's own value.
    """
    columns, large = [] if study.weight is None else [study.weight, np.log(study.weight)], []
    found = [study.group, *([study.psu] if study.groupings is None else study.groupings.T)]
    for group in (renumbered(each) for each in found if each is not None):
        if (count := group.max() + 1) == len(group):
            continue
        if count > max(MOST_INDICATORS, 3 * terms) or count > len(group) / 10:
            large.append(group)
        else:
            columns += [(group == each).astype(float) for each in range(1, count)]
    return columns, large


def mean_of_others(values: Floats, group: Ints) -> Floats:
    """For each row, the mean of the known values in the rest of its group, drawn toward the overall mean by one row."""
    known = ~np.isnan(values)
    centred = np.where(known, values - values[known].mean(), 0)
    return (np.bincount(group, centred)[group] - centred) / (np.bincount(group, known)[group] - known + 1)
