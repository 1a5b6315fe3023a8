"""A pilot run that fits the surrogate and chooses the moves. Every chain of a problem shares the result.

It has a seed of its own and weighs counted work, never the clock, so the model alone fixes its result. Work is counted
in multiply-adds of a pass over the rows, of which a core does about ten in a nanosecond.
"""

import math
from typing import NamedTuple

import numpy as np

from coexpo.families.likelihood import Likelihood
from coexpo.families.row_blocks import CACHED_CELLS
from coexpo.mcmc.geometry import Parameters, Quadratic
from coexpo.mcmc.kernels.surrogate import SurrogateKernel
from coexpo.mcmc.modes import Peak
from coexpo.mcmc.quadratics import at_mode, averaged, given_weights
from coexpo.mcmc.transition import BLOCK, LOCAL, UNTESTED, Move
from coexpo.mcmc.walker import Walker, make_space
from coexpo.numerics.arrays import Floats
from coexpo.priors.frame import Frame

# Past a right angle successive draws are negatively correlated, which helps means and costs the tails a little. At this
# one the tails' effective sample size is about half of the bulk's; the stopping rule asks for 0.4.
_ANGLE = 1.95
_KICKS = (0, 1, 2, 3, 4, 6, 8, 12, 16, 24)
_STAGE_WORK = 3e7
_REFIT_WEIGHTS = (0.9, 0.5, 0.4, 0.3, 0.25, 0.2)
_CHEAP_DRAW_WORK = 1e6


class Tuning(NamedTuple):
    """The kernel, and where the pilot settled, with the likelihood given the block there and its quadratic."""

    kernel: SurrogateKernel
    theta: Floats
    frame: Frame
    likelihood: Likelihood
    quadratic: Quadratic


def with_rescues(main: Move, share: float) -> tuple[Move, ...]:
    """Add moves that free a chain where `main` sticks. Each suits another way in which a surrogate can be wrong."""
    kicks = max(main.kicks, 2)
    rescues = (
        Move(0, kicks + 1, math.pi / 2, share * 0.25),  # in a tail that is heavier than the surrogate's
        Move(0, 4 * kicks, 1.5 * math.pi, share * 0.04),  # far out in such a tail
        Move(0, 0, math.pi / 2, share * 0.05),  # on a slope that is too steep for kicks
        Move(0, 2, 0.4 / kicks, share * 0.06),
        Move(min(main.rounds, 0.1), 0, 0, share * 0.25),  # where only a few labels can change at once
        Move(0, 0, 0, share * 0.35, LOCAL),  # where the surrogate misleads the prior
    )
    return (main._replace(share=1 - share), *rescues)


def _adding(moves: tuple[Move, ...], other: Move) -> tuple[Move, ...]:
    return (*(move._replace(share=move.share * (1 - other.share)) for move in moves), other)


def with_block_moves(moves: tuple[Move, ...], likelihood: Likelihood) -> tuple[Move, ...]:
    if not likelihood.block.names:
        return moves
    return _adding(_adding(moves, Move(0, 0, _ANGLE, 0.4, BLOCK)), Move(0, 0, 0, 0.15, BLOCK))


def _mobility(thetas: Floats) -> float:
    """The acceptance rate if rejections came independently. Long runs of them make it lower."""
    moved = np.flatnonzero((thetas[1:] != thetas[:-1]).any(axis=1)) + 1
    stays = np.diff(np.r_[0, moved, len(thetas)])
    return float(2 / (1 + stays @ stays / stays.sum()))


def _efficiency(mobility: float) -> float:
    """Effective draws a move. The exponent is fitted to runs on the benchmark workloads."""
    lag = 1 - mobility**2.3 * (1 - math.cos(_ANGLE))
    return (1 - lag) / (1 + lag)


