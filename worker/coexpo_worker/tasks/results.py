"""The result task: computes a result or renders a file, with one call of the library."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from coexpo import report, results
from coexpo.design.checking import check
from coexpo.report.requests import FILES, ArchiveRequest
from coexpo.results.batch import BatchFits, labelled
from coexpo.results.schema import catalog
from coexpo.results.schema.preview import PreviewRequest
from coexpo.schemas.summary import Summary
from coexpo.spec import parse_spec
from coexpo_store.queue.outcomes import ResultWritten
from coexpo_store.queue.task_types import MIN_CELL_KEY, ResultQuery, ResultTask, SucceededJob
from coexpo_worker.tasks.job_cache import JobCache


def run(cache: JobCache, task: ResultTask) -> ResultWritten:
    request, file = dict(task.query.request), cache.scratch / "result"
    min_cell, query = request.pop(MIN_CELL_KEY, None), task.query._replace(request=request)
    fits = lazy_fits(cache, task.fits, task.absent)
    if fits:
        cache.require_kernels()
    try:
        masked = labelled(fits, min_cell) if fits else fits
        if query.dataset_id is not None and min_cell:
            request["min_cell"] = max(min_cell, request.get("min_cell") or 0)
        if query.kind in FILES:
            _render(query, masked, file)
        else:
            file.write_bytes(_compute(cache, query, masked).model_dump_json().encode())
    finally:
        while fits:  # they refer to each other, so they would otherwise hold their data until a collection
            fits.popitem()[1].release()
    return ResultWritten(file)


def lazy_fits(cache: JobCache, jobs: list[SucceededJob], absent: dict[str, str]) -> BatchFits:
    """Fits by label. Loading one releases the last, so a batch of any size holds no more than the cache keeps."""
    fits = BatchFits(absent)
    holder: str | None = None

    def load(label: str, source: Callable[[Any], Any], subject: object) -> Any:
        nonlocal holder
        if holder is not None and holder != label:
            fits[holder].release()
        holder = label
        return source(subject)

    for job, label, summary in jobs:
        loaders = partial(load, label, cache.design, job), partial(load, label, cache.draws, job.id)
        fits[label] = results.Fit(*loaders, Summary.model_validate_json(summary))
    return fits


def _render(query: ResultQuery, fits: dict[str, results.Fit], file: Path) -> None:
    request = FILES[query.kind].parse(query.request)
    if isinstance(request, ArchiveRequest):  # it holds the draws, so it goes straight to the disk
        report.write_archive(fits, file, request.level)
    else:
        file.write_bytes(report.render(request, fits))


def _compute(cache: JobCache, query: ResultQuery, fits: dict[str, results.Fit]) -> BaseModel:
    kind, request = query.kind, query.request
    if query.dataset_id is not None:
        return check(cache.table(query.dataset_id), parse_spec(request))
    if kind == "preview":
        return results.preview(PreviewRequest.parse(request))
    parsed: Any = (catalog.OF_A_FIT | catalog.OF_SEVERAL_FITS)[kind].request.model_validate(request)
    if kind in catalog.OF_SEVERAL_FITS:
        return results.answer_batch(parsed, fits)
    [fit] = fits.values()
    return fit.answer(parsed)
