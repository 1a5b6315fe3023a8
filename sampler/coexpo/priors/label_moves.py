"""Moves of a partition. Each is reversible for its posterior, with the clusters' values integrated out."""

import math

import numpy as np

from coexpo.numerics.jit import helper, inlined
from coexpo.priors.clusters import (
    CONCENTRATION,
    NULL_PROBABILITY,
    Clusters,
    Direction,
    aim,
    relabel,
    settle,
    weigh,
)

_LARGEST_EXPONENT = 500.0


@inlined
def pick(count: int, rng: np.random.Generator) -> int:
    return int(rng.random() * count)


@inlined
def _fresh_weights(clusters: Clusters) -> tuple[float, float]:
    """The Dirichlet process's weights on a fresh zero and on a fresh cluster."""
    concentration = clusters.frame.hyperparameters[CONCENTRATION]
    null_probability = clusters.frame.hyperparameters[NULL_PROBABILITY]
    return concentration * null_probability, concentration * (1 - null_probability)


@inlined
def _aim_at(clusters: Clusters, j: int) -> Direction:
    for c in range(1, clusters.frame.size[0] + 1):
        clusters.overlap[c] = clusters.pulls[c, j]
    return aim(clusters, clusters.target.linear[j], clusters.target.precision[j, j])


@inlined
def _accept(clusters: Clusters, direction: Direction, source: int, to: int, odds: float, uniform: float) -> bool:
    exponent, factor = weigh(clusters, direction, source, to)
    return math.log(uniform / factor) < exponent + odds


@inlined
def scan(clusters: Clusters, sites: int, rng: np.random.Generator) -> None:
    """Gibbs updates of `sites` successive labels, from a random one and in a random direction.

    Given the others, an effect is zero with prior weight n0 + lambda pi, joins cluster c with n_c, and starts a cluster
    with lambda (1 - pi).
    """
    k, weights = len(clusters.labels), clusters.spare
    fresh_zero, fresh_cluster = _fresh_weights(clusters)
    j, stride = pick(k, rng), 1 if rng.random() < 0.5 else k - 1
    for _ in range(sites):
        j = j + stride - k if j + stride >= k else j + stride
        source, direction = clusters.labels[j], _aim_at(clusters, j)
        alone = source > 0 and clusters.counts[source] == 1
        options, total = clusters.frame.size[0] + (1 if alone else 2), 0.0
        for c in range(options):
            others = clusters.counts[c] - (c == source)
            weight = others + fresh_zero if c == 0 else others if others else fresh_cluster
            if weight and c != source:
                exponent, factor = weigh(clusters, direction, source, c)
                weight *= factor * math.exp(min(exponent, _LARGEST_EXPONENT))
            total += weight
            weights[c] = total
        threshold, to = rng.random() * total, 0
        while to < options - 1 and weights[to] <= threshold:
            to += 1
        if to != source and 0 < total < math.inf:
            relabel(clusters, j, to)
            settle(clusters, direction, source, to)


@inlined
def exchange(clusters: Clusters, attempts: int, rng: np.random.Generator) -> None:
    """Swap the labels of correlated exposures, whose sum the data fix far better than either one."""
    target, neighbours = clusters.target, clusters.target.table
    for _ in range(attempts if neighbours.size else 0):
        i = pick(len(neighbours), rng)
        j = neighbours[i, pick(neighbours.shape[1], rng)]
        source, to = clusters.labels[i], clusters.labels[j]
        if source != to:
            for c in range(1, clusters.frame.size[0] + 1):
                clusters.overlap[c] = clusters.pulls[c, i] - clusters.pulls[c, j]
            precision = target.precision[i, i] + target.precision[j, j] - 2 * target.precision[i, j]
            direction = aim(clusters, target.linear[i] - target.linear[j], precision)
            if _accept(clusters, direction, source, to, 0.0, rng.random()):
                relabel(clusters, i, to)
                relabel(clusters, j, source)
                settle(clusters, direction, source, to)


@inlined
def _log_prior(clusters: Clusters, zeros: int, members: int) -> float:
    """The factors of a partition's prior that belong to the zero group and to one cluster, which may be empty."""
    fresh_zero, fresh_cluster = _fresh_weights(clusters)
    of_zeros = math.log(fresh_zero) + math.lgamma(fresh_zero + zeros) - math.lgamma(fresh_zero + 1) if zeros else 0.0
    return of_zeros + (math.log(fresh_cluster) + math.lgamma(float(members)) if members else 0.0)


@helper
def _aim_at_slots(clusters: Clusters, plus: int, minus: int) -> Direction:
    """The direction that is 1 for the effects in one slot and -1 for those in another. Either may be empty."""
    size, linear, precision = clusters.frame.size[0], 0.0, 0.0
    for c in range(1, size + 1):
        clusters.overlap[c] = 0.0
    for j, label in enumerate(clusters.labels):
        if label in (plus, minus):
            sign = 1.0 if label == plus else -1.0
            linear += sign * clusters.target.linear[j]
            precision += sign * (clusters.pulls[plus, j] - clusters.pulls[minus, j])
            for c in range(1, size + 1):
                clusters.overlap[c] += sign * clusters.pulls[c, j]
    return aim(clusters, linear, precision)


