"""The data that a compute process has at hand. Designs and problems stay loaded from one slice to the next."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from coexpo.design import Design, prepare
from coexpo.mcmc import compiling
from coexpo.mcmc.sampler import Problem, build_problem
from coexpo.model import Floats
from coexpo.spec import parse_spec
from coexpo.table import Table
from coexpo_store.orders import Subject
from coexpo_worker.protocol import Entering, Need, NeedDraws, NeedTable

T = TypeVar("T")
MOST_KEPT = 16


class Workbench:
    scratch: Path
    """The folder of the step under way."""

    def __init__(self, ask: Callable[[Need], Any], budget: int) -> None:
        self._ask = ask
        self._budget = budget
        self._kept: OrderedDict[Hashable, tuple[Any, int]] = OrderedDict()
        self._fetched: dict[Path, int] = {}

    def begin(self, scratch: Path) -> None:
        self.scratch, self._fetched = scratch, {}

    def clear(self) -> None:
        self._kept.clear()

    def _keep(self, key: Hashable, build: Callable[[], T], size: Callable[[T], int]) -> T:
        """Room is made before building, so memory peaks at the budget plus one job, however large that is."""
        if key not in self._kept:
            while len(self._kept) >= MOST_KEPT or sum(size for _, size in self._kept.values()) > self._budget:
                self._kept.popitem(last=False)
            value = build()
            self._kept[key] = value, size(value)
        self._kept.move_to_end(key)
        return self._kept[key][0]

    def require_kernels(self) -> None:
        if not compiling.compiled():
            self._ask(Entering("compiling"))
            compiling.compile_all()

    def table(self, dataset_id: str) -> Table:
        return Table.load(self._ask(NeedTable(dataset_id)))

    def draws(self, job_id: str) -> Floats:
        """Mapped from a file. A step that reads many jobs' draws keeps only the budget's worth of earlier files."""
        path = self._ask(NeedDraws(job_id))
        self._fetched.pop(path, None)
        while sum(self._fetched.values()) > self._budget:
            del self._fetched[oldest := next(iter(self._fetched))]
            with suppress(OSError):  # Windows keeps a file that is still mapped
                oldest.unlink()
        self._fetched[path] = path.stat().st_size
        return np.asarray(np.load(path, mmap_mode="r"))

    def _loaded(self, job: Subject) -> tuple[Design, dict[int, Problem]]:
        def load() -> tuple[Design, dict[int, Problem]]:
            design = prepare(self.table(job.dataset_id), parse_spec(job.spec), job.accepted)
            return design if job.warnings is None else replace(design, warnings=tuple(job.warnings)), {}

        # A problem is at most about as large as its rows.
        return self._keep(job.id, load, lambda loaded: 2 * sum(rows.x.nbytes for rows in loaded[0].model.copies))

    def design(self, job: Subject) -> Design:
        return self._loaded(job)[0]

    def problem(self, job: Subject, copy: int) -> Problem:
        design, problems = self._loaded(job)
        if copy not in problems:
            problems[copy] = build_problem(design.model, copy, design.spec.sampling.kernel)
        return problems[copy]
