"""The result task: computes a result or renders a file, with one call of the library."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from coexpo import report
from coexpo.design.checking import check
from coexpo.report.folder import write_archive
from coexpo.results.fit_set import FitSet
from coexpo.results.posterior import Posterior
from coexpo.results.prior_preview import preview
from coexpo.results.registry import SERVED
from coexpo.schemas.summary import Summary
from coexpo.spec import parse_spec
from coexpo_store.queue.outcomes import ResultWritten
from coexpo_store.queue.task_types import MIN_CELL_KEY, ResultQuery, ResultTask, SucceededJob
from coexpo_worker.tasks.job_cache import JobCache


def run(cache: JobCache, task: ResultTask) -> ResultWritten:
    request, file = dict(task.query.request), cache.scratch / "result"
    min_cell, query = request.pop(MIN_CELL_KEY, None), task.query._replace(request=request)
    fits = lazy_fits(cache, task.fits)
    if fits:
        cache.require_kernels()
    try:
        if query.dataset_id is not None and min_cell:
            request["min_cell"] = max(min_cell, request.get("min_cell") or 0)
        if query.job_id or query.batch_id:
            _of_fits(query.kind, request, FitSet(fits, min_cell, task.absent), file)
        else:
            file.write_bytes(_before_fitting(cache, query))
    finally:
        while fits:  # they refer to each other, so they would otherwise hold their data until a collection
            fits.popitem()[1].release()
    return ResultWritten(file)


def lazy_fits(cache: JobCache, jobs: list[SucceededJob]) -> dict[str, Posterior]:
    """Fits by label. Loading one releases the last, so a batch of any size holds no more than the cache keeps."""
    fits: dict[str, Posterior] = {}
    holder: str | None = None

    def load(label: str, source: Callable[[Any], Any], subject: object) -> Any:
        nonlocal holder
        if holder is not None and holder != label:
            fits[holder].release()
        holder = label
        return source(subject)

    for job, label, summary in jobs:
        loaders = partial(load, label, cache.design, job), partial(load, label, cache.draws, job.id)
        fits[label] = Posterior(*loaders, Summary.model_validate_json(summary))
    return fits


def _of_fits(kind: str, request: dict[str, Any], fits: FitSet, file: Path) -> None:
    if kind in ("report", "archive"):  # an archive holds the draws, so it goes straight to the disk
        (write_archive if kind == "archive" else report.write_report)(fits, file, request["level"])
    elif kind in ("table", "figure"):
        made = (report.table if kind == "table" else report.figure)(fits, **request)
        file.write_bytes(made.to_bytes(request["format"]))
    else:
        answer = report.available(fits) if kind == "exhibits" else fits.answer(SERVED[kind], **request)
        file.write_bytes(answer.model_dump_json().encode())


def _before_fitting(cache: JobCache, query: ResultQuery) -> bytes:
    """A spec's check, or a prior's preview or its figure."""
    if query.dataset_id is not None:
        return check(cache.table(query.dataset_id), parse_spec(query.request)).model_dump_json().encode()
    format = query.request.pop("format", None)
    found = preview(query.request)
    return report.prior_figure(found).to_bytes(format) if format else found.model_dump_json().encode()
