"""The quadratic in theta with the intercepts integrated out, and a first approximation to the posterior."""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from coexpo.families.likelihood import Likelihood
from coexpo.mcmc.geometry import Parameters, Quadratic
from coexpo.numerics.arrays import Floats, Ints, connected

_LARGEST_STEP = 2.0  # in a log ratio
_LEAST_SD = 0.03  # of the prior's scale, for a start


class Point(NamedTuple):
    """A position, or a mean of several, with each row's predictor and the likelihood's derivatives there."""

    theta: Floats
    intercepts: Floats
    eta: Floats
    score: Floats
    weights: Floats


class Linearisation(NamedTuple):
    """`follow` is A, `likelihood` has the matrix X + Z A, and `residuals` are r at its conditional mode."""

    follow: Floats
    likelihood: Likelihood
    quadratic: Quadratic
    residuals: Floats


class GroupedLikelihood:
    """A likelihood whose rows are in groups. `members` is groupings x rows, and `starts` numbers all groups in turn."""

    def __init__(self, likelihood: Likelihood, groupings: Ints, sizes: Ints) -> None:
        from scipy import sparse

        self.plain, self.x = likelihood, likelihood.matrix()
        self.members = np.ascontiguousarray(groupings[likelihood.order].T)
        self.sizes = sizes
        self.starts, (count, rows) = np.r_[0, np.cumsum(self.sizes)], self.members.shape
        places = (self.members.T + self.starts[:-1]).ravel()
        self.z = sparse.csr_array(
            (np.ones(len(places)), places, np.arange(0, len(places) + 1, count)), (rows, self.starts[-1])
        )

    def by_grouping(self, values: Floats) -> Floats:
        """Sums of the groups' values."""
        return np.add.reduceat(values, self.starts[:-1])

    def point(self, theta: Floats, intercepts: Floats, block: Floats) -> Point:
        eta = self.plain.data.offset + theta @ self.x + self.z @ intercepts
        return Point(theta, intercepts, eta, *self.plain.given(block).derivatives(eta))

    def linearised(self, at: Point, sds: Floats) -> Linearisation:
        """The groupings with most groups are eliminated first, so nested ones leave the factor sparse."""
        from scipy.sparse import diags_array
        from scipy.sparse.linalg import splu

        precision, weighted = np.repeat(sds**-2.0, self.sizes), self.z.T * at.weights
        order = np.argsort(-np.repeat(self.sizes, self.sizes), kind="stable")
        block = (weighted @ self.z + diags_array(precision)).tocsr()[order][:, order].tocsc()
        sides = np.c_[-(weighted @ self.x.T), self.z.T @ at.score - precision * at.intercepts]
        sides[order] = splu(block, "NATURAL", diag_pivot_thresh=0).solve(sides[order])
        follow, step = sides[:, :-1], sides[:, -1]
        likelihood = self.plain.with_matrix(self.x + (self.z @ follow).T, self.plain.data.offset)
        information = likelihood.gram(at.weights) if likelihood.curvature else likelihood.information(at.eta)
        information += follow.T * precision @ follow
        gradient = likelihood.project(at.score) - precision * at.intercepts @ follow
        quadratic = Quadratic(gradient + information @ at.theta, information)
        return Linearisation(follow, likelihood, quadratic, at.intercepts - follow @ at.theta + step)

    def informed(self, at: Point, sds: Floats) -> Floats:
        """The share of each intercept's variance that its rows remove, given the rest."""
        curvature = self.z.T @ at.weights
        return curvature / (curvature + np.repeat(sds**-2.0, self.sizes))

    def mode(self, parameters: Parameters, scale: float, theta: Floats, variances: Floats) -> tuple[Point, Floats]:
        """Newton's steps in turn with MacKay's for all the variances. It returns the intercepts' SDs too."""
        block, sds = self.plain.data.outcome.block, np.full(len(self.sizes), scale / 2)
        at = self.point(theta, np.zeros(self.starts[-1]), block)
        for _ in range(25):
            follow, _, quadratic, residuals = self.linearised(at, sds)
            theta, _, deviations, informed = parameters.normal_posterior(quadratic, variances)
            step, moved = theta - at.theta, residuals + follow @ theta - at.intercepts
            change = step @ self.x + self.z @ moved
            share = min(1, _LARGEST_STEP / max(np.abs(change).max(), 1e-9)) if self.plain.separable else 1
            at = self.point(at.theta + share * step, at.intercepts + share * moved, block)
            variances = parameters.prior.variances_given(deviations, informed)
            squares = self.by_grouping(at.intercepts**2) / (self.by_grouping(self.informed(at, sds)) + 1e-9)
            sds = np.maximum(np.sqrt(squares), _LEAST_SD * scale) if share == 1 else sds
            if at.weights @ change**2 < 1 + 1e-3 * len(moved):
                break
        return at, sds

    def shifts(self) -> tuple[Ints, Floats]:
        """The labels and signs of `Groups`: for each pair of groupings and, with no intercept, for each alone."""
        grouping, labels, signs = np.repeat(np.arange(len(self.sizes)), self.sizes), [], []
        for f, other in combinations(range(len(self.sizes)), 2):
            labels.append(own := np.zeros(len(grouping), np.int64))
            for each in f, other:
                own[self.starts[each] + self.members[each]] = connected(self.members[[f, other]].T)
            signs.append((grouping == f) * 1.0 - (grouping == other))
        for f in range(len(self.sizes) if len(self.x) == len(self.plain.centre) else 0):
            labels.append(np.zeros(len(grouping), np.int64))
            signs.append((grouping == f) * 1.0)
        shape = -1, len(grouping)
        return np.array(labels, np.int64).reshape(shape), np.array(signs, float).reshape(shape)
