"""A request to see what a prior says before any data."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from coexpo import limits
from coexpo.spec.base import Name, Part, Positive, bounded, branch, by_form, refuse
from coexpo.spec.prior import PriorOrName
from coexpo.spec.spec import FamilyName
from coexpo.spec.variables import Names


class Named(Part):
    """An exposure, for a prior that refers to names or classes."""

    name: Name
    classes: Names = Field([], alias="class")
    flag: bool = Field(False, description="True for a 0/1 exposure.")


Exposures = Annotated[
    Annotated[int, Field(ge=1, le=limits.EXPOSURES), branch("count")]
    | Annotated[list[Named], Field(min_length=1, max_length=limits.EXPOSURES), branch("named")],
    by_form(lambda value: "named" if isinstance(value, list) else "count"),
]


class PreviewRequest(Part):
    """A prior, and as much about the study as its defaults depend on."""

    prior: PriorOrName
    exposures: Exposures = Field(description="How many there are, or a list of them.", examples=[18])
    flags: int = Field(0, ge=0, description="How many of a count of exposures are 0/1; the rest are per SD.")
    family: FamilyName = "logistic"
    outcome_sd: Positive = Field(1.0, description="Gaussian only: the default prior follows the outcome's spread.")

    @model_validator(mode="before")
    @classmethod
    def _bounded(cls, data: object) -> object:
        return bounded(data)

    @model_validator(mode="after")
    def _flags_are_exposures(self) -> Self:
        if isinstance(self.exposures, list) and self.flags:
            refuse("conflicting_keys", "flags", 'With a list of exposures, mark each with "flag" instead.')
        if isinstance(self.exposures, int) and self.flags > self.exposures:
            refuse("invalid_value", "flags", f"There are only {self.exposures} exposures.")
        return self

    def named(self) -> list[Named]:
        if isinstance(self.exposures, list):
            return self.exposures
        return [
            Named(name=f"{'flag' if j < self.flags else 'exposure'} {j + 1}", flag=j < self.flags)
            for j in range(self.exposures)
        ]
