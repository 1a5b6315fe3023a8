"""One spec varied along several axes, for batches and sensitivity analyses."""

import math
from collections import Counter
from itertools import product
from typing import Annotated, Any, NamedTuple, Self

from pydantic import Field, model_validator

from coexpo import limits
from coexpo.priors.models import PRIORS
from coexpo.spec.base import Many, Maybe, Name, Part, bounded, branch, by_form, refuse
from coexpo.spec.prior import (
    MODELS_WITH,
    DifferenceRange,
    Hyperparameter,
    NullProbability,
    PriorOrName,
    RatioRange,
    WidthFactor,
)
from coexpo.spec.spec import Spec
from coexpo.spec.variables import CovariateOrName, OutcomeOrName

CovariateSets = Annotated[
    Annotated[list[list[CovariateOrName]], branch("unnamed")]
    | Annotated[dict[Name, list[CovariateOrName]], branch("named")],
    by_form(lambda value: "named" if isinstance(value, dict) else "unnamed"),
]


class Variant(NamedTuple):
    """One cell of a grid. `settings` says, for each axis that applies, which of its values this cell has."""

    label: str
    settings: dict[str, str]
    spec: Spec


class Choice(NamedTuple):
    """One value of an axis: the key that it sets, and how it reads in a label."""

    axis: str
    text: str
    key: str
    value: Any


class Grid(Part):
    """Every combination of these values is one job. An axis that is left out keeps the spec's own value."""

    priors: Many[PriorOrName] = Field([], description="A bare name keeps what it can of the spec's prior.")
    ratio_ranges: Many[RatioRange] = Field([], description="Prior widths, each as the range of 95% of ratios.")
    difference_ranges: Many[DifferenceRange] = Field([], description="Prior widths for a Gaussian outcome.")
    variances: Many[Hyperparameter] = Field([], description="Prior widths, each as the prior's variance.")
    width_factors: Many[WidthFactor] = Field([], description="Prior widths, each as a multiple of the spec's.")
    concentrations: Many[Hyperparameter] = Field([], description="Varies only SP1 and SP2.")
    null_probabilities: Many[NullProbability] = Field([], description="Varies only SP2.")
    outcomes: Many[OutcomeOrName] = []
    covariate_sets: Maybe[CovariateSets] = Field(None, description="Lists of covariates, or such lists by name.")

    _bounded = model_validator(mode="before")(bounded)

    @model_validator(mode="after")
    def _within_the_limit(self) -> Self:
        if (size := math.prod(map(len, self._axes()))) > limits.BATCH_JOBS:
            detail = f"The grid has {size:,} combinations, and a batch may have {limits.BATCH_JOBS:,}. Split it."
            refuse("batch_too_large", None, detail)
        return self

    def _axes(self) -> list[list[Choice]]:
        sets = self.covariate_sets or []
        named = (
            sets.items() if isinstance(sets, dict) else [(" + ".join(c.column for c in s) or "none", s) for s in sets]
        )
        axes = [
            [Choice("outcome", outcome.column, "outcome", outcome) for outcome in self.outcomes],
            [Choice("covariates", name, "covariates", covariates) for name, covariates in named],
            [Choice("prior", prior.model, "prior", prior) for prior in self.priors],
            [Choice("width", f"ratios {a:g} to {b:g}", "ratio_range", [a, b]) for a, b in self.ratio_ranges]
            + [
                Choice("width", f"differences {a:g} to {b:g}", "difference_range", [a, b])
                for a, b in self.difference_ranges
            ]
            + [Choice("width", f"variance {_text(value)}", "variance", value) for value in self.variances]
            + [Choice("width", f"width x {factor:g}", "width_factor", factor) for factor in self.width_factors],
            [Choice("concentration", _text(value), "concentration", value) for value in self.concentrations],
            [Choice("null_probability", _text(value), "null_probability", value) for value in self.null_probabilities],
        ]
        return [_told_apart(axis) for axis in axes if axis]

    def expand(self, spec: Spec) -> list[Variant]:
        """The distinct specs of the grid, each with a label of its own."""
        variants: dict[str, Variant] = {}
        for choices in product(*self._axes()):
            varied, settings = spec, {}
            for choice in choices:
                if choice.key in MODELS_WITH and varied.prior.model not in MODELS_WITH[choice.key]:
                    continue
                varied, settings[choice.axis] = _with(varied, choice), choice.text
            words = [
                text if axis in ("outcome", "prior", "width") else f"{axis} {text}" for axis, text in settings.items()
            ]
            label = ", ".join(words) or spec.prior.model
            variants.setdefault(label, Variant(label, settings, varied))
        return list(variants.values())


def _text(value: float | Part) -> str:
    if isinstance(value, Part):
        return "(" + ", ".join(f"{key} {number:g}" for key, number in value) + ")"
    return f"{value:g}"


def _told_apart(axis: list[Choice]) -> list[Choice]:
    counts = Counter(choice.text for choice in axis)
    return [c._replace(text=f"{c.text} #{i}") if counts[c.text] > 1 else c for i, c in enumerate(axis, 1)]


def _with(spec: Spec, choice: Choice) -> Spec:
    prior, key, value = spec.prior, choice.key, choice.value
    if key == "prior" and len(value.model_dump()) == 1:
        return spec.replace(prior=prior.under(value.model))
    if key == "covariates" and all(each.column != spec.modifier for each in value):
        value = [*value, *(each for each in spec.covariates if each.column == spec.modifier)]  # it keeps its coding
    if key in Spec.model_fields:
        return spec.replace(**{key: value})
    if choice.axis != "width" or key == "width_factor":
        return spec.replace(prior=prior.replace(**{key: value}))
    cleared = {"variance": None, "ratio_range": None, "difference_range": None}
    cleared |= {} if key == "variance" else {"mean": None}
    widened = prior.replace(**cleared | {key: value})
    return spec.replace(prior=widened if PRIORS[prior.model].learns else widened.under(prior.model))
