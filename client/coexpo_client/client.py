"""The client: datasets, checks, jobs and batches on one service, under one key."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from typing import Any, Self, get_args

from pydantic_core import to_jsonable_python

from coexpo.errors import InputError, refusal
from coexpo.results.prior_preview import Preview, PreviewRequest
from coexpo.schemas.design import Check
from coexpo.schemas.service import Account, Batch, BatchEntry, Dataset, DatasetEntry, Job, Status
from coexpo.spec import Grid, Spec
from coexpo.spec.prior import ModelName
from coexpo.table.description import ReadOptions
from coexpo.wording import quoted
from coexpo_client import saved_keys, uploads
from coexpo_client.batch import RemoteBatch
from coexpo_client.connection import Connection, Queued, normalised
from coexpo_client.errors import ClientError
from coexpo_client.fit import RemoteFit
from coexpo_client.progress import upload_progress
from coexpo_client.remote import RemoteFigure
from coexpo_store.schemas import Project, ProjectEntry, Role

SpecLike = Spec | Mapping[str, Any]
FOUR_PRIORS = {"priors": list(get_args(ModelName))}


class Client:
    """A service's address and a key, by default from `COEXPO_SERVER`, and `COEXPO_API_KEY` or `coexpo login`.

    Wherever `data` is asked for, give a dataset, or anything that `upload` takes. While the service is busy or away, a
    call is repeated for up to `patience` seconds. `progress=False` keeps standard error quiet.
    """

    def __init__(
        self, url: str | None = None, key: str | None = None, *, progress: bool = True, patience: float = 120
    ) -> None:
        if not (url := _setting(url, "COEXPO_SERVER")):
            raise ClientError("The service's address is missing. Set COEXPO_SERVER.")
        if not (key := _setting(key, "COEXPO_API_KEY") or saved_keys.load().get(normalised(url))):
            raise ClientError("The API key is missing. Set COEXPO_API_KEY, or run `coexpo login`.")
        self._connection, self._progress = Connection(url, key, patience), progress

    def close(self) -> None:
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Client of {self._connection.url}>"

    def account(self) -> Account:
        """Whose key this is, and their use of the service beside the quotas."""
        return self._connection.call(Account, "GET", "/me")

    def upload(
        self,
        source: Any,
        options: ReadOptions | Mapping[str, Any] | None = None,
        *,
        name: str | None = None,
        idempotency_key: str | None = None,
    ) -> Dataset:
        """Store a file (a path, bytes or an open file) or a pandas or Polars frame, and describe its columns."""
        with uploads.opened(source, ReadOptions.parse(options or {})) as upload:
            size = os.fstat(upload.file.fileno()).st_size
            # A refusal in the middle of sending looks like a broken connection, so the key and the size go first.
            if size > (limit := self.account().max_upload_bytes):
                remedy = "Gzip it, save it as Parquet, or drop columns."
                detail = f"The file has {size:,} bytes, and the service takes {limit:,}. {remedy}"
                raise refusal("request_too_large", detail)
            with upload_progress(upload.file, size, self._progress) as file:
                form = {"data": upload.fields, "files": {"file": (name or upload.name, file)}}
                return self._connection.create(Dataset, "/datasets", idempotency_key, **form)

    def example(self) -> Dataset:
        """Store the simulated herbicide cohort, which `coexpo.example.SPEC` fits."""
        return self._connection.create(Dataset, "/datasets/example")

    def combine(self, datasets: Iterable[DatasetEntry | str], by: str | Iterable[str] = (), **keys: Any) -> Dataset:
        """Make one dataset from several, with the keys of `coexpo.combine` and a `name`."""
        ids = [each if isinstance(each, str) else each.id for each in datasets]
        body = {"datasets": ids, "by": by if isinstance(by, str) else list(by), **keys}
        return self._connection.create(Dataset, "/datasets/combine", json=body)

    def dataset(self, id: str) -> Dataset:
        return self._connection.call(Dataset, "GET", _path("datasets", id))

    def datasets(self, *, project_id: str | None = None) -> Iterator[DatasetEntry]:
        """Yours, or a project's, newest first."""
        return self._connection.items(DatasetEntry, "/datasets", project_id=project_id)

    def delete_dataset(self, dataset: DatasetEntry | str, *, cascade: bool = False, others: bool = False) -> None:
        """Remove a dataset. One that has jobs is refused, unless `cascade` removes yours too, and `others` theirs."""
        id = dataset if isinstance(dataset, str) else dataset.id
        self._connection.delete(_path("datasets", id), params={"cascade": cascade, "others": others})

    def move_dataset(self, dataset: DatasetEntry | str, project_id: str | None) -> None:
        """Share a dataset, with its jobs and batches, by moving it into a project. None makes it private again."""
        id = dataset if isinstance(dataset, str) else dataset.id
        self._connection.send("POST", f"{_path('datasets', id)}/move", json={"project_id": project_id})

    def create_project(self, name: str) -> Project:
        return self._connection.without_retries().call(Project, "POST", "/projects", json={"name": name})

    def project(self, id: str) -> Project:
        return self._connection.call(Project, "GET", _path("projects", id))

    def projects(self) -> Iterator[ProjectEntry]:
        """Those that you are a member of, newest first."""
        return self._connection.items(ProjectEntry, "/projects")

    def share(self, project_id: str, user: str, role: Role = "viewer") -> Project:
        """Add a member to a project, or change one's role."""
        path = f"{_path('projects', project_id)}/members"
        return self._connection.call(Project, "POST", path, json={"user": user, "role": role})

    def unshare(self, project_id: str, user: str) -> None:
        """Remove a member. What they made stays in the project."""
        self._connection.delete(f"{_path('projects', project_id)}/members", params={"user": user})

    def delete_project(self, id: str) -> None:
        """Remove a project that has no datasets."""
        self._connection.delete(_path("projects", id))

    @contextmanager
    def as_dataset(
        self, data: Any, options: ReadOptions | None = None, *, idempotency_key: str | None = None
    ) -> Iterator[Dataset]:
        """`data` as a dataset. What had to be uploaded is removed on leaving, unless it has jobs by then."""
        if isinstance(data, DatasetEntry):
            yield data if isinstance(data, Dataset) else self.dataset(data.id)
            return
        dataset = self.upload(data, options, idempotency_key=idempotency_key)
        try:
            yield dataset
        finally:
            with suppress(ClientError):
                self._connection.without_retries().delete(_path("datasets", dataset.id))

    def check(self, data: Any, spec: SpecLike) -> Check:
        """What a fit would use, or everything that stands in its way. Nothing is fitted."""
        try:
            body = {"spec": _spec_json(spec)}
        except InputError as error:
            return Check(ok=False, problems=list(error.faults))
        with self.as_dataset(data) as dataset:
            return self._connection.result(Check, "/checks", json=body | {"dataset_id": dataset.id})

    def submit(
        self, data: Any, spec: SpecLike, *, label: str | None = None, idempotency_key: str | None = None
    ) -> RemoteFit:
        """Queue a fit and return at once. A script that gives the same `idempotency_key` again gets the same job."""
        job = self._queue(Job, "/jobs", data, {"spec": _spec_json(spec), "label": label}, idempotency_key)
        return RemoteFit(self._connection, job, self._progress)

    def fit(self, data: Any, spec: SpecLike, *, label: str | None = None) -> RemoteFit:
        """Submit a fit and wait for it. An interrupt cancels it."""
        with self.submit(data, spec, label=label).cancelled_if_interrupted() as fit:
            return fit.wait()

    def submit_grid(
        self,
        data: Any,
        spec: SpecLike,
        grid: Grid | Mapping[str, Any],
        *,
        label: str | None = None,
        idempotency_key: str | None = None,
    ) -> RemoteBatch:
        """Queue one job for each combination in `grid`, all with one seed. If any is refused, none is queued."""
        body = {"spec": _spec_json(spec), "grid": Grid.parse(grid).model_dump(mode="json"), "label": label}
        batch = self._queue(Batch, "/batches", data, body, idempotency_key)
        return RemoteBatch(self._connection, batch, self._progress)

    def submit_batch(
        self,
        data: Any,
        jobs: Mapping[str, SpecLike] | Iterable[Mapping[str, Any]],
        *,
        label: str | None = None,
        idempotency_key: str | None = None,
    ) -> RemoteBatch:
        """Queue specs by label, or a list of `{"spec", "label"?, "dataset_id"?}`. If any is refused, none is queued.

        `data` may be None if every job names its dataset.
        """
        listed = [{"label": name, "spec": jobs[name]} for name in jobs] if isinstance(jobs, Mapping) else jobs
        body = {"jobs": to_jsonable_python(list(listed)), "label": label}
        batch = self._queue(Batch, "/batches", data, body, idempotency_key)
        return RemoteBatch(self._connection, batch, self._progress)

    def compare(self, data: Any, spec: SpecLike, *, label: str | None = None) -> RemoteBatch:
        """Fit all four priors to the same rows and wait for them. An interrupt cancels them."""
        with self.submit_grid(data, spec, FOUR_PRIORS, label=label).cancelled_if_interrupted() as batch:
            return batch.wait()

    def _queue(self, answer: type[Queued], path: str, data: Any, body: dict[str, Any], key: str | None) -> Queued:
        with nullcontext() if data is None else self.as_dataset(data, idempotency_key=key) as dataset:
            return self._connection.queue(answer, path, path, key, json=body | {"dataset_id": dataset and dataset.id})

    def job(self, id: str) -> RemoteFit:
        return RemoteFit(self._connection, self._connection.call(Job, "GET", _path("jobs", id)), self._progress)

    def jobs(
        self,
        *,
        status: Status | None = None,
        dataset_id: str | None = None,
        batch_id: str | None = None,
        project_id: str | None = None,
    ) -> Iterator[RemoteFit]:
        """Yours, or everyone's of a dataset, a batch or a project, newest first."""
        jobs = self._connection.items(
            Job, "/jobs", status=status, dataset_id=dataset_id, batch_id=batch_id, project_id=project_id
        )
        return (RemoteFit(self._connection, job, self._progress) for job in jobs)

    def batch(self, id: str) -> RemoteBatch:
        return RemoteBatch(self._connection, self._connection.call(Batch, "GET", _path("batches", id)), self._progress)

    def batches(self, *, project_id: str | None = None) -> Iterator[BatchEntry]:
        """Yours, or a project's, newest first. `batch(entry.id)` has the jobs and the results."""
        return self._connection.items(BatchEntry, "/batches", project_id=project_id)

    def preview(self, **fields: Any) -> Preview:
        """What a prior says before any data, as in `preview(prior="SP2", exposures=18)`."""
        body = PreviewRequest.parse(fields).model_dump(mode="json")
        return self._connection.result(Preview, "/priors/preview", json=body)

    def prior_figure(self, **fields: Any) -> RemoteFigure:
        """The figure of a `preview`."""
        body = PreviewRequest.parse(fields).model_dump(mode="json")
        return RemoteFigure(self._connection, "/priors/figure", {"json": body})


def _setting(given: str | None, variable: str) -> str:
    return (given or os.environ.get(variable, "")).strip()


def _path(collection: str, id: str) -> str:
    if not id.replace("_", "").isalnum():
        raise refusal("invalid_value", f"{quoted(id)} is not an id. Copy one from the list of {collection}.")
    return f"/{collection}/{id}"


def _spec_json(spec: SpecLike) -> dict[str, Any]:
    """Checked here, so that a mistake in the spec costs no upload."""
    return Spec.parse(spec).model_dump(mode="json")
