"""Everything computed from fits, a spec or a prior. The routes are made from the library's registries."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, get_args

from fastapi import APIRouter, Depends, Query, Response
from pydantic import BaseModel, create_model

from coexpo.presentation.result_table import ResultTable
from coexpo.report.exhibits import Exhibits
from coexpo.report.requests import FILES, ExhibitRequest, PriorFigureRequest
from coexpo.results.base import ResultRequest
from coexpo.results.prior_preview import Preview, PreviewRequest
from coexpo.results.registry import SERVED
from coexpo.schemas.design import Check
from coexpo_api import bodies, downloads
from coexpo_api.dependencies import ServiceDep, UserDep, Wait
from coexpo_api.result_delivery import PENDING, WAIT_SECONDS, deliver
from coexpo_api.schemas import CheckRequest
from coexpo_api.submission import Screening, screen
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


@router.post("/v1/checks", **_route_options(CheckRequest, Check), **bodies.declare(CheckRequest))
async def check_spec(body: bodies.Content, service: ServiceDep, user: UserDep, wait: Wait = WAIT_SECONDS) -> Response:
    """What a fit would use, or all that stands in its way, without fitting."""
    return await deliver(service, user, await screen(service, user, Screening.check, body), wait)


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


def _add_routes(
    kind: str,
    description: str | None,
    request: Any,
    answer: type[BaseModel] | None,
    sources: list[Source],
    posted: bool,
) -> None:
    """A table or a figure has its `name` in the path, and any further keys are options of the result that it names."""
    fields: Any = {name: (field.annotation, field) for name, field in request.model_fields.items()}
    names = fields.pop("name", [None])[0]
    fields |= {} if posted else {"wait": (Wait, WAIT_SECONDS)}
    config: Any = {"extra": "allow" if names else "forbid"}
    model: Any = request if posted and not names else create_model(request.__name__, __config__=config, **fields)

    async def from_query(query: Annotated[model, Query()]) -> tuple[dict[str, Any], float]:
        return query.model_dump(exclude={"wait"}, exclude_unset=True), query.wait

    async def from_body(body: model, wait: Wait = WAIT_SECONDS) -> tuple[dict[str, Any], float]:
        return body.model_dump(exclude_unset=True), wait

    given = Annotated[Any, Depends(from_body if posted else from_query)]

    def endpoint(source: Source) -> Callable[..., Any]:
        async def get(id: str, given: given, service: ServiceDep, user: UserDep) -> Response:
            options, wait = given
            query = ResultQuery(kind, request.parse(options).model_dump(mode="json"), **{f"{source}_id": id})
            return await deliver(service, user, query, wait)

        async def get_named(id: str, name: names, given: given, service: ServiceDep, user: UserDep) -> Response:  # type: ignore[valid-type]
            return await get(id, (given[0] | {"name": name}, given[1]), service, user)

        return get_named if names else get

    for source in sources:
        router.add_api_route(
            f"{PATHS[source]}/{kind}" + "s/{name}" * bool(names),
            endpoint(source),
            methods=["POST" if posted else "GET"],
            name=f"get_{source}_{kind}",
            description=description,
            **_route_options(request, answer),
        )


for _name, _result in SERVED.items():
    _sources: list[Source] = ["job", "batch"] if _result.scope == "batch" else ["job"]
    _add_routes(_name, _result.description, _result.request, _result.answer, _sources, _result.request.posted)
_add_routes("exhibits", Exhibits.__doc__, ResultRequest, Exhibits, ["job", "batch"], False)
for _name, _file in FILES.items():
    for _posted in (False, True) if issubclass(_file, ExhibitRequest) else (False,):
        _add_routes(_name, _file.__doc__, _file, ResultTable if _name == "table" else None, ["job", "batch"], _posted)
