"""coexpo beside tuned NumPyro and NIMBLE: `python -m benchmarks.compare`. See docs/performance.md."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from arviz_stats.base import array_stats

import coexpo
from benchmarks.workloads import benchmark_spec, write
from coexpo.mcmc.compiling import compile_all

ROOT = Path(__file__).parents[1]
PRIORS = ("P1", "P2", "SP1", "SP2")
NAMES = ("herbicides", "pops", "panel", "sparse", "wide", "cohort", "matched", "survival", "rates")
LARGE, OTHER_FAMILIES = ("wide", "cohort"), ("matched", "survival", "rates")
ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL")} | {
    "XLA_FLAGS": "--xla_cpu_multi_thread_eigen=false intra_op_parallelism_threads=1"
}


class Run(NamedTuple):
    """Least effective draws of an exposure per CPU second of sampling, and wall seconds from a cold start."""

    tool: str
    bulk: float
    tail: float
    mean: np.ndarray
    sd: np.ndarray
    rhat: float = np.nan
    compiling: float = np.nan
    to_1000: float = np.nan


def measure(tool: str, draws: np.ndarray, seconds: float, **rest: float) -> Run:
    """`draws` is chains x draws x exposures."""
    columns = np.moveaxis(draws, 2, 0)
    bulk, tail = array_stats.ess(columns, method="bulk"), array_stats.ess(columns, method="tail", prob=(0.05, 0.95))
    return Run(tool, bulk.min() / seconds, np.nanmin(tail) / seconds, draws.mean((0, 1)), draws.std((0, 1)), **rest)


def peer_draws(
    python: str, tool: str, setting: str, path: Path, prior: str, seconds: float, seed: int
) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "run.npz")
        command = [python, "-m", "benchmarks.peers", tool, path, prior, setting, str(seconds), str(seed), out]
        subprocess.run(command, cwd=ROOT, env=os.environ | ONE_THREAD, check=True, capture_output=True)
        return dict(np.load(out))


def run_peer(
    python: str, tool: str, setting: str, path: Path, prior: str, seconds: float, seed: int, k: int | None = None
) -> Run:
    """Of the first `k` columns."""
    saved = peer_draws(python, tool, setting, path, prior, seconds, seed)
    compiled, warm, done = saved["marks"]
    run = measure("NIMBLE" if tool == "nimble" else f"NumPyro {setting}", saved["draws"][None, :, :k], (done - warm)[0])
    return run._replace(compiling=compiled[1], to_1000=warm[1] + 1000 / run.bulk)


def has_peer(name: str, prior: str) -> bool:
    return prior in ("P1", "P2") or name not in LARGE


def compare(name: str, prior: str, seed: int, path: Path, python: str) -> tuple[Run, Run | None]:
    """coexpo's four dispersed chains, run to its stopping rule, and the peer at its best setting."""
    fit = coexpo.fit(
        path, benchmark_spec(name, prior, seed=seed, target_ess=2_000 if name in LARGE else 20_000), threads=1
    )
    summary = fit.summary
    rhat = max(row.rhat or 1 for row in summary.exposures) if summary.diagnostics.converged else np.inf
    ours = measure("coexpo", fit.draws[..., : len(summary.exposures)], summary.timing.sampling_seconds, rhat=rhat)
    if not has_peer(name, prior):
        return ours, None
    if prior in ("SP1", "SP2"):
        return ours, run_peer(python, "nimble", "crp", path, prior, 12, seed)
    seconds = {"cohort": 10, "wide": 4}.get(name, 1.5)
    settings = ("fixed32",) if name == "cohort" else ("fixed32", "adapted64")
    peers = [run_peer(python, "nuts", setting, path, prior, seconds, seed) for setting in settings]
    return ours, max(peers, key=lambda run: run.bulk)


