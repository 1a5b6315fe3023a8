"""Exposure profiles, and the posterior of the difference between two: what curves and overall effects are made of."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from coexpo.design.design import Design
from coexpo.design.terms.encodings import EncodedVariable, Flag, Indicators
from coexpo.errors import refusal
from coexpo.numerics.arrays import Floats, quantiles, sorted_with, two_valued
from coexpo.results.base import NO_PERCENTILES
from coexpo.results.intervals import estimate
from coexpo.schemas.summary import Estimate

MOST_DRAWS = 20_000
FEWEST_BEYOND = 5
"""People beyond each end of a range that is shown, so that it tells nobody's value."""
_PERCENTS = np.linspace(0, 100, 201)


class Profiles:
    """A profile is a row of the exposures' columns, and several make a matrix.

    An exposure is `graded` if it has percentiles: a number with more than two values, and not one that is withheld.
    """

    def __init__(self, design: Design, draws: Floats, most: int = MOST_DRAWS) -> None:
        self.design, self.x, model = design, design.model.copies[0].x, design.model
        kept = model.thinned_copies(draws[:, :, : model.layout["shrunk"].stop], max(1, most // len(model.copies)))
        self.draws = np.concatenate([own for _, own in kept])
        self.variables = {v.name: v for v in design.variables if v.columns.start in model.layout["exposures"]}
        self._percentiles: dict[str, Floats | None] = {}
        self.edge = min(25.0, max(1.0, np.ceil(100 * max(FEWEST_BEYOND, design.mask.least) / len(self.x))))

    def _grades(self, variable: EncodedVariable) -> Floats | None:
        if variable.name not in self._percentiles:
            self._percentiles[variable.name] = None
            if not isinstance(variable.encoding, Flag | Indicators) and self.design.mask.thin.isdisjoint(
                variable.columns
            ):
                ordered, weights = sorted_with(variable.values(self.x), self.design.model.copies[0].weight)
                self._percentiles[variable.name] = (
                    None if two_valued(ordered) else _kept_inside(ordered, weights, self.edge)
                )
        return self._percentiles[variable.name]

    def graded(self, names: Iterable[str] | None = None) -> list[str]:
        chosen = self.variables if names is None else dict.fromkeys(names)
        return [name for name in chosen if self._grades(self.variables[name]) is not None]

    def require_graded(self) -> list[str]:
        if not (names := self.graded()):
            raise refusal("not_applicable", NO_PERCENTILES)
        return names

    def percentiles(self, name: str, percents: ArrayLike) -> Floats:
        """In the exposure's own units. None is further out than `edge`."""
        grades = self._grades(self.variables[name])
        assert grades is not None
        return np.interp(np.clip(percents, self.edge, 100 - self.edge), _PERCENTS, grades)

    @cached_property
    def typical(self) -> Floats:
        """Each graded exposure at its median, and each other one at its mean: the average over its levels."""
        return self.at_percentiles(self.design.surface.means, self.graded(), [50])

    def at_values(self, profiles: Floats, name: str, values: ArrayLike) -> Floats:
        """Copies of the profiles, or of one for each value, with one exposure at these values."""
        variable = self.variables[name]
        columns = np.column_stack(list(variable.encoding.encode(np.atleast_1d(np.asarray(values, float)))))
        moved = np.atleast_2d(profiles) + np.zeros((len(columns), 1))
        moved[:, variable.columns] = columns
        return moved

    def at_percentiles(self, profiles: Floats, names: Iterable[str], percents: ArrayLike) -> Floats:
        for name in names:
            profiles = self.at_values(profiles, name, self.percentiles(name, percents))
        return np.atleast_2d(profiles)

    def difference(self, profiles: Floats, reference: Floats, modifier: float | None = None) -> Floats:
        """Profiles x draws, on the coefficients' scale. Without its value, the modifier is averaged over."""
        by, surface = None if modifier is None else np.array([modifier]), self.design.surface
        return (surface.columns(profiles, by) - surface.columns(reference, by)) @ self.draws.T

    def estimates(self, values: Floats, level: float) -> list[Estimate]:
        return [estimate(each, level, self.design.model.family.ratio) for each in np.atleast_2d(values)]


def _kept_inside(ordered: Floats, weights: Floats | None, edge: float) -> Floats:
    """Percentiles, held back from the extremes, where one person with a large weight could put them."""
    return np.clip(
        quantiles(ordered, _PERCENTS / 100, weights=weights), *quantiles(ordered, [edge / 100, 1 - edge / 100])
    )


def held(profiles: Profiles) -> str:
    """Where the exposures that do not move are."""
    levels = len(profiles.graded()) < len(profiles.variables)
    average = ["the levels of categorical exposures"] * levels + [
        m.name for m in [profiles.design.surface.modifier] if m
    ]
    return "Other exposures are at their medians" + f", on average over {' and '.join(average)}" * bool(average) + "."
