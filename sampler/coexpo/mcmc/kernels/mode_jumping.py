"""Exact moves between the modes of a posterior, and the weight of each mode.

A mode has a surrogate of its own, and a proposal q that is fitted to a run on it: Student's t for the hyperparameters,
the labels that were seen (or else the prior's), and the surrogate's normal law for the coefficients. Every point
belongs to its nearest mode. A jump draws from one mode's q, and is accepted by the ratio of the weights posterior / q.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from coexpo.diagnostics.modes import nearest_mode
from coexpo.families.likelihood import Block, Likelihood
from coexpo.mcmc.geometry import Parameters
from coexpo.mcmc.kernels import Kernel
from coexpo.mcmc.modes import Peak
from coexpo.mcmc.space import Space
from coexpo.mcmc.transition import UNTESTED, Move
from coexpo.mcmc.walker import Trace, Walker, make_space
from coexpo.numerics.arrays import Floats, Ints
from coexpo.priors.base import PriorSampler, log_evidence
from coexpo.priors.frame import Frame

_DEGREES = 8
_UNSEEN_LABELS = 0.1
_FITTING_DRAWS, _WEIGHING_DRAWS = 1500, 60
_JUMPS = 4  # for each draw
_NEGLIGIBLE = 12.0  # nats below another mode


class Proposal:
    """For the prior's state, fitted to pairs of hyperparameters and labels. `frame` has the fixed hyperparameters."""

    def __init__(self, prior: PriorSampler, frame: Frame, states: Sequence[tuple[Floats, Ints]]) -> None:
        self.prior, self.frame, self.labels = prior, frame, [labels for _, labels in states]
        points = np.array([prior.unconstrained(hyperparameters) for hyperparameters, _ in states])
        self.centre, size = points.mean(axis=0), points.shape[1]
        covariance = (points - self.centre).T @ (points - self.centre) / len(points)
        blend = size / (size + len(points) / 10)  # few draws cannot fit many correlations
        self.root = np.linalg.cholesky((1 - blend) * covariance + np.diag(blend * covariance.diagonal() + 1e-12))
        self.inverse = np.linalg.inv(self.root)
        self.seen = Counter(labels.tobytes() for labels in self.labels)

    def draw(self, rng: np.random.Generator) -> Frame:
        frame = self.frame.duplicate()
        frame.labels[:] = self.labels[rng.integers(len(self.labels))]
        spread = math.sqrt(_DEGREES / rng.chisquare(_DEGREES))
        self.prior.constrain(self.centre + spread * self.root @ rng.standard_normal(len(self.root)), frame)
        if rng.random() < _UNSEEN_LABELS:
            self.prior.draw_labels(frame, rng)
        return frame

    def log_ratio(self, frame: Frame) -> float:
        """Of the prior's density over this one's, up to a constant that all modes share."""
        distance = self.inverse @ (self.prior.unconstrained(frame.hyperparameters) - self.centre)
        own = -(_DEGREES + len(distance)) / 2 * math.log1p(distance @ distance / _DEGREES)
        own -= np.log(self.root.diagonal()).sum()
        labels, seen = self.prior.log_prior_of_labels(frame), self.seen[frame.labels.tobytes()] / len(self.labels)
        proposed = np.logaddexp(math.log(_UNSEEN_LABELS) + labels, np.log((1 - _UNSEEN_LABELS) * seen))
        return float(self.prior.log_hyperprior(frame.hyperparameters) - own + labels - proposed)


class Mode(NamedTuple):
    """`log_volume` is that of the surrogate's map from the chain's coordinates to the coefficients."""

    space: Space
    proposal: Proposal
    log_volume: float


