"""The service's speed: `python -m benchmarks.service [NAME ...]`. It starts PostgreSQL and Redis itself."""

import json
import os
import statistics
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import psutil

import coexpo
from benchmarks import workloads
from coexpo.mcmc.compiling import compile_all
from coexpo.schemas.design import Size
from coexpo.spec import parse_spec
from coexpo_store import memory
from tests.support.http import ended, fitted, ok, submit, upload
from tests.support.servers import Postgres, Redis, Server, Site, eventually
from tests.support.studies import STUDY_CSV, csv_spec

SMALL_JOBS, POLLERS, POLL_SECONDS = 1000, 200, 2.0


def workload(folder: Path, name: str) -> Path:
    workloads.write(name, str(file := folder / f"{name}.csv"))
    return file


def timed(action: Callable[..., Any], *arguments: Any, **options: Any) -> float:
    began = time.perf_counter()
    action(*arguments, **options)
    return time.perf_counter() - began


@contextmanager
def shared(folder: Path, workers: int, **settings: Any) -> Iterator[Server]:
    """PostgreSQL, Redis, one API process and workers of one slot each, with default settings otherwise."""
    with ExitStack() as stack:
        database, broker = stack.enter_context(Postgres()), stack.enter_context(Redis(folder))
        site = Site(folder, slots=1, database_url=database.url(), broker_url=broker.url, **settings)
        site.run("migrate")
        for _ in range(workers):
            stack.enter_context(site.worker())
        server = stack.enter_context(site.server())
        eventually(lambda: ok(server.client().get("/health/ready"))["workers"] == workers)
        yield server


@contextmanager
def warmed(server: Server, file: Path) -> Iterator[tuple[Any, str]]:
    """A client and its dataset, once every compute process has loaded the kernels."""
    client = server.client(server.new_key())
    dataset = ok(upload(client, file))["id"]
    fitted(client, csv_spec("SP2", draws=10_000), dataset)
    yield client, dataset


def batch(folder: Path) -> None:
    """A batch of small jobs, while a second user submits single jobs and, at first, many clients poll."""
    with shared(folder, 2) as server, warmed(server, STUDY_CSV) as (client, dataset):
        other, readers = server.client(server.new_key()), [server.client(key) for key in POLLERS * [server.new_key()]]
        theirs, watched = ok(upload(other))["id"], fitted(readers[0], csv_spec())
        members = [{"spec": csv_spec(seed=seed, draws=1000)} for seed in range(SMALL_JOBS)]
        began = time.perf_counter()
        id = ok(client.post("/v1/batches", json={"dataset_id": dataset, "jobs": members}))["id"]
        print(f"submitting {SMALL_JOBS:,} jobs: {time.perf_counter() - began:.2f} s")

        def poll(number: int) -> list[tuple[int, float]]:
            answers = []
            for turn in range(5):
                time.sleep(max(0, start + POLL_SECONDS * (turn + number / POLLERS) - time.perf_counter()))
                response = readers[number].get(f"/v1/jobs/{watched}")
                answers.append((response.status_code, response.elapsed.total_seconds()))
            return answers

        start = time.perf_counter()
        with ThreadPoolExecutor(POLLERS) as pool:
            polling = pool.map(poll, range(POLLERS))
            singles = [ended(other, submit(other, csv_spec(), theirs)) for _ in range(10)]
            statuses, seconds = zip(*(answer for answers in polling for answer in answers), strict=True)
        counts = ended(client, id, "batches")["counts"]
        print(f"the batch: {counts['succeeded']:,} succeeded in {time.perf_counter() - began:.1f} s")
        for event in "started_at", "finished_at":
            waits = [datetime.fromisoformat(job[event]) - datetime.fromisoformat(job["created_at"]) for job in singles]
            print(f"a second user's jobs, from created_at to {event}: at most {max(waits).total_seconds():.2f} s")
        percentiles = statistics.quantiles(seconds, n=100)
        print(f"{POLLERS} clients polling: statuses {dict(Counter(statuses))}, ", end="")
        print(f"median {1000 * percentiles[49]:.0f} ms, 99th percentile {1000 * percentiles[98]:.0f} ms")
        print(f"its comparison table: {timed(lambda: ok(client.get(f'/v1/batches/{id}/comparison'))):.1f} s")


LONG = csv_spec("SP2", draws=150_000)


