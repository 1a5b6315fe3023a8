"""Surveys and random intercepts: `python -m benchmarks.designs coverage|speed|scale`. See docs/performance.md."""

import argparse
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path
from typing import Any

import numpy as np

import coexpo
from benchmarks.compare import measure, print_row, run_peer
from benchmarks.studies import DESIGNS, Study, grouped, survey
from benchmarks.workloads import benchmark_spec, write_table

GROUPED = {"centres": "whitened", "visits": "marginal", "siblings": "whitened"}
"""Each with the parametrisation that suits NumPyro best, for a reference."""
PARAMETRISATIONS = ("centred", "noncentred", "whitened")


def covered(name: str, prior: str, seed: int) -> list[float]:
    """The share of effects that their intervals cover, whether the joint one does, and whether the fit converged."""
    study = DESIGNS[name](np.random.default_rng(seed))
    fit = coexpo.fit(study.table, study.spec(prior, sampling={"seed": seed, "chains": 2, "target_ess": 300}), threads=1)
    pairs = zip([*fit.summary.exposures, fit.joint().effects[0]], [*study.truth, study.truth.sum()], strict=True)
    *each, joint = (effect.lower <= truth <= effect.upper for effect, truth in pairs)
    return [np.mean(each), joint, fit.converged]


def coverage(options: argparse.Namespace) -> None:
    print_row("Study", "Prior", "Each effect", "Joint effect", "Converged")
    for name in options.studies:
        for prior in "P2", "SP2":
            shares = np.mean([covered(name, prior, 1000 + seed) for seed in range(options.replicates)], axis=0)
            print_row(f"`{name}`", prior, *(f"{share:.1%}" for share in shares))


def shared_spec(name: str, prior: str, **sampling: int) -> dict[str, Any]:
    """The priors that NumPyro is given too."""
    groups = {"random_intercepts": ["group"], "group_prior": {"scale": 1}}
    return benchmark_spec("panel" if name == "visits" else name, prior, **sampling) | groups


def speed(options: argparse.Namespace) -> None:
    print_row("Study", "Seed", "P2", "SP2", "NumPyro", "Its best", "Ratio", "Gap")
    for name in (name for name in options.studies if name in GROUPED):
        for seed in options.seeds:
            with tempfile.TemporaryDirectory() as folder:
                write_table(DESIGNS[name](np.random.default_rng(seed)).table, path := Path(folder, "study.csv"))
                fits = [coexpo.fit(path, shared_spec(name, prior, seed=seed), threads=1) for prior in ("P2", "SP2")]
                settings = PARAMETRISATIONS + ("marginal",) * (name == "visits")
                peers = [run_peer(options.python, "grouped", each, path, "P2", 4, seed, 18) for each in settings]
            p2, sp2 = (
                measure("", f.draws[..., :18], f.summary.timing.sampling_seconds if f.converged else np.inf)
                for f in fits
            )
            best = max(peers, key=lambda run: run.bulk)
            rates, gap = (f"{run.bulk:,.0f}" for run in (p2, sp2, best)), np.max(np.abs(p2.mean - best.mean) / p2.sd)
            print_row(f"`{name}`", seed, *rates, best.tool, f"{p2.bulk / best.bulk:.1f}", f"{gap:.2f}")


def _cost(study: Study, repeats: int = 1, **changes: Any) -> float:
    table, seconds = coexpo.read_table(study.table), []
    for _ in range(repeats):
        began = time.process_time()
        coexpo.fit(table, study.spec(**{"sampling": {"seed": 1}} | changes), threads=1)
        seconds.append(time.process_time() - began)
    return min(seconds)


def scale(_: argparse.Namespace) -> None:
    print_row("Survey's rows", "Outcome", "CPU seconds", "Unweighted")
    for people in 600, 6_000, 60_000:
        study = survey(np.random.default_rng(1), people=people)
        for outcome, y in ("measured", study.table["y"]), ("0/1", 1.0 * (study.table["y"] > 1)):
            own = study._replace(table=study.table | {"y": y})
            print_row(f"{len(y):,}", outcome, f"{_cost(own, 3):.3f}", f"{_cost(own, 3, survey=None):.3f}")
    print_row("Groups", "CPU seconds for 100 draws", "Peak memory, in matrices")
    for groups in 1_000, 10_000, 100_000:
        study, short = grouped(np.random.default_rng(1), groups, 4, 0.7, True), {"seed": 1, "chains": 1, "draws": 100}
        tracemalloc.start()
        seconds, peak = _cost(study, sampling=short), tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print_row(f"{groups:,}", f"{seconds:.1f}", f"{peak / (8 * 21 * len(study.table['y'])):.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchmark", choices=["coverage", "speed", "scale"])
    parser.add_argument("--studies", nargs="+", choices=DESIGNS, default=DESIGNS)
    parser.add_argument("--replicates", type=int, default=200)
    parser.add_argument("--seeds", nargs="+", type=int, default=[11, 12, 13])
    parser.add_argument("--python", default=sys.executable, help="an interpreter that has NumPyro")
    options = parser.parse_args()
    {"coverage": coverage, "speed": speed, "scale": scale}[options.benchmark](options)


if __name__ == "__main__":
    main()
