"""The OpenAPI document, and Swagger UI served from this host."""

from typing import Any

from fastapi import FastAPI
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles
from pydantic.json_schema import models_json_schema

from coexpo.schemas.service import Problem
from coexpo_api import bodies
from coexpo_api.error_responses import MEDIA_TYPE

DESCRIPTION = """
Bayesian hierarchical models for highly correlated exposures.

Upload a file to `/v1/datasets`, post a spec to `/v1/jobs`, wait on `/v1/jobs/{id}?wait=60`, and read
`/v1/jobs/{id}/summary`. Errors are RFC 9457 problems, with a pointer to each bad field.
"""
ERROR_RESPONSES = {
    "4XX": "Refused: a bad key (401), a role or a quota (403, 429), no such resource (404), no result yet (409), "
    "too large (413) or bad input (422).",
    "503": "The database or the disk cannot be used just now. Retry after `Retry-After` seconds.",
}


def install(app: FastAPI) -> None:
    generate = app.openapi

    def openapi() -> dict[str, Any]:
        return app.openapi_schema or _with_blank_options(_with_problems(_with_bodies(generate())))

    async def swagger_ui() -> HTMLResponse:
        return get_swagger_ui_html(
            openapi_url="openapi.json",
            title="coexpo API",
            swagger_js_url="docs/assets/swagger-ui-bundle.js",
            swagger_css_url="docs/assets/swagger-ui.css",
            swagger_favicon_url="docs/assets/favicon-32x32.png",
            swagger_ui_parameters={"validatorUrl": None, "defaultModelsExpandDepth": 0},
        )

    app.openapi = openapi  # type: ignore[method-assign]
    app.add_api_route("/docs", swagger_ui, include_in_schema=False)
    app.mount("/docs/assets", StaticFiles(packages=[("fastapi_swagger", "resources")]))


def _with_bodies(document: dict[str, Any]) -> dict[str, Any]:
    template = "#/components/schemas/{model}"
    _, declared = models_json_schema([(model, "validation") for model in bodies.DECLARED], ref_template=template)
    document["components"]["schemas"] = declared["$defs"] | document["components"]["schemas"]
    return document


def _with_problems(document: dict[str, Any]) -> dict[str, Any]:
    """Put problems in the place of FastAPI's own error shape, which this API never sends."""
    schemas = document["components"]["schemas"]
    problem = Problem.model_json_schema(ref_template="#/components/schemas/{model}", mode="serialization")
    schemas.update(problem.pop("$defs"), Problem=problem)
    del schemas["HTTPValidationError"], schemas["ValidationError"]
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    for path, operations in document["paths"].items():
        for operation in operations.values():
            operation["responses"].pop("422", None)
            if path != "/health":
                operation["responses"] |= {
                    status: {"description": meaning, "content": content} for status, meaning in ERROR_RESPONSES.items()
                }
    return document


def _with_blank_options(document: dict[str, Any]) -> dict[str, Any]:
    """Swagger UI would fill an upload's optional fields with made-up values, and send them."""
    upload = document["components"]["schemas"]["Upload"]
    file = upload["properties"].pop("file")
    upload["properties"] = {"file": file} | {
        name: field | {"examples": [[] if "array" in str(field) else ""]}
        for name, field in upload["properties"].items()
    }
    return document
