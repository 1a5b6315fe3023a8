"""A job's prepare, sample and review tasks, made of the functions that the library's own `fit` drives."""

from coexpo.diagnostics.modes import Conflict
from coexpo.mcmc.chain import advance, start
from coexpo.mcmc.checkpoint import State
from coexpo.mcmc.stopping import check_progress, first_target
from coexpo.results.summary.summarise import summarise
from coexpo.schemas.summary import Timing
from coexpo_store import codec
from coexpo_store.queue.outcomes import Continued, Prepared, Sampled, StepOutcome, Summarised
from coexpo_store.queue.task_types import PrepareTask, ReviewTask, SampleTask
from coexpo_worker.tasks.job_cache import JobCache

SLICE_BYTES = 16 * 2**20
"""A quick chain ends its slice at this many bytes of draws, so memory does not grow with the length of a run."""
_COUNTERS = "draws", "warmup_done", "warmup_total", "warmup_seconds", "sampling_seconds"


def run(cache: JobCache, task: PrepareTask | SampleTask | ReviewTask) -> StepOutcome:
    design = cache.design(task.job)  # first, so that a bad spec is refused without waiting for a compilation
    cache.require_kernels()
    sampling = design.spec.sampling
    match task:
        case PrepareTask():
            chains = sampling.chains * len(design.model.copies)
            return Prepared(design.spec.model_dump(mode="json"), chains, first_target(design), design.preparation)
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
