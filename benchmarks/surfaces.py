"""Accuracy and time with curves, products and a modifier: `python -m benchmarks.surfaces`. See docs/performance.md."""

import time
from typing import Any

import numpy as np

import coexpo
from benchmarks.compare import print_row
from benchmarks.studies import SHAPES, Study, modified, surface

SEEDS, REPLICATES = range(1, 5), 100
LINES = {"exposures": "x*", "interactions": None}
DIFFERENCES = {"none": np.zeros(10), "one of 0.4": np.eye(10)[0] * 0.4, "all of 0.05": np.full(10, 0.05)}


def timed(study: Study, seed: int, **changes: Any) -> tuple[coexpo.Fit, float]:
    table, began = coexpo.read_table(study.table), time.process_time()
    fit = coexpo.fit(table, study.spec(sampling={"seed": seed}, **changes), threads=1)
    return fit, time.process_time() - began if fit.converged else np.inf


def accuracy(study: Study, seed: int, **changes: Any) -> tuple[float, float, float]:
    """The surface's root mean squared error, its intervals' coverage, and the CPU seconds to converge."""
    fit, seconds = timed(study, seed, **changes)
    found, truth = fit.result("surface"), study.truth
    return np.sqrt(np.mean((found.mean - truth) ** 2)), np.mean((found.lower < truth) & (truth < found.upper)), seconds


def modification(differences: np.ndarray, seed: int) -> list[float]:
    """The shares of differences whose intervals exclude zero and cover the truth; and whether the joint one covers."""
    found = timed(modified(np.random.default_rng(seed), differences), seed)[0].modification()
    lower, upper = np.array([(e.differences[0].lower, e.differences[0].upper) for e in found.exposures + found.joint]).T
    covers = (lower < np.r_[differences, differences.sum()]) & (np.r_[differences, differences.sum()] < upper)
    return [np.mean((lower * upper > 0)[:-1]), covers[:-1].mean(), covers[-1]]


def main() -> None:
    timed(surface(np.random.default_rng(0), "bent"), 0)
    print_row("Truth", "Straight lines", "Curves and products", "CPU seconds", "Slowest")
    for shape in SHAPES:
        studies = [(surface(np.random.default_rng(seed), shape), seed) for seed in SEEDS]
        lines, curves = (np.array([accuracy(*each, **changes) for each in studies]) for changes in (LINES, {}))
        errors = ("{:.3f} ({:.0%})".format(*each.mean(axis=0)) for each in (lines, curves))
        print_row(shape, *errors, f"{curves[:, 2].mean():.1f}", f"{curves[:, 2].max():.1f}")
    print_row("True differences", "Exclude zero", "Cover", "Joint covers")
    for name, differences in DIFFERENCES.items():
        shares = np.mean([modification(differences, seed) for seed in range(REPLICATES)], axis=0)
        print_row(name, *(f"{share:.1%}" for share in shares))
    print_row("Rows", "Exposures", "CPU seconds", "Draws a chain")
    for rows, exposures in (5_000, 10), (50_000, 10), (5_000, 40):
        fit, seconds = timed(surface(np.random.default_rng(1), "synergy", rows, exposures), 1)
        print_row(f"{rows:,}", exposures, f"{seconds:.1f}", fit.summary.diagnostics.draws)


if __name__ == "__main__":
    main()
