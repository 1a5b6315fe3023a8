"""A small simulated study, to be changed by each test."""

import dataclasses
import json
from pathlib import Path

import numpy as np

from coexpo.design.preparing import prepare
from coexpo.table import read_table

INPUTS = Path(__file__).parents[1] / "inputs"
LOGS = {"columns": ["a", "b"], "transform": "log"}
N = 120
_rng = np.random.default_rng(7)
STUDY = {
    "y": np.tile([1, 0, 0, 0], N // 4),
    "a": _rng.lognormal(size=N),
    "b": _rng.normal(10, 3, N),
    "flag": (np.arange(N) % 10 == np.arange(N) // 60).astype(int),
    "age": _rng.uniform(20, 80, N),
    "race": _rng.integers(1, 6, N),
    "site": _rng.choice(["north", "south", "west"], N),
    "weight": _rng.normal(3400, 500, N),
    "count": _rng.poisson(2, N),
    "years": _rng.uniform(1, 9, N),
    "set": np.arange(N) // 4,
}
SPEC = {"outcome": "y", "exposures": ["a", "b"], "sampling": {"seed": 1}}


def table(**columns):
    return read_table(STUDY | columns)


def edited(name, **cells):
    """A column with other values in some rows, which are named as `row3` and counted from 1."""
    values = STUDY[name].tolist()
    for row, value in cells.items():
        values[int(row[3:]) - 1] = value
    return {name: values}


def as_plain(value):
    if dataclasses.is_dataclass(value):
        return {field.name: as_plain(getattr(value, field.name)) for field in dataclasses.fields(value)}
    return list(map(as_plain, value)) if type(value) is tuple else value


def design(columns=None, **spec):
    """Prepare the study. Every design is also checked to come out the same from its resolved spec."""
    data = table(**columns or {})
    made = prepare(data, SPEC | spec)
    again = prepare(data, json.loads(made.spec.model_dump_json()))
    np.testing.assert_equal(as_plain(again.model), as_plain(made.model))
    assert again.as_prepared(made.preparation).cautions == made.cautions
    assert (again.spec, again.columns, again.exposures) == (made.spec, made.columns, made.exposures)
    return made


def x(made):
    return made.model.copies[0].x


def warned(made, text):
    return [caution.detail for caution in made.cautions if text in caution.detail]


def dropped(made):
    assert made.flow.rows_read - sum(step.rows for step in made.flow.dropped) == made.flow.rows_used == len(x(made))
    return {step.reason: step.rows for step in made.flow.dropped}


def imputed(copies):
    """Copies in which `a` and `age` differ, with their rows interleaved. Copy 0 is incomplete."""
    columns = {name: np.repeat(values, len(copies)) for name, values in STUDY.items()} | {".imp": np.tile(copies, N)}
    noise = np.where(columns[".imp"] == 0, np.nan, columns[".imp"]) * (columns["set"] < 3)
    return columns | {"a": columns["a"] + noise, "age": columns["age"] + np.nan_to_num(noise)}
