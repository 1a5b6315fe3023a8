"""How a fit's time and memory grow, and where its time goes: `python -m benchmarks.scaling`."""

import resource
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import polars as pl

from benchmarks.workloads import benchmark_spec, columns
from coexpo.design.design import Design
from coexpo.design.preparing import prepare
from coexpo.fitting import sample
from coexpo.mcmc.chain import advance, start
from coexpo.mcmc.compiling import compile_all
from coexpo.mcmc.sampler import Sampler
from coexpo.spec import parse_spec
from coexpo.table import Table, read_table


def in_new_process(function: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def save(path: Path, name: str, size: dict[str, int]) -> None:
    read_table(pl.DataFrame(columns(name, 11, **size))).save(path)


def load(path: Path, name: str, prior: str) -> Design:
    return prepare(Table.load(path), parse_spec(benchmark_spec(name, prior, seed=1)))


def iteration(path: Path, name: str, prior: str) -> str:
    """As a worker does it: load the stored table, prepare it and advance one chain."""
    model = load(path, name, prior).model
    problem = Sampler(model)
    state, _ = advance(problem, start(problem, 1, 0), 0)
    state, _ = advance(problem, state, 10**9, seconds=3)
    peak, matrix = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024, model.copies[0].x.nbytes
    main, milliseconds = problem.plan.moves[0], 1000 * state.sampling_seconds / state.draws
    return (
        f"{milliseconds:.2f} ms a draw ({main.kicks} kicks); peak {peak / 1e6:,.0f} MB, matrix {matrix / 1e6:,.0f} MB"
    )


def whole_fit(path: Path, name: str, prior: str) -> str:
    """A small fit runs first, so that imports and loading kernels are left out."""
    in_small = path.with_name("small")
    sample(load(in_small, "sparse", prior), threads=1)
    design, began = load(path, name, prior), time.process_time()
    fit = sample(design, threads=1)
    total, timing = time.process_time() - began, fit.summary.timing
    rest = total - timing.warmup_seconds - timing.sampling_seconds
    return (
        f"converged {fit.summary.diagnostics.converged} at {fit.draws.shape[1]:,} draws a chain: warm-up "
        f"{timing.warmup_seconds:.2f} s, diagnostics and summary {rest:.2f} s, sampling {timing.sampling_seconds:.2f} s"
    )


SIZES = 20_000, 200_000, 2_000_000
CASES = [
    *((name, {"n": n}, iteration, ["P2"]) for name in ("rates", "matched", "survival") for n in SIZES),
    *(("cohort", {"n": n}, iteration, ["P2"]) for n in (200_000, 2_000_000)),
    ("cohort", {}, whole_fit, ["P2", "SP2"]),
    ("wide", {}, whole_fit, ["P2", "SP2"]),
    ("wide", {"k": 1000}, whole_fit, ["P2"]),
    ("wide", {"k": 1000}, iteration, ["SP2"]),
]


def main() -> None:
    compile_all()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table")
        save(path.with_name("small"), "sparse", {})
        for name, size, measure, priors in CASES:
            in_new_process(save, path, name, size)
            for prior in priors:
                print(name, size or "", prior, in_new_process(measure, path, name, prior), flush=True)


if __name__ == "__main__":
    main()
