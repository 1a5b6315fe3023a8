"""The parts of a spec that state priors."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from coexpo.priors.models import PRIORS
from coexpo.spec.base import NUMERIC, Maybe, Name, Number, Part, Positive, branch, by_form, refuse, short_for

if TYPE_CHECKING:
    ModelName = str
else:
    ModelName = Literal[tuple(PRIORS)]


class ShapeScale(Part):
    """An inverse gamma distribution for a variance, or a gamma distribution for the other positive parameters."""

    shape: Positive
    scale: Positive = Field(description="A scale, not a rate.")


class AlphaBeta(Part):
    """A beta distribution."""

    alpha: Positive
    beta: Positive


class Moments(Part):
    """The distribution of a positive hyperparameter, by its mean and variance."""

    mean: Positive
    variance: Positive


class ProbabilityMoments(Moments):
    """A beta distribution, by its mean and variance."""

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if self.mean >= 1:
            refuse("invalid_value", "mean", "The mean of a probability must be below 1.")
        if self.variance >= (most := self.mean * (1 - self.mean)):
            detail = f"A probability with mean {self.mean:g} must have a variance below {most:g}."
            refuse("invalid_value", "variance", detail)
        return self


class MeanVariance(Part):
    """A normal distribution."""

    mean: Number = 0.0
    variance: Positive = Field(description="A variance, not a standard deviation or a precision.")


def _form(value: Any) -> str:
    if not isinstance(value, dict):
        return "fixed"
    return "moments" if {"mean", "variance"} & value.keys() else "parameters"


def _ascending(ends: list[float]) -> list[float]:
    if ends[0] >= ends[1]:
        refuse("invalid_value", None, "Give the lower end of the range and then a higher one.")
    return ends


Hyperparameter = Annotated[
    Annotated[Positive, branch("fixed")]
    | Annotated[ShapeScale, branch("parameters")]
    | Annotated[Moments, branch("moments")],
    by_form(_form),
]
NullProbability = Annotated[
    Annotated[float, Field(ge=0, lt=1), NUMERIC, branch("fixed")]
    | Annotated[AlphaBeta, branch("parameters")]
    | Annotated[ProbabilityMoments, branch("moments")],
    by_form(_form),
]
Mean = Annotated[
    Annotated[Number, branch("fixed")] | Annotated[MeanVariance, branch("normal")],
    by_form(lambda value: "normal" if isinstance(value, dict) else "fixed"),
]
WidthFactor = Annotated[float, Field(ge=1e-6, le=1e6), NUMERIC]
RatioRange = Annotated[list[Positive], Field(min_length=2, max_length=2), AfterValidator(_ascending)]
DifferenceRange = Annotated[list[Number], Field(min_length=2, max_length=2), AfterValidator(_ascending)]


class Width(Part):
    """How large effects are thought to be: a variance, or a range that sets both the mean and the variance."""

    variance: Maybe[Hyperparameter] = Field(None, description="A number, {shape, scale} or {mean, variance}.")
    ratio_range: Maybe[RatioRange] = Field(None, description="95% of ratios lie between these two.")
    difference_range: Maybe[DifferenceRange] = Field(None, description="The same for a Gaussian outcome.")

    @model_validator(mode="after")
    def _said_once(self) -> Self:
        ranges = self.given("ratio_range", "difference_range")
        others = ranges[1:] + [key for key in ("mean", "variance") if getattr(self, key, None) is not None]
        if ranges and others:
            detail = f'"{ranges[0]}" sets the mean and the variance. Remove it or "{others[0]}".'
            refuse("conflicting_keys", others[0], detail)
        return self


class Belief(Width):
    """The prior of one exposure or class, where it differs from the rest."""

    mean: Maybe[Number] = None


class SecondStageTerm(Part):
    """A property of the exposures that predicts their effects: membership of a class, or a number for each."""

    member_of: Maybe[Name] = Field(None, alias="class", description="The term is 1 in this class and 0 outside it.")
    name: Maybe[Name] = Field(None, description="The name of a term that has values.")
    values: Maybe[dict[Name, Number]] = Field(None, description='By exposure or pattern; "*" covers the rest.')
    mean: Number = Field(0.0, description="The prior mean of the term's coefficient; under P1, its value.")
    variance: Maybe[Annotated[Number, Field(ge=0)]] = Field(None, description="P2 only; 0 fixes the coefficient.")

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if self.given("member_of", "name", "values") not in (["member_of"], ["name", "values"]):
            refuse("conflicting_keys", None, 'Give either "class", or "name" and "values".')
        return self


SecondStageTerms = Annotated[
    Annotated[Literal["class"], branch("classes")]
    | Annotated[list[SecondStageTerm], Field(max_length=200), branch("terms")],
    by_form(lambda value: "classes" if isinstance(value, str) else "terms"),
]
MODELS_WITH = {
    key: [name for name in PRIORS if key in PRIORS[name].keys] for model in PRIORS.values() for key in model.keys
}


class Prior(Width):
    """The prior of the exposures' effects, in the outcome's units."""

    model: ModelName = Field(description="P1, P2, SP1 or SP2.")
    mean: Maybe[Mean] = Field(None, description="A number, or {mean, variance} to learn it (not under P1).")
    per: Maybe[Literal["scale", "sd"]] = Field(
        None, description="Whether its numbers are for each exposure's own scale, as stated ones are, or for one SD."
    )
    width_factor: Maybe[WidthFactor] = Field(
        None, description="Makes every effect's prior this many times as wide, be it stated or a default."
    )
    flags: Maybe[Belief] = Field(None, description="P1, P2: other values for 0/1 exposures and levels.")
    by_class: Maybe[dict[Name, Belief]] = Field(None, description="P1, P2: other values for some classes.")
    by_exposure: Maybe[dict[Name, Belief]] = Field(None, description="P1, P2: other values by exposure or pattern.")
    second_stage: Maybe[SecondStageTerms] = Field(None, description='P1, P2: terms, or "class" for one a class.')
    variance_by: Maybe[Literal["shared", "class", "exposure"]] = Field(None, description="P2: who shares a variance.")
    variance_multiplier: Maybe[Hyperparameter] = Field(
        None, description="P2: a factor in every random variance, through which they learn from each other."
    )
    concentration: Maybe[Hyperparameter] = Field(None, description="SP1, SP2: higher means more distinct effects.")
    null_probability: Maybe[NullProbability] = Field(None, description="SP2: the chance that a cluster is at zero.")

    @model_validator(mode="after")
    def _suits_the_model(self) -> Self:
        for key in self.given(*MODELS_WITH):
            if self.model not in MODELS_WITH[key]:
                detail = f'{self.model} has no "{key}". Remove it, or use {" or ".join(MODELS_WITH[key])}.'
                refuse("unused_key", key, detail)
        if PRIORS[self.model].learns:
            return self
        for key in ("mean", "variance"):
            if isinstance(getattr(self, key), Part):
                refuse("fixed_prior", key, f"P1 fixes the {key}. Give a number, or use P2 to learn it from the data.")
        for path, belief in self.beliefs.items():
            if isinstance(belief.variance, Part):
                detail = "P1 fixes every variance. Give numbers, or use P2 to learn them from the data."
                refuse("fixed_prior", path[0], detail)
        if self.second_stage == "class" or any(term.variance for term in self.terms):
            detail = 'P1 fixes the coefficients. Give each term a "mean" and no "variance", or use P2.'
            refuse("fixed_prior", "second_stage", detail)
        return self

    @property
    def terms(self) -> list[SecondStageTerm]:
        """The second-stage terms that are spelled out."""
        return self.second_stage if isinstance(self.second_stage, list) else []

    @property
    def beliefs(self) -> dict[tuple[str, ...], Belief]:
        """The values for some of the exposures, by the path to each."""
        found: dict[tuple[str, ...], Belief] = {("flags",): self.flags} if self.flags else {}
        for key in self.given("by_class", "by_exposure"):
            found |= {(key, name): belief for name, belief in getattr(self, key).items()}
        return found

    def with_widths(self, change: Callable[[Any], Any]) -> Self:
        """Apply `change` to this prior's own width and to each of its `beliefs`."""
        named = {
            key: {name: change(belief) for name, belief in getattr(self, key).items()}
            for key in self.given("by_class", "by_exposure")
        }
        return change(self).replace(flags=self.flags and change(self.flags), **named)

    def under(self, model: ModelName) -> Self:
        """The nearest prior of another model: what that model lacks is left out.

        P1 fixes each distribution at its centre. A variance that P1 fixed becomes the mean, and the standard deviation,
        of the others' random one.
        """
        moved = self.replace(model=model, **{key: None for key, models in MODELS_WITH.items() if model not in models})
        if not PRIORS[model].learns:
            return moved.with_widths(lambda w: w.replace(variance=w.variance and centre(w.variance))).replace(
                mean=self.mean.mean if isinstance(self.mean, MeanVariance) else self.mean,
                second_stage=[term.replace(variance=None) for term in self.terms] or None,
            )
        if not PRIORS[self.model].learns:
            return moved.with_widths(
                lambda w: w.replace(variance=w.variance and Moments(mean=w.variance, variance=w.variance**2))
            )
        return moved


