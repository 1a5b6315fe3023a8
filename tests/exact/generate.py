"""Recompute the posteriors in this folder: python -m tests.exact.generate [FAMILY]."""

import argparse
import json
from pathlib import Path

import numpy as np

from tests.exact.enumeration import posterior
from tests.exact.likelihoods import LIKELIHOODS

FOLDER = Path(__file__).parent
ACCURACY = 0.01


def simulate_negative_binomial():
    """The text of negative_binomial.csv: three exposures correlated 0.75, a related flag, and a dispersion of 0.8."""
    rng, rows, dispersion = np.random.RandomState(1), 120, 0.8  # unlike Generator, its stream is fixed for good
    x = np.sqrt(0.75) * rng.normal(size=(rows, 1)) + np.sqrt(0.25) * rng.normal(size=(rows, 4))
    x[:, 3] = x[:, 3] > 0.8
    x, covariate, person_time = x.round(3), rng.normal(size=rows).round(3), rng.uniform(0.5, 3, rows).round(2)
    mu = person_time * np.exp(-0.3 + x @ [0.5, 0.5, 0, -0.4] + 0.3 * covariate)
    y = rng.poisson(mu * rng.gamma(1 / dispersion, dispersion, rows))
    lines = [",".join(f"{value:g}" for value in row) for row in np.column_stack([y, x, covariate, person_time])]
    return "\n".join(["y,x1,x2,x3,x4,c1,person_time", *lines, ""])


def read(family):
    """The study, and its cases: a spec and a posterior under each prior."""
    study = np.genfromtxt(FOLDER / f"{family}.csv", delimiter=",", names=True)
    return study, json.loads((FOLDER / f"{family}.json").read_text())


def gap(found, stored):
    """The largest difference between two posteriors, in posterior SDs. It is infinite if their keys differ.

    A probability's SD is taken as 0.5, and a hyperparameter's as half its mean.
    """
    if found.keys() != stored.keys():
        return np.inf
    units = dict.fromkeys(("mean", "sd"), found["sd"]) | dict.fromkeys(("prob_positive", "prob_zero", "same"), 0.5)
    units |= {name: found[name] / 2 for name in found.keys() - units.keys()}
    return np.max([np.abs(np.subtract(found[name], stored[name]) / units[name]).max() for name in found])


def generate(family):
    """Store each posterior that is missing or out of date. One that agrees to within the accuracy stays as it is."""
    if family == "negative_binomial" and not (FOLDER / f"{family}.csv").exists():
        (FOLDER / f"{family}.csv").write_text(simulate_negative_binomial())
    study, cases = read(family)
    for case in cases:
        found = posterior(study, case["spec"])
        distance = gap(found, case.get("posterior", {}))
        agrees = distance <= ACCURACY
        if not agrees:
            case["posterior"] = found
            (FOLDER / f"{family}.json").write_text("[\n" + ",\n".join(map(json.dumps, cases)) + "\n]\n")
        print(f"{family} {case['spec']['prior']['model']}: gap {distance:.4f} SD, {'kept' if agrees else 'written'}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("family", nargs="?", choices=LIKELIHOODS, help="all of them by default")
    chosen = parser.parse_args().family
    for family in [chosen] if chosen else LIKELIHOODS:
        generate(family)
