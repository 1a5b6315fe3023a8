"""A simulated birth cohort with a bend, an interaction and effect modification to find. No real person is in it."""

import io

import numpy as np

FILE_NAME = "simulated_births.csv"
ROWS = 2_000
METALS = {"lead": 0.9, "cadmium": 0.3, "manganese": 12.0, "mercury": 0.8}
PFAS = {"pfoa": 1.6, "pfos": 4.5, "pfhxs": 0.9, "pfna": 0.5}
"""Median concentrations."""
TRUTH = (
    "birth weight is highest at middling manganese, falls with lead and more so where cadmium is high, "
    "and falls with PFOA in girls alone"
)
SPEC = {
    "outcome": "birth_weight",
    "exposures": [
        {"columns": list(columns), "class": label, "transform": "log", "spline": 4}
        for label, columns in (("Metals", METALS), ("PFAS", PFAS))
    ],
    "covariates": ["age", "smoker"],
    "interactions": "within",
    "modifier": "sex",
    "sampling": {"seed": 1},
}


def births(seed: int = 1) -> bytes:
    """The simulated cohort as a CSV file, for `SPEC`."""
    rng = np.random.default_rng(seed)
    age, smoker, girl = rng.integers(18, 43, ROWS), rng.random(ROWS) < 0.15, rng.random(ROWS) < 0.5
    shared = np.repeat(rng.standard_normal((ROWS, 2)) + np.c_[smoker, (30 - age) / 20], 4, axis=1)
    scores = 0.65 * shared + 0.72 * rng.standard_normal((ROWS, 8))
    lead, cadmium, manganese, _, pfoa = scores.T[:5]
    exposures = -60 * lead - 50 * lead * cadmium - 65 * manganese**2 - 100 * pfoa * girl
    weight = 3500 + exposures + 4 * (age - 30) - 150 * smoker - 120 * girl + 400 * rng.standard_normal(ROWS)
    levels = np.char.mod("%.3g", np.exp(0.6 * scores) * [*METALS.values(), *PFAS.values()])
    table = np.column_stack([weight.astype(int), np.where(girl, "girl", "boy"), age, smoker.astype(int), levels])
    header = ",".join(["birth_weight", "sex", "age", "smoker", *METALS, *PFAS])
    np.savetxt(file := io.BytesIO(), table, fmt="%s", delimiter=",", header=header, comments="")
    return file.getvalue()
