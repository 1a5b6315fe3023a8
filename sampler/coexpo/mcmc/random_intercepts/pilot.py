"""The pilot run of a model with random intercepts."""

from typing import Any

import numpy as np

from coexpo.diagnostics.modes import Conflict
from coexpo.mcmc.conflict import marginals
from coexpo.mcmc.geometry import Parameters
from coexpo.mcmc.modes import peak_at
from coexpo.mcmc.pilot import Pilot, with_block_moves
from coexpo.mcmc.random_intercepts.linearising import GroupedLikelihood, Point
from coexpo.mcmc.random_intercepts.moves import CENTRE, KICKS, SPREAD, STEP, Groups
from coexpo.mcmc.random_intercepts.walker import GroupPlan, GroupWalker
from coexpo.mcmc.transition import Move
from coexpo.mcmc.walker import make_space
from coexpo.numerics.arrays import Floats
from coexpo.numerics.distributions import HalfT

_SAMPLES, _TRIES = 24, 16
_QUADRATIC_STRIDE = 3  # there theta hardly depends on the intercepts, and one move renews them
_SUSPECT = 0.5  # of what is surprising


class GroupPilot(Pilot):
    walker: GroupWalker

    def __init__(self, grouped: GroupedLikelihood, parameters: Parameters, prior: HalfT) -> None:
        self.grouped, self.prior, self.shifts = grouped, prior, grouped.shifts()
        self.settings = np.zeros((len(grouped.sizes), 4))
        super().__init__(grouped.plain, parameters)

    def first_fit(self) -> None:
        """The intercepts start as a draw from their normal approximation, since their mode is no typical point."""
        grouped, parameters = self.grouped, self.walker.parameters
        start = grouped.plain.start, parameters.prior.stand_in_variances()
        self.mode, sds = grouped.mode(parameters, self.prior.scale, *start)
        spread = np.repeat(sds, grouped.sizes) * np.sqrt(1 - grouped.informed(self.mode, sds))
        intercepts = self.mode.intercepts + spread * self.walker.rng.standard_normal(len(spread))
        self.settings[:, KICKS] = 2 * grouped.plain.separable
        self._fit_at(self.mode, np.log(sds)[None], self.mode.theta, intercepts, sds)

    def _fit_at(self, mean: Point, log_sds: Floats, theta: Floats, intercepts: Floats, sds: Floats) -> None:
        """Linearise at the `mean` of some draws, and put the walker at the rest of the arguments."""
        grouped, old, centre, p = self.grouped, self.walker, log_sds.mean(axis=0), len(theta)
        follow, likelihood, self.quadratic, _ = grouped.linearised(mean, np.exp(centre))
        basis, triangles = np.zeros((p, len(follow))), np.zeros((len(centre), p, p))
        for f, (first, stop) in enumerate(zip(grouped.starts, grouped.starts[1:], strict=False)):
            q, r = np.linalg.qr(follow[first:stop])
            basis[: len(r), first:stop], triangles[f, : len(r)] = q.T, r
        known = np.minimum((2 * grouped.by_grouping(grouped.informed(mean, np.exp(centre)) ** 2) + 1e-9) ** -0.5, 1)
        self.settings[:, [CENTRE, SPREAD, STEP]] = np.c_[
            centre, 1.15 * np.maximum(known, log_sds.std(axis=0)), 2 * known
        ]
        groups = Groups(
            members=grouped.members,
            starts=grouped.starts,
            weights=mean.weights,
            curvature=grouped.z.T @ mean.weights,
            linear=grouped.z.T @ (mean.score + mean.weights * mean.eta),
            basis=basis,
            triangles=triangles.reshape(-1, p),
            shifts=self.shifts[0],
            signs=self.shifts[1],
            prior=np.array(self.prior, float),
            settings=self.settings,
            stride=1 if likelihood.separable else _QUADRATIC_STRIDE,
        )
        plan = GroupPlan(likelihood, groups, follow, sds, intercepts - follow @ theta)
        self.walker = GroupWalker(plan, old.parameters, old.frame, old.z, old.rng)
        space = make_space(likelihood, old.parameters, self.quadratic, kicks=True)
        mapping, origin, penalty, penalty_origin = space.geometry
        penalty = np.r_[penalty, groups.triangles @ mapping[:, :p].T]
        penalty_origin = np.r_[penalty_origin, groups.triangles @ origin[:p]]
        self.space = space._replace(geometry=space.geometry._replace(penalty=penalty, penalty_origin=penalty_origin))
        self.walker.enter(self.space)
        self.space, self.theta = self.walker.with_block_fitted(self.space), mean.theta

    def work(self, move: Move) -> float:
        groups = self.walker.plan.groups
        passes = (self.settings[:, KICKS] + 5).sum() * len(groups.weights) * (self.grouped.plain.row_work + 15)
        return super().work(move) + (2 * self.pass_work + passes) / groups.stride

    def shrink(self, rounds: int) -> None:
        """The first fit has done so."""

    def refit(self, moves: tuple[Move, ...], weight: float) -> None:
        """In stages, until the SDs have settled, as the first approximation can be far off in small groups."""
        p, count = self.walker.parameters.p, len(self.settings)
        length = self.walker.plan.groups.stride * int(np.clip(3e8 / _SAMPLES / self.work(moves[0]), 2, 8))
        for _ in range(6):
            self._choose_group_kicks(moves)
            totals, log_sds, walker = list(map(np.zeros_like, self.mode)), [], self.walker
            walker.walk(self.space, with_block_moves(moves, walker.likelihood), length * _SAMPLES // 3)
            for _ in range(_SAMPLES):
                trace = walker.walk(self.space, with_block_moves(moves, walker.likelihood), length).parameters
                here = self.grouped.point(trace[-1, :p].copy(), walker.intercepts(trace[-1]), walker.frame.block)
                totals = [total + each / _SAMPLES for total, each in zip(totals, here, strict=True)]
                log_sds.append(np.log(trace[:, -count:]))
            earlier, spread = self.settings[:, CENTRE].copy(), self.settings[:, SPREAD].copy()
            self._fit_at(Point._make(totals), np.concatenate(log_sds), here.theta, here.intercepts, walker.state.sds)
            if (np.abs(self.settings[:, CENTRE] - earlier) < 1.5 * spread).all():
                break
        self._choose_group_kicks(moves)

    def _choose_group_kicks(self, moves: tuple[Move, ...]) -> None:
        """About the fewest at which most rotations are accepted."""
        kicks, accepted, stride = self.settings[:, KICKS], self.walker.state.counts[1:], self.walker.plan.groups.stride
        kicks[:] = np.maximum(kicks - 1, 0)
        for _ in range(8):
            accepted[:] = 0
            self.walker.walk(self.space, moves, _TRIES * stride)
            if not (poor := accepted < 0.7 * _TRIES).any():
                break
            kicks[poor] = np.ceil(1.3 * kicks[poor] + 0.1 + 2 * (accepted[poor] < 0.3 * _TRIES))


def conflict_with_groups(pilot: GroupPilot) -> Conflict | None:
    """Chains cannot jump between modes here. So if the likelihood's side has another, it is listed as one to visit."""
    grouped, parameters, (linear, information) = pilot.grouped, pilot.walker.parameters, pilot.quadratic
    covariance: Any = np.linalg.inv(information + np.diag(1e-10 * information.diagonal() + np.finfo(float).tiny))
    estimate, prior = pilot.theta + covariance @ (linear - information @ pilot.theta), marginals(parameters)
    if (surprise := prior.surprise(estimate, covariance)).max() < _SUSPECT:
        return None
    wide = parameters.prior.variances_given(parameters.deviations(estimate), np.ones(parameters.k))
    points = pilot.mode, grouped.mode(parameters, pilot.prior.scale, estimate, wide)[0]
    near, far = (peak_at(parameters, each.theta, pilot.quadratic, pilot.walker.frame) for each in points)
    peaks = [near, far] if far.is_apart_from(near) else [near]
    columns = np.flatnonzero(surprise >= (_SUSPECT if len(peaks) > 1 else 1)).tolist()
    centres, sds = [peak.theta.tolist() for peak in peaks], np.maximum(near.sd, far.sd).tolist()
    shares, live = [1 / len(peaks)] * len(peaks), list(range(len(peaks)))
    return Conflict(columns, estimate[columns].tolist(), grouped.plain.centre.tolist(), centres, sds, shares, live)
