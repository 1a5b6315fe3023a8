"""What a prior provides. It works against a quadratic log likelihood and knows nothing of rows or families.

Its kernel `sweep(target, frame, rounds, effects, scratch, rng)` moves the frame's hyperparameters and labels and then
fills in the rest of the frame. A Metropolis test follows, so the move must be reversible:

- If `effects` is empty, for the posterior of the state with the effects integrated out. `rounds` says how far to move,
  and 0 only fills in the frame.
- Otherwise, for the prior of the state and `effects` together, and it may change both. This small step ignores the
  quadratic, so it works where that is far from the likelihood.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar, NamedTuple

import numpy as np

from coexpo.numerics.arrays import Floats, IndexMatrix, Matrix, Vector
from coexpo.numerics.distributions import Beta, Gamma, InverseGamma, Normal
from coexpo.numerics.jit import Compiled, inlined
from coexpo.numerics.linear import add, cholesky, dot, solve_lower, solve_upper
from coexpo.priors.effects import EffectPrior, SecondStage
from coexpo.priors.frame import Frame, new_frame


class Target(NamedTuple):
    """The log likelihood `linear . effects - effects . precision . effects / 2`, and the prior's own constants."""

    linear: Vector
    precision: Matrix
    settings: Vector
    table: IndexMatrix = np.empty((0, 0), np.int64)


class Scratch(NamedTuple):
    values: Matrix = np.empty((0, 0))
    indices: IndexMatrix = np.empty((0, 0), np.int64)


class Nested(NamedTuple):
    """What a sweep around the effects' own needs: a frame and a quadratic for that one, and its own settings."""

    frame: Frame
    linear: Vector = np.empty(0)
    precision: Matrix = np.empty((0, 0))
    settings: Vector = np.empty(0)
    table: IndexMatrix = np.empty((0, 0), np.int64)
    work: Matrix = np.empty((0, 0))


Sweep = Callable[[Target, Frame, float, Vector, Scratch, np.random.Generator], None]
NestedSweep = Callable[[Sweep, Nested, Target, Frame, float, Vector, Scratch, np.random.Generator], None]


@Compiled
def sweep_alone(
    sweep: Sweep,
    nested: Nested,
    target: Target,
    frame: Frame,
    rounds: float,
    effects: Vector,
    scratch: Scratch,
    rng: np.random.Generator,
) -> None:
    sweep(target, frame, rounds, effects, scratch, rng)


class PriorSampler(ABC):
    """The sweep sees the effects less `offset` and less `second_stage`, which is integrated out like a covariate.

    Their mean is then `centre`. `names` label the frame's hyperparameters, and `hyperpriors` has the priors of the
    random ones, by their place. A sweep gains nothing from more than `most_rounds`, and the pilot
    searches for the best number unless there is `rounds`. However few they are, it costs `setup_work`. `shrunk` has
    the places of any effects that are shrunk terms.
    """

    sweep: Compiled
    nested_sweep: Compiled = sweep_alone
    most_rounds: ClassVar[int] = 10_000
    rounds: int | None = None
    setup_work = 0.0
    shrunk = slice(0)
    names: tuple[str, ...]
    hyperpriors: dict[int, Normal | InverseGamma | Gamma | Beta]

    def __init__(self, effects: EffectPrior) -> None:
        self.effects, self.k = effects, len(effects.mean)
        self.offset: Floats = effects.mean
        self.second_stage: SecondStage | None = effects.second_stage
        self.centre: Floats | float = 0.0
        self.hyperpriors = {g: v for g, v in enumerate(effects.variances) if isinstance(v, InverseGamma)}

    @staticmethod
    @abstractmethod
    def takes(effects: EffectPrior) -> bool:
        """Whether this sampler can run these settings."""

    @abstractmethod
    def bind(self, linear: Floats, precision: Floats) -> tuple[Target, Floats | None]:
        """The sweep's view of a quadratic and, if it changes basis, the matrix that turns its effects into ours."""

    @abstractmethod
    def start(self, rng: np.random.Generator) -> Frame:
        """A dispersed state."""

    @abstractmethod
    def work(self, frame: Frame) -> float:
        """The time of one round, in multiply-adds of a pass over the rows. Zero if there is nothing to move."""

    def stand_in_variances(self) -> Floats:
        """The variances of a normal prior that shrinks about as much as this one, for a first surrogate."""
        return typical_variances(self.effects)[self.effects.variance_group]

    def scratch(self) -> Scratch:
        return Scratch()

    def nested(self) -> Nested:
        return Nested(new_frame(np.empty(0), np.empty(0, np.int64)))

    # The rest serves only a posterior with several modes.

    def variances_given(self, deviations: Floats, informed: Floats) -> Floats:
        """Each effect's variance after a step of MacKay's (1992) search for a mode, given what the data say of it."""
        group, variances = self.effects.variance_group, typical_variances(self.effects)
        for g, variance in enumerate(self.effects.variances):
            if isinstance(variance, InverseGamma):
                weight, squares = 2 * variance.shape, deviations[group == g] @ deviations[group == g]
                variances[g] = (weight * variances[g] + squares) / (weight + informed[group == g].sum())
        return variances[group]

    def frame_given(self, deviations: Floats, variances: Floats) -> Frame:
        """A state that suits these effects."""
        frame = self.start(np.random.default_rng(0))
        for g in self.hyperpriors.keys() & range(len(self.effects.variances)):
            frame.hyperparameters[g] = variances[self.effects.variance_group == g].max()
        return frame

    def unconstrained(self, hyperparameters: Floats) -> Floats:
        """The random hyperparameters on the whole line: the log of a positive one, and the logit of a probability."""
        values = hyperparameters[list(self.hyperpriors)]
        for j, prior in enumerate(self.hyperpriors.values()):
            if not isinstance(prior, Normal):
                values[j] = math.log(values[j] / (1 - values[j] if isinstance(prior, Beta) else 1))
        return values

    def constrain(self, values: Floats, frame: Frame) -> None:
        """Undo `unconstrained`, within the range of a float."""
        for value, (place, prior) in zip(values, self.hyperpriors.items(), strict=True):
            odds = math.exp(min(max(value, -200), 36 if isinstance(prior, Beta) else 200))
            positive = odds / (1 + odds) if isinstance(prior, Beta) else odds
            frame.hyperparameters[place] = value if isinstance(prior, Normal) else positive

    def log_hyperprior(self, hyperparameters: Floats) -> float:
        """On the scale of `unconstrained`."""
        return sum(prior.log_density(hyperparameters[place]) for place, prior in self.hyperpriors.items())

    def log_prior_of_labels(self, frame: Frame) -> float:
        return 0.0

    def draw_labels(self, frame: Frame, rng: np.random.Generator) -> None:  # noqa: B027
        """From their prior, given the frame's hyperparameters."""


