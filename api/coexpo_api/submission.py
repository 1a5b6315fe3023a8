"""Validates requests against their datasets' profiles, and turns them into new jobs."""

import json
from collections import Counter
from collections.abc import Sequence
from functools import cache

from sqlalchemy import Connection

from coexpo import limits
from coexpo.design.precheck import precheck
from coexpo.errors import Fault, InputError, refusal
from coexpo.schemas.design import Size
from coexpo.schemas.service import Job
from coexpo.spec import Spec, parse_spec
from coexpo_api.schemas import BatchRequest, CheckRequest, ExtendRequest, JobRequest
from coexpo_store import datasets, jobs
from coexpo_store.jobs import NewJob
from coexpo_store.ownership import User
from coexpo_store.quotas import format_bytes
from coexpo_store.settings import Settings

LIBRARIES_BYTES = 300 * 10**6
GRID_BYTES = 64 * limits.SPEC_BYTES
MAX_FAULTS = 20


def memory_needed(size: Size) -> int:
    """A compute process's peak: three times the matrix, and a dozen square matrices of the columns for each copy."""
    return LIBRARIES_BYTES + 8 * (3 * size.rows * size.columns + 12 * size.copies * size.columns**2)


class SpecValidator:
    """Checks one user's specs against their datasets' profiles. A job that is extended was `accepted` before."""

    def __init__(self, db: Connection, settings: Settings, user: User, accepted: bool = False) -> None:
        self._settings, self._accepted = settings, accepted
        self._dataset = cache(lambda id: datasets.get(db, user, id))

    def size(self, dataset_id: str, spec: Spec) -> Size:
        return precheck(self._dataset(dataset_id), spec, self._accepted)

    def require_memory(self, size: Size) -> None:
        if (needed := memory_needed(size)) > self._settings.slot_memory:
            detail = (
                f"A fit of {size.rows:,} rows and {size.columns:,} columns needs about {format_bytes(needed)}, and a "
                f"worker has {format_bytes(self._settings.slot_memory)} for one. Use fewer columns or rows, or ask the "
                "administrator to raise COEXPO_SLOT_MEMORY."
            )
            raise refusal("not_enough_memory", detail)

    def job(self, dataset_id: str, spec: Spec, label: str | None, at: str = "/spec") -> NewJob:
        try:
            self.require_memory(size := self.size(dataset_id, spec))
        except InputError as error:
            raise error.moved(lambda pointer: at + pointer) from None
        draw_bytes = 8 * spec.sampling.chains * size.copies * (spec.sampling.draws or 0) * size.columns
        return NewJob(dataset_id, label or spec.prior.model, spec.seeded().model_dump(mode="json"), draw_bytes)


def validate_check(db: Connection, settings: Settings, user: User, request: CheckRequest) -> None:
    """A check builds the design, so one that is too large for a worker is refused as its job would be."""
    validator = SpecValidator(db, settings, user)
    try:
        size = validator.size(request.dataset_id, request.spec)
    except InputError:
        return  # the check reports these itself
    validator.require_memory(size)


def new_job(db: Connection, settings: Settings, user: User, request: JobRequest) -> NewJob:
    return SpecValidator(db, settings, user).job(request.dataset_id, request.spec, request.label)


def new_batch(db: Connection, settings: Settings, user: User, request: BatchRequest) -> list[NewJob]:
    validator, new = SpecValidator(db, settings, user), []
    faults: dict[Fault, list[str]] = {}
    for dataset_id, spec, label, at in _expand_batch(request):
        try:
            new.append(validator.job(dataset_id, spec, label, at))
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


def _expand_batch(request: BatchRequest) -> list[tuple[str, Spec, str | None, str]]:
    shared = request.dataset_id or ""
    if not (request.spec and request.grid):
        members = enumerate(request.jobs or [])
        return [(each.dataset_id or shared, each.spec, each.label, f"/jobs/{n}/spec") for n, each in members]
    variants = request.grid.expand(request.spec.seeded())
    total = 0
    for variant in variants:
        if (total := total + len(json.dumps(variant.spec.model_dump(mode="json")))) > GRID_BYTES:
            detail = f"Its specs come to more than {format_bytes(GRID_BYTES)}. Split the batch."
            raise refusal("batch_too_large", detail, "/grid")
    return [(shared, variant.spec, variant.label, "/spec") for variant in variants]


def _with_unique_labels(new: Sequence[NewJob]) -> list[NewJob]:
    """Labels head the columns of tables, so where any repeat, all get their job's number."""
    if max(Counter(job.label for job in new).values()) == 1:
        return list(new)
    return [job._replace(label=f"{job.label} ({number})") for number, job in enumerate(new, start=1)]


def new_extension(db: Connection, settings: Settings, user: User, parent: Job, request: ExtendRequest) -> NewJob:
    longest = jobs.longest_chain(db, parent.id)
    wanted = request.model_dump()
    if not wanted and parent.status != "succeeded":
        return NewJob(parent.dataset_id, parent.label, parent.spec)
    for key in request.given("draws", "max_draws"):
        if wanted[key] <= longest:
            raise refusal("too_few_draws", f"A chain already has {longest:,} draws. Ask for more than that.", f"/{key}")
    kept = {key: value for key, value in parent.spec["sampling"].items() if key not in ("draws", "max_draws")}
    sampling = kept | (wanted or {"draws": min(2 * longest, limits.DRAWS)})
    try:
        spec = parse_spec(parent.spec | {"sampling": sampling})
        return SpecValidator(db, settings, user, accepted=longest > 0).job(parent.dataset_id, spec, parent.label, at="")
    except InputError as error:
        raise error.moved(lambda pointer: pointer.removeprefix("/sampling")) from None