def centre(variance: float | ShapeScale | Moments) -> float:
    """The mean of a variance's prior or, where it has none, the reciprocal of the mean precision."""
    if isinstance(variance, ShapeScale):
        return variance.scale / (variance.shape - 1 if variance.shape > 1 else variance.shape)
    return variance.mean if isinstance(variance, Moments) else variance


PriorOrName = Annotated[Prior, short_for("model", ModelName | Prior)]


class CovariatePrior(MeanVariance):
    """The normal prior of every covariate's slope."""

    per: Literal["unit", "sd"] = Field("unit", description="Slopes per the covariate's own unit, or per its SD.")


class ShrunkVariances(Part):
    """The typical variance of each kind of shrunk term, per SD of its exposures. The data move it."""

    curves: Maybe[Positive] = Field(None, description="Of a curve about its straight line.")
    products: Maybe[Positive] = Field(None, description="Of the coefficient of a product of two exposures.")
    differences: Maybe[Positive] = Field(None, description="Of the difference in an effect between two levels.")


class InterceptPrior(MeanVariance):
    """The normal prior of the intercept."""

    at: Literal["zero", "means"] = Field("zero", description="Where all columns are zero, or at their means.")


class KnownVariance(Part):
    """A residual variance that is known."""

    variance: Positive


ResidualPrior = Annotated[
    Annotated[ShapeScale, branch("random")] | Annotated[KnownVariance, branch("known")],
    by_form(lambda value: "known" if isinstance(value, dict) and "variance" in value else "random"),
]
GammaOrFixed = Annotated[
    Annotated[ShapeScale, branch("random")] | Annotated[Positive, branch("known")],
    by_form(lambda value: "random" if isinstance(value, dict) else "known"),
]
