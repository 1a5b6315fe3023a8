"""The parts of a spec that say which columns and rows to use, and how."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from coexpo import limits
from coexpo.spec.base import (
    NUMERIC,
    Cell,
    Many,
    Maybe,
    Name,
    Number,
    Part,
    Positive,
    branch,
    by_form,
    one_or_more,
    refuse,
    short_for,
)

Transform = Literal["none", "log", "log2", "log10", "log1p", "sqrt"]
Substitute = Literal["limit/sqrt2", "limit/2", "limit", "zero", "keep", "impute"]
Names = Annotated[Many[Name], one_or_more(Name)]
Cells = Annotated[list[Cell], Field(min_length=1), one_or_more(Cell)]
Scale = Annotated[
    Annotated[Literal["sd", "iqr", "none"], branch("name")] | Annotated[Positive, branch("number")],
    by_form(lambda value: "name" if isinstance(value, str) else "number"),
]
Limit = Annotated[
    Annotated[Name, branch("column")] | Annotated[Positive, branch("number")],
    by_form(lambda value: "column" if isinstance(value, str) else "number"),
]
Event = Annotated[
    Annotated[Cell, branch("one")] | Annotated[list[Cell], Field(min_length=1), branch("several")],
    by_form(lambda value: "several" if isinstance(value, list) else "one"),
]
Groups = Annotated[int, Field(ge=2, le=100), NUMERIC]
Categories = Annotated[
    Annotated[Groups, branch("quantiles")]
    | Annotated[list[Number], Field(min_length=1, max_length=99), branch("cuts")],
    by_form(lambda value: "cuts" if isinstance(value, list) else "quantiles"),
]
Pair = Annotated[list[Name], Field(min_length=2, max_length=2)]
Interactions = Annotated[
    Annotated[Literal["all", "within", "between"], branch("kind")] | Annotated[list[Pair], branch("pairs")],
    by_form(lambda value: "pairs" if isinstance(value, list) else "kind"),
]


class Outcome(Part):
    """The outcome, and the columns that describe the study's design."""

    column: Name = Field(description="The outcome's column: an event, a count or a measurement.")
    event: Maybe[Event] = Field(None, description="The value, or values, that mean a case.")
    transform: Maybe[Transform] = Field(None, description="Gaussian only: applied to the outcome.")
    person_time: Maybe[Name] = Field(None, description="Poisson only: the column of time at risk.")
    dispersion: Maybe[Positive] = Field(None, description="Poisson only: variance / mean; divides the log likelihood.")
    matched_set: Maybe[Name] = Field(None, description="Conditional logistic only: the column that names the sets.")
    time: Maybe[Name] = Field(None, description="Cox only: the column with the time of the event or of censoring.")
    entry: Maybe[Name] = Field(None, description="Cox only: the column with the time at which follow-up starts.")
    strata: Names = Field([], description="Cox only: columns whose combinations have their own baseline hazards.")


class Detection(Part):
    """What to do with values below the detection limit. A * stands for what the * in the column's pattern matched."""

    flag: Maybe[Name] = Field(None, description="A column that is 1, true, U or < where the value is below the limit.")
    below: Maybe[Cells] = Field(None, description="The flag's values that mean below the limit, if they are others.")
    blank: Maybe[Literal["below", "missing"]] = Field(
        None, description="What an empty cell beside a limit is. By default below, if only such cells have a limit."
    )
    limit: Maybe[Limit] = Field(None, description="The limit, or a column of limits. A cell like <0.05 has its own.")
    negative_limits: Maybe[bool] = Field(None, description="Whether a negative value is a non-detect: minus its limit.")
    substitute: Maybe[Substitute] = Field(
        None, description="The value to use. By default impute if over a tenth are below the limit; else limit/sqrt2."
    )
    recorded_as: Maybe[Literal["limit/sqrt2", "limit/2", "limit"]] = Field(
        None, description="With a flag and no limit, what the flagged cells hold. To impute, it is judged from them."
    )
    above: Maybe[Literal["limit*sqrt2", "limit*2", "limit", "impute"]] = Field(
        None, description="The value to use for a cell such as >5. By default it mirrors the substitute."
    )

    @model_validator(mode="after")
    def _below_of_a_flag(self) -> Self:
        if self.below and not self.flag:
            refuse("missing_key", "flag", '"below" lists values of a flag. Name that column.')
        return self


class CodebookEntry(Part):
    """What is known of a column, whatever the model. An exposure's or covariate's own keys overrule it."""

    label: Maybe[Name] = Field(None, description="Shown in place of the name, and of any label in the file.")
    unit: Maybe[Name] = None
    classes: Names = Field([], alias="class", description="Its class, if it is an exposure.")
    detection: Maybe[Detection] = None


