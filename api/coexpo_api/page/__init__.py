"""The web page: static files that call the public routes, and nothing else."""

from importlib.resources import files
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Response
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

STATIC = Path(__file__).with_name("static")
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; connect-src 'self'; "
    "font-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
)
HEADERS = {"Content-Security-Policy": POLICY, "Referrer-Policy": "no-referrer", "Cache-Control": "no-cache"}
"""A browser asks again each time, so that after an upgrade it never mixes old modules with new."""


class _PageFiles(StaticFiles):
    def file_response(self, full_path: Any, *arguments: Any, **options: Any) -> Response:
        response = super().file_response(full_path, *arguments, **options)
        response.headers.update(HEADERS)
        if str(full_path).endswith(".js"):  # Windows' registry may call it text/plain, which browsers will not run
            response.headers["Content-Type"] = "text/javascript; charset=utf-8"
        return response


def mount(app: FastAPI) -> None:
    """Serve the page at `/`, and its files under `/page`."""

    async def page() -> Response:
        return FileResponse(STATIC / "index.html", headers=HEADERS)

    async def table_styles() -> Response:
        return FileResponse(str(files("coexpo") / "templates" / "tables.css"), headers=HEADERS)

    app.add_api_route("/", page, include_in_schema=False)
    app.add_api_route("/page/tables.css", table_styles, include_in_schema=False)
    app.mount("/page", _PageFiles(directory=STATIC))
