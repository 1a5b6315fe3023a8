"""A job's prepare, sample and review tasks, made of the functions that the library's own `fit` drives."""

import numpy as np

from coexpo.design.design import Design
from coexpo.diagnostics.modes import Conflict
from coexpo.mcmc.chain import advance, start
from coexpo.mcmc.checkpoint import State
from coexpo.mcmc.stopping import check_progress, first_target
from coexpo.results.summary.summarise import summarise
from coexpo.schemas.design import Size
from coexpo.schemas.summary import Timing
from coexpo_store import codec, memory
from coexpo_store.queue.outcomes import Continued, Prepared, Sampled, StepOutcome, Summarised
from coexpo_store.queue.task_types import PrepareTask, ReviewTask, SampleTask
from coexpo_worker.tasks.job_cache import JobCache

SLICE_BYTES = 16 * 2**20
"""A quick chain ends its slice at this many bytes of draws, so memory does not grow with the length of a run."""
LARGE_SETS = "Its matched sets are very large: make that column a covariate instead, or match more finely"
_COUNTERS = "draws", "warmup_done", "warmup_total", "warmup_seconds", "sampling_seconds"


def memory_needed(design: Design) -> tuple[int, str]:
    """The bytes, and the remedy if matched sets take most of them: each has tables of its size by its cases."""
    copies, tables = design.model.copies, 0
    size = Size(sum(len(rows.y) for rows in copies), copies[0].x.shape[1], len(copies))
    for rows in copies if design.spec.outcome.matched_set else ():
        cells = rows.per_group(rows.y) + 2  # summed over a set's members, this is the size of its table
        tables += int(8 * cells.sum() + 3 * 8 * (cells * rows.per_group(np.ones(len(cells)))).max())
    rest = memory.needed(size, design.spec)
    return rest + tables, LARGE_SETS * (tables > rest - memory.LIBRARIES_BYTES)


def run(cache: JobCache, task: PrepareTask | SampleTask | ReviewTask) -> StepOutcome:
    design = cache.design(task.job)  # first, so that a bad spec is refused without waiting for a compilation
    cache.require_kernels()
    sampling = design.spec.sampling
    match task:
        case PrepareTask():
            chains = sampling.chains * len(design.model.copies)
            spec = design.spec.model_dump(mode="json")
            return Prepared(spec, chains, first_target(design), design.preparation, *memory_needed(design))
        case SampleTask(job, chain, checkpoint, target, seconds):
            assert sampling.seed is not None
            sampler = cache.sampler(job, chain // sampling.chains)
            before = State.from_bytes(checkpoint) if checkpoint else start(sampler, sampling.seed, chain)
            most = before.draws + max(1, SLICE_BYTES // (8 * len(design.columns)))
            after, draws = advance(sampler, before, min(target, most), seconds)
            row = {"checkpoint": after.to_bytes()} | {name: getattr(after, name) for name in _COUNTERS}
            row["conflict"] = sampler.plan.conflict and sampler.plan.conflict._asdict()
            return Sampled(row, codec.encode(draws, after.draws - len(draws)))
        case ReviewTask(job, found, warmup_seconds, sampling_seconds):
            draws = cache.draws(job.id)
            conflicts = [Conflict(**each) if each else None for each in found[:: sampling.chains]]
            verdict = check_progress(design, draws, conflicts)
            if verdict.next_target is not None:
                return Continued(verdict.next_target)
            timing = Timing(warmup_seconds=warmup_seconds, sampling_seconds=sampling_seconds)
            summary = summarise(design, draws, timing, verdict, conflicts)
            return Summarised(summary.model_dump_json(), summary.diagnostics.converged)
