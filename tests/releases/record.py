"""Record what a release stores, for `test_releases.py` to open with today's code.

    python -m tests.releases.record RELEASE/.venv/bin/coexpo tests/releases/version1

It runs that release's own command, embedded and on PostgreSQL, and keeps each database beside the answers that it gave.
"""

import hashlib
import io
import json
import lzma
import re
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import polars as pl

from tests.support.exact import EXACT, exact_case
from tests.support.http import draws, ended, ok, under_way, upload
from tests.support.servers import Postgres, Site, program

USER = "researcher"
INPUTS = Path(__file__).parents[1] / "inputs"
SAMPLING = {"seed": 1, "draws": 200, "chains": 2}
LOGS = {"columns": ["a", "b"], "transform": "log"}
FAMILIES = {"logistic": "SP2", "gaussian": "P2", "poisson": "P1", "conditional_logistic": "SP1", "cox": "P2"}


def imputed_copies():
    table = pl.read_csv(INPUTS / "clean.csv")
    copies = [table.with_columns(pl.col("age") + copy, copy=copy) for copy in (1, 2)]
    pl.concat(copies).write_csv(file := io.BytesIO())
    return file.getvalue()


def studies():
    """Every family, and then specs whose defaults or refusals differ between releases."""
    for family, prior in FAMILIES.items():
        yield family, *exact_case(family, prior)[:2]
    classes = [{"columns": ["x1", "x2"], "class": "first"}, {"columns": ["x3", "x4"], "class": "second"}]
    by_class = {"model": "P2", "variance_by": "class", "second_stage": "class"}
    yield "classes", EXACT / "logistic.csv", {"outcome": "y", "exposures": classes, "prior": by_class}
    yield "own units", INPUTS / "small_units.csv", {"outcome": "y", "exposures": {"columns": "x", "scale": "none"}}
    yield "overdispersed", INPUTS / "overdispersed.csv", {"outcome": "visits", "family": "poisson", "exposures": LOGS}
    yield "repeated people", INPUTS / "three_visits.csv", {"outcome": "y", "exposures": LOGS}
    yield "levels", INPUTS / "level_order.csv", {"outcome": "y", "exposures": ["cotinine", "parents_smoke"]}
    near_ties = {"column": "event", "time": "years_by_subtraction"}
    yield "near ties", INPUTS / "near_ties.csv", {"outcome": near_ties, "exposures": LOGS}
    codes = {"missing": "drop", "missing_codes": [1.42], "covariates": {"column": "age", "spline": 3}}
    yield "codes", INPUTS / "clean.csv", {"outcome": "case", "exposures": LOGS} | codes
    yield "imputed", imputed_copies(), {"outcome": "y", "exposures": LOGS, "covariates": "age", "imputation": "copy"}


def digest(values):
    return hashlib.sha256(values.tobytes()).hexdigest()


def submit(client, label, file, spec):
    request = {"dataset_id": ok(upload(client, file))["id"], "spec": spec, "label": label}
    return ok(client.post("/v1/jobs", json=request))["id"]


def answers(client, id):
    assert ended(client, id)["status"] == "succeeded"
    return {
        "id": id,
        "draws": digest(draws(client, id)),
        "summary": ok(client.get(f"/v1/jobs/{id}/summary")),
        "estimates": ok(client.get(f"/v1/jobs/{id}/estimates", params={"level": 0.8})),
        "comparison": ok(client.get(f"/v1/jobs/{id}/comparison")),
    }


def cancelled(client, label, file, spec):
    """A job with checkpoints, and more to draw."""
    id = submit(client, label, file, spec | {"sampling": SAMPLING | {"draws": 1_000_000}})
    under_way(client, id)
    ok(client.post(f"/v1/jobs/{id}/cancel"))
    assert ended(client, id)["status"] == "cancelled"
    return id


def fill(site):
    site.run("migrate")
    key = re.search(r"\S{30,}", site.run("keys", "create", USER).stdout)[0]
    with site.server() as server:
        client = server.client(key)
        ids = {label: submit(client, label, file, spec | {"sampling": SAMPLING}) for label, file, spec in studies()}
        jobs = {label: answers(client, id) for label, id in ids.items()}
        assert client.get(f"/v1/jobs/{ids['logistic']}/joint").is_success
        file, spec, _ = exact_case("logistic", "P2")
        grid = {"spec": spec | {"sampling": SAMPLING}, "grid": {"priors": ["P1", "P2", "SP1", "SP2"]}}
        batch = ok(client.post("/v1/batches", json=grid | {"dataset_id": ok(upload(client, file))["id"]}))["id"]
        ended(client, batch, "batches")
        twins = {"outcome": "y", "exposures": "x*", "sampling": SAMPLING}
        return {
            "datasets": [ok(client.get(f"/v1/datasets/{d['id']}")) for d in ok(client.get("/v1/datasets"))["items"]],
            "jobs": jobs,
            "batch": {"id": batch, "comparison": ok(client.get(f"/v1/batches/{batch}/comparison"))},
            "cancelled": cancelled(client, "cancelled", *exact_case("logistic", "SP2")[:2]),
            "missed_mode": answers(client, submit(client, "twins", INPUTS / "twins.csv", twins)),
        }


def record(command, folder):
    def keep(name, content):
        (folder / f"{name}.xz").write_bytes(lzma.compress(content))

    folder.mkdir(exist_ok=True)
    settings = {"command": command, "slots": 1, "slice_seconds": 0.001}
    with tempfile.TemporaryDirectory() as scratch:
        site = Site(scratch, **settings)
        keep("embedded.json", json.dumps(fill(site)).encode())
        with closing(sqlite3.connect(file := site.settings.home / "coexpo.sqlite")) as database:
            database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        keep("coexpo.sqlite", file.read_bytes())
    with tempfile.TemporaryDirectory() as scratch, Postgres() as postgres:
        url = postgres.new_database()
        keep("postgres.json", json.dumps(fill(Site(scratch, database_url=url, **settings))).encode())
        dump = subprocess.run([program("pg_dump"), "--inserts", "--no-owner", url], check=True, capture_output=True)
        keep("postgres.sql", re.sub(rb"(?m)^\\(un)?restrict .*$", b"", dump.stdout))


if __name__ == "__main__":
    record(sys.argv[1], Path(sys.argv[2]))
