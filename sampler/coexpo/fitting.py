"""Fitting in the calling process, with the functions that a worker drives."""

import logging
import os
import warnings
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from coexpo import report
from coexpo.design.design import Design
from coexpo.design.preparing import prepare
from coexpo.errors import ConvergenceWarning
from coexpo.fit_methods import FitMethods
from coexpo.mcmc.chain import advance, start
from coexpo.mcmc.checkpoint import State
from coexpo.mcmc.compiling import compile_all, compiled
from coexpo.mcmc.sampler import Sampler
from coexpo.mcmc.stopping import check_progress, first_target
from coexpo.numerics.arrays import Floats
from coexpo.numerics.blas import one_thread
from coexpo.presentation.result_table import ResultTable
from coexpo.report.figures.canvas import Picture
from coexpo.results import export
from coexpo.results.fit_set import FitSet
from coexpo.results.posterior import Posterior
from coexpo.results.registry import served_result
from coexpo.results.summary.summarise import summarise
from coexpo.schemas.summary import LEVEL, Timing
from coexpo.spec import Spec, parse_spec
from coexpo.table import Table, read_table

_SLICE_SECONDS = 0.5  # how long an interrupt or a progress report may have to wait


class Fit(Posterior, FitMethods):
    """A finished fit in this process."""

    def result(self, name: str, **options: Any) -> Any:
        return FitSet(self).answer(served_result(name), **options)

    def write_draws(self, path: Path, format: export.DrawsFormat) -> None:
        export.write_draws(path, format, self.summary, enumerate(self.draws))

    def table(self, name: str = "estimates", level: float = LEVEL, **options: Any) -> ResultTable:
        """A table, which prints, displays in a notebook, saves itself and becomes a data frame."""
        return report.table(self, name, level, **options)

    def figure(self, name: str = "forest", **options: Any) -> Picture:
        """A figure; the options are those of `coexpo.report.figure`."""
        return report.figure(self, name, **options)

    def report(self, path: str | Path, level: float = LEVEL) -> None:
        """Write the report, as one HTML file."""
        report.write_report(self, path, level)

    def save(self, folder: str | Path, level: float = LEVEL) -> None:
        """Write the report, every table and figure, the draws, and the spec that repeats them."""
        report.write_folder(self, folder, level)


def fit(
    table: Any,
    spec: Spec | Mapping[str, Any],
    *,
    threads: int | None = None,
    progress: Callable[[float], object] | None = None,
) -> Fit:
    """Fit a spec to a table: a `Table`, a file's path, or a pandas or Polars frame.

    The chains run on `threads` threads, by default one for each core, and the draws do not depend on how many.
    `progress` is called with the fraction done. Bad input raises `InputError`, with every fault that was found. A fit
    that did not converge is returned, with a `ConvergenceWarning`.
    """
    spec = spec if isinstance(spec, Spec) else parse_spec(spec)
    made = sample(prepare(table if isinstance(table, Table) else read_table(table), spec), threads, progress)
    if not made.converged:
        warnings.warn(made.summary.diagnostics.verdict, ConvergenceWarning, stacklevel=2)
    return made


@one_thread
def sample(design: Design, threads: int | None = None, progress: Callable[[float], object] | None = None) -> Fit:
    """Run a design's chains to the stopping rule."""
    sampling, model = design.spec.sampling, design.model
    assert sampling.seed is not None
    if not compiled():
        logging.getLogger("coexpo").warning("coexpo is compiling its sampler, once for this install (under a minute).")
        compile_all()
    with ThreadPoolExecutor(threads or os.cpu_count()) as pool:
        copies = pool.map(partial(Sampler, model, kernel=sampling.kernel), range(len(model.copies)))
        samplers = [sampler for sampler in copies for _ in range(sampling.chains)]
        states = list(pool.map(start, samplers, [sampling.seed] * len(samplers), range(len(samplers))))
        draws = np.empty((len(samplers), 0, len(design.columns)))
        conflicts = [sampler.plan.conflict for sampler in samplers[:: sampling.chains]]
        target, goal = first_target(design), 0.0
        while target:
            earlier, draws = draws, np.empty((len(samplers), target, draws.shape[2]))
            draws[:, : earlier.shape[1]] = earlier
            del earlier
            while (done := min(state.draws for state in states)) < target:
                states = list(pool.map(_fill, samplers, states, draws))
                if progress:
                    progress(done / max(target, goal))
            verdict = check_progress(design, draws, conflicts)
            target, goal = verdict.next_target or 0, target / (verdict.fraction or 1)
    if progress:
        progress(1.0)
    warmup, kept = sum(state.warmup_seconds for state in states), sum(state.sampling_seconds for state in states)
    timing = Timing(warmup_seconds=warmup, sampling_seconds=kept)
    return Fit(design, draws, summarise(design, draws, timing, verdict, conflicts))


def _fill(sampler: Sampler, state: State, draws: Floats) -> State:
    """Advance a chain by one slice toward filling its draws."""
    later, new = advance(sampler, state, len(draws), _SLICE_SECONDS)
    draws[state.draws : later.draws] = new
    return later
