"""Files as responses."""

from collections.abc import AsyncIterator
from typing import Any

from fastapi.responses import StreamingResponse

MEDIA_TYPES = {
    "csv": "text/csv",
    "html": "text/html",
    "nc": "application/x-netcdf",
    "parquet": "application/vnd.apache.parquet",
    "pdf": "application/pdf",
    "png": "image/png",
    "svg": "image/svg+xml",
    "txt": "text/plain",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "zip": "application/zip",
}


def openapi_options(*extensions: str) -> dict[str, Any]:
    """The route options that describe a download in the OpenAPI document."""
    content = {MEDIA_TYPES[extension]: {"schema": {"type": "string", "format": "binary"}} for extension in extensions}
    return {"response_class": StreamingResponse, "responses": {200: {"description": "The result", "content": content}}}


def attachment(pieces: AsyncIterator[bytes], stem: str, extension: str) -> StreamingResponse:
    """`stem` is made of ids and fixed words, never of a user's text."""
    headers = {"Content-Disposition": f'attachment; filename="{stem}.{extension}"'}
    return StreamingResponse(pieces, headers=headers, media_type=MEDIA_TYPES[extension])