@helper
def _shift_slots(clusters: Clusters, direction: Direction, source: int, to: int, swap: bool) -> None:
    """Move all the effects of one slot to another, and if `swap`, the other's effects back."""
    labels, counts, here, there = clusters.labels, clusters.counts, clusters.pulls[source], clusters.pulls[to]
    for j, label in enumerate(labels):
        labels[j] = to if label == source else source if label == to and swap else label
        here[j], there[j] = (there[j], here[j]) if swap else (0.0, here[j] + there[j])
    counts[source], counts[to] = (counts[to], counts[source]) if swap else (0, counts[source] + counts[to])
    settle(clusters, direction, source, to)


@inlined
def swap_with_zero(clusters: Clusters, rng: np.random.Generator) -> None:
    """Swap the zero group with a whole cluster, or with the empty one."""
    size = clusters.frame.size[0]
    slot = 1 + pick(size + 1, rng)
    zeros, members = clusters.counts[0], clusters.counts[slot]
    if zeros + members:
        direction = _aim_at_slots(clusters, 0, slot)
        choices = (size + 1) / (size + 1 + (zeros > 0) - (members > 0))
        odds = _log_prior(clusters, members, zeros) - _log_prior(clusters, zeros, members) + math.log(choices)
        if _accept(clusters, direction, 0, slot, odds, rng.random()):
            _shift_slots(clusters, direction, 0, slot, True)


@helper
def _split(clusters: Clusters, stays: int, leaves: int, replay: bool, rng: np.random.Generator) -> float:
    """Start a cluster with `leaves`, and offer it to the other members of that slot in turn, by their weights so far.

    With `replay`, the marked ones go. Return the log of the posterior's ratio over the chance of these choices.
    """
    k, source, to = len(clusters.labels), clusters.labels[stays], clusters.frame.size[0] + 1
    fresh_zero, fresh_cluster = _fresh_weights(clusters)
    staying, leaving, total, product = 1.0 if source else 1.0 + fresh_zero, 0.0, 0.0, 1.0
    j = leaves
    for _ in range(k):
        if clusters.labels[j] == source and j != stays:
            direction = _aim_at(clusters, j)
            exponent, factor = weigh(clusters, direction, source, to)
            if j == leaves:
                total, goes = exponent + math.log(factor * fresh_cluster / staying), True
            else:
                weight = leaving * factor * math.exp(min(exponent, _LARGEST_EXPONENT))
                product *= (staying + weight) / (staying + leaving)
                if exponent > _LARGEST_EXPONENT or not 1e-30 < product < 1e30:
                    total, product = total + math.log(product) + max(exponent - _LARGEST_EXPONENT, 0.0), 1.0
                goes = clusters.marks[j] == 1 if replay else rng.random() * (staying + weight) >= staying
            staying, leaving = staying + (not goes), leaving + goes
            if goes:
                relabel(clusters, j, to)
                settle(clusters, direction, source, to)
        j = j + 1 if j + 1 < k else 0
    return total + math.log(product)


@helper
def _merge(clusters: Clusters, stays: int, leaves: int) -> None:
    source = clusters.labels[leaves]
    direction = _aim_at_slots(clusters, source, clusters.frame.size[0] + 1)
    _shift_slots(clusters, direction, source, clusters.labels[stays], False)


@inlined
def split_or_merge(clusters: Clusters, rng: np.random.Generator) -> None:
    """Take two effects. Split their group if they share one, and else merge the second's cluster into the first's.

    This is sequentially allocated merge-split (Dahl 2003). A merge is tested by replaying the split that undoes it,
    unless it would fail even if that split were certain.
    """
    k = len(clusters.labels)
    stays, leaves, uniform = pick(k, rng), pick(k, rng), rng.random()
    to, source = clusters.labels[stays], clusters.labels[leaves]
    if stays == leaves or (source == 0 and to != 0):
        return
    if source != to:
        kept, moved = clusters.counts[to], clusters.counts[source]
        apart = _log_prior(clusters, 0, moved) + (
            _log_prior(clusters, 0, kept) if to else _log_prior(clusters, kept, 0)
        )
        together = _log_prior(clusters, 0, kept + moved) if to else _log_prior(clusters, kept + moved, 0)
        direction = _aim_at_slots(clusters, source, clusters.frame.size[0] + 1)
        if not _accept(clusters, direction, source, to, together - apart, uniform):
            return
        for j, label in enumerate(clusters.labels):
            clusters.marks[j] = label == source
        _shift_slots(clusters, direction, source, to, False)
    log_ratio = _split(clusters, stays, leaves, source != to, rng)
    if math.log(uniform) < -log_ratio if source != to else not math.log(uniform) < log_ratio:
        _merge(clusters, stays, leaves)
