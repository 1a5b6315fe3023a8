"""The summary of a fit, as it is stored and served. Every number is finite, so its JSON is strict."""

import math
from typing import Any, Literal

from pydantic import Field

from coexpo.errors import Caution
from coexpo.families import FAMILIES
from coexpo.priors.models import PRIORS, PriorModel
from coexpo.record import Record
from coexpo.schemas.design import GroupingFacts, SurveyFacts, Term
from coexpo.spec.base import Many, Maybe
from coexpo.spec.prior import ModelName
from coexpo.spec.spec import FamilyName, Spec
from coexpo.wording import Count, plain

LEVEL = 0.95
PERCENT_CHANGE = "percent change"
LOG_BASES = {"log": math.e, "log2": 2.0, "log10": 10.0}


class Interval(Record):
    """A median and the ends of an equal-tailed interval."""

    median: float
    lower: float
    upper: float


class Estimate(Interval):
    """The distribution of one quantity, on the coefficient's scale."""

    mean: float | None = Field(description="Null where the moment does not exist; `note` says why.")
    sd: float | None
    ratio: Interval | None = Field(None, description="The same interval as a ratio; null for a Gaussian outcome.")
    prob_positive: float
    prob_zero: float | None = Field(None, description="The probability of exactly zero, under SP2.")
    note: str | None = None


class PerStep(Record):
    """What an effect is per."""

    per: str | None = Field(None, description="The change in the column that the effect refers to.")
    step: str | None = Field(None, description='`per` less the size that depends on the rows: "SD of log".')
    step_kind: Literal["increase", "level", "exposed"] | None = Field(
        None, description="An increase by some amount, one level against another, or 1 against 0."
    )

    @staticmethod
    def fields_of(term: Term) -> dict[str, Any]:
        kind = "increase" if term.kind in ("continuous", "quantile") else "level"
        exposed = (term.level, term.reference) == ("1", "0")
        return {"per": term.per, "step": term.step or term.per, "step_kind": "exposed" if exposed else kind}


class Parameter(PerStep, Estimate):
    """One column of the draws. With imputed copies, each diagnostic is that of the worst copy."""

    name: str
    ess_bulk: float | None = Field(description="Null for a quantity that is constant; `note` explains.")
    ess_tail: float | None
    rhat: float | None
    mcse_mean: float | None = Field(description="The Monte Carlo error of `mean`.")
    mcse_prob_zero: float | None = None
    imputation_error: float | None = Field(None, description="The error in `mean` from having few imputed copies.")
    missing_information: Maybe[float] = Field(None, description="The share of the variance that is between copies.")
    prior: Interval | None = Field(None, description="A hyperparameter's median and 95% range before the data.")


class Exposure(Parameter):
    classes: list[str] = []
    exposed_cases: Count | None = Field(None, description="Events among the exposed, for a 0/1 exposure.")
    prior_driven: bool = Field(False, description="True where the data say little and the estimate rests on the prior.")
    prior_prob_zero: float | None = None
    if_nonzero: Estimate | None = Field(None, description="Under SP2, the effect given that it is not zero.")


class PriorRange(Record):
    """Where the prior puts 95% of some exposures' effects (under SP2, of the non-zero effects)."""

    exposures: list[str]
    effect: Interval
    ratio: Interval | None


class Data(Record):
    rows_used: Count = Field(description="In one imputed copy, if there are several.")
    rows_dropped: Count
    events: Count | None = Field(description="Null for a Gaussian outcome.")
    copies: int = Field(1, description="The number of imputed copies.")
    survey: Maybe[SurveyFacts] = None
    groupings: Many[GroupingFacts] = []


class Diagnostics(Record):
    converged: bool
    verdict: str = Field(description="The convergence verdict in plain words.")
    warnings: list[str] = Field(description="The `detail` of each caution.")
    cautions: list[Caution]
    chains: int = Field(description="For each imputed copy.")
    draws: int = Field(description="Kept in each chain.")
    max_rhat: float | None
    min_ess_bulk: float | None
    min_ess_tail: float | None
    dispersion: float | None = Field(
        None, description="Poisson only: Pearson's chi-square over its degrees of freedom."
    )


class Timing(Record):
    """CPU seconds, summed over chains."""

    warmup_seconds: float
    sampling_seconds: float


class Provenance(Record):
    data_hash: str
    seed: int
    version: str


class Summary(Record):
    family: FamilyName
    prior: ModelName
    measure: str = Field(description="What an effect is reported as.", examples=["odds ratio", "difference"])
    level: float = Field(LEVEL, description="The probability inside each interval.")
    exposures: list[Exposure]
    shrunk: list[Parameter] = Field(
        [], description="Curves' bends, products of exposures and a modifier's differences."
    )
    covariates: list[Parameter]
    intercept: Parameter | None
    hyperparameters: dict[str, Parameter]
    same_effect: list[list[float]] | None = Field(
        description="Under SP1 and SP2, the probability that two effects are equal, both zero included."
    )
    prior_ranges: list[PriorRange]
    columns: list[str] = Field(description="The names of the columns of the draws.")
    layout: dict[str, tuple[int, int]] = Field(description="Where each block of those columns starts and stops.")
    data: Data
    diagnostics: Diagnostics
    timing: Timing
    spec: Spec = Field(description="With every default and the final number of draws filled in.")
    provenance: Provenance

    def block(self, name: str) -> range:
        """Some of the columns of the draws."""
        return range(*self.layout.get(name, (0, 0)))

    @property
    def parameters(self) -> dict[int, Parameter]:
        """Every quantity, by its column in the draws."""
        blocks: dict[str, Any] = dict(self, intercept=[self.intercept], hyperparameters=self.hyperparameters.values())
        return {j: each for name in self.layout for j, each in zip(self.block(name), blocks[name], strict=False)}

    @property
    def converged(self) -> bool:
        return self.diagnostics.converged

    @property
    def ratio(self) -> bool:
        """Whether effects are log ratios."""
        return FAMILIES[self.family].ratio

    @property
    def log_base(self) -> float | None:
        """That of the outcome's logarithm, if effects are differences in one."""
        return None if self.measure == PERCENT_CHANGE else LOG_BASES.get(self.spec.outcome.transform or "")

    @property
    def labels(self) -> dict[str, str]:
        return self.spec.labels

    @property
    def exposure_count(self) -> int:
        """One with several levels has several `exposures`, and counts once."""
        return sum(len(group.columns) for group in self.spec.exposures)

    @property
    def prior_model(self) -> PriorModel:
        return PRIORS[self.prior]

    @property
    def outcome(self) -> str:
        """What the effects are on: log(weight), or diabetes=No. An event of 1 or true goes without saying."""
        outcome, name = self.spec.outcome, self.spec.named(self.spec.outcome.column)
        events = outcome.event if isinstance(outcome.event, list) else [outcome.event]
        if outcome.event is not None and (event := " or ".join(map(plain, events))).lower() not in ("1", "true"):
            return f"{name}={event}"
        as_it_is = outcome.transform in (None, "none") or self.measure == PERCENT_CHANGE
        return name if as_it_is else f"{outcome.transform}({name})"