def whole_process(path: Path, prior: str, **environment: str) -> float:
    spec = path.with_suffix(".json")
    spec.write_text(json.dumps(benchmark_spec("herbicides", prior)))
    command, began = [Path(sys.executable).with_name("coexpo"), "fit", path, "--spec", spec], time.perf_counter()
    subprocess.run(command, check=True, capture_output=True, env=os.environ | environment)
    return time.perf_counter() - began


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_rates(name: str, prior: str, pairs: list[tuple[Run, Run]]) -> None:
    """Medians over the seeds. The last cell is the largest gap between the two tools' means, in posterior SDs."""
    rates = np.array([[(run.bulk, run.tail) for run in pair] for pair in pairs])
    ours, theirs = np.median(rates, axis=0)
    ratios, same_model = rates[:, 0] / rates[:, 1], has_peer(name, prior)
    gap = max(np.max(np.abs(a.mean - b.mean) / a.sd) for a, b in pairs)
    print_row(
        f"`{name}`", prior, "{:,.0f} ({:,.0f})".format(*ours), pairs[0][1].tool + ("" if same_model else ", P2"),
        "{:,.0f} ({:,.0f})".format(*theirs), "**{:,.1f}** ({:,.1f})".format(*np.median(ratios, axis=0)),
        f"{ratios[:, 0].min():,.1f}", f"{max(a.rhat for a, _ in pairs):.3f}", f"{gap:.2f}" if same_model else "",
    )  # fmt: skip


def pin(cores: Any) -> None:
    os.sched_setaffinity(0, {cores.get()})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workloads", nargs="+", choices=NAMES, default=NAMES)
    parser.add_argument("--priors", nargs="+", choices=PRIORS, default=PRIORS, help="P2 is always run")
    parser.add_argument("--seeds", nargs="+", type=int, default=[11, 12, 13])
    parser.add_argument("--pops", type=Path, help="the prepared NHANES table; `pops` is left out without it")
    parser.add_argument("--python", default=sys.executable, help="an interpreter that has NumPyro")
    parser.add_argument("--jobs", type=int, default=1, help="comparisons at once, each pinned to a core of its own")
    options = parser.parse_args()
    names, seeds = [name for name in options.workloads if name != "pops" or options.pops], options.seeds
    cases = [
        (name, prior)
        for name, prior in product(names, PRIORS)
        if prior == "P2" or (prior in options.priors and name not in OTHER_FAMILIES)
    ]
    compile_all()
    context = get_context("spawn")
    cores = context.SimpleQueue()
    for core in sorted(os.sched_getaffinity(0))[: options.jobs]:
        cores.put(core)
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(options.jobs, context, pin, (cores,)) as pool:
        paths = {(name, seed): Path(folder, f"{name}{seed}.csv") for name, seed in product(names, seeds)}
        for name, seed in paths:
            if name == "pops":
                paths[name, seed] = options.pops.resolve()
            else:
                write(name, str(paths[name, seed]), seed)
        runs = {
            (name, prior, seed): pool.submit(compare, name, prior, seed, paths[name, seed], options.python)
            for (name, prior), seed in product(cases, seeds)
        }

        def pairs(name: str, prior: str) -> list[tuple[Run, Run]]:
            rival = prior if has_peer(name, prior) else "P2"
            return [(runs[name, prior, seed].result()[0], runs[name, rival, seed].result()[1]) for seed in seeds]

        print_row("Workload", "Prior", "coexpo", "Peer", "Peer's rate", "Ratio", "Least", "R-hat", "Gap")
        print_row(*["---"] * 9)
        for name, prior in cases:
            print_rates(name, prior, pairs(name, prior))
        for prior in (prior for prior in ("P2", "SP2") if ("herbicides", prior) in cases):
            ours = np.median([whole_process(paths["herbicides", seed], prior) for seed in seeds])
            first = whole_process(paths["herbicides", seeds[0]], prior, NUMBA_CACHE_DIR=str(Path(folder, prior)))
            cold, compiling = np.median([(b.to_1000, b.compiling) for _, b in pairs("herbicides", prior)], axis=0)
            print(f"\n`coexpo fit` on herbicides, {prior}: {ours:.2f} s, and {first:.1f} s with no compiled kernels.")
            print(
                f"The peer: {cold:.1f} s from a cold start to an ESS of 1,000, {compiling:.1f} s of it before warm-up."
            )


if __name__ == "__main__":
    main()
