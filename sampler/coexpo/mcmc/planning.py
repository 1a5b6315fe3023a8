"""What all chains of a problem will do: the tuned moves and, if the posterior has several modes, a way to each."""

import math
import zlib
from typing import NamedTuple

import numpy as np

from coexpo.families.likelihood import Likelihood
from coexpo.mcmc.conflict import cancelling, marginals, unexplained
from coexpo.mcmc.geometry import Parameters
from coexpo.mcmc.kernels.mode_jumping import Jumper
from coexpo.mcmc.modes import data_alone, find_peaks, peak_at
from coexpo.mcmc.pilot import tune, with_rescues
from coexpo.mcmc.space import Space
from coexpo.mcmc.transition import Move
from coexpo.model import Conflict
from coexpo.numerics.blas import one_thread
from coexpo.priors.frame import Frame


class Plan(NamedTuple):
    """`thinning` moves make a draw, which takes about `work` and is worth about `efficiency` independent ones.

    Chains start from each of `starts` in turn, if there are any, and the `jumper` takes them between those.
    """

    space: Space
    moves: tuple[Move, ...]
    warmup_moves: tuple[Move, ...]
    thinning: int
    work: float
    efficiency: float
    conflict: Conflict | None = None
    starts: tuple[tuple[Frame, Space], ...] = ()
    jumper: Jumper | None = None

    @property
    def fingerprint(self) -> int:
        """Another processor type or release can fit a slightly different surrogate."""
        return zlib.crc32(self.space.geometry.origin.tobytes() + self.space.target.linear.tobytes())


@one_thread
def make_plan(likelihood: Likelihood, parameters: Parameters, rows: int) -> Plan:
    tuned, prior = tune(likelihood, parameters), marginals(parameters)
    theta, information = tuned.theta, tuned.quadratic.precision
    steps, pooled = unexplained(likelihood, theta, information, rows), cancelling(parameters, theta, information)
    if not steps and not len(pooled) and prior.surprise(theta).max() < 1:
        return Plan(*tuned.schedule)
    estimate, covariance = data_alone(likelihood, theta, information)
    pilot = peak_at(parameters, theta, tuned.quadratic, tuned.frame)
    peaks = find_peaks(likelihood, parameters, pilot, estimate, steps, pooled)
    plan, masses, live = Plan(*tuned.schedule), np.zeros(1), [0]
    if len(peaks) > 1:
        jumper = Jumper(likelihood, parameters, peaks, with_rescues(Move(1, 2, math.pi / 2), 0.3))
        masses, live = jumper.log_masses[:, 0], jumper.live
        if len(live) > 1:
            starts = tuple((peaks[m].frame._replace(weight=np.ones(1)), jumper.modes[m].space) for m in live)
            plan = plan._replace(starts=starts, jumper=jumper)
        else:
            del plan, jumper, tuned
            tuned = tune(likelihood, parameters, peaks[live[0]])
            plan = Plan(*tuned.schedule, starts=((tuned.frame, tuned.schedule[0]),))
            steps = unexplained(likelihood, tuned.theta, tuned.quadratic.precision, rows)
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
