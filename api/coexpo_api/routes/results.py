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
from coexpo_api.dependencies import CurrentService, CurrentUser, Wait
from coexpo_api.result_delivery import PENDING, WAIT_SECONDS, ask
from coexpo_api.schemas import CheckRequest
from coexpo_store.queue.task_types import ResultQuery

router = APIRouter(tags=["results"])
Collection = Literal["job", "batch"]
PATHS = {"job": "/v1/jobs/{id}", "batch": "/v1/batches/{id}"}


def _documented(request: type[BaseModel], answer: type[BaseModel] | None = None) -> dict[str, Any]:
    """The route options that describe a result: JSON of the type `answer`, files in the request's formats, or both."""
    formats = get_args(request.model_fields["format"].annotation) if "format" in request.model_fields else ()
    options = downloads.documented(*(format for format in formats if format != "json"))
    options["responses"][202] = PENDING
    if answer:
        options["responses"][200]["model"] = answer
    return options


@router.post("/v1/checks", **_documented(CheckRequest, Check))
async def check_spec(
    body: CheckRequest, service: CurrentService, user: CurrentUser, wait: Wait = WAIT_SECONDS
) -> Response:
    """What a fit would use, or all that stands in its way, without fitting."""
    await service.read(submission.check, service.settings, user, body)
    query = ResultQuery("check", body.spec.model_dump(mode="json"), dataset_id=body.dataset_id)
    return await ask(service, user, query, wait)


@router.post("/v1/priors/preview", **_documented(PreviewRequest, Preview))
async def preview_prior(
    body: PreviewRequest, service: CurrentService, user: CurrentUser, wait: Wait = WAIT_SECONDS
) -> Response:
    """What a prior implies before any data: the range of effects, the number of clusters and the share of zeros."""
    return await ask(service, user, ResultQuery("preview", body.model_dump(mode="json")), wait)


@router.post("/v1/priors/figure", **_documented(PriorFigureRequest))
async def draw_prior(
    body: PriorFigureRequest, service: CurrentService, user: CurrentUser, wait: Wait = WAIT_SECONDS
) -> Response:
    """The preview as a figure."""
    return await ask(service, user, ResultQuery("prior_figure", body.model_dump(mode="json")), wait)


def _in_query(request: type[BaseModel]) -> Callable[..., Any]:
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


def _in_body(request: type[BaseModel]) -> Callable[..., Any]:
    async def posted(body: request, wait: Wait = WAIT_SECONDS) -> dict[str, Any]:  # type: ignore[valid-type]
        return BaseModel.model_dump(body, mode="json") | {"wait": wait}

    return posted


def _add(kind: str, request: type[BaseModel], answer: type[BaseModel] | None, *subjects: Collection) -> None:
    """A request whose fields all have defaults, its `name` apart, is a GET; any other is a POST."""
    posted = any(field.is_required() for name, field in request.model_fields.items() if name != "name")
    given = Depends(_in_body(request) if posted else _in_query(request))

    def endpoint(subject: Collection) -> Callable[..., Any]:
        async def get(
            id: str, fields: Annotated[dict[str, Any], given], service: CurrentService, user: CurrentUser
        ) -> Response:
            wait = fields.pop("wait")
            query = ResultQuery(kind, fields, job_id=id) if subject == "job" else ResultQuery(kind, fields, batch_id=id)
            return await ask(service, user, query, wait)

        return get

    for subject in subjects:
        router.add_api_route(
            f"{PATHS[subject]}/{kind}s/{{name}}" if "name" in request.model_fields else f"{PATHS[subject]}/{kind}",
            endpoint(subject),
            methods=["POST" if posted else "GET"],
            name=f"get_{subject}_{kind}",
            description=request.__doc__,
            **_documented(request, answer),
        )


for _kind, (_request, _answer) in catalog.OF_A_FIT.items():
    _add(_kind, _request, _answer, "job")
for _kind, (_request, _answer) in catalog.OF_SEVERAL_FITS.items():
    _add(_kind, _request, _answer, *(("job", "batch") if _kind == "comparison" else ("batch",)))
for _kind in "table", "figure", "report", "archive":
    _add(_kind, FILES[_kind], ResultTable if _kind == "table" else None, "job", "batch")
