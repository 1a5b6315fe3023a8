"""A pilot run that fits the surrogate and chooses the moves. Every chain of a problem shares the result.

It has a seed of its own and weighs counted work, never the clock, so the model alone fixes its result. Work is counted
in multiply-adds of a pass over the rows, of which a core does about ten in a nanosecond.
"""

import math
from typing import NamedTuple

import numpy as np

from coexpo.chains.geometry import Parameters, Quadratic
from coexpo.chains.transition import Move, Space
from coexpo.chains.walker import Walker, make_space
from coexpo.likelihoods.base import Likelihood
from coexpo.likelihoods.maximum import climb
from coexpo.model import Floats
from coexpo.priors.base import typical_variances

# Past a right angle successive draws are negatively correlated, which helps means and costs the tails a little. At this
# one the tails' effective sample size is about 0.4 of the bulk's, as the stopping rule asks.
ANGLE = 1.95
_KICKS = (0, 1, 2, 3, 4, 6, 8, 12, 16, 24, 32)
_STAGE_WORK = 3e7


class Plan(NamedTuple):
    """`thinning` moves make a draw, which takes about `work`. `efficiency` is the expected effective draws a draw."""

    space: Space
    moves: tuple[Move, ...]
    thinning: int
    work: float
    efficiency: float


def pass_work(likelihood: Likelihood) -> float:
    columns, rows = likelihood.data.columns.shape
    return rows * (columns + likelihood.row_work) + (columns + 50) ** 2


def at_mode(likelihood: Likelihood, parameters: Parameters) -> Quadratic:
    """The likelihood's expansion at the posterior mode under a normal stand-in for the prior."""
    effects, k, p = parameters.prior.effects, parameters.k, parameters.p
    mean, variance = effects.mean, typical_variances(effects)[effects.variance_group]
    if stage := effects.second_stage:
        mean, variance = mean + stage.z @ stage.mean, variance + stage.z**2 @ stage.variance
    rows = parameters.rows[: p - k, :p]
    precision = rows.T @ rows + np.diag(np.r_[1 / variance, np.zeros(p - k)])
    linear = (parameters.means[: p - k] + rows @ parameters.offset[:p]) @ rows + np.r_[mean / variance, np.zeros(p - k)]
    peak = climb(likelihood, precision, lambda x: (x @ (linear - precision @ x / 2), linear - precision @ x), 0.05)
    return Quadratic(peak.expansion.gradient + peak.information @ peak.theta, peak.information)


def averaged(likelihood: Likelihood, thetas: Floats) -> Quadratic:
    """The quadratic whose gradient and Hessian are the likelihood's, on average over posterior draws."""
    gradient, weights, centre = np.zeros(thetas.shape[1]), np.zeros(len(likelihood.data.offset)), thetas.mean(axis=0)
    for theta in thetas:
        expansion = likelihood.expand(theta.copy())
        gradient += expansion.gradient / len(thetas)
        if likelihood.weights:
            weights += likelihood.weights(expansion.eta) / len(thetas)
    precision = likelihood.gram(weights) if likelihood.weights else likelihood.information(centre, weights)
    return Quadratic(gradient + precision @ centre, precision)


def _efficiency(acceptance: float) -> float:
    """Effective draws a move. Rejections come in runs, so they count for more than their share."""
    lag = 1 - acceptance**1.5 * (1 - math.cos(ANGLE))
    return (1 - lag) / (1 + lag)


class _Pilot:
    def __init__(self, likelihood: Likelihood, parameters: Parameters) -> None:
        rng = np.random.default_rng(0)
        z = rng.standard_normal(len(parameters.offset))
        self.walker = Walker(likelihood, parameters, parameters.prior.start(rng), z, rng)
        self.pass_work = pass_work(likelihood)
        self.length = int(np.clip(_STAGE_WORK / self.pass_work, 16, 400))
        self.space = self.refit(at_mode(likelihood, parameters))

    @property
    def round_work(self) -> float:
        return self.walker.parameters.prior.work(self.walker.frame)

    def refit(self, quadratic: Quadratic) -> Space:
        space = make_space(self.walker.likelihood, self.walker.parameters, quadratic, kicks=True)
        self.walker.enter(space)
        return space

    def work(self, move: Move) -> float:
        return self.pass_work * (1 + 0.8 * move.kicks) + self.round_work * move.rounds

    def memory(self) -> float:
        """The rounds that the prior's moves take to forget where they were, by batch means on the surrogate."""
        if not self.round_work:
            return 0.0
        rounds, k = 1.0, self.walker.parameters.k
        while True:
            trace = self.walker.walk(self.space, [Move(rounds, 0, math.pi / 2, tested=False)], 300).parameters
            draws = np.c_[trace[44:, :k], trace[44:, :k] == 0]
            variance, between = draws.var(axis=0), draws.reshape(32, 8, -1).mean(axis=1).var(axis=0)
            varying = variance > np.r_[np.zeros(k), np.full(k, 0.05)]
            ratio = 8 * np.quantile(between[varying] / variance[varying], 0.9) / 1.3 if varying.any() else 1.0
            if ratio < 4 or 300 * rounds * self.round_work > 50 * _STAGE_WORK:
                return rounds * max(ratio - 1, 0.0)
            rounds *= 4

    def choose(self, rounds: float) -> tuple[Move, float]:
        """The number of kicks that gives most for its work, and its chance of acceptance."""
        best, best_rate, best_acceptance = Move(rounds, _KICKS[-1], ANGLE), 0.0, 0.0
        for kicks in _KICKS:
            move = Move(rounds, kicks, ANGLE)
            if _efficiency(1.0) / self.work(move) <= best_rate * 1.15:
                break
            acceptance = float(self.walker.walk(self.space, [move], self.length).acceptance.mean())
            rate = _efficiency(acceptance) / self.work(move)
            if acceptance > 0.3 and rate > best_rate:
                best, best_rate, best_acceptance = move, rate, acceptance
        return best, best_acceptance


def with_rescues(main: Move, share: float) -> tuple[Move, ...]:
    """Add moves that free a chain where `main` sticks: with kicks, far, in small steps, and changing few labels."""
    kicks = max(main.kicks, 2)
    rescues = (
        Move(0, kicks + 1, math.pi / 2, share / 2),
        Move(0, 4 * kicks, 1.5 * math.pi, share / 8),
        Move(0, 2, 0.4 / kicks, share / 8),
        Move(min(main.rounds, 0.1), 0, 0.1, share / 4),
    )
    return (main._replace(share=1 - share), *rescues)


def tune(likelihood: Likelihood, parameters: Parameters) -> Plan:
    pilot = _Pilot(likelihood, parameters)
    memory = pilot.memory()
    rounds = max(1, round(memory / 3), round(math.sqrt(memory * pilot.pass_work / pilot.round_work))) if memory else 1
    rounds *= bool(pilot.round_work)
    main, acceptance = pilot.choose(rounds)
    for _ in range(3):
        trace = pilot.walker.walk(pilot.space, with_rescues(main, 1 - acceptance), 2 * pilot.length)
        thetas = trace.parameters[:: -max(1, pilot.length // 50), : parameters.p]
        del pilot.space
        pilot.space = pilot.refit(averaged(likelihood, thetas))
        before, (main, acceptance) = main, pilot.choose(rounds)
        if before.kicks <= 3 and main.kicks <= 3:
            break
    moves = with_rescues(main, float(np.clip((1 - acceptance) / 2, 0.03, 0.3)))
    work = sum(move.share * pilot.work(move) for move in moves)
    return Plan(pilot.space, moves, 1, work, _efficiency(acceptance))
