"""The spec as a whole."""

import secrets
from collections import Counter
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from coexpo import limits
from coexpo.families import FAMILIES
from coexpo.priors.models import DEFAULT_PRIOR
from coexpo.spec.base import NUMERIC, Many, Maybe, Name, Part, bounded, one_or_more, refuse
from coexpo.spec.expressions import Expression
from coexpo.spec.prior import (
    CovariatePrior,
    GammaOrFixed,
    InterceptPrior,
    Prior,
    PriorOrName,
    ResidualPrior,
    ShrunkVariances,
)
from coexpo.spec.sampling_design import GroupPrior, Survey
from coexpo.spec.variables import (
    CodebookEntry,
    CovariateOrName,
    ExposuresOrName,
    Interactions,
    MissingCodes,
    Names,
    OutcomeOrName,
    RowTest,
)

if TYPE_CHECKING:
    FamilyName = str
else:
    FamilyName = Literal[tuple(FAMILIES)]
MinCell = Annotated[int, Field(ge=limits.MIN_CELL), NUMERIC]
Draws = Annotated[int, Field(ge=10, le=limits.DRAWS), NUMERIC]


class Sampling(Part):
    """How long the chains run: until `target_ess` is reached, or for exactly `draws`."""

    chains: Annotated[int, Field(ge=1, le=limits.CHAINS), NUMERIC] = Field(4, description="For each imputed copy.")
    seed: Maybe[Annotated[int, Field(ge=0, lt=2**63), NUMERIC]] = Field(None, description="By default a random one.")
    target_ess: Maybe[Annotated[int, Field(ge=10, le=limits.TARGET_ESS), NUMERIC]] = Field(
        None, description="Effective draws wanted of every quantity: 1000, unless draws is given."
    )
    max_draws: Maybe[Draws] = Field(None, description="Where a chain gives up: by default 100 times the target.")
    draws: Maybe[Draws] = Field(None, description="Keep exactly this many draws a chain.")
    kernel: Literal["auto", "surrogate", "gibbs"] = "auto"

    @model_validator(mode="after")
    def _within_the_maximum(self) -> Self:
        if self.draws and self.max_draws and self.draws > self.max_draws:
            refuse("conflicting_keys", "draws", 'This is more than "max_draws". Remove one of them.')
        return self