@contextmanager
def on_cores(count: int) -> Iterator[None]:
    """Hold this process, and those that it starts, to some of its cores."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(cores)[:count])
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def _long_job(server: Server, file: Path) -> float:
    with warmed(server, file) as (client, dataset):
        return timed(fitted, client, LONG, dataset)


def workers(folder: Path) -> None:
    """Three long jobs on one worker and on two."""
    file, seconds = workload(folder, "herbicides"), []
    for count in 1, 2:
        with shared(folder, count) as server, warmed(server, file) as (client, dataset):
            body = {"dataset_id": dataset, "jobs": 3 * [{"spec": csv_spec("SP2", draws=100_000)}]}
            began = time.perf_counter()
            assert ended(client, ok(client.post("/v1/batches", json=body))["id"], "batches")["status"] == "succeeded"
            seconds.append(time.perf_counter() - began)
    print(f"one worker {seconds[0]:.1f} s, two {seconds[1]:.1f} s: {seconds[0] / seconds[1]:.2f}x")


def overhead(folder: Path) -> None:
    """One long job in the library, and through the service on one core and on two."""
    file = workload(folder, "herbicides")
    coexpo.fit(table := coexpo.read_table(file), csv_spec("SP2"))
    library, embedded = timed(coexpo.fit, table, LONG, threads=2), {}
    for slots in 1, 2:
        with on_cores(slots), Site(folder, slots=slots).server() as server:
            embedded[slots] = _long_job(server, file)
    with shared(folder, 2) as server:
        distributed = _long_job(server, file)
    print(
        f"library {library:.1f} s; embedded {embedded[2] / library:.2f}x, shared {distributed / library:.2f}x of that"
    )
    print(f"one core {embedded[1]:.1f} s, two {embedded[2]:.1f} s: {embedded[1] / embedded[2]:.2f}x")


def command(folder: Path) -> None:
    """`coexpo fit`, as a whole process."""
    file, site = workload(folder, "herbicides"), Site(folder)
    for prior in "P2", "SP2":
        (path := folder / "spec.json").write_text(json.dumps(csv_spec(prior)))
        seconds = [timed(site.run, "fit", file, "--spec", path) for _ in range(7)]
        print(f"{prior}: median {statistics.median(seconds):.2f} s, fastest {min(seconds):.2f} s")


@contextmanager
def peak_memory(processes: list[psutil.Process]) -> Iterator[Callable[[], str]]:
    """The most that each process held, apart from mapped files, which the system can take back."""
    peaks, stop = dict.fromkeys(processes, 0), threading.Event()

    def watch() -> None:
        while not stop.wait(0.02):
            for process in processes:
                peaks[process] = max(peaks[process], (use := process.memory_info()).rss - use.shared)

    with ThreadPoolExecutor(1) as pool:
        pool.submit(watch)
        try:
            yield lambda: ", ".join(f"{peak / 1e6:.0f} MB" for peak in peaks.values())
        finally:
            stop.set()


def draws(folder: Path) -> None:
    """Memory while sampling, and the time of each download, for a short run and for long ones."""
    with Site(folder, slots=1).server() as server, warmed(server, workload(folder, "panel")) as (client, dataset):
        processes = [psutil.Process(server.popen.pid), *server.compute_processes()]
        for length in 1_000, 50_000, 500_000:
            with peak_memory(processes) as peaks:
                job = submit(client, csv_spec(draws=length), dataset)
                while (seen := ok(client.get(f"/v1/jobs/{job}?wait=0.05")))["progress"]["draws"] < length:
                    assert not seen["error"]
            print(f"4 x {length:,} draws: the server and the compute process peak at {peaks()} while sampling")
            ended(client, job)
            for format in "csv", "parquet", "netcdf":
                began = time.perf_counter()
                with (
                    peak_memory(processes[:1]) as peaks,
                    client.stream("GET", f"/v1/jobs/{job}/draws?format={format}") as body,
                ):
                    size = sum(map(len, body.raise_for_status().iter_raw()))
                print(f"  {format}: {size / 1e6:,.0f} MB in {time.perf_counter() - began:.2f} s, server at {peaks()}")


def large(folder: Path) -> None:
    """Upload a file of over 1 GB, and fit 40 of its columns."""
    rng, file = np.random.default_rng(1), folder / "large.csv"
    table = pl.DataFrame(rng.standard_normal((1_300_000, 100)), [f"{'xu'[j >= 40]}{j}" for j in range(100)])
    table.with_columns(y=(rng.random(len(table)) < 0.05).astype(int)).write_csv(file, float_precision=6)
    with shared(folder, 1) as server, file.open("rb") as source:
        client, began = server.client(server.new_key()), time.perf_counter()
        with peak_memory([psutil.Process(server.popen.pid)]) as peaks:
            dataset = ok(client.post("/v1/datasets", files={"file": source}))
        print(f"{file.stat().st_size / 1e9:.2f} GB in {time.perf_counter() - began:.1f} s, the API at {peaks()}")
        [worker] = [p for p in psutil.Process().children() if p.cmdline()[-1:] == ["worker"]]
        with peak_memory([worker, *(p for helper in worker.children() for p in helper.children())]) as peaks:
            seconds = timed(fitted, client, csv_spec(draws=100) | {"covariates": []}, dataset["id"])
        estimate = memory.needed(Size(dataset["rows"], 40, 1), parse_spec(csv_spec())) / 1e6
        print(f"a short fit in {seconds:.1f} s; the worker and its process at {peaks()}, estimated {estimate:.0f} MB")


BENCHMARKS = {function.__name__: function for function in (command, overhead, workers, batch, draws, large)}

if __name__ == "__main__":
    compile_all()
    for name in sys.argv[1:] or BENCHMARKS:
        print(f"\n{name}: {BENCHMARKS[name].__doc__}")
        with tempfile.TemporaryDirectory() as scratch:
            BENCHMARKS[name](Path(scratch))
