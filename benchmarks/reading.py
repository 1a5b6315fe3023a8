"""Reading and preparing a large CSV file, beside a plain read: `python -m benchmarks.reading [ROWS COLUMNS]`.

Each step runs in a process of its own, so that its peak memory is its own. Memory is in numeric matrices.
"""

import multiprocessing
import os
import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

SPEC = {"outcome": "y", "exposures": ["x*"], "covariates": ["c*"], "prior": "P2"}
ROUNDS = int(os.environ.get("ROUNDS", "5"))


def write(path: Path, rows: int, columns: int) -> None:
    """A 0/1 outcome, five covariates and exposures, with five decimals."""
    import numpy as np
    import polars as pl

    rng = np.random.default_rng(1)
    names = [f"c{j}" for j in range(5)] + [f"x{j}" for j in range(columns - 6)]
    measured = {name: rng.lognormal(size=rows).round(5) for name in names}
    pl.DataFrame({"y": rng.binomial(1, 0.1, rows)} | measured).write_csv(path)


def plain_read(path: Path) -> None:
    import polars as pl

    pl.read_csv(path)


def upload(path: Path) -> None:
    """What the service does with a file: read it in a child process, describe it, compress it and store it."""
    from coexpo.table.isolated import read_and_save

    read_and_save(path, path.with_suffix(".table"))


def prepare_stored(path: Path) -> None:
    from coexpo.design.preparing import prepare
    from coexpo.table import Table

    prepare(Table.load(path.with_suffix(".table")), SPEC)


def read_and_prepare(path: Path) -> None:
    """What `coexpo.fit` does with a file."""
    from coexpo.design.preparing import prepare
    from coexpo.table import read_table

    prepare(read_table(path), SPEC)


def measured(step: Callable[..., None], *arguments: object) -> tuple[float, int]:
    """Seconds, imports included, and peak bytes."""
    start = time.perf_counter()
    step(*arguments)
    peak = max(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return time.perf_counter() - start, peak * (1 if sys.platform == "darwin" else 1024)


def main(rows: int = 1_000_000, columns: int = 100) -> None:
    steps = (plain_read, upload, prepare_stored, read_and_prepare)
    context = multiprocessing.get_context("spawn")
    with TemporaryDirectory() as folder, ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool:
        path = Path(folder, "study.csv")
        pool.submit(write, path, rows, columns).result()
        rounds = [[pool.submit(measured, step, path).result() for step in steps] for _ in range(ROUNDS)]
        sizes = [file.stat().st_size / 1e6 for file in (path, path.with_suffix(".table"))]
    print(f"{rows:,} x {columns}: {sizes[0]:.0f} MB as CSV, {sizes[1]:.0f} MB stored; medians of {ROUNDS}")
    results = {
        step.__name__: (median(seconds for seconds, _ in runs), max(peak for _, peak in runs))
        for step, runs in zip(steps, zip(*rounds, strict=True), strict=True)
    }
    times, peaks = zip(results["upload"], results["prepare_stored"], strict=True)
    results["upload + prepare_stored"] = sum(times), max(peaks)
    for name, (seconds, peak) in results.items():
        ratio = seconds / results["plain_read"][0]
        print(f"{name:24} {seconds:6.2f} s {ratio:5.2f} x plain read {peak / (8 * rows * columns):6.2f} x matrix")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