class Coding(Part):
    """How a column becomes numbers."""

    type: Maybe[Literal["numeric", "categorical"]] = Field(None, description="By default, judged from the column.")
    reference: Maybe[Cell] = Field(None, description="The level that the others are compared with; else the first.")
    spellings: Maybe[Literal["merge"]] = Field(None, description="Take levels such as East and EAST as one.")
    divide_by: Maybe[Name] = Field(None, description="A column such as creatinine. It follows the detection rule.")
    transform: Maybe[Transform] = Field(None, description="Applied after the detection rule and divide_by.")
    detection: Maybe[Detection] = Field(None, description="The rule for values below the detection limit.")
    spline: Maybe[Annotated[int, Field(ge=1, le=20), NUMERIC]] = Field(
        None, description="Degrees of freedom of a natural cubic spline. An exposure's is shrunk toward its line."
    )

    @property
    def curved(self) -> bool:
        return (self.spline or 1) > 1

    def numeric_keys(self) -> list[str]:
        """The keys that are given and make sense only for numbers."""
        keys = ("transform", "detection", "divide_by", "quantiles", "categories", "spline")
        return [key for key in keys if getattr(self, key, None) not in (None, "none")]

    def categorical_keys(self) -> list[str]:
        """The keys that are given and make sense only for categories."""
        return [key for key in ("reference", "levels", "spellings") if getattr(self, key, None) is not None]

    @model_validator(mode="after")
    def _one_type(self) -> Self:
        if self.type == "numeric" and (keys := self.categorical_keys()):
            refuse("conflicting_keys", keys[0], f'Only a categorical column has "{keys[0]}". Remove it, or "type".')
        if (self.type == "categorical" or self.categorical_keys()) and (keys := self.numeric_keys()):
            detail = f'"{keys[0]}" applies to numbers, not to a categorical column. Remove one or the other.'
            refuse("conflicting_keys", keys[0], detail)
        return self


class Exposures(Coding):
    """Exposures that are treated alike."""

    columns: Names = Field(min_length=1, description="Exact column names, or patterns with *.")
    classes: Names = Field([], alias="class", description="One label or several, for reports and for the prior.")
    levels: Maybe[Annotated[list[Cell], Field(min_length=2, max_length=limits.LEVELS)]] = Field(
        None, description="The levels of a categorical exposure, from the lowest to the highest."
    )
    scale: Maybe[Scale] = Field(None, description="What an effect is per: sd (the default), iqr, none or a number.")
    quantiles: Maybe[Groups] = Field(
        None, description="Score each exposure 0, 1, ... by this many quantile groups; an effect is per group."
    )
    categories: Maybe[Categories] = Field(
        None,
        description="Compare groups with the lowest: so many quantile groups, or those that start at these values.",
    )

    @model_validator(mode="after")
    def _one_shape(self) -> Self:
        shapes = self.given("quantiles", "categories", "spline")
        if len(shapes) > 1:
            refuse("conflicting_keys", shapes[1], f'An exposure cannot have "{shapes[0]}" too. Remove one of them.')
        if (self.quantiles or self.categories) and self.scale not in (None, "none"):
            refuse("conflicting_keys", "scale", f'With "{shapes[0]}" an effect compares groups. Remove "scale".')
        if isinstance(cuts := self.categories, list) and cuts != sorted(set(cuts)):
            refuse("invalid_value", "categories", "Give each cut point once, from the lowest to the highest.")
        return self


class Covariate(Coding):
    """A confounder, which is adjusted for and never shrunk with the exposures."""

    column: Name = Field(description="An exact column name, or a pattern with *.")


class Condition(Part):
    """A row is kept if its cell passes every test that is given. A missing cell passes only `missing: true`."""

    column: Name = Field(description="The column to test.")
    equals: Maybe[Cell] = None
    not_equals: Maybe[Cell] = None
    one_of: Maybe[Cells] = Field(None, alias="in")
    none_of: Maybe[Cells] = Field(None, alias="not_in")
    at_least: Maybe[Cell] = None
    at_most: Maybe[Cell] = None
    greater_than: Maybe[Cell] = None
    less_than: Maybe[Cell] = None
    missing: Maybe[bool] = None

    @model_validator(mode="after")
    def _has_a_test(self) -> Self:
        keys = {name: field.alias or name for name, field in type(self).model_fields.items() if name != "column"}
        if not self.given(*keys):
            refuse("missing_key", None, f"Add a test: {', '.join(keys.values())}.")
        return self


class AnyOf(Part):
    """A row is kept if it passes at least one of the conditions."""

    any: list[Condition] = Field(min_length=1, max_length=100)


OutcomeOrName = Annotated[Outcome, short_for("column", Name | Outcome)]
ExposuresOrName = Annotated[Exposures, short_for("columns", Name | Exposures)]
CovariateOrName = Annotated[Covariate, short_for("column", Name | Covariate)]
RowTest = Annotated[
    Annotated[Condition, branch("one")] | Annotated[AnyOf, branch("any")],
    by_form(lambda value: "any" if isinstance(value, dict) and "any" in value else "one"),
]
MissingCodes = Annotated[
    Annotated[Cells, branch("all")] | Annotated[dict[Name, Cells], branch("by column")],
    by_form(lambda value: "by column" if isinstance(value, dict) else "all"),
]
