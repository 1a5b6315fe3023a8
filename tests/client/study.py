"""A small study for the tests of the client and the commands."""

from pathlib import Path

DATA = Path(__file__).parents[1] / "exact" / "logistic.csv"
SPEC = {"outcome": "y", "exposures": ["x*"], "covariates": ["c*"], "prior": "SP2", "sampling": {"seed": 7}}
ENDLESS = SPEC | {"sampling": {"seed": 7, "draws": 1_000_000}}
