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


STUDIES: dict[str, Callable[..., Study]] = {f"surface_{shape}": partial(surface, shape=shape) for shape in SHAPES}
