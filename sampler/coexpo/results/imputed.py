"""Imputed values beside those that were observed."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
from pydantic import Field

from coexpo.design.design import Design
from coexpo.design.imputation.imputing import Gaps
from coexpo.design.masking import FEWEST_DESCRIBED
from coexpo.design.terms.encodings import EncodedVariable, Flag, Indicators
from coexpo.errors import remedy
from coexpo.presentation import columns as col
from coexpo.presentation import formatting as fmt
from coexpo.presentation.result_table import ResultTable
from coexpo.record import Record
from coexpo.results.base import Result, ResultRequest
from coexpo.results.posterior import Posterior
from coexpo.wording import MASKED, Count

TITLE = "Observed and imputed values"
PERCENTILES = 10, 25, 50, 75, 90
KINDS = {"observed": "Observed", "missing": "Imputed: missing", "censored": "Imputed: beyond a limit"}
NOTE = (
    "Imputed values are pooled over the copies, and nothing is weighted. They may rightly differ from the observed "
    "ones, if the people who lack a value differ."
)


class ValueGroup(Record):
    kind: Literal["observed", "missing", "censored"]
    count: Count
    percentiles: list[float] | None = Field(None, description="The 10th, 25th, 50th, 75th and 90th, in own units.")
    shares: dict[str, float] | None = Field(None, description="Of each level. Both are null if the people are few.")


class ImputedColumn(Record):
    name: str
    groups: list[ValueGroup]


class Imputed(Record):
    copies: int
    columns: list[ImputedColumn]


def imputed(fit: Posterior, _: ResultRequest) -> Imputed:
    design = fit.design
    variables = {variable.name: variable for variable in design.variables}
    columns = [ImputedColumn(name=g.name, groups=list(_groups(design, variables[g.name], g))) for g in design.imputed]
    return Imputed(copies=len(design.model.copies), columns=columns)


def _groups(design: Design, variable: EncodedVariable, gaps: Gaps) -> Iterator[ValueGroup]:
    mask, encoding = design.mask, variable.encoding
    values = np.array([variable.values(rows.x, copy) for copy, rows in enumerate(design.model.copies)])
    parts = {"observed": ~(gaps.missing | gaps.censored), "missing": gaps.missing, "censored": gaps.censored}
    hidden = mask.hides(*(int(part.sum()) for part in parts.values()))
    for kind, part in parts.items():
        if not part.any():
            continue
        group, own = ValueGroup(kind=kind, count=MASKED if hidden else int(part.sum())), values[:, part]
        if hidden or not mask.thin.isdisjoint(variable.columns):
            yield group
        elif isinstance(encoding, Flag | Indicators):
            names = encoding.labels if isinstance(encoding, Flag) else encoding.levels
            codes = encoding.values if isinstance(encoding, Flag) else range(len(names))
            shares = {name: np.mean(own == code) for name, code in zip(names, codes, strict=True)}
            shown = mask.shows_shares(part.sum() * np.array(list(shares.values())))
            yield group.model_copy(update={"shares": {k: float(v) for k, v in shares.items()} if shown else None})
        else:
            shown = mask.describes(np.sort(own[0])) and part.sum() >= 2 * FEWEST_DESCRIBED
            yield group.model_copy(update={"percentiles": np.percentile(own, PERCENTILES).tolist() if shown else None})


def _table(answer: Imputed) -> ResultTable:
    rows = [(column.name, group) for column in answer.columns for group in column.groups]
    shares = (
        each.shares and ", ".join(f"{level} {share:.0%}" for level, share in each.shares.items()) for _, each in rows
    )
    columns = [
        col.texts("Variable", "variable", (name for name, _ in rows)),
        col.texts("Values", "values", (KINDS[each.kind] for _, each in rows)),
        col.fixed("Number", "number", (each.count for _, each in rows)),
        *(
            col.numbers(
                "Median" if at == 50 else f"{at}th",
                f"p{at}",
                (e.percentiles[i] if e.percentiles else None for _, e in rows),
                fmt.short,
            )
            for i, at in enumerate(PERCENTILES)
        ),
        col.texts("Levels", "levels", (each or None for each in shares)),
    ]
    return col.build_table(
        TITLE, columns, ["Percentiles in the variable's own units, unless the people are few.", NOTE]
    )


IMPUTED = Result(
    name="imputed",
    description="Imputed values beside the observed ones.",
    compute=imputed,
    request=ResultRequest,
    answer=Imputed,
    scope="data",
    inapplicable=lambda summary: (
        None if summary.spec.imputed_copies else f"Nothing was imputed. To impute, {remedy('missing', 'impute')}."
    ),
    table=_table,
    section="data",
    folded=True,
)
