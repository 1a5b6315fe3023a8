"""Everything computed from fits, a spec or a prior. The routes are made from the library's catalogues."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, get_args

from fastapi import APIRouter, Depends, Query, Response
from pydantic import BaseModel, create_model

from coexpo.report.requests import FILES, PriorFigureRequest
from coexpo.report.tables.schema import ResultTable
from coexpo.results.schema import catalog
from coexpo.results.schema.answers import Preview
from coexpo.results.schema.preview import PreviewRequest
from coexpo.schemas.design import Check
from coexpo_api import downloads, submission
from coexpo_api.dependencies import ServiceDep, UserDep, Wait
from coexpo_api.result_delivery import PENDING, WAIT_SECONDS, deliver
from coexpo_api.schemas import CheckRequest
from coexpo_store.queue.task_types import ResultQuery

router = APIRouter(tags=["results"])
Source = Literal["job", "batch"]
PATHS = {"job": "/v1/jobs/{id}", "batch": "/v1/batches/{id}"}


def _route_options(request: type[BaseModel], answer: type[BaseModel] | None = None) -> dict[str, Any]:
    """The route options that describe a result: JSON of the type `answer`, files in the request's formats, or both."""
    formats = get_args(request.model_fields["format"].annotation) if "format" in request.model_fields else ()
    options = downloads.openapi_options(*(format for format in formats if format != "json"))
    options["responses"][202] = PENDING
    if answer:
        options["responses"][200]["model"] = answer
    return options


@router.post("/v1/checks", **_route_options(CheckRequest, Check))
async def check_spec(body: CheckRequest, service: ServiceDep, user: UserDep, wait: Wait = WAIT_SECONDS) -> Response:
    """What a fit would use, or all that stands in its way, without fitting."""
    await service.read(submission.validate_check, service.settings, user, body)
    query = ResultQuery("check", body.spec.model_dump(mode="json"), dataset_id=body.dataset_id)
    return await deliver(service, user, query, wait)


@router.post("/v1/priors/preview", **_route_options(PreviewRequest, Preview))
async def preview_prior(
    body: PreviewRequest, service: ServiceDep, user: UserDep, wait: Wait = WAIT_SECONDS
) -> Response:
    """What a prior implies before any data: the range of effects, the number of clusters and the share of zeros."""
    return await deliver(service, user, ResultQuery("preview", body.model_dump(mode="json")), wait)


@router.post("/v1/priors/figure", **_route_options(PriorFigureRequest))
async def draw_prior(
    body: PriorFigureRequest, service: ServiceDep, user: UserDep, wait: Wait = WAIT_SECONDS
) -> Response:
    """The preview as a figure."""
    return await deliver(service, user, ResultQuery("prior_figure", body.model_dump(mode="json")), wait)


def _query_dependency(request: type[BaseModel]) -> Callable[..., Any]:
    """A dependency that gives a request's fields, and `wait`, from the query and the path."""
    fields: Any = {name: (field.annotation, field) for name, field in request.model_fields.items()}
    names = fields.pop("name", [None])[0]
    fields.pop("kind", None)
    model = create_model(request.__name__, __config__={"extra": "forbid"}, wait=(Wait, WAIT_SECONDS), **fields)

    async def plain(query: Annotated[model, Query()]) -> dict[str, Any]:
        return BaseModel.model_dump(query, mode="json")

    async def named(name: names, query: Annotated[model, Query()]) -> dict[str, Any]:  # type: ignore[valid-type]
        return await plain(query) | {"name": name}

    return named if names else plain


def _body_dependency(request: type[BaseModel]) -> Callable[..., Any]:
    async def posted(body: request, wait: Wait = WAIT_SECONDS) -> dict[str, Any]:  # type: ignore[valid-type]
        return BaseModel.model_dump(body, mode="json") | {"wait": wait}

    return posted


def _add_routes(kind: str, request: type[BaseModel], answer: type[BaseModel] | None, *sources: Source) -> None:
    """A request whose fields all have defaults, its `name` apart, is a GET; any other is a POST."""
    posted = any(field.is_required() for name, field in request.model_fields.items() if name != "name")
    given = Depends(_body_dependency(request) if posted else _query_dependency(request))

    def endpoint(source: Source) -> Callable[..., Any]:
        async def get(
            id: str, fields: Annotated[dict[str, Any], given], service: ServiceDep, user: UserDep
        ) -> Response:
            wait = fields.pop("wait")
            query = ResultQuery(kind, fields, **{f"{source}_id": id})
            return await deliver(service, user, query, wait)

        return get

    for source in sources:
        router.add_api_route(
            f"{PATHS[source]}/{kind}s/{{name}}" if "name" in request.model_fields else f"{PATHS[source]}/{kind}",
            endpoint(source),
            methods=["POST" if posted else "GET"],
            name=f"get_{source}_{kind}",
            description=request.__doc__,
            **_route_options(request, answer),
        )


for _kind, (_request, _answer) in catalog.OF_A_FIT.items():
    _add_routes(_kind, _request, _answer, "job")
for _kind, (_request, _answer) in catalog.OF_SEVERAL_FITS.items():
    _add_routes(_kind, _request, _answer, *(("job", "batch") if _kind == "comparison" else ("batch",)))
for _kind in "table", "figure", "report", "archive":
    _add_routes(_kind, FILES[_kind], ResultTable if _kind == "table" else None, "job", "batch")
