"""Measure the error and coverage of maximum likelihood and the four priors, on a service of this command's own."""

import argparse
from pathlib import Path

from benchmarks.simulation.run import scores
from benchmarks.simulation.scenarios import STUDIES
from benchmarks.simulation.tables import tables
from coexpo_cli.embedded import private_service
from coexpo_client import Client


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.simulation", description=__doc__)
    parser.add_argument("--replicates", type=int, default=16, help="of each scenario; at least 2")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--studies", nargs="+", choices=STUDIES, default=list(STUDIES))
    parser.add_argument("--alternatives", action="store_true", help="also fit P2 under other hyperpriors")
    parser.add_argument("--scores", type=Path, help="a CSV file for the score of every fit")
    options = parser.parse_args()
    if options.replicates < 2:
        parser.error("Monte Carlo errors need at least 2 replicates")
    with private_service() as (url, key), Client(url, key) as client:
        found = scores(client, options.replicates, options.seed, options.studies, options.alternatives)
    if options.scores:
        found.write_csv(options.scores)
    print(*tables(found), sep="\n\n")


if __name__ == "__main__":
    main()
