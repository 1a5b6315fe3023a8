"""Downloading a job's draws."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from typing import IO

from anyio import to_thread
from fastapi import APIRouter
from fastapi.responses import StreamingResponse

from coexpo.results import masking
from coexpo.results.export import DRAWS_EXTENSIONS, Chunks, DrawsFormat, csv_pieces, write_draws
from coexpo.schemas.summary import Summary
from coexpo_api import downloads
from coexpo_api.dependencies import ServiceDep, UserDep
from coexpo_store import audit, draws, jobs

router = APIRouter(tags=["jobs"])
EXTENSIONS = {format: extension for extension, format in DRAWS_EXTENSIONS.items()}


def _spool(format: DrawsFormat, summary: Summary, chunks: Chunks) -> IO[bytes]:
    """Parquet and netCDF are not written front to back, so they pass through a file that has no name."""
    with ExitStack() as unless_written:
        file = unless_written.enter_context(tempfile.TemporaryFile())
        write_draws(file, format, summary, chunks)
        file.seek(0)
        unless_written.pop_all()
    return file


def _stream(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        while piece := file.read(2**20):
            yield piece


@router.get("/v1/jobs/{id}/draws", **downloads.openapi_options(*EXTENSIONS.values()))
async def get_draws(id: str, service: ServiceDep, user: UserDep, format: DrawsFormat = "csv") -> StreamingResponse:
    """Every kept draw, with its `chain` and `draw`. ArviZ opens the netCDF file."""
    summary = Summary.model_validate_json(await service.read(jobs.summary, user, id))
    summary = masking.for_draws(summary, service.settings.min_cell)
    await service.write(audit.record, user.name, "download", id, f"draws as {format}")
    chunks = draws.chunks(service.database, id)
    if format == "csv":
        pieces = csv_pieces(summary, chunks)
    else:
        pieces = _stream(await to_thread.run_sync(_spool, format, summary, chunks))
    return downloads.attachment(pieces, f"{id}-draws", EXTENSIONS[format])