def typical_variances(effects: EffectPrior) -> Floats:
    """Each variance if it is fixed, and else a central value of it. A vague prior has none, and is drawn toward 1."""

    def central(shape: float, scale: float) -> float:
        return scale / shape if shape >= 0.5 else (scale + 0.5) / (shape + 0.5)

    factor = math.prod(effects.variance_multiplier or ())
    return np.array([central(*v) * factor if isinstance(v, InverseGamma) else v for v in effects.variances])


def start_variances(effects: EffectPrior, rng: np.random.Generator) -> Floats:
    random = np.array([isinstance(variance, InverseGamma) for variance in effects.variances])
    return typical_variances(effects) * np.exp(random * rng.uniform(-2, 2, len(random)))


def pair(hyperparameter: float | tuple[float, float] | None) -> tuple[float, float]:
    """A hyperprior's two parameters as a sweep takes them: zeros if the hyperparameter is fixed."""
    return hyperparameter if isinstance(hyperparameter, tuple) else (0.0, 0.0)


@inlined
def factorise(frame: Frame) -> None:
    """Fill in a frame whose `root` and `mean` hold the precision and linear term of the quadratic in its values."""
    size, peak = frame.size[0], 0.0
    for i in range(size):
        frame.root[i, i] += frame.prior_precision[i]
        frame.mean[i] += frame.prior_precision[i] * frame.prior_mean[i]
        peak -= frame.prior_precision[i] * frame.prior_mean[i] ** 2 / 2
    cholesky(frame.root, size, frame.scale)
    solve_lower(frame.root, frame.scale, size, frame.mean)
    frame.peak[0] = peak + dot(frame.mean, frame.mean, size) / 2
    solve_upper(frame.root, frame.scale, size, frame.mean)


@inlined
def log_evidence(frame: Frame) -> float:
    """The log of the quadratic likelihood's mean over the values' prior."""
    total = frame.peak[0]
    for i in range(frame.size[0]):
        total += math.log(frame.scale[i] * math.sqrt(frame.prior_precision[i]))
    return total


@inlined
def colour(frame: Frame, values: Floats) -> None:
    """Turn standard normals into the frame's values."""
    solve_upper(frame.root, frame.scale, frame.size[0], values)
    for i in range(frame.size[0]):
        values[i] += frame.mean[i]


@inlined
def whiten(frame: Frame, values: Floats) -> None:
    """Undo `colour`."""
    for i in range(frame.size[0]):
        deviation = values[i] - frame.mean[i]
        if len(frame.root):
            add(deviation, frame.root[i], values[:i])
        values[i] = deviation / frame.scale[i]


@inlined
def draw_values(frame: Frame, values: Floats, rng: np.random.Generator) -> None:
    for i in range(frame.size[0]):
        values[i] = rng.standard_normal()
    colour(frame, values)
