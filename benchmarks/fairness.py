"""One user's worst against another's small fit: `python -m benchmarks.fairness [NAME ...]`.

Each nuisance is kept up, on loopback, while the other user fits and `/health` is polled. The aim is at most three times
the fit's time alone, and `/health` within a second.
"""

import itertools
import statistics
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

import httpx
import numpy as np
import polars as pl

from benchmarks.service import shared, timed
from coexpo.mcmc.compiling import compile_all
from tests.support.http import ENDLESS, ended, fitted, ok, upload
from tests.support.servers import Server
from tests.support.studies import csv_spec
from tests.support.worst import heavy_batch, large_sets, wide_table

Nuisance = tuple[int, Callable[[], Any]]
"""How many requests are kept open at once, and how to send one."""
SECONDS, FITS = 4, 5
rng = np.random.default_rng(1)


def batches(client: httpx.Client) -> Nuisance:
    """Twenty batches of 100 specs with 500 patterns on 5,000 columns, hanging up and sending again."""
    body = heavy_batch(ok(upload(client, wide_table()))["id"])
    return 20, lambda: client.post("/v1/batches", json=body, timeout=SECONDS)


def matched_sets(client: httpx.Client) -> Nuisance:
    """Fits of 24,000 rows in two matched sets."""
    table, spec = large_sets()
    body = {"dataset_id": ok(upload(client, table))["id"], "spec": spec}
    return 2, lambda: client.get(f"/v1/jobs/{ok(client.post('/v1/jobs', json=body))['id']}?wait={SECONDS}")


def long_fits(client: httpx.Client) -> Nuisance:
    """Fifty endless fits, and 200 long polls on them."""
    body = {"dataset_id": ok(upload(client))["id"], "jobs": 50 * [{"spec": csv_spec(draws=ENDLESS, kernel="gibbs")}]}
    id = ok(client.post("/v1/batches", json=body))["id"]
    return 200, lambda: client.get(f"/v1/batches/{id}?wait=600", timeout=SECONDS)


def archives(client: httpx.Client) -> Nuisance:
    """Six different archives of a batch of 20 fits."""
    body = {"dataset_id": ok(upload(client))["id"], "jobs": [{"spec": csv_spec(seed=n, draws=100)} for n in range(20)]}
    id = ended(client, ok(client.post("/v1/batches", json=body))["id"], "batches")["id"]
    levels = itertools.cycle([0.5, 0.6, 0.7, 0.8, 0.9, 0.95])
    return 6, lambda: client.get(f"/v1/batches/{id}/archive", params={"level": next(levels), "wait": SECONDS})


def uploads(client: httpx.Client) -> Nuisance:
    """Five uploads of 50 MB at once."""
    table = pl.DataFrame(rng.standard_normal((60_000, 100))).write_csv(float_precision=5).encode()
    return 5, lambda: upload(client, table)


def checks(client: httpx.Client) -> Nuisance:
    """Forty checks of 2 MB at once."""
    dataset, numbers = ok(upload(client))["id"], itertools.count()
    names = [f"{n:0480}" for n in range(4000)]

    def send() -> httpx.Response:
        spec = {"outcome": f"y{next(numbers)}", "exposures": names}
        return client.post("/v1/checks", json={"dataset_id": dataset, "spec": spec}, timeout=SECONDS)

    return 40, send


def measure(server: Server, nuisance: Callable[[httpx.Client], Nuisance]) -> str:
    other, hog, stop = server.client(server.new_key()), server.client(server.new_key()), threading.Event()

    def fit_seconds() -> float:
        """An upload and a fit with the default stopping rule, each with a new seed."""
        return statistics.median(timed(fitted, other, csv_spec("SP2", seed=None)) for _ in range(FITS))

    def pester(send: Callable[[], Any]) -> None:
        while not stop.is_set():
            with suppress(httpx.TransportError):
                send()

    def slowest_health() -> float:
        seconds = [0.0]
        while not stop.wait(0.1):
            seconds.append(timed(other.get, "/health"))
        return max(seconds)

    fit_seconds()
    alone, (count, send) = fit_seconds(), nuisance(hog)
    with ThreadPoolExecutor(count + 1) as pool:
        health = pool.submit(slowest_health)
        try:
            for _ in range(count):
                pool.submit(pester, send)
            time.sleep(SECONDS / 2)
            first, beside = timed(fitted, other, csv_spec("SP2", seed=None)), fit_seconds()
        finally:
            stop.set()
    for dataset in ok(hog.get("/v1/datasets?limit=1000"))["items"]:
        hog.delete(f"/v1/datasets/{dataset['id']}?cascade=true")
    figures = f"{alone:.2f}", f"{beside:.2f}", f"{beside / alone:.1f}", f"{first:.2f}", f"{health.result():.2f}"
    return " | ".join(["", nuisance.__name__, *figures, ""]).strip()


NUISANCES = {each.__name__: each for each in (batches, matched_sets, long_fits, archives, uploads, checks)}

if __name__ == "__main__":
    compile_all()
    print("| Nuisance | Alone, s | Beside it, s | Ratio | The first fit, s | Slowest /health, s |")
    with tempfile.TemporaryDirectory() as scratch, shared(Path(scratch), 2, slot_memory="1GB") as running:
        for name in sys.argv[1:] or NUISANCES:
            print(measure(running, NUISANCES[name]), flush=True)
