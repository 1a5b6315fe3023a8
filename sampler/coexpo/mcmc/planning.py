"""What all chains of a problem will do: the tuned moves and, if the posterior has several modes, a way to each."""

import math
import zlib
from typing import NamedTuple

import numpy as np

from coexpo.diagnostics.modes import Conflict
from coexpo.families.likelihood import Likelihood
from coexpo.mcmc.conflict import cancelling, marginals, unexplained
from coexpo.mcmc.geometry import Parameters
from coexpo.mcmc.kernels import Kernel
from coexpo.mcmc.kernels.gibbs import GibbsKernel
from coexpo.mcmc.kernels.mode_jumping import ModeJumping
from coexpo.mcmc.kernels.surrogate import SurrogateKernel
from coexpo.mcmc.modes import data_alone, find_peaks, peak_at
from coexpo.mcmc.pilot import Pilot, tune, with_block_moves, with_rescues
from coexpo.mcmc.random_intercepts.linearising import GroupedLikelihood
from coexpo.mcmc.random_intercepts.pilot import GroupPilot, conflict_with_groups
from coexpo.mcmc.random_intercepts.walker import GroupPlan
from coexpo.mcmc.space import Space
from coexpo.mcmc.transition import Move
from coexpo.numerics.blas import one_thread
from coexpo.numerics.distributions import HalfT
from coexpo.priors.frame import Frame

KERNELS: dict[str, Kernel] = {"gibbs": GibbsKernel()}
"""Those that a spec can choose in place of the surrogate kernel."""


class Plan(NamedTuple):
    """Chains are moved by `kernel`. They start on the `surrogate` or, if there are `starts`, from each in turn."""

    surrogate: SurrogateKernel
    kernel: Kernel
    conflict: Conflict | None = None
    starts: tuple[tuple[Frame, Space], ...] = ()
    groups: GroupPlan | None = None

    @property
    def fingerprint(self) -> int:
        """Another processor type or release can fit a slightly different surrogate."""
        space = self.surrogate.space
        return zlib.crc32(space.geometry.origin.tobytes() + space.target.linear.tobytes())


@one_thread
def make_group_plan(grouped: GroupedLikelihood, parameters: Parameters, prior: HalfT) -> Plan:
    tuned = tune(pilot := GroupPilot(grouped, parameters, prior))
    last = pilot.walker.plan._replace(sds=pilot.walker.state.sds, residuals=pilot.walker.state.residuals)
    return Plan(tuned.kernel, tuned.kernel, conflict_with_groups(pilot), groups=last)


@one_thread
def make_plan(likelihood: Likelihood, parameters: Parameters, rows: int, kernel: str) -> Plan:
    tuned, prior, chosen = tune(Pilot(likelihood, parameters)), marginals(parameters), KERNELS.get(kernel)
    theta, information, likelihood = tuned.theta, tuned.quadratic.precision, tuned.likelihood
    steps, pooled = unexplained(likelihood, theta, information, rows), cancelling(parameters, theta, information)
    plan = Plan(tuned.kernel, chosen or tuned.kernel)
    if not steps and not len(pooled) and prior.surprise(theta).max() < 1:
        return plan
    estimate, covariance = data_alone(likelihood, theta, information)
    pilot = peak_at(parameters, theta, tuned.quadratic, tuned.frame)
    peaks, masses, live = find_peaks(likelihood, parameters, pilot, estimate, steps, pooled), np.zeros(1), [0]
    if len(peaks) > 1:
        moves = with_block_moves(with_rescues(Move(1, 2, math.pi / 2), 0.3), likelihood)
        jumping = ModeJumping(likelihood, parameters, peaks, moves, chosen)
        masses, live = jumping.log_masses[:, 0], jumping.live
        if len(live) > 1:
            plan = plan._replace(kernel=jumping, starts=tuple((peaks[m].frame, jumping.modes[m].space) for m in live))
        else:
            del plan, jumping, tuned
            tuned = tune(Pilot(likelihood, parameters, peaks[live[0]]))
            plan = Plan(tuned.kernel, chosen or tuned.kernel, starts=((tuned.frame, tuned.kernel.space),))
            steps = unexplained(tuned.likelihood, tuned.theta, tuned.quadratic.precision, rows)
    surprise = prior.surprise(estimate, covariance)
    least = min(1, max(0.9 * surprise.max(), 0.5)) if steps or len(live) > 1 else 1
    columns = [j for j in np.argsort(-surprise, kind="stable").tolist() if surprise[j] >= least]
    conflict = Conflict(
        columns=columns,
        estimates=estimate[columns].tolist(),
        means=likelihood.centre.tolist(),
        centres=[peak.theta.tolist() for peak in peaks],
        sds=np.max([peak.sd for peak in peaks], axis=0).tolist(),
        shares=np.exp(masses - np.logaddexp.reduce(masses)).tolist(),
        live=live,
    )
    return plan._replace(conflict=conflict)
