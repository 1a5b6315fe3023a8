"""A workload as an expert would hand it to another tool. No step here changes the posterior."""

from pathlib import Path

import numpy as np

FIXED_VARIANCE = 100.0  # intercept and covariates
P1_VARIANCE = 0.35
PHI_SHAPE, PHI_SCALE = 3.0, 0.7


class Data:
    """The coefficients are the exposures, any intercept, then the covariates.

    Repeated logistic rows become binomial counts, and a Gaussian table is reduced by QR. Matched sets (all of one size)
    stay in order, and survival rows are sorted by descending time. `trials` is also a Poisson row's person-time.
    Rows that have a `group` stay as they are.
    """

    def __init__(self, path: str) -> None:
        with Path(path).open() as file:
            table = dict(zip(file.readline().strip().split(","), np.loadtxt(file, delimiter=",").T, strict=True))
        exposures, covariates = ([table[name] for name in table if name.startswith(letter)] for letter in "xc")
        y, self.k = table["y"], len(exposures)
        keyed = {"matched_set": "matched", "time": "cox", "person_time": "poisson"}
        self.family = next(
            (keyed[key] for key in keyed if key in table), "logistic" if len(set(y)) == 2 else "gaussian"
        )
        intercept = [] if self.family in ("matched", "cox") else [np.ones(len(y))]
        x = np.column_stack([*exposures, *intercept, *covariates])
        self.p, trials = x.shape[1], table.get("person_time", np.ones(len(y)))
        self.sigma_shape = self.sigma_scale = 0.01
        self.set_size = round(len(y) / y.sum()) if self.family == "matched" else 1
        self.group = table.get("group", np.empty(0)).astype(int)
        if self.family == "logistic" and not len(self.group):
            _, first, group = np.unique(x.view(f"V{8 * self.p}").ravel(), return_index=True, return_inverse=True)
            x, y, trials = x[first], np.bincount(group, y), np.bincount(group).astype(float)
        elif self.family == "gaussian" and not len(self.group):
            q, x = np.linalg.qr(x)
            self.sigma_shape += (len(y) - self.p) / 2
            self.sigma_scale += np.sum((y - q @ (q.T @ y)) ** 2) / 2
            y, trials = q.T @ y, np.ones(self.p)
        elif self.family == "cox":
            order = np.argsort(-table["time"])
            x, y = x[order], y[order]
        self.x, self.y, self.trials = x, y, trials

    def _derivatives(self, theta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The log likelihood's gradient and information."""
        x, y, eta, means = self.x, self.y, self.x @ theta, np.zeros((0, self.p))
        if self.family == "gaussian":
            tau = (self.sigma_shape + len(y) / 2) / (self.sigma_scale + (y - eta) @ (y - eta) / 2)
            return tau * x.T @ (y - eta), tau * x.T @ x
        weight = fitted = self.trials * np.exp(eta)
        if self.family == "logistic":
            fitted, weight = fitted / (1 + np.exp(eta)), fitted / (1 + np.exp(eta)) ** 2
        elif self.family == "matched":
            weight = fitted = fitted / np.repeat(fitted.reshape(-1, self.set_size).sum(axis=1), self.set_size)
            means = (x * fitted[:, None]).reshape(-1, self.set_size, self.p).sum(axis=1)
        elif self.family == "cox":
            means = (np.cumsum(x * fitted[:, None], axis=0) / np.cumsum(fitted)[:, None])[y == 1]
            weight = fitted = fitted * np.cumsum((y / np.cumsum(fitted))[::-1])[::-1]
        return x.T @ (y - fitted), (x.T * weight) @ x - means.T @ means

    def laplace(self, prior: str) -> tuple[np.ndarray, np.ndarray]:
        """An approximate posterior mode and the precision there, with phi2 fitted by EM."""
        theta, phi2, k = np.zeros(self.p), P1_VARIANCE, self.k
        if self.family in ("logistic", "poisson"):
            theta[k] = np.log(self.y.sum() / self.trials.sum())
        for _ in range(30):
            gradient, information = self._derivatives(theta)
            ridge = np.r_[np.full(k, 1 / phi2), np.full(self.p - k, 1 / FIXED_VARIANCE)]
            precision = information + np.diag(ridge)
            covariance = np.linalg.inv(precision)
            step = covariance @ (gradient - ridge * theta)
            theta += step
            if prior != "P1":
                phi2 = (PHI_SCALE + (theta[:k] @ theta[:k] + np.trace(covariance[:k, :k])) / 2) / (PHI_SHAPE + k / 2)
            if step @ precision @ step < 0.01:
                break
        return theta, precision
