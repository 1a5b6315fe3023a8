"""Datasets made from datasets."""

from contextlib import ExitStack
from typing import Annotated

from anyio import to_thread
from fastapi import APIRouter, Response
from pydantic import Field

from coexpo import limits
from coexpo.schemas.service import Dataset
from coexpo.table.combining import combined
from coexpo.table.description import CombineOptions
from coexpo.table.stored import Table
from coexpo_api.dependencies import PRINTABLE, IdempotencyKey, ServiceDep, UserDep, idempotency
from coexpo_store import datasets, files, scratch
from coexpo_store.ownership import ID_PATTERN
from coexpo_store.tables import dataset_chunks

router = APIRouter(tags=["datasets"])
BYTES_PER_CELL = 32
"""At the peak: the tables, the result, and its packed form."""


class CombineRequest(CombineOptions):
    """Datasets to join and stack."""

    datasets: list[Annotated[str, Field(pattern=ID_PATTERN)]] = Field(min_length=1, max_length=limits.COMBINED_TABLES)
    name: str = Field("combined", min_length=1, max_length=200, pattern=PRINTABLE)


@router.post("/v1/datasets/combine", status_code=201)
async def combine_datasets(
    request: CombineRequest, service: ServiceDep, user: UserDep, response: Response, key: IdempotencyKey = None
) -> Dataset:
    """Make one dataset from several. Rows are matched by key and columns by name; `reading.notes` counts the keys."""
    sources = [await service.read(datasets.get, user, id) for id in request.datasets]

    def run() -> str:
        with scratch.folder() as folder, ExitStack() as opened:
            tables = []
            for number, source in enumerate(sources):
                file = opened.enter_context((folder / str(number)).open("w+b"))
                file.writelines(files.read(service.database, dataset_chunks, source.id))
                tables.append((source.name, Table.load(file)))
            table = combined(tables, request, service.settings.slot_memory // BYTES_PER_CELL)
            table.save(path := folder / "table")
            same = idempotency(key, request.model_dump(mode="json"))
            stored = request.name, path, table.description, same
            return service.database.transact(datasets.create, service.settings, user, *stored)

    id = await to_thread.run_sync(run, limiter=service.upload_limiter)
    response.headers["Location"] = f"/v1/datasets/{id}"
    return await service.read(datasets.get, user, id)
