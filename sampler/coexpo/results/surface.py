"""The exposures' part of each row's linear predictor. It has a line for each person, so it is made only on request."""

import numpy as np
from pydantic import Field

from coexpo.presentation import columns as col
from coexpo.presentation.columns import build_table
from coexpo.presentation.result_table import ResultTable
from coexpo.results.base import IntervalsRequest, Result, on_request
from coexpo.results.posterior import Posterior
from coexpo.results.profiles import Profiles
from coexpo.schemas.answers import Effects
from coexpo.schemas.summary import Summary

MOST_DRAWS = 4_000
MOST_ROWS = 1_000_000
ROWS_AT_ONCE = 512


class RowSurface(Effects):
    """On the coefficients' scale, less its mean over the rows used, and in the table's order."""

    row: list[int] = Field(description="The number of each data row in the table, from 1.")
    mean: list[float]
    lower: list[float]
    upper: list[float]


def surface(fit: Posterior, request: IntervalsRequest) -> RowSurface:
    draws, rows = Profiles(fit.design, fit.draws, MOST_DRAWS).draws, fit.design.model.copies[0]
    x, order, ends = rows.x[:, : draws.shape[1]], np.argsort(rows.row), np.empty((2, len(rows.y)))
    centre, shares = x.mean(axis=0), ((1 - request.level) / 2, (1 + request.level) / 2)
    at, single = np.rint(np.multiply(shares, len(draws) - 1)).astype(int), draws.T.astype(np.float32)
    for start in range(0, len(x), ROWS_AT_ONCE):
        some = slice(start, start + ROWS_AT_ONCE)
        ends[:, some] = np.sort((x[some] - centre).astype(np.float32) @ single)[:, at].T
    mean = x @ draws.mean(axis=0) - centre @ draws.mean(axis=0)
    columns = {"row": rows.row + 1, "mean": mean, "lower": ends[0], "upper": ends[1]}
    scale = f"log {fit.summary.measure}" if fit.summary.ratio else "outcome"
    notes = [
        f"The exposures' part of each row's linear predictor, less its mean, on the scale of the {scale}.",
        *["The rows are those of the first imputed copy."] * (len(fit.design.model.copies) > 1),
    ]
    values = {key: column[order].tolist() for key, column in columns.items()}
    return RowSurface(**Effects.fields_of(fit.summary, request.level), notes=notes, **values)


def _table(answer: RowSurface) -> ResultTable:
    columns = [
        col.numbers(key.capitalize(), key, getattr(answer, key), "{:.4g}".format) for key in ("mean", "lower", "upper")
    ]
    return build_table("The surface at each row", [col.fixed("Row", "row", answer.row), *columns], answer.notes)


def _withheld(summary: Summary) -> str | None:
    if summary.spec.min_cell:
        return "The surface has a line for each person, so it is withheld under min_cell. See the curves instead."
    too_many = f"The surface is for at most {MOST_ROWS:,} rows. Use the curves, or contrasts between profiles."
    return too_many if int(summary.data.rows_used) > MOST_ROWS else None


SURFACE = Result(
    name="surface",
    description="For each row used, the exposures' part of the linear predictor, less its mean.",
    compute=surface,
    answer=RowSurface,
    inapplicable=_withheld,
    table=_table,
    in_folder=on_request,
)
