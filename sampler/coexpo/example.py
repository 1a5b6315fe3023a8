"""A simulated cohort in the shape of the herbicide study of MacLehose et al. (2007). No real person is in it."""

import io
from statistics import NormalDist

import numpy as np

from coexpo.numerics.arrays import Floats

FILE_NAME = "simulated_herbicides.csv"
ROWS, CASES = 31_173, 281
_PREVALENCE = np.array([33, 15, 5.3, 4.5, 4.2, 4, 3.6, 3.3, 3, 2.8, 2.4, 1.8, 1.7, 1.4, 1.3, 1.2, 0.7, 0.4]) / 100
_LOADING = np.array([65, 82, 92, 93, 92, 88, 78, 93, 91, 91, 86, 92, 87, 88, 87, 66, 66, 68]) / 100
_AGE_BANDS = np.array(["under 40", "40 to 49", "50 to 59", "60 and over"])

SPEC = {"outcome": "case", "exposures": ["herbicide_*"], "covariates": ["age_band", "smoker"], "prior": "SP2"}


def binary_outcome(rng: np.random.Generator, predictor: Floats, rate: float) -> Floats:
    """Draw a logistic outcome whose expected event rate is `rate`."""
    from scipy import optimize, special

    intercept = optimize.brentq(lambda a: special.expit(a + predictor).mean() - rate, -40, 40)
    return (rng.random(len(predictor)) < special.expit(intercept + predictor)).astype(float)


def herbicide_cohort(rng: np.random.Generator) -> tuple[Floats, Floats, Floats]:
    """The outcome, 18 correlated ever-used flags, and covariates: three age bands and smoking.

    The true odds ratios are 1.22 for the second herbicide, 1.82 for the ninth and 1 for the others.
    """
    shared = rng.standard_normal((ROWS, 1)) * _LOADING
    latent = shared + rng.standard_normal((ROWS, len(_LOADING))) * np.sqrt(1 - _LOADING**2)
    x = (latent > [-NormalDist().inv_cdf(share) for share in _PREVALENCE]).astype(float)
    band = rng.choice(4, ROWS, p=[0.33, 0.29, 0.23, 0.15])
    covariates = np.column_stack([band == 1, band == 2, band == 3, rng.random(ROWS) < 0.32]).astype(float)
    effects = np.zeros(len(_LOADING))
    effects[[1, 8]] = 0.2, 0.6
    return binary_outcome(rng, x @ effects + covariates @ [0.4, 1.0, 1.8, 0.1], CASES / ROWS), x, covariates


def herbicides(seed: int = 1) -> bytes:
    """The simulated cohort as a CSV file, for `SPEC`."""
    y, x, covariates = herbicide_cohort(np.random.default_rng(seed))
    flags = np.column_stack([y, x, covariates[:, 3]]).astype(int).astype(str)
    table = np.column_stack([flags, _AGE_BANDS[(covariates[:, :3] @ [1, 2, 3]).astype(int)]])
    header = ["case", *(f"herbicide_{j + 1:02}" for j in range(x.shape[1])), "smoker", "age_band"]
    np.savetxt(file := io.BytesIO(), table, fmt="%s", delimiter=",", header=",".join(header), comments="")
    return file.getvalue()
