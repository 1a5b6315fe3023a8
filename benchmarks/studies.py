"""Simulated studies with a known truth: bent surfaces, groups and a survey. Exposures are `x*`, and covariates `c*`."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from benchmarks.workloads import correlated_blocks

SHAPES: dict[str, Callable[..., np.ndarray]] = {
    "straight": lambda a, b, d: 0.45 * a + 0.3 * b - 0.2 * d,
    "bent": lambda a, b, d: 0.3 * a**2 + 0.6 * np.tanh(2 * b) - 0.4 * np.maximum(d, 0),
    "synergy": lambda a, b, _: 0.3 * a + 0.2 * b + 0.4 * a * b,
    "saturating": lambda a, b, _: 1.6 * expit(1.2 * (a + b + 0.5 * a * b)),
}


class Study(NamedTuple):
    """`keys` are those of the spec that fit it rightly. `truth` is the effects, or a surface's value in each row."""

    table: dict[str, np.ndarray]
    truth: np.ndarray
    keys: dict[str, Any]

    def spec(self, prior: str = "P2", **changes: Any) -> dict[str, Any]:
        plain = {"outcome": "y", "exposures": [{"columns": "x*", "scale": "none"}], "covariates": "c*", "prior": prior}
        return plain | self.keys | changes


def _table(y: np.ndarray, x: np.ndarray, c: np.ndarray, **others: np.ndarray) -> dict[str, np.ndarray]:
    numbered = {f"{letter}{j + 1:02}": v for letter, columns in (("x", x), ("c", c)) for j, v in enumerate(columns.T)}
    return {"y": y} | numbered | others


def surface(rng: np.random.Generator, shape: str, rows: int = 400, exposures: int = 10) -> Study:
    """Correlated exposures, of which at most three matter."""
    x, c = correlated_blocks(rng, rows, exposures, 5), rng.standard_normal((rows, 2))
    part = SHAPES[shape](*x.T[[0, 5, 7]])
    y = part + c @ [0.5, -0.3] + rng.standard_normal(rows)
    return Study(
        _table(y, x, c), part - part.mean(), {"exposures": [{"columns": "x*", "spline": 4}], "interactions": "all"}
    )


def modified(rng: np.random.Generator, differences: np.ndarray, rows: int = 800) -> Study:
    """A confounder's effect differs by sex, and the ten exposures' by `differences`."""
    c, sex = rng.standard_normal((rows, 2)), rng.integers(0, 2, rows)
    x = 0.8 * correlated_blocks(rng, rows, 10, 5) + 0.6 * c[:, :1]
    y = (
        x @ rng.normal(0, 0.1, 10)
        + sex * (x @ differences + 0.6 * c[:, 0])
        + c @ [0.2, 0.3]
        + rng.standard_normal(rows)
    )
    return Study(_table(y, x, c, sex=sex), differences, {"modifier": "sex"})


def nondetects(rng: np.random.Generator, family: str = "gaussian", rows: int = 4_000) -> Study:
    """Eight concentrations, up to 70% written as `<limit`; a confounder that is missing more often at high outcomes."""
    common, c = rng.standard_normal((rows, 1)), rng.standard_normal((rows, 2))
    logs = 1.2 * (np.sqrt(0.6) * common + np.sqrt(0.15) * c[:, :1] + np.sqrt(0.25) * rng.standard_normal((rows, 8)))
    effects = np.array([0.4, 0, 0, 0, -0.25, 0, 0, 0])
    eta, others = logs @ effects + c @ [0.5, 0.2], {}
    y = eta + rng.standard_normal(rows)
    if family == "logistic":
        y = (rng.random(rows) < expit(eta - 0.7)).astype(float)
    elif family == "cox":
        event, censoring = rng.exponential(np.exp(-eta)), rng.uniform(0, 1, rows)
        y, others = (event < censoring).astype(float), {"time": np.minimum(event, censoring)}
    x = np.exp(logs).round(5).astype(object)
    for j, share in {0: 0.7, 2: 0.1, 4: 0.5, 6: 0.3}.items():
        limit = np.quantile(np.exp(logs[:, j]), share).round(3)
        x[x[:, j] < limit, j] = f"<{limit}"
    c[rng.random(rows) < expit(-1.3 + 1.2 * y), 0] = np.nan
    exposures = [{"columns": "x*", "scale": "none", "transform": "log", "detection": {"substitute": "impute"}}]
    keys = {"outcome": {"column": "y"} | dict.fromkeys(others, "time"), "exposures": exposures, "missing": "impute"}
    return Study(_table(y, x, c, **others), effects, keys)


def grouped(rng: np.random.Generator, groups: int, size: int, shared: float, binary: bool) -> Study:
    """Random intercepts with an SD of 0.8. Of each of 18 exposures' variance, a `shared` part is between groups."""
    group = np.repeat(np.arange(groups), 1 + rng.poisson(size - 1, groups))
    x = np.sqrt(shared) * correlated_blocks(rng, groups, 18, 6)[group]
    x += np.sqrt(1 - shared) * correlated_blocks(rng, len(group), 18, 6)
    c, effects = rng.standard_normal((len(group), 3)), rng.normal(0, 0.12, 18)
    eta = x @ effects + c @ [0.4, -0.2, 0] + rng.normal(0, 0.8, groups)[group]
    y = 1.0 * (rng.random(len(eta)) < expit(eta - 1.5)) if binary else eta + rng.normal(0, 0.6, len(eta))
    return Study(_table(y, x, c, group=group), effects, {"random_intercepts": ["group"]})


def survey(rng: np.random.Generator, strata: int = 15, people: int = 600) -> Study:
    """Two sampling units in a stratum, as in NHANES, and a chance of selection that depends on the outcome."""
    units = 2 * strata
    unit = np.repeat(np.arange(units), people)
    local = 0.6 * correlated_blocks(rng, units, 18, 6) + 0.8 * rng.standard_normal((units, 1))
    x = 0.5 * local[unit] + np.sqrt(0.75) * correlated_blocks(rng, len(unit), 18, 6)
    c, effects, noise = rng.standard_normal((len(unit), 8)), rng.normal(0, 0.1, 18), rng.standard_normal(len(unit))
    y = x @ effects + 0.1 * c.sum(axis=1) + rng.normal(0, 0.25, units)[unit] + noise
    chance = np.clip(np.exp(rng.normal(0, 0.7, len(y)) + 0.25 * noise * np.clip(x[:, 0], -2, 2)) / 17, 1e-3, 1)
    sampled = rng.random(len(y)) < chance
    table = _table(y, x, c, weight=1 / chance, stratum=1 + unit // 2, psu=1 + unit % 2)
    keys = {"survey": {"weights": "weight", "strata": "stratum", "psu": "psu"}}
    return Study({name: column[sampled] for name, column in table.items()}, effects, keys)


DESIGNS: dict[str, Callable[[np.random.Generator], Study]] = {
    "centres": partial(grouped, groups=25, size=200, shared=0.4, binary=True),
    "visits": partial(grouped, groups=1_500, size=4, shared=0.7, binary=False),
    "siblings": partial(grouped, groups=4_000, size=2, shared=0.7, binary=True),
    "survey": survey,
}
