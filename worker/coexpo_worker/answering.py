"""Computing a result that a user has asked for. Each is one call of the library."""

from functools import partial

from pydantic import BaseModel

from coexpo import design, results
from coexpo.results.schema import catalog
from coexpo.spec import parse_spec
from coexpo.summary.schema import Summary
from coexpo_store.orders import Answer, Finished
from coexpo_store.outcomes import Answered
from coexpo_worker.workbench import Workbench


def answer(bench: Workbench, order: Answer) -> Answered:
    body = _compute(bench, order)
    file = bench.scratch / "result"
    file.write_bytes(body if isinstance(body, bytes) else body.model_dump_json().encode())
    return Answered(file)


def _fit(bench: Workbench, finished: Finished) -> results.Fit:
    job, _, summary = finished
    return results.Fit(partial(bench.design, job), partial(bench.draws, job.id), Summary.model_validate_json(summary))


def _compute(bench: Workbench, order: Answer) -> BaseModel | bytes:
    kind, request, dataset_id, *_ = order.question
    if dataset_id is not None:
        return design.check(bench.table(dataset_id), parse_spec(request))
    fits = {finished.label: _fit(bench, finished) for finished in order.fits}
    if fits:
        bench.require_kernels()
    if kind in catalog.OF_A_FIT:
        [fit] = fits.values()
        return fit.answer(catalog.OF_A_FIT[kind].request.model_validate(request))
    return results.answer_batch(catalog.OF_SEVERAL_FITS[kind].request.model_validate(request), fits)
