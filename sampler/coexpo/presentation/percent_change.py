"""Effects on a logged outcome, as percent changes in its geometric mean. Stored results stay on the log scale."""

import math
from typing import Any, TypeVar

from coexpo.record import Record
from coexpo.schemas.summary import PERCENT_CHANGE, Interval, Summary

Answer = TypeVar("Answer")
NOTE = "A percent change is in the outcome's geometric mean. Percent changes do not add: their factors multiply."


def in_percent(answer: Answer) -> Answer:
    """An answer whose every interval is an effect. Fits side by side are changed only if all share one logarithm."""
    scales: list[Any] = [each for each in getattr(answer, "columns", ()) if isinstance(each, Record)] or [answer]
    bases = {getattr(each, "log_base", None) for each in scales}
    if len(bases) > 1 or not (base := bases.pop()):
        return answer
    if isinstance(answer, Summary):
        changed = {block: _changed(getattr(answer, block), base) for block in ("exposures", "shrunk", "covariates")}
        return answer.model_copy(update=changed | {"measure": PERCENT_CHANGE})
    return _changed(answer, base)


def _changed(part: Any, base: float) -> Any:
    if isinstance(part, list):
        return [_changed(each, base) for each in part]
    if not isinstance(part, Record):
        return part
    fields = {key: _changed(value, base) for key, value in part}
    if isinstance(part, Interval):
        ends = {key: fields[key] * math.log(base) for key in ("median", "lower", "upper")}
        fields |= {key: 100 * math.expm1(min(end, 700)) for key, end in ends.items()}
    if fields.get("log_base"):
        fields |= {"measure": PERCENT_CHANGE, "log_base": None}
        fields |= {"outcome": fields["outcome"].partition("(")[2][:-1]} if "outcome" in fields else {}
    return part.model_copy(update=fields)
