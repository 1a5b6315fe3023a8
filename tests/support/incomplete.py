"""A study whose covariates are missing at random."""

import numpy as np
import pandas as pd
from scipy.special import expit


def incomplete_study(rows=1200, seed=5):
    """A measurement, a 0/1 column, a category and an exposure are each missing more often at high outcomes."""
    rng = np.random.default_rng(seed)
    region, common = rng.choice(3, rows, p=[0.5, 0.3, 0.2]), rng.standard_normal(rows)
    smoker, bmi = rng.random(rows) < expit(common - 0.7), 26 + 2 * common + 3 * rng.standard_normal(rows)
    x1 = 0.5 * common + 0.6 * smoker + 0.5 * (region == 2) + 0.7 * rng.standard_normal(rows)
    x2 = 0.5 * x1 + 0.8 * rng.standard_normal(rows)
    y = (
        0.4 * x1
        - 0.3 * x2
        + 0.1 * (bmi - 26)
        + 0.7 * smoker
        + np.array([0, -0.5, 0.6])[region]
        + rng.standard_normal(rows)
    )
    gaps = pd.DataFrame({"x2": x2, "bmi": bmi, "smoker": smoker * 1.0, "region": np.array(["a", "b", "c"])[region]})
    gaps = gaps.mask(rng.random(gaps.shape) < expit(y - 1.8)[:, None])
    return pd.concat([pd.DataFrame({"y": y, "x1": x1}), gaps], axis=1).round(4)
