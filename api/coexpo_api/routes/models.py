"""The families and priors, as a form needs them."""

from fastapi import APIRouter
from pydantic import Field

from coexpo.design.precheck import likely_family
from coexpo.families import FAMILIES
from coexpo.priors.models import DEFAULT_PRIOR, PRIORS
from coexpo.schemas.service import Resource
from coexpo_api.dependencies import ServiceDep, UserDep
from coexpo_store import datasets

router = APIRouter(tags=["service"])


class FamilyEntry(Resource, from_attributes=True):
    title: str
    measure: str = Field(examples=["odds ratio"])
    ratio: bool = Field(description="Whether a prior takes a `ratio_range`, and not a `difference_range`.")
    outcome: str = Field(description="What the outcome's column holds: `event`, `count` or `measurement`.")
    needs: list[str] = Field(description="The keys that the spec's outcome must have.")
    allows: list[str] = Field(description="Those that it may have too.")
    unchecked: str = Field(description="Why its fits have no `predictive`, `loo` or `ranking`; empty if they do.")


class PriorEntry(Resource, from_attributes=True):
    description: str
    learns: bool = Field(description="Whether the data inform its width.")
    clusters: bool = Field(description="Whether effects can be equal, so that its fits have `clusters`.")
    zeros: bool = Field(description="Whether an effect can be exactly zero, so that its fits have `selection`.")


class Models(Resource):
    families: dict[str, FamilyEntry]
    priors: dict[str, PriorEntry]
    default_prior: str
    suggested: dict[str, str] = Field(description="The family that a column suggests as the outcome, if it does.")


@router.get("/v1/models")
async def get_models(service: ServiceDep, user: UserDep, dataset_id: str | None = None) -> Models:
    """The families and the priors by name; with a dataset, also the family that each of its columns suggests."""
    columns = (await service.read(datasets.get, user, dataset_id)).columns if dataset_id else []
    suggested = {column.name: family.name for column in columns if (family := likely_family(column))}
    return Models(families=FAMILIES, priors=PRIORS, default_prior=DEFAULT_PRIOR, suggested=suggested)
