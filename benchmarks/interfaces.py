"""What a user waits for, by command line and by HTTP: `python -m benchmarks.interfaces [WORKLOAD ...]`.

The command line is timed as a whole process with its private service, so each figure includes the fit. HTTP is timed
against a running `coexpo serve`: the fit includes the upload, and each result is asked of a new job, so none is cached.
"""

import argparse
import os
import statistics
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from pathlib import Path

from benchmarks.service import timed, workload
from coexpo.mcmc.compiling import compile_all
from coexpo_client import Client
from tests.support.servers import Site

Timings = Iterator[tuple[str, float]]


def by_command(site: Site, data: Path, seed: int) -> Timings:
    model = data, "--outcome", "y", "--exposures", "x*", "--covariates", "c*", "--seed", seed
    tasks = {
        "--help": ["--help"],
        "fit, P2": ["fit", *model],
        "fit, SP2": ["fit", *model, "--prior", "SP2"],
        "report": ["fit", *model, "--save", site.folder / "report.html"],
        "LOO": ["fit", *model, "--show", "loo"],
        "draws as CSV": ["fit", *model, "--save", site.folder / "draws.csv"],
        "four fits and their table": ["compare", *model],
    }
    for name, words in tasks.items():
        yield name, timed(site.run, *words)


def by_http(client: Client, data: Path, seed: int) -> Timings:
    spec = {"outcome": "y", "exposures": ["x*"], "covariates": ["c*"], "sampling": {"seed": seed}}
    yield "fit, SP2", timed(lambda: client.fit(data, spec | {"prior": "SP2"}).summary)
    yield "fit, P2", timed(lambda: client.fit(data, spec).summary)
    fit = next(client.jobs())
    yield "LOO", timed(fit.loo)
    yield "draws as CSV", timed(fit.save_draws, data.with_name("draws.csv"))
    yield "report", timed(fit.report, data.with_name("report.html"))
    yield "four fits and their table", timed(lambda: client.compare(data, spec).comparison())


def commands(site: Site, data: Path, small: Path, seeds: range) -> Timings:
    site.run("fit", small, "--outcome", "y", "--exposures", "x*", "--save", site.folder / "report.html")  # fills caches
    for seed in seeds:
        yield from by_command(site, data, seed)


def calls(site: Site, data: Path, small: Path, seeds: range) -> Timings:
    with site.server() as server, Client(server.url, server.new_key(), progress=False) as client:
        list(by_http(client, small, 0))  # a running service has loaded its libraries
        for seed in seeds:
            yield from by_http(client, data, seed)


INTERFACES = {"command": commands, "http": calls}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=["herbicides", "cohort"])
    parser.add_argument("--interfaces", nargs="+", choices=INTERFACES, default=INTERFACES)
    parser.add_argument("--repeats", type=int, default=3, help="each with another seed")
    arguments = parser.parse_args()
    compile_all()
    for name, interface in product(arguments.workloads, arguments.interfaces):
        seconds = defaultdict(list)
        with tempfile.TemporaryDirectory() as folder:
            site = Site(folder, slots=os.cpu_count())
            site.environment.pop("PYTHONDONTWRITEBYTECODE", None)
            files = workload(site.folder, name), workload(site.folder, "sparse")
            for task, taken in INTERFACES[interface](site, *files, range(arguments.repeats)):
                seconds[task].append(taken)
        print(f"{name} by {interface}: median seconds of {arguments.repeats}")
        for task, times in seconds.items():
            print(f"  {task:28}{statistics.median(times):7.2f}", flush=True)


if __name__ == "__main__":
    main()
