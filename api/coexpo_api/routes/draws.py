"""Downloading a job's draws."""

from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from fastapi import APIRouter
from fastapi.responses import StreamingResponse

from coexpo.results import masking
from coexpo.results.export import DRAWS_EXTENSIONS, DrawsFormat, csv_pieces, write_draws
from coexpo.schemas.summary import Summary
from coexpo_api import downloads
from coexpo_api.dependencies import ServiceDep, UserDep
from coexpo_api.service import Service
from coexpo_store import audit, draws, jobs, scratch
from coexpo_store.database import Database
from coexpo_store.ownership import User
from coexpo_store.settings import Settings

router = APIRouter(tags=["jobs"])
SMALL_JOB_BYTES = 16 * 2**20
EXTENSIONS = {format: extension for extension, format in DRAWS_EXTENSIONS.items()}


def _summary(database: Database, settings: Settings, user: User, id: str) -> Summary:
    summary = Summary.model_validate_json(database.query(jobs.summary, user, id, "editor"))
    return masking.for_draws(summary, settings.min_cell)


def _write(file: Path, format: DrawsFormat, summary: Summary, id: str, database: Database) -> None:
    with file.open("w+b") as target:
        write_draws(target, format, summary, draws.chunks(database, id))


def _pieces(file: Path, until_sent: ExitStack) -> Iterator[bytes]:
    with until_sent, file.open("rb") as source:
        yield from iter(partial(source.read, 2**20), b"")


async def _spooled(service: Service, user: User, id: str, format: DrawsFormat, summary: Summary) -> Iterator[bytes]:
    """Parquet and netCDF are not written front to back, so they pass through a file."""
    with ExitStack() as stack:
        file = stack.enter_context(scratch.folder()) / "draws"
        write = partial(_write, file, format, summary, id)
        small = await service.read(jobs.stored_bytes, user, id) <= SMALL_JOB_BYTES
        await (service.in_thread(write, service.database) if small else service.in_helper(write))
        return _pieces(file, stack.pop_all())


@router.get("/v1/jobs/{id}/draws", **downloads.openapi_options(*EXTENSIONS.values()))
async def get_draws(id: str, service: ServiceDep, user: UserDep, format: DrawsFormat = "csv") -> StreamingResponse:
    """Every kept draw, with its `chain` and `draw`. ArviZ opens the netCDF file."""
    summary = await service.in_thread(_summary, service.database, service.settings, user, id)
    await service.write(audit.record, user.name, "download", id, f"draws as {format}")
    if format == "csv":
        pieces = csv_pieces(summary, draws.chunks(service.database, id))
    else:
        pieces = await _spooled(service, user, id, format, summary)
    return downloads.attachment(service.stream(pieces), f"{id}-draws", EXTENSIONS[format])
