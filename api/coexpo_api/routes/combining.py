"""Datasets made from datasets."""

from contextlib import ExitStack
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Response
from pydantic import Field

from coexpo import limits
from coexpo.schemas.service import Dataset
from coexpo.table.combining import combined
from coexpo.table.description import CombineOptions
from coexpo.table.stored import Table
from coexpo_api.dependencies import PRINTABLE, IdempotencyKey, ServiceDep, UserDep, idempotency
from coexpo_store import datasets, files, ownership, scratch
from coexpo_store.database import Database
from coexpo_store.ownership import ID_PATTERN, User
from coexpo_store.settings import Settings
from coexpo_store.tables import dataset_chunks

router = APIRouter(tags=["datasets"])
BYTES_PER_CELL = 32
"""At the peak: the tables, the result, and its packed form."""


class CombineRequest(CombineOptions):
    """Datasets to join and stack."""

    datasets: list[Annotated[str, Field(pattern=ID_PATTERN)]] = Field(min_length=1, max_length=limits.COMBINED_TABLES)
    name: str = Field("combined", min_length=1, max_length=200, pattern=PRINTABLE)


def _combine(settings: Settings, user: User, request: CombineRequest, key: str | None, database: Database) -> str:
    database.query(ownership.project_of, user, request.datasets)
    with scratch.folder() as folder, ExitStack() as opened:
        tables = []
        for number, id in enumerate(request.datasets):
            file = opened.enter_context((folder / str(number)).open("w+b"))
            file.writelines(files.read(database, dataset_chunks, id))
            tables.append((database.query(datasets.get, user, id).name, Table.load(file)))
        table = combined(tables, request, settings.slot_memory // BYTES_PER_CELL)
        table.save(path := folder / "table")
        stored = request.name, path, table.description, idempotency(key, request.model_dump(mode="json"))
        return database.transact(datasets.create, settings, user, *stored, sources=request.datasets)


@router.post("/v1/datasets/combine", status_code=201)
async def combine_datasets(
    request: CombineRequest, service: ServiceDep, user: UserDep, response: Response, key: IdempotencyKey = None
) -> Dataset:
    """Make one dataset from several. Rows are matched by key and columns by name; `reading.notes` counts the keys."""
    id = await service.in_helper(partial(_combine, service.settings, user, request, key))
    service.locate(response, f"datasets/{id}")
    return await service.read(datasets.get, user, id)
