"""NIMBLE for SP1 and SP2, through Rscript, with at most 20 clusters. It starts at the mode, cut into three clusters."""

import json
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.peers.data import Data


def run(data: Data, prior: str, setting: str, seconds: float, seed: int, now: Callable[[], Any]) -> tuple[Any, ...]:
    """The exposures are centred on the intercept and covariates, and the prior is carried through that map."""
    (mode, precision), k = data.laplace(prior), data.k
    adjust = np.linalg.solve(precision[k:, k:], precision[k:, :k])
    x = np.column_stack([data.x[:, :k] - data.x[:, k:] @ adjust, data.x[:, k:]])
    job = {
        "prior": prior, "seed": seed, "seconds": seconds, "warmup": 1000, "warmup_seconds": 20, "max_draws": 100_000,
        "n": len(x), "k": k, "q": data.p - k, "logistic": data.family == "logistic", "adjust": adjust.tolist(),
        "beta": mode[:k].tolist(), "g": (mode[k:] + adjust @ mode[:k]).tolist(),
        "g_covariance": np.linalg.inv(precision[k:, k:]).tolist(),
        "sigma_shape": data.sigma_shape, "sigma_scale": data.sigma_scale,
    }  # fmt: skip
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        np.column_stack([x, data.y, data.trials]).T.tofile(folder / "data.bin")
        (folder / "job.json").write_text(json.dumps(job))
        ready = now()
        subprocess.run(["Rscript", Path(__file__).with_suffix(".R")], cwd=folder, stdout=2, check=True)
        marks = json.loads((folder / "result.json").read_text())["marks"]
        return np.fromfile(folder / "draws.bin").reshape(k, -1).T, *(ready + mark for mark in marks[1:])
