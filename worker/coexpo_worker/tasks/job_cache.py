"""A compute process's cache of job data. Designs and samplers stay loaded from one slice to the next."""

from collections import OrderedDict
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from coexpo.design.design import Design
from coexpo.design.preparing import prepare
from coexpo.mcmc import compiling
from coexpo.mcmc.sampler import Sampler
from coexpo.numerics.arrays import Floats
from coexpo.numerics.jit import cache_folder
from coexpo.spec import parse_spec
from coexpo.table import Table
from coexpo_store.errors import ProblemError
from coexpo_store.queue.task_types import JobInput
from coexpo_worker.protocol import FetchDraws, FetchTable, ReportPhase, WorkerRequest

MAX_JOBS = 16


class CachedJob(NamedTuple):
    design: Design
    samplers: dict[int, Sampler]

    @property
    def nbytes(self) -> int:
        """A sampler is at most about as large as its rows."""
        return 2 * sum(rows.x.nbytes for rows in self.design.model.copies)


class JobCache:
    """Holds the most recently used jobs within `budget` bytes, and gets what it lacks from the worker."""

    scratch: Path
    """The temporary folder of the current task."""

    def __init__(self, call_worker: Callable[[WorkerRequest], Any], budget: int) -> None:
        self._call_worker = call_worker
        self._budget = budget
        self._jobs: OrderedDict[str, CachedJob] = OrderedDict()
        self._draw_files: dict[Path, int] = {}

    def begin_task(self, scratch: Path) -> None:
        self.scratch, self._draw_files = scratch, {}

    def clear(self) -> None:
        self._jobs.clear()

    def require_kernels(self) -> None:
        if not compiling.compiled():
            self._call_worker(ReportPhase("compiling"))
            try:
                compiling.compile_all()
            except OSError as error:
                detail = f"The compiled kernels cannot be kept in {cache_folder()}. Set NUMBA_CACHE_DIR to a folder"
                raise ProblemError.of(
                    500, "cannot_write", f"{detail} with room that the worker can write to."
                ) from error

    def table(self, dataset_id: str) -> Table:
        return Table.load(self._call_worker(FetchTable(dataset_id)))

    def draws(self, job_id: str) -> Floats:
        """Memory-map a job's draws. Files fetched earlier in the task are deleted once they pass the budget."""
        path = self._call_worker(FetchDraws(job_id))
        self._draw_files.pop(path, None)
        while sum(self._draw_files.values()) > self._budget:
            del self._draw_files[oldest := next(iter(self._draw_files))]
            with suppress(OSError):  # Windows keeps a file that is still mapped
                oldest.unlink()
        self._draw_files[path] = path.stat().st_size
        return np.asarray(np.load(path, mmap_mode="r"))

    def _load(self, job: JobInput) -> CachedJob:
        """Evicts before loading, so memory peaks at the budget plus one job, however large that is."""
        if job.id not in self._jobs:
            while len(self._jobs) >= MAX_JOBS or sum(each.nbytes for each in self._jobs.values()) > self._budget:
                self._jobs.popitem(last=False)
            design = prepare(self.table(job.dataset_id), parse_spec(job.spec), job.accepted)
            design = design.as_prepared(job.preparation) if job.preparation else design
            self._jobs[job.id] = CachedJob(design, {})
        self._jobs.move_to_end(job.id)
        return self._jobs[job.id]

    def design(self, job: JobInput) -> Design:
        return self._load(job).design

    def sampler(self, job: JobInput, copy: int) -> Sampler:
        design, samplers = self._load(job)
        if copy not in samplers:
            samplers[copy] = Sampler(design.model, copy, design.spec.sampling.kernel)
        return samplers[copy]
