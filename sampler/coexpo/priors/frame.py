"""A prior's state, with the normal law that the effects have given that state and a quadratic log likelihood."""

from typing import NamedTuple

import numpy as np

from coexpo.numerics.arrays import Floats, Indices, Ints, Matrix, Vector


class Frame(NamedTuple):
    """`hyperparameters`, `labels` and the likelihood's `block` are the state. A sweep derives the rest.

    Effect j is zero if `labels[j]` is 0, and else `values[labels[j] - 1]`. The `size[0]` values have independent
    N(prior_mean, 1 / prior_precision) priors and the posterior N(mean, (L L')^-1), where `scale` is 1 / diag(L) and L
    is the lower triangle of `root`, or is diagonal if `root` is empty. `peak[0]` is the maximum over the values of the
    quadratic less sum(prior_precision (values - prior_mean)^2) / 2.
    """

    hyperparameters: Vector
    labels: Indices
    block: Vector
    size: Indices
    prior_mean: Vector
    prior_precision: Vector
    mean: Vector
    scale: Vector
    root: Matrix
    peak: Vector

    def duplicate(self) -> "Frame":
        return Frame._make(array.copy() for array in self)


def new_frame(hyperparameters: Floats, labels: Ints, *, diagonal: bool = False) -> Frame:
    k = len(labels)
    prior_mean, prior_precision, mean, scale = np.zeros((4, k))
    root = np.zeros((0, 0) if diagonal else (k, k))
    return Frame(
        hyperparameters, labels, np.ones(1), np.array([k]), prior_mean, prior_precision, mean, scale, root, np.zeros(1)
    )