class ModeJumping:
    """A kernel for several modes, of which the `live` ones may have weight.

    A draw is a step of the kernel `within`, or else `moves` on any live mode's surrogate, and then some jumps.
    """

    batch = 20

    def __init__(
        self,
        likelihood: Likelihood,
        parameters: Parameters,
        peaks: Sequence[Peak],
        moves: Sequence[Move],
        within: Kernel | None,
    ) -> None:
        # Each mode has its own quadratic, so that needs no weight.
        self.likelihood = replace(likelihood, block=Block()) if likelihood.block.precision else likelihood
        self.parameters, self.moves, self.within = parameters, moves, within
        self.warmup = within.warmup if within else 100
        self.centres = np.array([peak.theta for peak in peaks])
        self.sds = np.max([peak.sd for peak in peaks], axis=0)
        self.modes: list[Mode] = []
        self.log_masses = np.empty((len(peaks), 2))
        rng = np.random.default_rng(0)
        with np.errstate(all="ignore"):
            for number, peak in enumerate(peaks):
                self._survey(number, peak, rng)
        lowest, highest = self.log_masses.T
        order = np.argsort(-lowest, kind="stable").tolist()
        self.live = order[:1] + [number for number in order[1:] if highest[number] > lowest.max() - _NEGLIGIBLE]

    def _home(self, trace: Trace) -> int:
        return int(nearest_mode(trace.parameters[-1, : self.parameters.p], self.centres, self.sds))

    def _step_within(self, number: int, walker: Walker, space: Space, moves: Sequence[Move]) -> None:
        frame, z = walker.frame.duplicate(), walker.z.copy()
        if self._home(walker.walk(space, moves, 1)) != number:
            walker.frame, walker.z = frame, z

    def _survey(self, number: int, peak: Peak, rng: np.random.Generator) -> None:
        """Fit a mode's proposal, and bracket its log mass.

        The mean weight of proposals is seldom much too high, and the harmonic mean weight of posterior draws is seldom
        much too low, both by Markov's inequality. With a good proposal they agree.
        """
        space = make_space(self.likelihood, self.parameters, peak.quadratic, kicks=True)
        frame = peak.frame.duplicate()
        walker = Walker(self.likelihood, self.parameters, frame, np.zeros(len(self.parameters.offset)), rng)
        walker.enter(space)
        space, states = walker.with_block_fitted(space), []
        for _ in range(_FITTING_DRAWS):
            self._step_within(number, walker, space, [Move(2, 0, math.pi / 2, kind=UNTESTED)])
            states.append((walker.frame.hyperparameters.copy(), walker.frame.labels.copy()))
        volume = float(np.linalg.slogdet(space.geometry.mapping)[1])
        proposal = Proposal(self.parameters.prior, walker.frame.duplicate(), states[100:])
        self.modes.append(Mode(space, proposal, volume))
        drawn = []
        for _ in range(_WEIGHING_DRAWS):
            self._step_within(number, walker, space, self.moves)
            drawn.append(self._weigh(number, walker)[0])
        proposed = [self._propose(number, walker)[0] for _ in range(_WEIGHING_DRAWS)]
        later = np.array(drawn[_WEIGHING_DRAWS // 3 :])
        settled = len(np.unique(later)) > len(later) / 4  # a chain that hardly moves is no sample of the posterior
        self.log_masses[number] = _log_mean_exp(np.array(proposed)), -_log_mean_exp(-later) if settled else np.inf

    def _weigh(self, number: int, walker: Walker) -> tuple[float, Trace]:
        """The log weight of a position in a mode's space; minus infinity if it belongs to another mode."""
        mode = self.modes[number]
        trace = walker.walk(mode.space, [Move(0, 0, 0)], 1, thinning=0)
        weight = trace.remainder[0] + log_evidence(walker.frame) + mode.log_volume
        weight += mode.proposal.log_ratio(walker.frame)
        for value, centre, sd in zip(walker.frame.block, *mode.space.block[1:], strict=False):
            weight += math.log(sd) + (_DEGREES + 1) / 2 * math.log1p(((np.log(value) - centre) / sd) ** 2 / _DEGREES)
        return weight if self._home(trace) == number and not math.isnan(weight) else -math.inf, trace

    def _propose(self, number: int, walker: Walker) -> tuple[float, Trace]:
        mode = self.modes[number]
        walker.frame, walker.z = mode.proposal.draw(walker.rng), walker.rng.standard_normal(len(walker.z))
        for j, (centre, sd) in enumerate(zip(*mode.space.block[1:], strict=True)):
            walker.frame.block[j] = np.exp(centre + sd * walker.rng.standard_t(_DEGREES))
        walker.enter(mode.space)
        return self._weigh(number, walker)

    def walk(self, walker: Walker, theta: Floats, draws: int, warming: bool) -> Trace:
        traces, rng, live, walker.likelihood = [], walker.rng, self.live, self.likelihood
        for _ in range(draws):
            if self.within:
                trace = self.within.walk(walker, theta, 1, warming)
            else:
                walker.carry_over(space := self.modes[rng.choice(live)].space, theta)
                trace = walker.walk(space, self.moves, 1, thinning=4)
            walker.carry_over(self.modes[home := self._home(trace)].space, trace.parameters[-1, : len(theta)])
            with np.errstate(all="ignore"):
                weight = self._weigh(home, walker)[0]
                for number in rng.choice(live, _JUMPS):
                    position, (new, there) = (walker.frame, walker.z), self._propose(number, walker)
                    if math.log(rng.random()) < new - weight:
                        weight, trace = new, there
                    else:
                        walker.frame, walker.z = position
            theta = trace.parameters[-1, : len(theta)].copy()
            traces.append(trace)
        return Trace.joined(traces)


def _log_mean_exp(values: Floats) -> float:
    return float(np.logaddexp.reduce(values) - math.log(len(values)))
