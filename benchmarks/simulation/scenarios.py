"""The simulated studies, and the true effects that their outcomes are drawn under."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from benchmarks.workloads import binary_outcome
from coexpo.numerics.arrays import Floats

EVENT_RATE = 0.2
BLOCKS = 3
STEP = {"logistic": 0.15, "gaussian": 0.075}  # a typical effect per SD: a log odds ratio, or in residual SDs
FLAG_STEPS = 2.5  # a typical flag's effect, in those steps


class Study(NamedTuple):
    """Exposures come in three blocks. `within` and `across` are their correlations, before some are cut to flags."""

    family: str
    rows: int
    exposures: int
    flag_share: float
    within: float = 0.9
    across: float = 0.5

    @property
    def flags(self) -> np.ndarray:
        """Which exposures are 0/1; they are spread evenly over the blocks."""
        return np.diff(np.floor(np.arange(self.exposures + 1) * self.flag_share)) > 0


STUDIES = {
    "flags": Study("logistic", 1500, 18, 1),
    "continuous": Study("logistic", 1500, 18, 0),
    "mixed": Study("logistic", 1500, 18, 0.5),
    "gaussian": Study("gaussian", 1000, 18, 0),
    "small": Study("logistic", 400, 6, 0.5, within=0.5, across=0.2),
}


def _some(k: int, rng: np.random.Generator, size: float, count: int) -> Floats:
    return rng.permutation(np.r_[size * np.array([1, 1, -1])[:count], np.zeros(k - count)])


TRUTHS: dict[str, Callable[[int, np.random.Generator], Floats]] = {  # in steps
    "null": lambda k, rng: np.zeros(k),
    "sparse": lambda k, rng: _some(k, rng, 1.5, max(1, k // 9)),
    "clustered": lambda k, rng: np.repeat([1.0, 1.0, -1.0], k // BLOCKS),
    "diffuse": lambda k, rng: rng.standard_normal(k),
    "large": lambda k, rng: _some(k, rng, 4.5, max(2, k // 6)),
}


def exposures(study: Study, rng: np.random.Generator) -> Floats:
    """Continuous exposures have an SD of exactly 1, and flags a prevalence between 5% and 35%."""
    n, k = study.rows, study.exposures
    x = (
        np.sqrt(study.across) * rng.standard_normal((n, 1))
        + np.sqrt(study.within - study.across) * np.repeat(rng.standard_normal((n, BLOCKS)), k // BLOCKS, axis=1)
        + np.sqrt(1 - study.within) * rng.standard_normal((n, k))
    )
    return np.where(study.flags, x > ndtri(1 - rng.uniform(0.05, 0.35, k)), x / x.std(axis=0, ddof=1))


def outcome(study: Study, truth: str, x: Floats, age: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """One replicate: the true effects, and an outcome drawn under them."""
    effects = TRUTHS[truth](study.exposures, rng) * STEP[study.family] * np.where(study.flags, FLAG_STEPS, 1)
    eta = x @ effects + 0.3 * age
    gaussian = study.family == "gaussian"
    return effects, eta + rng.standard_normal(study.rows) if gaussian else binary_outcome(rng, eta, EVENT_RATE)
