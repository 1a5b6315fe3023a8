"""Everything computed from fits, a spec or a prior. The routes are made from the library's catalogue of results."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, create_model

from coexpo.design.schema import Check
from coexpo.results.schema import catalog
from coexpo_api.asking import PENDING, ask
from coexpo_api.bodies import CheckRequest
from coexpo_api.parameters import Caller, TheService, Wait
from coexpo_store.orders import Question

router = APIRouter(tags=["results"])
Subject = Literal["job", "batch"]
PATHS = {"job": "/v1/jobs/{id}", "batch": "/v1/batches/{id}"}
WAIT_SECONDS = 120.0


@router.post("/v1/checks", responses={200: {"model": Check}, **PENDING})
async def check_spec(body: CheckRequest, service: TheService, user: Caller, wait: Wait = WAIT_SECONDS) -> Response:
    """What a fit would use, or all that stands in its way, without fitting."""
    question = Question("check", body.spec.model_dump(mode="json"), dataset_id=body.dataset_id)
    return await ask(service, user, question, wait)


def _question(kind: str, request: BaseModel, subject: Subject, id: str) -> Question:
    fields = request.model_dump(mode="json", exclude={"wait"})
    return Question(kind, fields, job_id=id) if subject == "job" else Question(kind, fields, batch_id=id)


def _as_query(request: type[BaseModel]) -> Any:
    """A request's fields as query parameters, with `wait` beside them."""
    fields: Any = {name: (field.annotation, field) for name, field in request.model_fields.items() if name != "kind"}
    model = create_model(request.__name__, __config__=request.model_config, wait=(Wait, WAIT_SECONDS), **fields)
    return Annotated[model, Query()]


def _add_answer(subject: Subject, kind: str, request: type[BaseModel], answer: type[BaseModel]) -> None:
    async def by_query(id: str, query: Any, service: TheService, user: Caller) -> Response:
        return await ask(service, user, _question(kind, query, subject, id), query.wait)

    async def by_body(id: str, body: Any, service: TheService, user: Caller, wait: Wait = WAIT_SECONDS) -> Response:
        return await ask(service, user, _question(kind, body, subject, id), wait)

    posted = any(field.is_required() for field in request.model_fields.values())
    by_query.__annotations__["query"], by_body.__annotations__["body"] = _as_query(request), request
    router.add_api_route(
        f"{PATHS[subject]}/{kind}",
        by_body if posted else by_query,
        methods=["POST" if posted else "GET"],
        name=f"get_{subject}_{kind}",
        description=request.__doc__,
        responses={200: {"model": answer}, **PENDING},
    )


for _kind, (_request, _answer) in catalog.OF_A_FIT.items():
    _add_answer("job", _kind, _request, _answer)
_add_answer("job", "comparison", *catalog.OF_SEVERAL_FITS["comparison"])
for _kind, (_request, _answer) in catalog.OF_SEVERAL_FITS.items():
    _add_answer("batch", _kind, _request, _answer)
