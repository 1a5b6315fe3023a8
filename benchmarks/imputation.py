"""Error, coverage and time of imputation on `studies.nondetects`, beside substitution on the complete rows.

python -m benchmarks.imputation --family gaussian --replicates 100
"""

import argparse
import time

import numpy as np

import coexpo
from benchmarks.studies import nondetects


def replicate(seed: int, family: str) -> np.ndarray:
    """For substitution and for imputation: each effect's squared error, whether it is covered, and the CPU seconds."""
    study = nondetects(np.random.default_rng(seed), family)
    table, imputed = coexpo.read_table(study.table), study.spec(sampling={"seed": seed})
    exposures = [imputed["exposures"][0] | {"detection": {"substitute": "limit/sqrt2"}}]
    found = []
    for spec in imputed | {"exposures": exposures, "missing": "drop"}, imputed:
        began = time.process_time()
        effects = coexpo.fit(table, spec, threads=1).summary.exposures
        mean, lower, upper = np.array([(each.mean, each.lower, each.upper) for each in effects]).T
        covered = (lower <= study.truth) & (study.truth <= upper)
        found.append([(mean - study.truth) ** 2, covered, np.full(len(mean), time.process_time() - began)])
    return np.array(found)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--family", choices=["gaussian", "logistic", "cox"], default="gaussian")
    parser.add_argument("--replicates", type=int, default=100)
    given = parser.parse_args()
    found = np.array([replicate(seed, given.family) for seed in range(1, 1 + given.replicates)])
    print("| Method | Mean squared error | Coverage | Worst exposure's | CPU seconds |\n|---|---|---|---|---|")
    for place, method in enumerate(["Limit / sqrt 2, complete rows", "Imputed"]):
        error, covered, seconds = found[:, place].transpose(1, 0, 2)
        figures = f"{error.mean():.5f} | {covered.mean():.1%} | {covered.mean(axis=0).min():.0%}"
        print(f"| {method} | {figures} | {np.median(seconds):.2f} |")


if __name__ == "__main__":
    main()
