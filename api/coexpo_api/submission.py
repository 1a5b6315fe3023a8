"""Validates requests against their datasets' profiles, and turns them into new jobs."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any, TypeVar

from coexpo import limits
from coexpo.design.precheck import precheck
from coexpo.errors import Fault, InputError, refusal
from coexpo.schemas.design import Size
from coexpo.schemas.service import Job
from coexpo.spec import Spec, parse_spec
from coexpo.wording import counted
from coexpo_api import bodies
from coexpo_api.dependencies import idempotency
from coexpo_api.schemas import BatchRequest, CheckRequest, ExtendRequest, JobRequest
from coexpo_api.service import Service
from coexpo_store import batches, datasets, jobs, memory, quotas
from coexpo_store.database import Database
from coexpo_store.jobs import NewJob
from coexpo_store.ownership import User
from coexpo_store.queue.task_types import ResultQuery
from coexpo_store.settings import Settings
from coexpo_store.tables import json_bytes

T = TypeVar("T")
GRID_BYTES = 64 * limits.SPEC_BYTES
MAX_FAULTS = 20
SMALL_BODY, SMALL_GRID, SMALL_WORK = 2**15, 100, 10**8
"""What the API process screens itself. A spec's work is its bytes times those of its dataset's description."""


class TooMuchWork(Exception):
    """The request is one for a helper process."""


class Screening:
    """Checks one user's request against its datasets' profiles. If it must be `small`, it may raise TooMuchWork."""

    def __init__(self, database: Database, settings: Settings, user: User, small: bool) -> None:
        self._database, self._settings, self._user, self._small, self._work = database, settings, user, small, 0
        self._dataset = cache(lambda id: database.query(datasets.get, user, id))
        self._description_bytes = cache(lambda id: database.query(datasets.description_bytes, user, id))

    def _require_small(self, amount: int, most: int) -> None:
        if self._small and amount > most:
            raise TooMuchWork

    def _parse(self, model: type[bodies.Model], content: bytes) -> bodies.Model:
        self._require_small(len(content), SMALL_BODY)
        return bodies.parse(model, content)

    def _size(self, dataset_id: str, spec: Spec, accepted: bool = False) -> Size:
        self._work += (json_bytes(spec.model_dump(mode="json")) + 200) * (self._description_bytes(dataset_id) + 2000)
        self._require_small(self._work, SMALL_WORK)
        return precheck(self._dataset(dataset_id), spec, accepted)

    def _require_memory(self, size: Size, spec: Spec) -> None:
        if (needed := memory.needed(size, spec)) > self._settings.slot_memory:
            what = f"A fit of {size.rows:,} rows and {size.columns:,} columns"
            raise quotas.memory_exceeded(self._settings, what, needed)

    def _job(self, dataset_id: str, spec: Spec, label: str | None, at: str = "/spec", accepted: bool = False) -> NewJob:
        """A job that is extended was `accepted` before."""
        try:
            self._require_memory(size := self._size(dataset_id, spec, accepted), spec)
        except InputError as error:
            raise error.moved(lambda pointer: at + pointer) from None
        draw_bytes = 8 * spec.sampling.chains * size.copies * (spec.sampling.draws or 0) * size.columns
        return NewJob(dataset_id, label or spec.prior.model, spec.seeded().model_dump(mode="json"), draw_bytes)

    def check(self, content: bytes) -> ResultQuery:
        """A check builds the design, so one that is too large for a worker is refused as its job would be."""
        request = self._parse(CheckRequest, content)
        try:
            size = self._size(request.dataset_id, request.spec)
        except InputError:
            pass  # the check reports these itself
        else:
            self._require_memory(size, request.spec)
        return ResultQuery("check", request.spec.model_dump(mode="json"), dataset_id=request.dataset_id)

    def submit_job(self, content: bytes, key: str | None) -> str:
        request = self._parse(JobRequest, content)
        new = self._job(request.dataset_id, request.spec, request.label)
        once = idempotency(key, request.model_dump(mode="json"))
        return self._database.transact(jobs.create, self._settings, self._user, new, once)

    def submit_batch(self, content: bytes, key: str | None) -> str:
        request = self._parse(BatchRequest, content)
        new = self._batch(request)
        label, once = request.label or counted(len(new), "job"), idempotency(key, request.model_dump(mode="json"))
        return self._database.transact(batches.create, self._settings, self._user, label, new, once)

    def extend_job(self, id: str, request: ExtendRequest, key: str | None) -> str:
        new = self._extension(self._database.query(jobs.get, self._user, id), request)
        once = idempotency(key, id, request.model_dump())
        return self._database.transact(jobs.extend, self._settings, self._user, id, new, once)

    def _batch(self, request: BatchRequest) -> list[NewJob]:
        self._require_small(math.prod(len(axis) for _, axis in request.grid or () if axis), SMALL_GRID)
        new: list[NewJob] = []
        faults: dict[Fault, list[str]] = {}
        for dataset_id, spec, label, at in _expand_batch(request):
            try:
                new.append(self._job(dataset_id, spec, label, at))
            except InputError as error:
                for fault in error.faults:
                    faults.setdefault(fault, []).append(label or "")
                if len(faults) >= MAX_FAULTS:
                    break
        if faults and request.grid and new:  # the spec is sound for some of the grid, so say where it is not
            raise InputError(*(f.with_parts([*f.parts, f' (In the grid at "{on[0]}".)']) for f, on in faults.items()))
        if faults:
            raise InputError(*faults)
        return _with_unique_labels(new)

    def _extension(self, parent: Job, request: ExtendRequest) -> NewJob:
        self._require_small(json_bytes(parent.spec), SMALL_BODY)
        longest = self._database.query(jobs.longest_chain, parent.id)
        wanted = request.model_dump()
        if not wanted and parent.status != "succeeded":
            return NewJob(parent.dataset_id, parent.label, parent.spec)
        for key in request.given("draws", "max_draws"):
            if wanted[key] <= longest:
                detail = f"A chain already has {longest:,} draws. Ask for more than that."
                raise refusal("too_few_draws", detail, f"/{key}")
        kept = {key: value for key, value in parent.spec["sampling"].items() if key not in ("draws", "max_draws")}
        sampling = kept | (wanted or {"draws": min(2 * longest, limits.DRAWS)})
        try:
            spec = parse_spec(parent.spec | {"sampling": sampling})
            return self._job(parent.dataset_id, spec, parent.label, at="", accepted=longest > 0)
        except InputError as error:
            raise error.moved(lambda pointer: pointer.removeprefix("/sampling")) from None


async def screen(service: Service, user: User, action: Callable[..., T], *arguments: Any) -> T:
    """Call a method of Screening: here if the request is small, and otherwise in a helper process."""
    work = partial(_screen, service.settings, user, action, arguments)
    try:
        return await service.in_thread(work, service.database, small=True)
    except TooMuchWork:
        return await service.in_helper(work)
    finally:
        service.broker.wake_idle_slots()


def _screen(
    settings: Settings, user: User, action: Callable[..., T], arguments: Any, database: Database, small: bool = False
) -> T:
    return action(Screening(database, settings, user, small), *arguments)


def _expand_batch(request: BatchRequest) -> list[tuple[str, Spec, str | None, str]]:
    shared = request.dataset_id or ""
    if not (request.spec and request.grid):
        members = enumerate(request.jobs or [])
        return [(each.dataset_id or shared, each.spec, each.label, f"/jobs/{n}/spec") for n, each in members]
    variants = request.grid.expand(request.spec.seeded())
    total = 0
    for variant in variants:
        if (total := total + json_bytes(variant.spec.model_dump(mode="json"))) > GRID_BYTES:
            detail = f"Its specs come to more than {quotas.format_bytes(GRID_BYTES)}. Split the batch."
            raise refusal("batch_too_large", detail, "/grid")
    return [(shared, variant.spec, variant.label, "/spec") for variant in variants]


def _with_unique_labels(new: Sequence[NewJob]) -> list[NewJob]:
    """Labels head the columns of tables, so where any repeat, all get their job's number."""
    if max(Counter(job.label for job in new).values()) == 1:
        return list(new)
    return [job._replace(label=f"{job.label} ({number})") for number, job in enumerate(new, start=1)]
