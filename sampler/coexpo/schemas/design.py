"""What a design says of itself, as plain data."""

from typing import Literal, NamedTuple

from pydantic import Field

from coexpo.errors import Caution, Fault
from coexpo.record import Record
from coexpo.spec.base import Many, Maybe
from coexpo.spec.spec import FamilyName, Spec
from coexpo.wording import Count, Masked


class Spread(Record):
    """A column over the rows used, in its own units, before any transform."""

    mean: float
    sd: float
    lower_quartile: float
    median: float
    upper_quartile: float


class Term(Record):
    """One column of the design matrix."""

    name: str = Field(description="Unique in a design: the column, column=level, or column:spline1.")
    column: str
    label: Maybe[str] = Field(None, description="The variable's label, from the codebook or the file.")
    kind: Literal["continuous", "flag", "quantile", "spline", "bend", "product", "difference"] = Field(
        description="A flag is 0/1, as a level is. The last three are made from other terms."
    )
    per: str = Field(description='What one unit of the term is, such as "SD of log (0.71)" or "Yes vs No".')
    step: Maybe[str] = Field(
        None, description='Of a continuous term: `per` less what depends on the rows, "SD of log".'
    )
    classes: list[str] = []
    transform: str = "none"
    divisor: float = Field(1.0, description="What the transformed column was divided by.")
    level: Maybe[str] = None
    reference: Maybe[str] = None
    joint_weight: Maybe[int] = Field(
        None, description="An exposure's weight in joint effects, which take its highest level against its lowest."
    )
    cut_points: Many[float] = Field([], description="A spline's inner knots, or the upper ends of the quantile groups.")
    spread: Maybe[Spread] = None
    exposed: Maybe[Count] = Field(None, description="Rows in which a flag is 1.")
    exposed_cases: Maybe[Count] = Field(None, description="Events in those rows.")
    no_exposed_cases: bool = Field(False, description="The posterior of this effect is then driven by the prior.")
    separated: bool = Field(False, description="This term alone sends maximum likelihood to infinity.")
    missing: Maybe[Count] = Field(None, description="Missing values that were imputed.")
    detected: Maybe[float | Masked] = Field(None, description="Of known values, the share not below the limit.")

    @property
    def derived(self) -> bool:
        return self.kind in ("bend", "product", "difference")


class Dropped(Record):
    reason: str
    rows: Count


class SurveyFacts(Record):
    """Of the rows used."""

    strata: int | None
    units: Count | None = Field(description="Primary sampling units.")
    replicates: int | None
    degrees_of_freedom: Count
    population: float | None = Field(description="The sum of the weights.")
    design_effect: float | None = Field(None, description="The exposures' variances over unweighted ones, on average.")


class GroupingFacts(Record):
    name: str
    groups: Count
    within: str | None = Field(description="The grouping that this one is nested in.")


class Flow(Record):
    """From the table's rows to the rows used. With imputed copies, the counts are those of the first copy used."""

    rows_read: Count
    dropped: list[Dropped] = Field(description="In order; a row is counted under the first reason that applies.")
    rows_dropped: Count
    rows_used: Count
    missing: dict[str, Count] = Field(description="Missing values by column, among the rows that pass the filter.")
    events: Count | None = Field(description="Cases or the sum of the counts; null for a Gaussian outcome.")
    event: Maybe[str] = Field(None, description="The outcome's value that was taken as a case.")
    sets: Maybe[Count] = Field(None, description="Matched sets or strata used.")
    person_time: Maybe[float] = None
    copies: int = 1
    unit: str = Field("participants", description="What the rows are.", examples=["observations"])
    survey: Maybe[SurveyFacts] = None
    groupings: Many[GroupingFacts] = []


class Correlation(Record):
    first: str
    second: str
    r: float


class Check(Record):
    """What a fit would use, or else everything that stands in its way."""

    ok: bool
    problems: list[Fault] = []
    warnings: list[str] = Field([], description="The `detail` of each caution.")
    cautions: list[Caution] = []
    family: FamilyName | None = None
    flow: Flow | None = None
    exposures: list[Term] = []
    shrunk: list[Term] = Field([], description="Curves' bends, products of exposures and a modifier's differences.")
    covariates: list[Term] = []
    correlations: list[Correlation] = Field([], description="The 20 most correlated pairs of exposures.")
    prior_range: list[float] | None = Field(
        None, description="Spans every effect's 95% prior range, if not zero: ratios, or Gaussian differences."
    )
    spec: Spec | None = Field(None, description="With every default filled in.")


class Size(NamedTuple):
    """About how large a design will be: rows over all imputed copies, and terms."""

    rows: int
    columns: int
    copies: int
