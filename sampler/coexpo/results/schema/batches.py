"""The results that set several fits side by side."""

import re
from typing import Literal

from pydantic import Field

from coexpo.results.schema.answers import Answer, Loo
from coexpo.schemas.summary import Interval, Record
from coexpo.wording import MASKED, Count

Conclusion = Literal["positive", "negative", "unclear"]


def kind_of_step(per: str | None) -> str | None:
    """What an effect is per, less the size that depends on the rows: "SD (0.7)" and "SD (1.2)" are of one kind."""
    return per and re.sub(r"^((?:SD|IQR)\b.*) \(.*\)$", r"\1", per)


class OfSeveral(Answer):
    absent: dict[str, str] = Field(
        {},
        description="The fits of the batch that have no result, and so are left out: `failed` or `cancelled` by label.",
    )


class Column(Record):
    label: str
    method: Literal["single", "adjusted", "P1", "P2", "SP1", "SP2"] = Field(
        description="Single-exposure or mutually adjusted maximum likelihood, or a prior."
    )
    outcome: str = Field(description="With any transform, or an event other than 1: `log(weight)`, `status=2`.")
    measure: str
    rows_used: Count
    converged: bool


class Cell(Record):
    """A posterior median and credible interval, or a maximum-likelihood estimate and Wald interval."""

    per: str | None
    effect: Interval | None = Field(description="On the coefficient's scale; null if inestimable or masked.")
    ratio: Interval | None = None
    sd: float | None = Field(None, description="The posterior SD or the standard error.")
    prob_zero: float | None = None
    conclusion: Conclusion | None = Field(None, description="The side of zero that the whole interval lies on.")
    inestimable: bool = False
    masked: bool = Field(False, description="With its error, the estimate would reveal a count under `min_cell`.")
    prior_driven: bool = False

    @property
    def lack(self) -> str:
        """Why there is no effect, in a word."""
        return MASKED if self.masked else "inestimable"


class Row(Record):
    name: str
    per: str | None = Field(description="Null if it differs between the cells.")
    classes: list[str]
    exposed_cases: Count | None = Field(description="Null if not a 0/1 exposure, or if it differs between columns.")
    cells: list[Cell | None] = Field(description="One for each column; null where that fit lacks the exposure.")


class Comparison(OfSeveral):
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


class Ranking(OfSeveral):
    fits: list[Ranked] = Field(description="Best first.")
    verdict: str
