"""The summary with intervals at another level."""

from typing import TYPE_CHECKING, TypeVar

from coexpo.model import Floats
from coexpo.results.intervals import as_ratio, each_column, interval
from coexpo.schemas.summary import Estimate, Exposure, Summary

if TYPE_CHECKING:
    from coexpo.results.fit import Fit

E = TypeVar("E", bound=Estimate)


def estimates(fit: "Fit", level: float) -> Summary:
    summary = fit.summary
    if level == summary.level:
        return summary
    columns = each_column(fit.draws, range(len(summary.columns)))
    changes = {  # in the order of the columns
        "exposures": [_moved(each, next(columns), level) for each in summary.exposures],
        "covariates": [_moved(each, next(columns), level) for each in summary.covariates],
        "intercept": summary.intercept and _moved(summary.intercept, next(columns), level),
        "hyperparameters": {name: _moved(each, next(columns), level) for name, each in summary.hyperparameters.items()},
    }
    return summary.model_copy(update={"level": level, **changes})


def _moved(old: E, values: Floats, level: float) -> E:
    ends = interval(values, level)
    changes = dict(ends) | {"ratio": old.ratio and as_ratio(ends)}
    if isinstance(old, Exposure) and old.if_nonzero:
        changes["if_nonzero"] = _moved(old.if_nonzero, values[values != 0], level)
    return old.model_copy(update=changes)
