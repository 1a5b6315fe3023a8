"""The summary with intervals at another level."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, TypeVar

from coexpo.diagnostics.columns import each_column
from coexpo.numerics.arrays import Floats
from coexpo.results.intervals import as_ratio, interval
from coexpo.schemas.summary import Estimate, Exposure, Summary

if TYPE_CHECKING:
    from coexpo.results.fit import Fit

E = TypeVar("E", bound=Estimate)


def estimates(fit: "Fit", level: float) -> Summary:
    summary = fit.summary
    if level == summary.level:
        return summary

    def moved(block: str, estimates: Iterable[E]) -> list[E]:
        columns = each_column(fit.draws, summary.block(block))
        return [_moved(each, values, level) for each, values in zip(estimates, columns, strict=True)]

    hyperparameters = moved("hyperparameters", summary.hyperparameters.values())
    changes = {
        "exposures": moved("exposures", summary.exposures),
        "covariates": moved("covariates", summary.covariates),
        "intercept": summary.intercept and moved("intercept", [summary.intercept])[0],
        "hyperparameters": {each.name: each for each in hyperparameters},
    }
    return summary.model_copy(update={"level": level, **changes})


def _moved(old: E, values: Floats, level: float) -> E:
    ends = interval(values, level)
    changes = dict(ends) | {"ratio": old.ratio and as_ratio(ends)}
    if isinstance(old, Exposure) and old.if_nonzero:
        changes["if_nonzero"] = _moved(old.if_nonzero, values[values != 0], level)
    return old.model_copy(update=changes)
