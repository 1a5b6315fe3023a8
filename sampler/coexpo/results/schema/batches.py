"""The results that set several fits side by side."""

from typing import Literal

from pydantic import Field

from coexpo.results.schema.answers import Answer, Loo
from coexpo.summary.schema import Interval, Record

Conclusion = Literal["positive", "negative", "unclear"]


class Column(Record):
    label: str
    method: Literal["single", "adjusted", "P1", "P2", "SP1", "SP2"] = Field(
        description="Single-exposure or mutually adjusted maximum likelihood, or a prior."
    )
    outcome: str
    measure: str
    rows_used: int
    converged: bool


class Cell(Record):
    """A posterior median and credible interval, or a maximum-likelihood estimate and Wald interval."""

    effect: Interval | None = Field(description="On the coefficient's scale; null if inestimable.")
    ratio: Interval | None = None
    sd: float | None = Field(None, description="The posterior SD or the standard error.")
    prob_zero: float | None = None
    conclusion: Conclusion | None = Field(None, description="The side of zero that the whole interval lies on.")
    inestimable: bool = False
    prior_driven: bool = False


class Row(Record):
    name: str
    per: str | None
    classes: list[str]
    exposed_cases: int | None = Field(description="Null if not a 0/1 exposure, or if it differs between columns.")
    cells: list[Cell | None] = Field(description="One for each column; null where that fit lacks the exposure.")


class Comparison(Answer):
    level: float
    columns: list[Column]
    rows: list[Row]


class Change(Record):
    name: str
    detail: str


class Sensitivity(Comparison):
    changes: list[Change] = Field(description="The exposures whose conclusion is not the same in every fit.")
    verdict: str


class Ranked(Record):
    label: str
    loo: Loo
    elpd_difference: float = Field(description="From the best fit.")
    se_difference: float


class Ranking(Answer):
    fits: list[Ranked] = Field(description="Best first.")
    verdict: str
