"""What a family is: all that the rest of coexpo may know of one, and the rows that it is fitted to."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pkgutil import resolve_name
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from coexpo.families.likelihood import Likelihood
from coexpo.numerics.arrays import Bools, Floats, Ints
from coexpo.numerics.distributions import Gamma, InverseGamma
from coexpo.numerics.jit import Compiled

ParameterPrior = float | Gamma | InverseGamma | None
"""Of a family's own parameter. A number fixes it, and None leaves it to maximum likelihood."""


class SampleDesign(NamedTuple):
    """`strata` has each sampling unit's, in the whole sample. `degrees` of freedom are those of the rows used."""

    strata: Ints
    degrees: int
    replicate_scale: float = 0.0


@dataclass(frozen=True)
class Rows:
    """Complete rows, all finite.

    `x` holds the exposures, any `shrunk` terms and the covariates, with no column of ones. It is column-major, and the
    chains use it without a copy. `y` is 0/1, a count or a measurement. `group` numbers the matched sets or the strata,
    in any row order. The log likelihood is divided by `dispersion`. While a design is prepared, `row` is each one's
    place in the table and `copy` its imputed copy; no group spans two copies.

    A row's `weight` multiplies its log likelihood. Under a `sample` design, `psu` numbers its sampling unit, or
    `replicates` has its other weights as multiples of that. `groupings` numbers its groups that have random intercepts.
    A likelihood may combine rows only if they are `merged`.
    """

    family: "Family"
    x: Floats
    y: Floats
    person_time: Floats | None = None
    group: Ints | None = None
    time: Floats | None = None
    entry: Floats | None = None
    dispersion: float = 1.0
    shrunk: int = 0
    weight: Floats | None = None
    sample: SampleDesign | None = None
    psu: Ints | None = None
    replicates: Floats | None = None
    groupings: Ints | None = None
    merged: bool = True
    row: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    copy: Ints = field(default_factory=lambda: np.empty(0, np.int64))

    def take(self, which: Bools | Ints | slice) -> Self:
        arrays: dict[str, Any] = {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}
        return replace(self, **{name: value[which] for name, value in arrays.items() if len(value)})

    def per_group(self, values: Floats) -> Floats:
        """For each row, the sum of `values` over its group."""
        group = self.copy if self.group is None else self.group
        return np.asarray(np.bincount(group, values)[group], np.float64)

    @property
    def weights(self) -> Floats:
        return np.ones(len(self.y)) if self.weight is None else self.weight

    @property
    def time_at_risk(self) -> Floats:
        return np.ones(len(self.y)) if self.person_time is None else self.person_time

    def expected_counts(self, eta: Floats) -> Floats:
        return np.exp(np.clip(eta, -300, 300)) * self.time_at_risk


class Impossible(NamedTuple):
    """Rows that cannot be right. `key` is the outcome's key for the column at fault."""

    rows: Bools
    key: str
    what: str
    remedy: str


class Uninformative(NamedTuple):
    """Rows that add nothing to the likelihood."""

    rows: Bools
    reason: str


class FamilyParameter(NamedTuple):
    """A positive parameter of the likelihood: its column in the draws, its title, and the spec's key for its prior.

    `default` gives that prior from the SD of a measured outcome. A stated shape and scale are of the same distribution.
    """

    name: str
    title: str
    key: str
    default: Callable[[float], Gamma | InverseGamma]


@dataclass(frozen=True, kw_only=True)
class Family:
    """An outcome family.

    Words: `title` is offered in a form, `regression` goes in a methods section, and `measure` is what an effect is
    reported as. `groups` names the sets of rows within which the likelihood compares.

    The outcome: its kind, and the keys of the spec's outcome that it `needs` and `allows`. `screen` finds the rows that
    cannot be used. `level` gives the intercept of a model with nothing else in it, if there is an intercept.

    The likelihood: `build` makes it, from the `kernels`. With `gibbs`, it has an `augment`.

    Checks: `pointwise(rows, eta, parameter)` is the log likelihood of each `unit` (draws x units; sets in ascending
    order), and `replicate(rows, eta, parameter, rng)` a new outcome for each draw (draws x rows). `eta` has that shape
    too, with the intercept and without log person-time. A family that has neither says why, in `unchecked`.

    `noise(rows, parameter)` is a row's own variance on the scale of eta, for an intraclass correlation. A family that
    has it takes weights and random intercepts.
    """

    name: str
    title: str
    regression: str
    measure: Literal["odds ratio", "rate ratio", "hazard ratio", "difference"]
    groups: str = ""
    outcome: Literal["event", "count", "measurement"]
    needs: tuple[str, ...] = ()
    allows: tuple[str, ...] = ()
    screen: Callable[[Rows], Iterator[Impossible | Uninformative]] = lambda _: iter(())
    level: Callable[[Rows], float] | None = None
    build: Callable[[Rows, ParameterPrior], Likelihood]
    kernels: tuple[Compiled, ...]
    parameter: FamilyParameter | None = None
    gibbs: bool = False
    unit: str = "row"
    pointwise: Callable[[Rows, Floats, Any], Floats] | None = None
    replicate: Callable[[Rows, Floats, Any, np.random.Generator], Floats] | None = None
    unchecked: str = ""
    noise: Callable[[Rows, Any], Any] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickled or copied fit refers to its family, which holds compiled code."""
        return resolve_name, (f"{self.build.__module__}:FAMILY",)

    @property
    def ratio(self) -> bool:
        """Whether effects are log ratios."""
        return self.measure != "difference"

    @property
    def measured(self) -> bool:
        """Whether the outcome has units, and so no events."""
        return self.outcome == "measurement"

    @property
    def keys(self) -> tuple[str, ...]:
        return self.needs + self.allows
