"""A partition of the effects into clusters, with the clusters' values integrated out of a quadratic.

Slot 0 is the zero group, slots 1 to K are the clusters, and slot K + 1 is an empty cluster, whose value still has its
prior. Every move adds `direction * (value[to] - value[source])` to the effects, for some vector `direction` of 0 and
+-1, so one formula weighs all of them and one update carries them out, each in O(K^2).
"""

import math
from typing import NamedTuple

from coexpo.numerics.arrays import Floats, Ints
from coexpo.numerics.jit import helper, inlined
from coexpo.numerics.linear import add, copy, fill, solve_lower, solve_upper
from coexpo.priors.base import Scratch, Target, factorise
from coexpo.priors.frame import Frame

MEAN, VARIANCE, CONCENTRATION, NULL_PROBABILITY, CLUSTERS = 0, 1, 2, 3, 4
_ILL_CONDITIONED = 1e6


class Clusters(NamedTuple):
    """`mean` and `covariance` are the slots' values' posterior. Row c of `pulls` sums the precision's rows in slot c.

    `overlap` is `pulls @ direction` for the move in hand, and `regression` is `covariance @ overlap`.
    """

    target: Target
    frame: Frame
    labels: Ints
    counts: Ints
    order: Ints
    marks: Ints
    pulls: Floats
    covariance: Floats
    mean: Floats
    overlap: Floats
    regression: Floats
    spare: Floats


class Direction(NamedTuple):
    """The slope and curvature of the log likelihood along a direction, with the values integrated out."""

    slope: float
    curvature: float


@inlined
def _clear_spare(clusters: Clusters) -> None:
    slot, hyperparameters = clusters.frame.size[0] + 1, clusters.frame.hyperparameters
    for c in range(slot):
        clusters.covariance[slot, c] = clusters.covariance[c, slot] = 0.0
    clusters.covariance[slot, slot], clusters.mean[slot] = hyperparameters[VARIANCE], hyperparameters[MEAN]
    clusters.counts[slot] = 0
    fill(clusters.pulls[slot], 0.0)


@helper
def fill_frame(clusters: Clusters) -> None:
    """Fill in the frame. Its clusters are numbered by their first member, so it depends on the partition alone."""
    frame, order, size, seen = clusters.frame, clusters.order, clusters.frame.size[0], 0
    for c in range(size + 1):
        order[c] = 0
    for j, slot in enumerate(clusters.labels):
        if slot and not order[slot]:
            seen += 1
            order[slot] = seen
        frame.labels[j] = order[slot]
    for i in range(size):
        fill(frame.root[i, :size], 0.0)
        frame.mean[i], frame.prior_mean[i] = 0.0, frame.hyperparameters[MEAN]
        frame.prior_precision[i] = 1 / frame.hyperparameters[VARIANCE]
    for j, label in enumerate(frame.labels):
        if label:
            frame.mean[label - 1] += clusters.target.linear[j]
            for c in range(1, size + 1):
                frame.root[label - 1, order[c] - 1] += clusters.pulls[c, j]
    frame.hyperparameters[CLUSTERS] = size
    factorise(frame)


@helper
def refactor(clusters: Clusters) -> None:
    """Work out the values' posterior afresh, which also clears the rounding errors of the updates."""
    fill_frame(clusters)
    frame, order, size, column = clusters.frame, clusters.order, clusters.frame.size[0], clusters.spare
    clusters.mean[0] = clusters.covariance[0, 0] = 0.0
    for c in range(1, size + 1):
        fill(column[:size], 0.0)
        column[order[c] - 1] = 1.0
        solve_lower(frame.root, frame.scale, size, column)
        solve_upper(frame.root, frame.scale, size, column)
        for other in range(1, size + 1):
            clusters.covariance[c, other] = column[order[other] - 1]
        clusters.covariance[c, 0] = clusters.covariance[0, c] = 0.0
        clusters.mean[c] = frame.mean[order[c] - 1]
    _clear_spare(clusters)


@inlined
def open_clusters(target: Target, frame: Frame, scratch: Scratch) -> Clusters:
    """Lay the frame's partition out in scratch space. `refactor` completes it."""
    values, indices, k = scratch.values, scratch.indices, len(frame.labels)
    labels, counts, pulls = indices[0, :k], indices[1], values[4 : k + 6]
    size = 0
    for label in frame.labels:
        size = max(size, label)
    frame.size[0] = size
    for c in range(size + 1):
        counts[c] = 0
        fill(pulls[c], 0.0)
    for j, label in enumerate(frame.labels):
        labels[j] = label
        counts[label] += 1
        add(1.0, target.precision[j], pulls[label, :k])
    return Clusters(
        target,
        frame,
        labels,
        counts,
        indices[2],
        indices[3],
        pulls,
        values[k + 6 :],
        values[0],
        values[1],
        values[2],
        values[3],
    )


