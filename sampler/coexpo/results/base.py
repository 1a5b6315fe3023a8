"""What a result is: all that the interfaces, the report and the folder may know of one."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, get_origin

from pydantic import Field, model_validator

from coexpo.errors import refusal
from coexpo.presentation import formatting as fmt
from coexpo.presentation import percent_change
from coexpo.presentation.labels import with_labels
from coexpo.presentation.result_table import ResultTable
from coexpo.priors.models import PRIORS
from coexpo.record import Record
from coexpo.schemas.summary import LEVEL, Summary
from coexpo.spec.base import Part

Section = Literal["data", "effects", "shape", "modification", "joint", "learned", "checks"]
Reason = Callable[[Summary], str | None]
"""Why something does not apply to a fit, with the remedy; None if it applies."""
MOST_IN_FULL = 8
"""Of more fits than this, the report and the folder hold only what sets them side by side."""
MOST_PAIRED = 500
NO_PERCENTILES = "No exposure of this fit is a measurement with percentiles. See the joint effects instead."
ZERO_PRIORS = " or ".join(name for name, prior in PRIORS.items() if prior.zeros)


class ResultRequest(Part):
    """A result's options. One that a query string cannot carry, such as a mapping, makes the request `posted`."""

    posted: ClassVar[bool] = False

    @model_validator(mode="before")
    @classmethod
    def _value_as_list(cls, data: Any) -> Any:
        """A query string or a flag cannot tell a list of one from a bare value."""
        lists = {name for name, field in cls.model_fields.items() if get_origin(field.annotation) is list}
        if isinstance(data, dict):
            return {key: [value] if key in lists and isinstance(value, str) else value for key, value in data.items()}
        return data


class IntervalsRequest(ResultRequest):
    level: float = Field(LEVEL, ge=0.5, le=0.999, description="The probability inside each interval.")


def on_request(_: Sequence[Summary]) -> bool:
    """For `in_folder`: made only when it is asked for by name."""
    return False


def beyond_lines(summaries: Sequence[Summary]) -> bool:
    """For `in_folder`: made where some fit has a curve or a product, so that a sum of effects tells only part."""
    return any(summary.spec.beyond_lines for summary in summaries)


def without_measurements(summary: Summary) -> str | None:
    grouped = any(group.categories for group in summary.spec.exposures)
    return None if grouped or any(each.step_kind == "increase" for each in summary.exposures) else NO_PERCENTILES


def too_many_pairs(summary: Summary) -> str | None:
    detail = f"A table of pairs has at most {MOST_PAIRED} exposures. Use the result's own matrix, or the figure."
    return detail if len(summary.exposures) > MOST_PAIRED else None


@dataclass(frozen=True, kw_only=True)
class Result:
    """`compute(fit, request)` gives the answer. With an `answer` type it is served as JSON under `name`.

    `scope` is what it is computed from: a `fit`'s `Posterior`; the same for the `data`, where the prior makes no
    difference; or a `batch`'s whole `FitSet`. `inapplicable` has the reason that a fit has no such result.

    `table(answer)` is the table of that name, unless `no_table` has a reason, and `details` are shown under it at first
    sight. The folder has it if `in_folder(summaries)`, and the report then has it at the end of its `section`.
    If its intervals are all `effects`, those on a logged outcome are shown as percent changes.
    """

    name: str
    description: str
    compute: Callable[[Any, Any], Any]
    request: type[ResultRequest] = IntervalsRequest
    answer: type[Record] | None = None
    scope: Literal["fit", "data", "batch"] = "fit"
    inapplicable: Reason = lambda _: None
    table: Callable[[Any], ResultTable] | None = None
    no_table: Reason = lambda _: None
    details: Callable[[Any], list[ResultTable]] = lambda _: []
    stacked_title: Callable[[Iterable[Summary]], str] | None = None
    in_folder: Callable[[Sequence[Summary]], bool] = lambda _: True
    section: Section | None = None
    folded: bool = False
    effects: bool = False

    def shown(self, answer: Any) -> Any:
        """The answer as tables, figures and sentences give it."""
        return percent_change.in_percent(answer) if self.effects else answer

    def tabulate(self, answer: Any) -> ResultTable:
        """The table, with the answer's level and with what a reader must know of the fits behind it."""
        assert self.table
        made = self.table(shown := self.shown(answer)).lacking(getattr(answer, "absent", {}))
        made = with_labels(made.noted(*[percent_change.NOTE] * (shown is not answer)), getattr(answer, "labels", {}))
        level = answer.level if issubclass(self.request, IntervalsRequest) else None
        warning = None if getattr(answer, "converged", True) else fmt.not_converged()
        return made.model_copy(update={"level": level, "warning": made.warning or warning})


def require(reason: Reason, summaries: Iterable[Summary]) -> None:
    if found := next(filter(None, map(reason, summaries)), None):
        raise refusal("not_applicable", found)
