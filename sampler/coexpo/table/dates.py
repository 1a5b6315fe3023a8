"""Dates as numbers."""

from datetime import UTC, datetime

import numpy as np

from coexpo.numerics.arrays import Floats
from coexpo.table.column import Column


def as_days(column: Column) -> Floats:
    """Days since 1970, with a time as the fraction. NaN where a cell is missing, or is no date, such as 2021-02-30."""
    assert column.codes is not None
    return np.array([*map(_days, column.words), np.nan])[column.codes]


def not_a_date(column: Column) -> str | None:
    """The first cell of a column of dates that is on no calendar."""
    return next((str(word) for word in column.levels()[0] if np.isnan(_days(str(word)))), None)


def _days(word: str) -> float:
    try:
        moment = datetime.fromisoformat(word)
    except ValueError:
        return np.nan
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() / 86_400
