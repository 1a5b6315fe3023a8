"""Computing a result that a user has asked for. Each is one call of the library."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from coexpo import design, report, results
from coexpo.report.requests import FILES, ArchiveRequest
from coexpo.results.batch import BatchFits
from coexpo.results.schema import catalog
from coexpo.results.schema.preview import PreviewRequest
from coexpo.spec import parse_spec
from coexpo.summary.schema import Summary
from coexpo_store.orders import Answer, Finished, Question
from coexpo_store.outcomes import Answered
from coexpo_worker.workbench import Workbench


def answer(bench: Workbench, order: Answer) -> Answered:
    question, file = order.question, bench.scratch / "result"
    fits = taking_turns(bench, order.fits, order.absent)
    if fits:
        bench.require_kernels()
    try:
        if question.kind in FILES:
            _render(question, fits, file)
        else:
            file.write_bytes(_compute(bench, question, fits).model_dump_json().encode())
    finally:
        while fits:  # they refer to each other, so they would otherwise hold their data until a collection
            fits.popitem()[1].release()
    return Answered(file)


def taking_turns(bench: Workbench, jobs: list[Finished], absent: dict[str, str]) -> BatchFits:
    """Fits by label. Loading one releases the last, so a batch of any size holds no more than the bench keeps."""
    fits = BatchFits(absent)
    holder: str | None = None

    def load(label: str, source: Callable[[Any], Any], subject: object) -> Any:
        nonlocal holder
        if holder is not None and holder != label:
            fits[holder].release()
        holder = label
        return source(subject)

    for job, label, summary in jobs:
        loaders = partial(load, label, bench.design, job), partial(load, label, bench.draws, job.id)
        fits[label] = results.Fit(*loaders, Summary.model_validate_json(summary))
    return fits


def _render(question: Question, fits: dict[str, results.Fit], file: Path) -> None:
    request = FILES[question.kind].parse(question.request)
    if isinstance(request, ArchiveRequest):  # it holds the draws, so it goes straight to the disk
        report.write_archive(fits, file, request.level)
    else:
        file.write_bytes(report.render(request, fits))


def _compute(bench: Workbench, question: Question, fits: dict[str, results.Fit]) -> BaseModel:
    kind, request = question.kind, question.request
    if question.dataset_id is not None:
        return design.check(bench.table(question.dataset_id), parse_spec(request))
    if kind == "preview":
        return results.preview(PreviewRequest.parse(request))
    parsed: Any = (catalog.OF_A_FIT | catalog.OF_SEVERAL_FITS)[kind].request.model_validate(request)
    if kind in catalog.OF_SEVERAL_FITS:
        return results.answer_batch(parsed, fits)
    [fit] = fits.values()
    return fit.answer(parsed)
