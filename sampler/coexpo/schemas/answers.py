"""What the answers of all results have in common."""

from typing import Any

from pydantic import Field

from coexpo.record import Record
from coexpo.schemas.summary import PERCENT_CHANGE, Summary
from coexpo.spec.base import Maybe


class Answer(Record):
    """A result computed from draws. Whatever shows it must say so if `converged` is false."""

    converged: bool
    notes: list[str] = Field([], description="How to read the result, and any reason for caution.")


class BatchAnswer(Answer):
    absent: dict[str, str] = Field({}, description="The fits that have no result: `failed` or `cancelled`, by label.")


class Scale(Record):
    measure: str = Field(description="What an effect is reported as.", examples=["odds ratio", "difference"])
    ratio: bool = Field(description="Whether effects are log ratios.")
    log_base: Maybe[float] = Field(None, description="If the outcome is logged: an effect d multiplies it by base^d.")


class Effects(Scale, Answer):
    level: float

    @property
    def compared(self) -> str:
        """What one effect against another is."""
        if self.measure == PERCENT_CHANGE:
            return "further percent change"
        return f"ratio of {self.measure}s" if self.ratio else "difference in effect"

    @staticmethod
    def fields_of(summary: Summary, level: float) -> dict[str, Any]:
        return {key: getattr(summary, key) for key in ("converged", *Scale.model_fields)} | {"level": level}
