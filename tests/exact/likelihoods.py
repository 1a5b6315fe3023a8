"""Each family's log likelihood, from its definition.

`study` maps a column's name to its values. `eta` is the linear predictor, with a row for each draw and a column for
each row of the study. A family's further parameter, if it has one, has a row for each draw and one column.
"""

import numpy as np
from scipy.special import gammaln, log_expit


def logistic(study, eta):
    return log_expit(np.where(study["y"], eta, -eta)).sum(axis=1)


def gaussian(study, eta, residual):
    return -0.5 * (np.log(2 * np.pi * residual) + (study["y"] - eta) ** 2 / residual).sum(axis=1)


def poisson(study, eta):
    y, mu = study["y"], study["person_time"] * np.exp(eta)
    return (y * np.log(mu) - mu - gammaln(y + 1)).sum(axis=1)


def negative_binomial(study, eta, dispersion):
    """A count has mean mu and variance mu + dispersion * mu^2."""
    y, mu, size = study["y"], study["person_time"] * np.exp(eta), 1 / dispersion
    ways = gammaln(y + size) - gammaln(size) - gammaln(y + 1)
    return (ways + y * np.log(dispersion * mu) - (y + size) * np.log1p(dispersion * mu)).sum(axis=1)


def conditional_logistic(study, eta):
    return _cases_among_peers(study["y"], eta, study["matched_set"], np.equal)


def cox(study, eta):
    return _cases_among_peers(study["y"], eta, study["time"], np.greater_equal)


def _cases_among_peers(y, eta, key, is_peer):
    """The log probability that each case is the one chosen from its matched set or its risk set."""
    cases = y == 1
    if len(set(key[cases])) < cases.sum():
        raise ValueError("Tied event times, and matched sets with several cases, need a fuller likelihood.")
    return (eta[:, cases] - np.log(np.exp(eta) @ is_peer(key[:, None], key[cases]))).sum(axis=1)


LIKELIHOODS = {f.__name__: f for f in (logistic, gaussian, poisson, negative_binomial, conditional_logistic, cox)}
