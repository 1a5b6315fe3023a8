"""What can be asked of one fit, of several fits, or of a prior alone."""

from typing import Annotated, Literal

from pydantic import Field

from coexpo.spec.part import Part
from coexpo.summary.schema import LEVEL

Level = Annotated[float, Field(ge=0.5, le=0.999, description="The probability inside each interval.")]


class Request(Part):
    """A request for one result, named by its `kind`."""


class EstimatesRequest(Request):
    """The summary, with intervals at another level."""

    kind: Literal["estimates"] = "estimates"
    level: Level = LEVEL


class JointRequest(Request):
    """The effect of raising all exposures together, and those of each class."""

    kind: Literal["joint"] = "joint"
    level: Level = LEVEL


class ContrastRequest(Request):
    """A weighted sum of effects."""

    kind: Literal["contrast"] = "contrast"
    weights: dict[str, Annotated[float, Field(ge=-1e12, le=1e12)]] = Field(
        min_length=1,
        description="A weight for each exposure, covariate or class. A class gives its weight to every member.",
        examples=[{"pcb_118": 1, "pcb_153": -1}],
    )
    level: Level = LEVEL


class SelectionRequest(Request):
    """SP2 only: the evidence that each effect is not zero."""

    kind: Literal["selection"] = "selection"
    level: Level = LEVEL


class ClustersRequest(Request):
    """SP1 and SP2 only: which exposures have the same effect size."""

    kind: Literal["clusters"] = "clusters"
    level: Level = LEVEL


class LooRequest(Request):
    """Leave-one-out predictive accuracy, by Pareto-smoothed importance sampling."""

    kind: Literal["loo"] = "loo"


class PredictiveRequest(Request):
    """The observed outcome beside outcomes simulated from the fit."""

    kind: Literal["predictive"] = "predictive"
    level: Level = LEVEL


class DescriptivesRequest(Request):
    """The descriptive table of the rows used."""

    kind: Literal["descriptives"] = "descriptives"


class CorrelationsRequest(Request):
    """The correlations between the exposures, as modelled."""

    kind: Literal["correlations"] = "correlations"


class DensitiesRequest(Request):
    """Each effect's prior and posterior density, with any mass at zero apart."""

    kind: Literal["densities"] = "densities"


class ComparisonRequest(Request):
    """Maximum likelihood beside one or more fits."""

    kind: Literal["comparison"] = "comparison"
    level: Level = LEVEL
    maximum_likelihood: bool = True


class SensitivityRequest(Request):
    """Which conclusions change from one fit to another."""

    kind: Literal["sensitivity"] = "sensitivity"
    level: Level = LEVEL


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
