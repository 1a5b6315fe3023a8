"""What can be asked of one fit, of several fits, or of a prior alone."""

from typing import Annotated, Literal

from pydantic import Field

from coexpo.schemas.summary import LEVEL
from coexpo.spec.base import Part

Level = Annotated[float, Field(ge=0.5, le=0.999, description="The probability inside each interval.")]


class Request(Part):
    """A request for one result, named by its `kind`."""


class IntervalsRequest(Request):
    level: Level = LEVEL


class EstimatesRequest(IntervalsRequest):
    """The summary, with intervals at another level."""

    kind: Literal["estimates"] = "estimates"


class JointRequest(IntervalsRequest):
    """The effect of raising all exposures together, and those of each class."""

    kind: Literal["joint"] = "joint"


class ContrastRequest(IntervalsRequest):
    """A weighted sum of effects."""

    kind: Literal["contrast"] = "contrast"
    weights: dict[str, Annotated[float, Field(ge=-1e12, le=1e12)]] = Field(
        min_length=1,
        description="A weight for each exposure, covariate or class. A class gives its weight to every member.",
        examples=[{"pcb_118": 1, "pcb_153": -1}],
    )


class SelectionRequest(IntervalsRequest):
    """SP2 only: the evidence that each effect is not zero."""

    kind: Literal["selection"] = "selection"


class ClustersRequest(IntervalsRequest):
    """SP1 and SP2 only: which exposures have the same effect size."""

    kind: Literal["clusters"] = "clusters"


class LooRequest(Request):
    """Leave-one-out predictive accuracy, by Pareto-smoothed importance sampling."""

    kind: Literal["loo"] = "loo"


class PredictiveRequest(IntervalsRequest):
    """The observed outcome beside outcomes simulated from the fit."""

    kind: Literal["predictive"] = "predictive"


class DescriptivesRequest(Request):
    """The descriptive table of the rows used."""

    kind: Literal["descriptives"] = "descriptives"


class CorrelationsRequest(Request):
    """The correlations between the exposures, as modelled."""

    kind: Literal["correlations"] = "correlations"


class DensitiesRequest(Request):
    """Each effect's prior and posterior density, with any mass at zero apart."""

    kind: Literal["densities"] = "densities"


class ComparisonRequest(IntervalsRequest):
    """Maximum likelihood beside one or more fits."""

    kind: Literal["comparison"] = "comparison"
    maximum_likelihood: bool = True


class SensitivityRequest(IntervalsRequest):
    """Which conclusions change from one fit to another."""

    kind: Literal["sensitivity"] = "sensitivity"


class RankingRequest(Request):
    """Fits of the same rows, ranked by leave-one-out predictive accuracy."""

    kind: Literal["ranking"] = "ranking"


FitRequest = (
    EstimatesRequest
    | JointRequest
    | ContrastRequest
    | SelectionRequest
    | ClustersRequest
    | LooRequest
    | PredictiveRequest
    | DescriptivesRequest
    | CorrelationsRequest
    | DensitiesRequest
)
BatchRequest = ComparisonRequest | SensitivityRequest | RankingRequest
