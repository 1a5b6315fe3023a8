"""The parts of a spec that say how the rows were sampled: a survey's design, and the prior of random intercepts."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from coexpo.spec.base import NUMERIC, Maybe, Name, Part, Positive, refuse
from coexpo.spec.variables import Names


class Survey(Part):
    """A complex sample. Each column is optional, so weights alone serve for inverse-probability weighting."""

    weights: Maybe[Name] = Field(None, description="The sampling weights. Rows with zero or none are left out.")
    strata: Maybe[Name] = Field(None, description="The strata within which units were sampled.")
    psu: Maybe[Name] = Field(None, description="The primary sampling units. Their numbers may restart in each stratum.")
    cycle: Maybe[Name] = Field(
        None, description="The column that names stacked cycles, over which weights are divided."
    )
    cycle_years: Maybe[dict[Name, Positive]] = Field(None, description="Each cycle's length, unless all are equal.")
    replicates: Names = Field([], description="The columns of replicate weights, in place of strata and units.")
    replicate_method: Maybe[Literal["brr", "jk1", "jk2", "bootstrap", "sdr"]] = None
    fay: Maybe[Annotated[float, Field(gt=0, lt=1), NUMERIC]] = Field(None, description="Fay's coefficient, with brr.")
    replicate_scale: Maybe[Positive] = Field(
        None, description="For any other method: the factor on the sum of squares."
    )

    @model_validator(mode="after")
    def _whole(self) -> Self:
        needs = {"cycle": "weights", "cycle_years": "cycle", "replicates": "weights"}
        needs |= dict.fromkeys(("replicate_method", "replicate_scale"), "replicates")
        for key in self.given(*needs):
            if not self.given(needs[key]):
                refuse("missing_key", key, f'This needs "{needs[key]}" too.')
        if not self.given("weights", "strata", "psu"):
            refuse("missing_key", None, 'Give "weights", "strata" or "psu", or remove the survey.')
        if self.replicates and (clash := self.given("strata", "psu")):
            refuse(
                "conflicting_keys",
                clash[0],
                "Replicate weights stand for the strata and the units. Remove one or the other.",
            )
        if self.replicates and len(self.given("replicate_method", "replicate_scale")) != 1:
            detail = (
                'Give either "replicate_method" (brr, jk1, jk2, bootstrap or sdr) or "replicate_scale", as the '
                "survey's guide says."
            )
            refuse("missing_key", "replicates", detail)
        if self.fay and self.replicate_method != "brr":
            refuse("conflicting_keys", "fay", 'This goes with the "replicate_method" brr.')
        return self

    def scale_of(self, count: int) -> float:
        """The factor on the sum of squared changes over so many replicates."""
        brr = 1 / count / (1 - (self.fay or 0)) ** 2
        scales = {"brr": brr, "jk1": 1 - 1 / count, "jk2": 1.0, "bootstrap": 1 / count, "sdr": 4 / count}
        return self.replicate_scale or scales[self.replicate_method or ""]


class GroupPrior(Part):
    """The half-t prior of each SD of random intercepts."""

    degrees_of_freedom: Annotated[float, Field(ge=1, le=1e6), NUMERIC] = 3
    scale: Positive
