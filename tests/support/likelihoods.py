"""Log likelihoods written straight from their definitions, and small studies to try them on."""

from itertools import combinations

import numpy as np
from scipy.special import expit, logsumexp
from scipy.stats import nbinom

from coexpo.families import FAMILIES
from coexpo.families.base import Rows

KINDS = ("logistic", "merged", "poisson", "gaussian", "matched", "cox")


def study(kind, seed=0, n=60, columns=3):
    """Every study has its family's hard features: repeated rows, n:m sets, or ties, entry times and strata."""
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((n, 1)) + 0.7 * rng.standard_normal((n, columns)) + 0.3
    if kind in ("merged", "poisson"):
        x = (x > 0.3).astype(float)
    x = np.asfortranarray(x)
    eta = x @ np.resize([0.6, 0.0, -0.4], columns)
    y = (rng.random(n) < expit(eta - 0.5)).astype(float)
    if kind == "poisson":
        person_time = rng.uniform(0.2, 1, n)
        return Rows(
            FAMILIES["poisson"], x, rng.poisson(person_time * np.exp(eta)).astype(float), person_time=person_time
        )
    if kind == "negative_binomial":
        return Rows(
            FAMILIES[kind], x, rng.negative_binomial(2, 2 / (2 + np.exp(eta))).astype(float), rng.uniform(0.5, 2, n)
        )
    if kind in ("gaussian", "few rows"):
        return Rows(FAMILIES["gaussian"], x, 2 + eta + 3 * rng.standard_normal(n))
    if kind == "matched":
        group = rng.permutation(n) % (n // 5)
        for label in range(n // 5):
            y[np.flatnonzero(group == label)[:2]] = 1, 0
        return Rows(FAMILIES["conditional_logistic"], x, y, group=group)
    if kind == "cox":
        entry = rng.integers(0, 4, n).astype(float)
        time = entry + np.ceil(3 * rng.exponential(np.exp(-eta)))
        return Rows(
            FAMILIES["cox"], x, (rng.random(n) < 0.6).astype(float), group=rng.integers(0, 3, n), time=time, entry=entry
        )
    return Rows(FAMILIES["logistic"], x, y)


def log_likelihood(rows, eta, residual=None):
    """For each row of `eta`, up to a constant."""
    y = rows.y
    if rows.family.name == "logistic":
        return (y * eta - np.logaddexp(0, eta)).sum(1)
    if rows.family.name == "poisson":
        return (y * eta - rows.person_time * np.exp(eta)).sum(1) / rows.dispersion
    if rows.family.name == "negative_binomial":
        size, mean = 1 / np.reshape(residual, (-1, 1)), rows.time_at_risk * np.exp(eta)
        return nbinom.logpmf(y, size, size / (size + mean)).sum(1)
    if rows.family.name == "gaussian":
        half = ((y - eta) ** 2).sum(1) / 2
        if isinstance(residual, tuple):
            return -(residual.shape + len(y) / 2) * np.log(residual.scale + half)
        return -half / residual
    total = eta @ y
    for label in np.unique(rows.group):
        members = rows.group == label
        if rows.family.name == "conditional_logistic":
            choices = combinations(np.flatnonzero(members), int(y[members].sum()))
            total -= logsumexp([eta[:, list(choice)].sum(1) for choice in choices], axis=0)
            continue
        for time in np.unique(rows.time[members & (y == 1)]):
            at_risk = members & (rows.entry < time) & (time <= rows.time)
            dying = ((y == 1) & (rows.time == time))[at_risk]
            for tied in range(dying.sum()):
                total -= logsumexp(eta[:, at_risk], b=1 - dying * tied / dying.sum(), axis=1)
    return total