@inlined
def aim(clusters: Clusters, linear: float, precision: float) -> Direction:
    """Take up the direction x whose `overlap` is set, where linear = h . x and precision = x . Q . x."""
    size, overlap = clusters.frame.size[0], clusters.overlap
    clusters.regression[0] = clusters.regression[size + 1] = 0.0
    for c in range(1, size + 1):
        row, total = clusters.covariance[c], 0.0
        for other in range(1, size + 1):
            total += row[other] * overlap[other]
        clusters.regression[c] = total
        linear, precision = linear - overlap[c] * clusters.mean[c], precision - overlap[c] * total
    return Direction(linear, max(precision, 0.0))


@inlined
def _contrast(clusters: Clusters, direction: Direction, source: int, to: int) -> tuple[float, float, float, float]:
    """Of value[source] - value[to]: how the direction moves it, its mean, its variance and the determinants' ratio."""
    covariance = clusters.covariance
    lever = 1.0 - clusters.regression[source] + clusters.regression[to]
    gap = clusters.mean[source] - clusters.mean[to]
    variance = covariance[source, source] + covariance[to, to] - 2 * covariance[source, to]
    return lever, gap, variance, lever * lever + direction.curvature * variance


@inlined
def weigh(clusters: Clusters, direction: Direction, source: int, to: int) -> tuple[float, float]:
    """The move multiplies the marginal likelihood by exp(first) * second."""
    lever, gap, variance, determinant = _contrast(clusters, direction, source, to)
    slope, curvature = direction
    factor = 1 / math.sqrt(determinant)
    return (slope * slope * variance - gap * (2 * lever * slope + curvature * gap)) * factor * factor / 2, factor


@inlined
def relabel(clusters: Clusters, j: int, to: int) -> None:
    """Put one effect in another slot. `settle` must follow the last relabelling of a move."""
    source, row = clusters.labels[j], clusters.target.precision[j]
    add(-1.0, row, clusters.pulls[source, : len(row)])
    add(1.0, row, clusters.pulls[to, : len(row)])
    clusters.labels[j] = to
    clusters.counts[source] -= 1
    clusters.counts[to] += 1


@inlined
def _close(clusters: Clusters, slot: int) -> None:
    """Drop an empty cluster. The last one takes its slot."""
    last, covariance = clusters.frame.size[0], clusters.covariance
    if slot != last:
        for j, label in enumerate(clusters.labels):
            clusters.labels[j] = slot if label == last else label
        copy(clusters.pulls[last], clusters.pulls[slot])
        for c in range(last + 1):
            covariance[slot, c] = covariance[last, c]
        for c in range(last + 1):
            covariance[c, slot] = covariance[c, last]
        clusters.mean[slot], clusters.counts[slot] = clusters.mean[last], clusters.counts[last]
    clusters.frame.size[0] = last - 1


@helper
def settle(clusters: Clusters, direction: Direction, source: int, to: int) -> None:
    """Bring the values' posterior up to date with a move, by a rank-two update, and open or close a cluster."""
    lever, gap, variance, determinant = _contrast(clusters, direction, source, to)
    slope, curvature = direction
    covariance, w, y, inverse = clusters.covariance, clusters.regression, clusters.spare, 1 / determinant
    size = max(clusters.frame.size[0], to)
    for c in range(1, size + 1):
        y[c] = covariance[source, c] - covariance[to, c]
    along_w, along_y = (lever * gap - slope * variance) * inverse, (lever * slope + curvature * gap) * inverse
    for c in range(1, size + 1):
        clusters.mean[c] += w[c] * along_w - y[c] * along_y
        times_w, times_y = (w[c] * variance + y[c] * lever) * inverse, (w[c] * lever - y[c] * curvature) * inverse
        row = covariance[c]
        for other in range(1, size + 1):
            row[other] += times_w * w[other] + times_y * y[other]
    resized = size > clusters.frame.size[0]
    clusters.frame.size[0] = size
    for slot in (max(source, to), min(source, to)):
        if slot and not clusters.counts[slot]:
            _close(clusters, slot)
            resized = True
    if not 1 / _ILL_CONDITIONED < determinant < _ILL_CONDITIONED:
        refactor(clusters)
    elif resized:
        _clear_spare(clusters)
