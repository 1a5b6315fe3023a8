"""A model as numbers alone: what a design hands to the chains, and the layout of the draws that they hand back."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np

from coexpo.families.base import Family, ParameterPrior, Rows
from coexpo.families.likelihood import Likelihood
from coexpo.families.survey import Adjustment
from coexpo.numerics.arrays import Floats
from coexpo.numerics.distributions import Distribution, HalfT
from coexpo.priors.effects import EffectPrior, ShrunkPrior


def sd_name(grouping: str) -> str:
    """The column of the draws for the SD of a grouping's intercepts."""
    return f"sd[{grouping}]"


@dataclass(frozen=True)
class LevelPrior:
    """The intercept's: a normal prior on the linear predictor of a row whose columns equal `at`."""

    mean: float
    variance: float
    at: Floats


@dataclass(frozen=True)
class Model:
    """Everything that fixes a posterior. `copies` has one entry, or one for each imputed copy of the table.

    `intercept` is None in the families that have none, and `parameter` is the prior of the family's own, if it has one.
    Each of the `groupings` has random intercepts, whose SD has the `group_prior`. A survey has one of the `adjustments`
    for each copy.
    """

    copies: tuple[Rows, ...]
    effects: EffectPrior
    covariate_mean: Floats
    covariate_variance: Floats
    intercept: LevelPrior | None
    parameter: ParameterPrior = None
    shrunk: ShrunkPrior | None = None
    groupings: tuple[str, ...] = ()
    group_prior: HalfT | None = None
    adjustments: tuple[Adjustment, ...] = ()

    @property
    def family(self) -> Family:
        return self.copies[0].family

    @cached_property
    def hyperparameters(self) -> dict[str, Distribution | None]:
        """The random ones by name, with their priors."""
        own = self.family.parameter
        family = {own.name: self.parameter} if own and isinstance(self.parameter, tuple) else {}
        return self.effects.hyperpriors | family | dict.fromkeys(map(sd_name, self.groupings), self.group_prior)

    def likelihood(self, copy: int) -> Likelihood:
        build = self.adjustments[copy].likelihood if self.adjustments else self.family.build
        return build(self.copies[copy], self.parameter)

    @cached_property
    def layout(self) -> dict[str, range]:
        """The columns of a draw, by block. The first blocks are those of the design matrix."""
        sizes = {
            "exposures": len(self.effects.mean),
            "shrunk": len(self.shrunk.group) if self.shrunk else 0,
            "covariates": len(self.covariate_mean),
            "intercept": int(self.intercept is not None),
            "hyperparameters": len(self.hyperparameters),
        }
        return {
            name: range(*ends)
            for name, ends in zip(sizes, pairwise(accumulate(sizes.values(), initial=0)), strict=True)
        }

    def column(self, hyperparameter: str) -> int:
        return self.layout["hyperparameters"][list(self.hyperparameters).index(hyperparameter)]

    def predictor(self, x: Floats, draws: Floats) -> Floats:
        """Draws x rows, with the intercept and without log person-time."""
        eta = draws[:, : x.shape[1]] @ x.T
        if self.intercept:
            eta += draws[:, self.layout["intercept"]]
        return eta

    def parameter_draws(self, draws: Floats) -> Floats | ParameterPrior:
        """The family's own parameter in each draw, or its fixed value."""
        own = self.family.parameter
        return draws[:, self.column(own.name)] if own and isinstance(self.parameter, tuple) else self.parameter

    def thinned_copies(self, draws: Floats, most: int) -> Iterator[tuple[Rows, Floats]]:
        """Each copy's rows, with at most `most` of its draws (draws x columns) at even steps through its chains."""
        for rows, chains in zip(self.copies, np.split(draws, len(self.copies)), strict=True):
            total = chains.shape[0] * chains.shape[1]
            kept = min(most, total)
            yield rows, np.asarray(chains[np.divmod(np.arange(kept) * total // kept, chains.shape[1])])
