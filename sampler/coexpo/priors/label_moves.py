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


@helper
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
                weight = weight * factor * math.exp(min(exponent, 600.0)) if exponent > -600 and factor < 1e30 else 0.0
            total += weight
            weights[c] = total
        threshold, to = rng.random() * total, 0
        while to < options - 1 and weights[to] <= threshold:
            to += 1
        if to != source and total > 0:
            relabel(clusters, j, to)
            settle(clusters, direction, source, to)


@helper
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


@helper
def _log_prior(clusters: Clusters, zeros: int, members: int) -> float:
    """The factors of a partition's prior that belong to the zero group and to one cluster, which may be empty."""
    fresh_zero, fresh_cluster = _fresh_weights(clusters)
    of_zeros = math.log(fresh_zero) + math.lgamma(fresh_zero + zeros) - math.lgamma(fresh_zero + 1) if zeros else 0.0
    return of_zeros + (math.log(fresh_cluster) + math.lgamma(float(members)) if members else 0.0)


@helper
def swap_with_zero(clusters: Clusters, rng: np.random.Generator) -> None:
    """Swap the zero group with a whole cluster, or with the empty one."""
    size = clusters.frame.size[0]
    slot = 1 + pick(size + 1, rng)
    zeros, members = clusters.counts[0], clusters.counts[slot]
    if not zeros + members:
        return
    linear = precision = 0.0
    for c in range(1, size + 1):
        clusters.overlap[c] = 0.0
    for j, label in enumerate(clusters.labels):
        if label == 0 or label == slot:
            sign = -1.0 if label else 1.0
            linear += sign * clusters.target.linear[j]
            precision += sign * (clusters.pulls[0, j] - (clusters.pulls[slot, j] if members else 0.0))
            for c in range(1, size + 1):
                clusters.overlap[c] += sign * clusters.pulls[c, j]
    direction = aim(clusters, linear, precision)
    choices = (size + 1) / (size + 1 + (zeros > 0) - (members > 0))
    odds = _log_prior(clusters, members, zeros) - _log_prior(clusters, zeros, members) + math.log(choices)
    if _accept(clusters, direction, 0, slot, odds, rng.random()):
        for j, label in enumerate(clusters.labels):
            clusters.labels[j] = slot if label == 0 else 0 if label == slot else label
        for j in range(len(clusters.labels)):
            of_cluster = clusters.pulls[slot, j] if members else 0.0
            clusters.pulls[slot, j], clusters.pulls[0, j] = clusters.pulls[0, j], of_cluster
        clusters.counts[0], clusters.counts[slot] = members, zeros
        settle(clusters, direction, 0, slot)
