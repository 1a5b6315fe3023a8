"""A chain in motion, with random intercepts."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from coexpo.families.likelihood import Likelihood
from coexpo.mcmc.geometry import Parameters
from coexpo.mcmc.random_intercepts.moves import SPREAD, Groups, GroupState, run_with_groups
from coexpo.mcmc.space import Space
from coexpo.mcmc.transition import UNTESTED, Move, run
from coexpo.mcmc.walker import Trace, Walker
from coexpo.numerics.arrays import Floats
from coexpo.priors.frame import Frame


class GroupPlan(NamedTuple):
    """`likelihood` is for residuals of zero, and `follow` is A. Chains start near the pilot's `sds` and `residuals`."""

    likelihood: Likelihood
    groups: Groups
    follow: Floats
    sds: Floats
    residuals: Floats


class GroupWalker(Walker):
    """Its traces end with the SDs. Only tested moves are joined by those of the intercepts."""

    def __init__(
        self, plan: GroupPlan, parameters: Parameters, frame: Frame, z: Floats, rng: np.random.Generator
    ) -> None:
        super().__init__(plan.likelihood, parameters, frame, z, rng)
        self.plan, (count, rows), size = plan, plan.groups.members.shape, len(plan.residuals)
        work = np.zeros((2, rows)), np.zeros((8, size)), np.zeros(parameters.p)
        self.state = GroupState(plan.sds.copy(), plan.residuals.copy(), np.zeros(1 + count, np.int64), *work)
        self._buffers = self._buffers._replace(standardised=np.zeros(len(z) - parameters.k + count * parameters.p))

    def disperse(self, by: float) -> None:
        self.state.sds[:] *= np.exp(
            self.plan.groups.settings[:, SPREAD] * self.rng.uniform(-by, by, len(self.state.sds))
        )

    def intercepts(self, theta: Floats) -> Floats:
        return self.state.residuals + self.plan.follow @ theta[: self.parameters.p]

    def latent(self, theta: Floats) -> dict[str, Floats]:
        sds, residuals, counts, *_ = self.state
        return {
            "sds": sds,
            "residuals": residuals,
            "wait": counts[:1].astype(float),
            "intercepts": self.intercepts(theta),
        }

    def resume(self, latent: dict[str, Floats], theta: Floats, same_plan: bool) -> None:
        self.state.sds[:], self.state.counts[:1], self.state.residuals[:] = (
            latent["sds"],
            latent["wait"],
            latent["residuals"],
        )
        if not same_plan:
            self.state.residuals[:] += latent["intercepts"] - self.intercepts(theta)

    def conditional(self) -> Likelihood:
        groups, data = self.plan.groups, self.likelihood.data
        own = self.state.residuals[groups.members + groups.starts[:-1, None]].sum(axis=0)
        return replace(self.likelihood, data=data._replace(offset=data.offset + own))

    def walk(self, space: Space, moves: Sequence[Move], draws: int, thinning: int = 1) -> Trace:
        theta = np.empty(0)
        if moves[0].kind != UNTESTED:
            theta = super().walk(space, [Move(0, 0, 0, kind=UNTESTED)], 1, 0).parameters[0].copy()
        geometry, sds = space.geometry, np.empty((draws, len(self.state.sds)))
        own = space._replace(
            data=space.data._replace(offset=space.data.offset.copy()),
            rough=space.rough._replace(offset=space.rough.offset.copy()),
            geometry=geometry._replace(penalty=geometry.penalty.copy(), penalty_origin=geometry.penalty_origin.copy()),
        )

        def loop(*arguments: object) -> bool:
            return bool(run_with_groups(run.pointer, *arguments, space, self.plan.groups, self.state, theta, sds))

        trace = self._walk(loop, own, moves, draws, thinning)
        return trace._replace(parameters=np.c_[trace.parameters, sds])
