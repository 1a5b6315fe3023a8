"""Posteriors from long NumPyro runs: `python -m tests.exact.long_runs PYTHON [NAME]`, where PYTHON has NumPyro."""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np

import coexpo
from benchmarks.compare import peer_draws
from benchmarks.designs import GROUPED, shared_spec
from benchmarks.studies import DESIGNS, surface
from benchmarks.workloads import benchmark_spec, write_table
from coexpo.design.preparing import prepare

STORED = Path(__file__).with_name("long_runs.json")


def case(name):
    """A table and its spec."""
    rng = np.random.default_rng(1)
    if name in GROUPED:
        return DESIGNS[name](rng).table, shared_spec(name, "P2", seed=1)
    study = surface(rng, "bent")
    table = {key: study.table[key] for key in ("x01", "x02", "x06", "x08")} | {"y": 1.0 * (study.table["y"] > 0)}
    keys = {"exposures": [{"columns": "x*", "spline": 4}], "interactions": "all", "covariates": []}
    return table, benchmark_spec(name, "P2", seed=1) | keys


def long_run(name, python, path):
    table, spec = case(name)
    if name in GROUPED:
        write_table(table, path)
        return peer_draws(python, "grouped", GROUPED[name], path, "P2", 90, 1)["draws"]
    model = prepare(coexpo.read_table(table), spec).model
    units = np.r_[np.ones(4), model.shrunk.units]
    columns = {f"{'xc'[j >= 4]}{j:02}": column for j, column in enumerate((model.copies[0].x * units).T)}
    write_table({"y": table["y"]} | columns, path)
    return peer_draws(python, "shrunk", "20000", path, "P2", 0, 1)["draws"] * units


if __name__ == "__main__":
    found = json.loads(STORED.read_text())
    for name in sys.argv[2:] or ("surface", *GROUPED):
        with tempfile.TemporaryDirectory() as folder:
            draws = long_run(name, sys.argv[1], Path(folder, "study.csv"))
        ends = np.quantile(draws, [0.1, 0.5, 0.9], axis=0).round(5).tolist()
        found[name] = {"draws": len(draws)} | dict(zip(("lower", "median", "upper"), ends, strict=True))
    STORED.write_text("{\n" + ",\n".join(f'"{name}": {json.dumps(each)}' for name, each in found.items()) + "\n}\n")
