"""Small simulated studies, and fits made from given draws."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

import coexpo
from coexpo.design.preparing import prepare
from coexpo.fitting import Fit
from coexpo.results.summary.summarise import summarise
from coexpo.schemas.summary import Timing
from coexpo.spec import parse_spec

PRIORS = ("P1", "P2", "SP1", "SP2")
STUDY_CSV = Path(__file__).parents[1] / "exact" / "logistic.csv"
OUTCOMES = {
    "logistic": "case",
    "gaussian": "measure",
    "poisson": {"column": "count", "person_time": "years"},
    "conditional_logistic": {"column": "case", "matched_set": "set"},
    "cox": {"column": "case", "time": "time"},
}
SHAPED = {"exposures": [{"columns": "x*", "spline": 4}], "interactions": "all", "modifier": "age"}
"""Keys that give a fit every kind of shrunk term, and so every result."""
OF_SHAPES = "curves", "interactions", "conditional", "pair_surfaces", "modification"
"""The results that need such terms."""
IMPUTED = "imputed"
"""The result that needs imputed values."""
OF_GROUPS = "random_intercepts", "group_estimates"
"""The results that need random intercepts, under which some others are refused."""
REQUIRED_OPTIONS = {"contrast": {"weights": {"x1": 1, "x2": -1}}, "profile_contrast": {"profile": {"x1": "p75"}}}
"""For the tests that ask for every result of the registry."""


def study(rows=400, effects=(0.6, 0.6, 0, 0), correlation=0.5, seed=1):
    """Exposures x1, x2, ..., the covariate age, and an outcome for every family."""
    rng = np.random.default_rng(seed)
    shared, own = rng.standard_normal((rows, 1)), rng.standard_normal((rows, len(effects)))
    x, age = np.sqrt(correlation) * shared + np.sqrt(1 - correlation) * own, rng.normal(50, 10, rows)
    eta, years = x @ effects + 0.03 * (age - 50), rng.uniform(0.5, 2, rows)
    return pd.DataFrame({f"x{j + 1}": column for j, column in enumerate(x.T)}).assign(
        age=age,
        case=(rng.random(rows) < expit(eta - 0.5)).astype(int),
        measure=eta + rng.standard_normal(rows),
        count=rng.poisson(years * np.exp(eta)),
        years=years,
        set=np.arange(rows) // 5,
        time=rng.exponential(np.exp(-eta)),
    )


def spec(prior="P2", family="logistic", sampling=(), **changes):
    common = {
        "family": family,
        "outcome": OUTCOMES.get(family, OUTCOMES["poisson"]),
        "exposures": ["x*"],
        "covariates": ["age"],
    }
    return common | {"prior": prior, "sampling": {"seed": 1, **dict(sampling)}} | changes


def csv_spec(prior="P2", **sampling):
    """The spec of `STUDY_CSV`, the study for tests that need a file. It leaves the family to be inferred."""
    model = {"outcome": "y", "exposures": ["x*"], "covariates": ["c*"], "prior": prior}
    return model | {"sampling": {"seed": 1} | sampling}


def fitted(table, *arguments, **changes):
    return coexpo.fit(table, spec(*arguments, **changes), threads=1)


def designed(table, *arguments, **changes):
    return prepare(coexpo.read_table(table), parse_spec(spec(*arguments, **changes)))


def independent_draws(design, length, seed=0):
    chains = design.spec.sampling.chains * len(design.model.copies)
    return np.random.default_rng(seed).standard_normal((chains, length, len(design.columns)))


def from_draws(design, draws):
    return Fit(design, draws, summarise(design, draws, Timing(warmup_seconds=0, sampling_seconds=0)))
