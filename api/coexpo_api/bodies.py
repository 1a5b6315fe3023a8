"""JSON bodies that hold specs. A route takes one as bytes, since parsing it is work that grows with the request."""

import json
from typing import Annotated, Any, TypeVar

from fastapi import Depends, Request
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ValidationError
from starlette.exceptions import HTTPException

from coexpo_api.error_responses import translate

Model = TypeVar("Model", bound=BaseModel)
DECLARED: list[type[BaseModel]] = []
"""The models whose schemas the OpenAPI document needs."""


def declare(model: type[BaseModel]) -> dict[str, Any]:
    """The route options that describe the body."""
    DECLARED.append(model)
    content = {"application/json": {"schema": {"$ref": f"#/components/schemas/{model.__name__}"}}}
    return {"openapi_extra": {"requestBody": {"required": True, "content": content}}}


async def _content(request: Request) -> bytes:
    if not (content := await request.body()):
        raise RequestValidationError([{"type": "missing", "loc": ["body"]}])
    media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if media_type != "application/json" and not media_type.endswith("+json"):
        raise RequestValidationError([], body=content)
    return content


Content = Annotated[bytes, Depends(_content)]


def parse(model: type[Model], content: bytes) -> Model:
    """Refuses in the same words as the routes whose bodies FastAPI parses."""
    failure: Exception
    try:
        return model.model_validate(json.loads(content))
    except json.JSONDecodeError as error:
        fault = {"type": "json_invalid", "loc": ["body", error.pos], "ctx": {"error": error.msg}}
        failure = RequestValidationError([fault])
    except ValidationError as error:
        failure = RequestValidationError([{**each, "loc": ["body", *each["loc"]]} for each in error.errors()])
    except (RecursionError, ValueError) as error:
        failure = HTTPException(400, "There was an error parsing the body")
        failure.__cause__ = error
    raise translate(failure)
