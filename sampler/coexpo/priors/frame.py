"""A prior's state, with the normal law that the effects have given that state and a quadratic log likelihood."""

from typing import NamedTuple

import numpy as np

from coexpo.model import Floats, Ints


class Frame(NamedTuple):
    """`hyperparameters` and `labels` are the state. A sweep derives the rest, for the quadratic times `weight[0]`.

    Effect j is zero if `labels[j]` is 0, and else `values[labels[j] - 1]`. The `size[0]` values have independent
    N(prior_mean, 1 / prior_precision) priors and the posterior N(mean, (L L')^-1), where `scale` is 1 / diag(L) and L
    is the lower triangle of `root`, or is diagonal if `root` is empty. `peak[0]` is the maximum over the values of the
    quadratic less sum(prior_precision (values - prior_mean)^2) / 2.
    """

    hyperparameters: Floats
    labels: Ints
    weight: Floats
    size: Ints
    prior_mean: Floats
    prior_precision: Floats
    mean: Floats
    scale: Floats
    root: Floats
    peak: Floats

    def duplicate(self) -> "Frame":
        return Frame._make(array.copy() for array in self)


def new_frame(hyperparameters: Floats, labels: Ints, *, diagonal: bool = False) -> Frame:
    k = len(labels)
    prior_mean, prior_precision, mean, scale = np.zeros((4, k))
    root = np.zeros((0, 0) if diagonal else (k, k))
    return Frame(
        hyperparameters, labels, np.ones(1), np.array([k]), prior_mean, prior_precision, mean, scale, root, np.zeros(1)
    )
