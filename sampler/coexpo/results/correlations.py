"""The Pearson correlations between the exposures, as they are modelled."""

import numpy as np
from pydantic import Field

from coexpo.presentation import columns as col
from coexpo.presentation import formatting as fmt
from coexpo.presentation.result_table import ResultTable
from coexpo.record import Record
from coexpo.results.base import Result, ResultRequest, too_many_pairs
from coexpo.results.posterior import Posterior

TITLE = "Correlations between the exposures"


class Correlations(Record):
    names: list[str]
    pearson: list[list[float | None]] = Field(description="Null where it would disclose a few people's values.")


def correlations(fit: Posterior, _: ResultRequest) -> Correlations:
    pearson = np.where(np.isnan(found := fit.design.correlation), None, found)  # type: ignore[call-overload]
    return Correlations(names=[term.name for term in fit.design.exposures], pearson=pearson.tolist())


def _table(answer: Correlations) -> ResultTable:
    columns = col.matrix(answer.names, answer.pearson, lambda value: fmt.fixed(value, 2))
    return col.build_table(TITLE, columns, [pearson_note(any(None in row for row in answer.pearson))])


def pearson_note(gaps: bool) -> str:
    return "Pearson correlations, after any transform." + " Those left out would disclose a few people's values." * gaps


CORRELATIONS = Result(
    name="correlations",
    description="The correlations between the exposures, after their transforms.",
    compute=correlations,
    request=ResultRequest,
    answer=Correlations,
    scope="data",
    table=_table,
    no_table=too_many_pairs,
)
