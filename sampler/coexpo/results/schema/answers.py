"""The results of one fit, and of a prior alone."""

from pydantic import Field

from coexpo.schemas.summary import Estimate, Interval, PriorRange, Record
from coexpo.spec.prior import ModelName
from coexpo.wording import Count, Masked


class Answer(Record):
    """A result computed from draws. Whatever shows it must say so if `converged` is false."""

    converged: bool
    notes: list[str] = Field([], description="How to read the result, and any reason for caution.")


class Effects(Answer):
    measure: str = Field(examples=["odds ratio", "difference"])
    level: float


class Combination(Estimate):
    """A weighted sum of effects, taken draw by draw."""

    name: str
    per: str
    weights: dict[str, float]
    mcse_mean: float | None
    prob_any_nonzero: float | None = Field(None, description="Under SP2: that any exposure in it has an effect.")
    prior_prob_any_nonzero: float | None = None


class Joint(Effects):
    effects: list[Combination] = Field(description="All exposures together, then each class.")


class Contrast(Effects):
    effect: Combination


class Evidence(Record):
    name: str
    per: str | None
    prior_prob_zero: float
    prob_zero: float
    mcse_prob_zero: float | None
    prob_zero_given_others: float = Field(description="What the other effects alone suggest, on average over draws.")
    bayes_factor: float | None = Field(description="The odds of an effect, over those that the other effects give.")
    bayes_factor_bound: str | None = Field(
        None,
        description="`>` or `<` where almost no draw was zero, or almost all were, so that the factor is only a bound.",
    )
    if_nonzero: Estimate | None


class Selection(Effects):
    exposures: list[Evidence]


class Group(Record):
    exposures: list[str]
    zero: bool = Field(description="True for the group of effects that are more likely zero than not.")
    effect: Estimate = Field(description="The average effect of the members.")
    prob_same: float | None = Field(description="The average probability that two members are equal.")


class Clusters(Effects):
    names: list[str]
    same_effect: list[list[float]]
    groups: list[Group] = Field(description="One representative grouping, from the lowest effect to the highest.")
    count: list[float] = Field(description="Entry i is the posterior probability of i distinct non-zero effects.")


class Loo(Answer):
    unit: str = Field(description="What is left out.", examples=["row", "matched set"])
    units: Count
    elpd: float = Field(description="The expected log predictive density; higher is better.")
    se: float
    p_loo: float = Field(description="The effective number of parameters.")
    max_pareto_k: float
    pareto_k_limit: float
    unreliable: int = Field(description="The units whose Pareto k is above the limit.")
    draws: int = Field(description="The number of draws used.")


class Statistic(Record):
    name: str
    observed: float
    replicated: Interval
    p_value: float = Field(description="The share of replicates above the observed value, with ties halved.")
    surprising: bool


class Predictive(Answer):
    level: float
    replicates: int
    statistics: list[Statistic]
    calibration: list[Statistic] = Field(description="The `quantity` in groups of rows, by rising fitted value.")
    quantity: str = Field(examples=["Mean outcome", "Events per unit of person-time"])


class Spread(Record):
    """One column in one group of rows. For a 0/1 column, `count` is the number of ones and `mean` their share."""

    mean: float
    sd: float
    median: float
    q1: float
    q3: float
    count: int | None


class Described(Record):
    name: str
    role: str = Field(examples=["outcome", "exposure", "covariate"])
    unit: str | None = Field(description="The transform that the values are under; null for the column's own units.")
    groups: list[Spread | Masked | None] = Field(
        description="Null where the rows are too few to describe, or only their scores or splines are kept."
    )


class Descriptives(Record):
    groups: list[str] = Field(examples=[["All", "Cases", "Non-cases"]])
    sizes: list[Count]
    columns: list[Described]
    notes: list[str]


class Correlations(Record):
    names: list[str]
    pearson: list[list[float | None]] = Field(description="Null where it would disclose a few people's values.")


class Density(Record):
    """Densities on the coefficient's scale. Each integrates to one less its mass at zero, and may run off the grid."""

    name: str
    grid: list[float]
    prior: list[float]
    posterior: list[float]
    prior_prob_zero: float | None
    prob_zero: float | None


class Densities(Answer):
    measure: str
    exposures: list[Density]


class Preview(Record):
    """What a prior says before any data. Under SP2, the range and the density are those of the non-zero effects."""

    prior: ModelName
    measure: str
    exposures: int
    ranges: list[PriorRange]
    grid: list[float] = Field(description="Effects on the coefficient's scale.")
    density: list[float] = Field(description="Of an exposure picked at random; integrates to 1 - `prob_zero`.")
    prob_zero: float | None = Field(description="SP2: the expected share of effects that are zero.")
    prob_fresh: float | None = Field(description="SP1, SP2: that an effect is non-zero and shared with no other.")
    prob_shared: float | None = Field(description="SP1, SP2: that an effect is non-zero and shared with another.")
    clusters: Interval | None = Field(description="SP1, SP2: the number of distinct non-zero effects.")
    cluster_count: list[float] | None = Field(description="Entry i is the probability of i such clusters.")
    zeros: Interval | None = Field(description="SP2: the share of effects that are zero.")
    statements: list[str] = Field(description="The same in plain words.")