class Spec(Part):
    """What to fit. It is data: nothing in it is run as code."""

    model_config = ConfigDict(
        json_schema_extra={
            "examples": [{"outcome": "diabetes", "exposures": ["pcb_*"], "covariates": ["age", "bmi"], "prior": "SP2"}]
        }
    )

    family: Maybe[FamilyName] = Field(None, description="By default, judged from the outcome.")
    outcome: OutcomeOrName = Field(description="The outcome's column, or an object that describes it.")
    exposures: Annotated[list[ExposuresOrName], Field(min_length=1), one_or_more(ExposuresOrName)] = Field(
        description="The exposures' columns: names, patterns with *, or objects."
    )
    covariates: Annotated[list[CovariateOrName], one_or_more(CovariateOrName)] = []
    interactions: Maybe[Interactions] = Field(
        None, description="Shrunk products: all pairs, those within or between classes, or pairs of names or classes."
    )
    modifier: Maybe[Name] = Field(None, description="A covariate by which the exposures' effects may differ.")
    derived: Maybe[Annotated[dict[Name, Expression], Field(max_length=limits.DERIVED)]] = Field(
        None, description='New columns by name, such as {"case": "diagnosed == 1 or hba1c >= 6.5"}.'
    )
    codebook: Maybe[dict[Name, CodebookEntry]] = Field(None, description="Labels, units, classes and detection rules.")
    filter: Annotated[Many[RowTest], Field(max_length=100), one_or_more(RowTest)] = Field(
        [], description="Keep the rows that pass all of these."
    )
    missing: Literal["error", "drop", "impute"] = Field(
        "error", description="Refuse missing values, drop their rows, or impute exposures and covariates."
    )
    imputed_copies: Maybe[Annotated[int, Field(ge=2, le=limits.COPIES), NUMERIC]] = Field(
        None, description="How many copies to make, if anything is imputed: 20 by default."
    )
    missing_codes: Maybe[MissingCodes] = Field(None, description="Values that mean missing: a list, or by column.")
    as_recorded: Names = Field([], description="Columns in which values that look like codes, such as 99, are real.")
    near_ties: Literal["merge", "keep"] = Field(
        "merge", description="Whether numbers that differ by rounding are equal."
    )
    survey: Maybe[Survey] = None
    random_intercepts: Maybe[Annotated[list[Name], Field(max_length=limits.GROUPINGS), one_or_more(Name)]] = Field(
        None, description='Columns of groups; "centre/family" nests one in another. [] says that rows are independent.'
    )
    imputation: Maybe[Name] = Field(None, description="The column that numbers the imputed copies of the table.")
    min_cell: Maybe[MinCell] = Field(None, description="Mask counts under this, and all that would reveal them.")
    prior: PriorOrName = Field(default_factory=lambda: Prior(model=DEFAULT_PRIOR))
    shrunk_prior: Maybe[ShrunkVariances] = None
    covariate_prior: Maybe[CovariatePrior] = None
    intercept_prior: Maybe[InterceptPrior] = None
    group_prior: Maybe[GroupPrior] = None
    residual_prior: Maybe[ResidualPrior] = None
    dispersion_prior: Maybe[GammaOrFixed] = None
    sampling: Sampling = Field(default_factory=Sampling)

    _bounded = model_validator(mode="before")(bounded)

    @model_validator(mode="after")
    def _one_design(self) -> Self:
        if self.survey and self.random_intercepts:
            detail = 'A survey cannot have random intercepts too. Give the groups as its "psu", which allows for them.'
            refuse("conflicting_keys", "random_intercepts", detail)
        if self.sampling.kernel == "gibbs" and (key := self.given("survey", "random_intercepts")):
            refuse("unsuitable_kernel", key[0], 'The Gibbs kernel cannot fit this. Remove "kernel".')
        return self

    @model_validator(mode="after")
    def _imputed_once(self) -> Self:
        rules = [each.detection for each in (*self.exposures, *self.covariates) if each.detection]
        if self.imputation and "impute" in (self.missing, *(way for r in rules for way in (r.substitute, r.above))):
            refuse(
                "conflicting_keys", "imputation", 'The table holds imputed copies already. Remove this, or "impute".'
            )
        return self

    @property
    def beyond_lines(self) -> bool:
        """Whether it has a curve or a product of exposures."""
        return bool(self.interactions) or any(group.curved for group in self.exposures)

    @property
    def labels(self) -> dict[str, str]:
        """What to call each column that has a label or a unit. Those that would be alike keep their names too."""
        shown = {}
        for name, entry in (self.codebook or {}).items():
            label = entry.label or name
            shown[name] = label + f" ({entry.unit})" * bool(entry.unit and f"({entry.unit})" not in label)
        counts = Counter(shown.values())
        return {name: label + f" [{name}]" * (counts[label] > 1) for name, label in shown.items()}

    @property
    def unit(self) -> str:
        """What the rows are. In these designs, a person may have several, or one may be an area."""
        counts = self.family and FAMILIES[self.family].outcome == "count"
        return "observations" if counts or self.random_intercepts is not None or self.outcome.entry else "participants"

    def named(self, column: str) -> str:
        """A column as a reader should see it."""
        return self.labels.get(column, column)

    def seeded(self) -> Self:
        """This spec, with a random seed if it has none."""
        if self.sampling.seed is not None:
            return self
        return self.replace(sampling=self.sampling.replace(seed=secrets.randbelow(2**31)))


def parse_spec(data: Mapping[str, Any] | Spec) -> Spec:
    """Validate a spec, and raise an InputError with every fault in it."""
    return Spec.parse(data)
