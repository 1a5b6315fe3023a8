"""Error, coverage and time of imputation on `studies.nondetects`, beside substitution on the complete rows.

python -m benchmarks.imputation --family gaussian --replicates 100
"""

import argparse
import time
import warnings

import numpy as np

import coexpo
from benchmarks.studies import nondetects

SHORT = {"chains": 1, "draws": 200}


def replicate(seed: int, family: str, short: bool) -> np.ndarray:
    """For substitution and for imputation: each effect's squared error, whether it is covered, and the CPU seconds."""
    study = nondetects(np.random.default_rng(seed), family)
    table, imputed = coexpo.read_table(study.table), study.spec(sampling={"seed": seed} | (SHORT if short else {}))
    exposures = [imputed["exposures"][0] | {"detection": {"substitute": "limit/sqrt2"}}]
    found = []
    for spec in imputed | {"exposures": exposures, "missing": "drop", "sampling": {"seed": seed}}, imputed:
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
    parser.add_argument("--short", action="store_true", help="run one short chain in each copy")
    given = parser.parse_args()
    warnings.simplefilter("ignore" if given.short else "default", coexpo.ConvergenceWarning)
    found = np.array([replicate(seed, given.family, given.short) for seed in range(1, 1 + given.replicates)])
    print("| Method | Mean squared error | Coverage | Worst exposure's | CPU seconds |\n|---|---|---|---|---|")
    for place, method in enumerate(["Limit / sqrt 2, complete rows", "Imputed"]):
        error, covered, seconds = found[:, place].transpose(1, 0, 2)
        figures = f"{error.mean():.5f} | {covered.mean():.1%} | {covered.mean(axis=0).min():.0%}"
        print(f"| {method} | {figures} | {np.median(seconds):.2f} |")


if __name__ == "__main__":
    main()