def _autocorrelation_time(effects: Floats) -> float:
    """The longest among the effects and their zeros, by means of batches of 8 draws, and so at most 8."""
    zeros = effects == 0
    draws = np.c_[effects[:, zeros.mean(axis=0) < 0.95], zeros[:, zeros.var(axis=0) > 0.04]]
    between = draws.reshape(len(draws) // 8, 8, -1).mean(axis=1).var(axis=0)
    return float(np.max(8 * between / draws.var(axis=0), initial=1))


class Pilot:
    """It starts from the prior's side, or from a `peak`."""

    def __init__(self, likelihood: Likelihood, parameters: Parameters, peak: Peak | None = None) -> None:
        rng = np.random.default_rng(0)
        z = rng.standard_normal(len(parameters.offset))
        frame = peak.frame.duplicate() if peak else parameters.prior.start(rng)
        self.walker, self.peak = Walker(likelihood, parameters, frame, z, rng), peak
        columns, rows = likelihood.columns.shape
        reading = columns * (2 if columns * rows > CACHED_CELLS else 1)
        self.pass_work = rows * (reading + likelihood.row_work) + (columns + 70) ** 2
        self.least = 16 + parameters.p // 25
        self.length = max(self.least, min(int(_STAGE_WORK / self.pass_work), 600))
        self.first_fit()

    def first_fit(self) -> None:
        likelihood, parameters = self.walker.likelihood, self.walker.parameters
        rows = len(likelihood.data.offset)
        if likelihood.block.precision:
            self.fit(given_weights(likelihood, np.zeros(rows), np.full(rows, likelihood.block.precision)))
        elif self.peak:
            self.fit(self.peak.quadratic)
        else:
            self.fit(at_mode(likelihood, parameters, parameters.prior.stand_in_variances()))

    @property
    def round_work(self) -> float:
        return self.walker.parameters.prior.work(self.walker.frame)

    def work(self, move: Move) -> float:
        setup = self.walker.parameters.prior.setup_work * bool(move.rounds)
        return self.pass_work * (1 + 0.7 * move.kicks) + self.round_work * move.rounds + setup

    def fit(self, quadratic: Quadratic) -> None:
        self.quadratic = quadratic
        self.space = make_space(self.walker.likelihood, self.walker.parameters, quadratic, kicks=True)
        self.walker.enter(self.space)
        self.space = self.walker.with_block_fitted(self.space)

    def refit(self, moves: tuple[Move, ...], weight: float) -> None:
        """The earlier surrogate keeps some weight: a short run can miss the rare places that are steep."""
        count = int(np.clip(4 * _STAGE_WORK / self.work(moves[0]), 1.5 * self.least, 2 * self.length))
        thetas = self.walker.walk(self.space, moves, count).parameters[:, : self.walker.parameters.p]
        del self.space  # so that two single-precision matrices never exist at once
        latest = averaged(self.walker.likelihood, thetas[: count // 8 : -max(1, count // 100)])
        self.theta = thetas[count // 8 :].mean(axis=0)
        self.fit(Quadratic._make(old + weight * (new - old) for old, new in zip(self.quadratic, latest, strict=True)))

    def shrink(self, rounds: int) -> None:
        """With many effects, a variance that starts too large overfits the mode. Refit it as the surrogate suggests."""
        likelihood, parameters = self.walker.likelihood, self.walker.parameters
        prior, variances = parameters.prior, parameters.prior.stand_in_variances()
        for _ in range(4 if 10 * prior.k > len(likelihood.data.offset) > 300 else 0):
            trace = self.walker.walk(self.space, [Move(rounds, 0, math.pi / 2, kind=UNTESTED)], 16)
            effects = trace.parameters[8:, : prior.k] / prior.effects.units
            shrinkage = np.mean((effects - prior.effects.mean) ** 2 / variances)
            if shrinkage > 0.7:
                break
            variances = variances * max(float(shrinkage), 0.05)
            self.fit(at_mode(likelihood, parameters, variances))

    def choose_rounds(self) -> int:
        """The rounds a pass that give most for their work, from how fast the prior's moves mix on the surrogate."""
        prior = self.walker.parameters.prior
        if prior.rounds or not self.round_work or prior.most_rounds == 1:
            return prior.rounds or int(self.round_work > 0)
        least = int(0.3 * self.pass_work / self.round_work)  # a short run can hide slow mixing, and this costs little
        rounds = 1
        while True:
            trace = self.walker.walk(self.space, [Move(rounds, 0, math.pi / 2, kind=UNTESTED)], 288)
            time = _autocorrelation_time(trace.parameters[32:, : prior.k])
            if time < 4.5 or 288 * rounds * self.round_work > max(40 * _STAGE_WORK, 30 * self.pass_work):
                break
            rounds *= 3
        options = np.arange(1, 10 * rounds if time > 2 else rounds + 1)
        rates = np.tanh(options / (rounds * time)) / (self.pass_work + options * self.round_work)
        return min(max(int(options[np.argmax(rates)]), least), prior.most_rounds)

    def choose_kicks(self, rounds: int) -> tuple[Move, float]:
        """The move that gives most for its work, and its mobility."""
        best, best_rate, best_mobility = Move(rounds, 0, _ANGLE), 0.0, 0.0
        for kicks in _KICKS:
            move = Move(rounds, kicks, _ANGLE)
            if _efficiency(1.0) / self.work(move) <= best_rate * 1.15:
                break
            count = int(np.clip(2 * _STAGE_WORK / self.work(move), self.least, self.length))
            mobility = _mobility(self.walker.walk(self.space, [move], count).parameters[:, : self.walker.parameters.p])
            rate = _efficiency(mobility) / self.work(move) * min(1, mobility / 0.4) ** 2
            if rate > best_rate:
                best, best_rate, best_mobility = move, rate, mobility
        if rounds and best_mobility < 0.2:  # kicks cannot help with the prior's moves, so let the rest choose them
            best = self.choose_kicks(0)[0]._replace(rounds=rounds)
        return best, best_mobility

    def settle(self, rounds: int) -> tuple[Move, float]:
        """Refit the surrogate until it is good, and return the best move on it, with its mobility."""
        main, mobility = self.choose_kicks(rounds)
        for weight in _REFIT_WEIGHTS:
            self.refit(with_rescues(main, min(1 - mobility, 0.6)), weight)
            earlier, (main, mobility) = (main, mobility), self.choose_kicks(rounds)
            most_kicks = 4 if weight > 0.45 else 12  # a posterior that still needs many will go on needing them
            if all(move.kicks <= most_kicks and moving > 0.5 for move, moving in (earlier, (main, mobility))):
                break
        return main, mobility


def tune(pilot: Pilot) -> Tuning:
    likelihood, parameters, peak = pilot.walker.likelihood, pilot.walker.parameters, pilot.peak
    rounds = pilot.choose_rounds()
    if peak:  # untested moves may have left it
        pilot.walker.frame = peak.frame.duplicate()
        pilot.walker.enter(pilot.space)
    if likelihood.block.precision:
        moves = warming = _adding(with_rescues(Move(rounds, 0, _ANGLE), 0.1), Move(0, 0, 0, 0.5, BLOCK))
        efficiency = 0.05
        theta = pilot.walker.walk(pilot.space, moves, 300).parameters[100:, : parameters.p].mean(axis=0)
        quadratic = averaged(likelihood, theta[None])
    else:
        if rounds and not peak:
            pilot.shrink(rounds)
        main, mobility = pilot.settle(rounds)
        theta, quadratic = pilot.theta, pilot.quadratic
        share = float(np.clip(1.2 * (1 - mobility) ** 1.5, 0.04, 0.75))
        moves, warming = with_rescues(main, share), with_rescues(main, max(share, 0.4))
        efficiency = _efficiency(mobility) * (1 - share)
        # Where the effects can fit every row, the posterior has the prior's far tail, which a pilot seldom sees and
        # only local moves reach. It carries weight in small studies alone, and there many moves a draw cost little.
        separable = likelihood.separable and (mobility < 0.6 or len(likelihood.data.offset) < 3 * parameters.p)
        if separable and rounds and pilot.pass_work + parameters.prior.setup_work < _CHEAP_DRAW_WORK / 10:
            moves = warming = _adding(moves, Move(0, 0, 0, 0.7, LOCAL))
            efficiency = min(0.3 * efficiency, pilot.pass_work / _CHEAP_DRAW_WORK)
        moves, warming = with_block_moves(moves, likelihood), with_block_moves(warming, likelihood)
        efficiency *= 0.25 if likelihood.block.names else 1
    thinning = int(np.clip(0.5 / efficiency, 1, 100))
    work = thinning * sum(move.share * pilot.work(move) for move in moves)
    kernel = SurrogateKernel(pilot.space, moves, warming, thinning, work, thinning * efficiency)
    return Tuning(kernel, theta, pilot.walker.frame, pilot.walker.likelihood, quadratic)
