"""Every result by name, so that each interface can offer them all without knowing any."""

from typing import NamedTuple

from coexpo.results.schema import answers, batches, requests
from coexpo.schemas.summary import Record, Summary


class Kind(NamedTuple):
    request: type[requests.Request]
    answer: type[Record]


OF_A_FIT = {
    "estimates": Kind(requests.EstimatesRequest, Summary),
    "joint": Kind(requests.JointRequest, answers.Joint),
    "contrast": Kind(requests.ContrastRequest, answers.Contrast),
    "selection": Kind(requests.SelectionRequest, answers.Selection),
    "clusters": Kind(requests.ClustersRequest, answers.Clusters),
    "loo": Kind(requests.LooRequest, answers.Loo),
    "predictive": Kind(requests.PredictiveRequest, answers.Predictive),
    "descriptives": Kind(requests.DescriptivesRequest, answers.Descriptives),
    "correlations": Kind(requests.CorrelationsRequest, answers.Correlations),
    "densities": Kind(requests.DensitiesRequest, answers.Densities),
}
OF_SEVERAL_FITS = {
    "comparison": Kind(requests.ComparisonRequest, batches.Comparison),
    "sensitivity": Kind(requests.SensitivityRequest, batches.Sensitivity),
    "ranking": Kind(requests.RankingRequest, batches.Ranking),
}
