"""Uploading, describing and deleting tables."""

import io
import shutil
from contextlib import suppress
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import IO, Annotated, Any

import anyio
import psutil
from anyio import to_thread
from fastapi import APIRouter, Form, Query, Request, Response, UploadFile
from pydantic import Field, field_validator, model_validator

from coexpo import example, limits
from coexpo.errors import InputError, refusal
from coexpo.schemas.service import Dataset, DatasetEntry, Page
from coexpo.spec.base import refuse
from coexpo.table.description import Description, ReadOptions
from coexpo.table.isolated import read_and_save
from coexpo_api.dependencies import Cursor, IdempotencyKey, IdFilter, Limit, ServiceDep, UserDep, idempotency
from coexpo_api.schemas import MoveRequest
from coexpo_api.service import Service
from coexpo_store import datasets, scratch
from coexpo_store.ownership import User

router = APIRouter(tags=["datasets"])


class Upload(ReadOptions):
    """A file, and how to read it."""

    file: UploadFile = Field(description="CSV, TSV (also gzipped), Excel, Parquet, SAS, Stata, SPSS, RDS or JSON.")

    @model_validator(mode="before")
    @classmethod
    def _blank_is_absent(cls, form: Any) -> Any:
        """Forms send every field, filled in or not."""
        return {name: value for name, value in form.items() if value not in ("", [""])}

    @field_validator("file", mode="before")
    @classmethod
    def _not_text(cls, file: Any) -> Any:
        if isinstance(file, str):
            refuse("not_a_table", None, "This is text. Attach a named file; in curl, that is --form file=@study.csv.")
        return file


async def _read(service: Service, folder: Path, options: ReadOptions, name: str) -> Description:
    """Read `source` into `table`. If the request is given up, the process that reads it is killed."""
    source = folder / "source"
    memory = min(2**30 + limits.UNPACKING_RATIO * source.stat().st_size, service.settings.slot_memory)
    try:
        read = partial(read_and_save, source, folder / "table", options, name, memory=memory)
        return await to_thread.run_sync(read, abandon_on_cancel=True)
    except InputError as error:
        raise error.moved(lambda pointer: pointer or "/file") from None
    except anyio.get_cancelled_exc_class():
        for child in psutil.Process().children():
            with suppress(psutil.Error):
                if folder.parent.name in "".join(child.cmdline()):
                    child.kill()
        raise


async def _store_upload(
    service: Service, user: User, file: IO[bytes], name: str, options: ReadOptions, key: str | None, response: Response
) -> Dataset:
    async with service.readers.take():
        with scratch.folder() as folder:
            with file, (folder / "source").open("wb") as copy:
                await to_thread.run_sync(lambda: shutil.copyfileobj(file, copy, 2**20))
            description = await _read(service, folder, options, name)
            (folder / "source").unlink()
            once = idempotency(key, name, description.data_hash)
            id = await service.write(datasets.create, service.settings, user, name, folder / "table", description, once)
    service.locate(response, f"datasets/{id}")
    return await service.read(datasets.get, user, id)


@router.post("/v1/datasets", status_code=201)
async def upload_dataset(
    upload: Annotated[Upload, Form(media_type="multipart/form-data")],
    request: Request,
    service: ServiceDep,
    user: UserDep,
    response: Response,
    key: IdempotencyKey = None,
) -> Dataset:
    """Read a file and keep it as a table. The other fields overrule what is found from the file itself."""
    if len((await request.form()).getlist("file")) > 1:
        detail = "A dataset is one file. Join the files into one table, or upload each alone."
        raise refusal("invalid_value", detail, "/file")
    name = "".join(filter(str.isprintable, PureWindowsPath(upload.file.filename or "").name))[-200:] or "upload"
    options = ReadOptions.parse(upload.model_dump(exclude={"file"}))
    return await _store_upload(service, user, upload.file.file, name, options, key, response)


@router.post("/v1/datasets/example", status_code=201)
async def add_example(service: ServiceDep, user: UserDep, response: Response, key: IdempotencyKey = None) -> Dataset:
    """Add a simulated cohort with 18 correlated herbicide flags to your datasets."""
    file = io.BytesIO(await service.in_thread(example.herbicides))
    return await _store_upload(service, user, file, example.FILE_NAME, ReadOptions(), key, response)


@router.get("/v1/datasets")
async def list_datasets(
    service: ServiceDep, user: UserDep, project_id: IdFilter = None, cursor: Cursor = None, limit: Limit = 50
) -> Page[DatasetEntry]:
    """Those that you uploaded, or all of a project's."""
    return await service.read(datasets.page, user, cursor, limit, project_id)


@router.get("/v1/datasets/{id}")
async def get_dataset(id: str, service: ServiceDep, user: UserDep) -> Dataset:
    """For a viewer, `columns` is empty."""
    return await service.read(datasets.get, user, id)


@router.post("/v1/datasets/{id}/move", status_code=204)
async def move_dataset(id: str, body: MoveRequest, service: ServiceDep, user: UserDep) -> None:
    """Share a dataset, with its jobs and batches, by moving it into a project."""
    await service.write(datasets.move, user, id, body.project_id)


@router.delete("/v1/datasets/{id}", status_code=204)
async def delete_dataset(
    id: str,
    service: ServiceDep,
    user: UserDep,
    cascade: Annotated[bool, Query(description="Delete the dataset's jobs too.")] = False,
    others: Annotated[bool, Query(description="For an owner, with `cascade`: other people's jobs too.")] = False,
) -> None:
    await service.free(datasets.remove, user, id, cascade, others)
