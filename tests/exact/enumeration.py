"""A posterior as a mixture over every labeling of the effects, each part integrated by importance sampling.

In a labeling, 0 marks an effect that is exactly zero and 1..K are the non-zero clusters.
"""

from itertools import product

import numpy as np
from scipy import optimize, special, stats

from tests.exact.likelihoods import LIKELIHOODS

EXPOSURES = ("x1", "x2", "x3", "x4")
FURTHER_PARAMETERS = {"residual_prior": stats.invgamma, "dispersion_prior": stats.gamma}
DRAWS = 2**16
PILOT_DRAWS = 2**10


def labelings(prior):
    """Yield each labeling, its prior probability, and the means of the Dirichlet process's parameters given it.

    With concentration lambda, null probability pi, n0 zeros and n_c effects in cluster c, the probability is
    (lambda pi)_n0 (lambda (1 - pi))^K prod_c (n_c - 1)! / (lambda)_k, where (a)_n is the rising factorial.
    Gaussian quadrature averages it over the priors of lambda and pi.
    """
    k = len(EXPOSURES)
    if prior["model"] in ("P1", "P2"):
        yield np.arange(1, k + 1), 1.0, {}
        return
    nodes, weights = special.roots_genlaguerre(100, prior["concentration"]["shape"] - 1)
    concentration, pi = nodes * prior["concentration"]["scale"], 0
    grids = {"concentration": concentration}
    if null := prior.get("null_probability"):
        nodes, pi_weights = special.roots_jacobi(k, null["beta"] - 1, null["alpha"] - 1)
        pi = grids["null_probability"] = (1 + nodes[:, None]) / 2
        weights = np.outer(pi_weights, weights)
    for labels in product(range(0 if null else 1, k + 1), repeat=k):
        if any(label > 1 + max(labels[:j], default=0) for j, label in enumerate(labels)):
            continue  # clusters are numbered as they first appear, so that each partition counts once
        zeros, *sizes = np.bincount(labels)
        mass = special.poch(concentration * pi, zeros) * (concentration * (1 - pi)) ** len(sizes)
        mass *= special.gamma(sizes).prod() / special.poch(concentration, k) * weights / weights.sum()
        yield np.array(labels), mass.sum(), {name: (mass * grid).sum() / mass.sum() for name, grid in grids.items()}


def cluster_prior(prior, values):
    """The log prior of the clusters' values, and the mean given them of a random variance, which is integrated out."""
    count, squares = values.shape[1], ((values - prior["mean"]) ** 2).sum(axis=1)
    if prior["model"] == "P1":
        return -0.5 * (count * np.log(2 * np.pi * prior["variance"]) + squares / prior["variance"]), {}
    shape, scale = prior["variance"]["shape"], prior["variance"]["scale"]
    new_shape, new_scale = shape + count / 2, scale + squares / 2
    constant = special.gammaln(new_shape) - special.gammaln(shape) - count / 2 * np.log(2 * np.pi)
    return constant + shape * np.log(scale) - new_shape * np.log(new_scale), {"variance": new_scale / (new_shape - 1)}


def importance_sample(log_density, dimension, draws, rng):
    """Draws, and log weights whose exponentials add up to the density's integral.

    The proposal is a multivariate t at scrambled Sobol points, with tails heavy enough that no weight is large.
    It starts at the mode, and a pilot run gives it the density's mean and covariance.
    """

    def loss_and_gradient(point, step=1e-6):
        loss, *stepped = -log_density(np.vstack([point, point + step * np.eye(dimension)]))
        return loss, (stepped - loss) / step

    mode = optimize.minimize(loss_and_gradient, np.zeros(dimension), jac=True, method="BFGS", tol=1e-2)
    centre, covariance, df = mode.x, mode.hess_inv, 8
    for count in (PILOT_DRAWS, draws):
        uniform = stats.qmc.Sobol(1 + dimension, bits=52, rng=rng).random(count)
        standard = special.ndtri(uniform[:, 1:]) / np.sqrt(special.chdtri(df, uniform[:, :1]) / df)
        points = centre + standard @ np.linalg.cholesky(covariance).T
        log_proposal = stats.multivariate_t.logpdf(points, centre, covariance, df)
        log_target = np.concatenate([log_density(batch) for batch in np.split(points, count // PILOT_DRAWS)])
        log_weights = log_target - log_proposal - np.log(count)
        weights = special.softmax(log_weights)
        centre, covariance = weights @ points, np.atleast_2d(np.cov(points.T, aweights=weights))
    if 1 / (weights**2).sum() < draws / 4:
        raise RuntimeError("The proposal is too far from the posterior: under a quarter of the draws are effective.")
    return points, log_weights


def given_labeling(study, spec, labels, draws, rng):
    """The log marginal likelihood of one labeling, and the posterior means given it.

    A point holds the clusters' values, the covariate's slope, any intercept, and the log of any further parameter.
    """
    clusters = labels.max()
    membership = labels[:, None] == np.arange(1, clusters + 1)
    exposures = np.column_stack([study[name] for name in EXPOSURES])
    unshrunk = {"covariate_prior": study["c1"], "intercept_prior": np.ones(len(study))}
    unshrunk = {key: column for key, column in unshrunk.items() if key in spec}
    wide = stats.norm(scale=np.sqrt([spec[key]["variance"] for key in unshrunk]))
    design = np.column_stack([exposures @ membership, *unshrunk.values()])
    width = design.shape[1]
    further = [
        law(spec[key]["shape"], scale=spec[key]["scale"]) for key, law in FURTHER_PARAMETERS.items() if key in spec
    ]

    def log_density(points):
        total, _ = cluster_prior(spec["prior"], points[:, :clusters])
        total += wide.logpdf(points[:, clusters:width]).sum(axis=1)
        logs = points[:, width:].T
        total += sum(law.logpdf(np.exp(log)) + log for law, log in zip(further, logs, strict=True))  # with its Jacobian
        return total + LIKELIHOODS[spec["family"]](study, points[:, :width] @ design.T, *np.exp(logs[..., None]))

    points, log_weights = importance_sample(log_density, width + len(further), draws, rng)
    effects = points[:, :clusters] @ membership.T
    drawn = {"mean": effects, "square": effects**2, "prob_positive": effects > 0}
    drawn |= cluster_prior(spec["prior"], points[:, :clusters])[1]
    if "dispersion_prior" in spec:
        drawn["dispersion"] = np.exp(points[:, width])
    weights = special.softmax(log_weights)
    means = {name: weights @ values for name, values in drawn.items()}
    if "concentration" in spec["prior"]:
        means["same"] = labels[:, None] == labels
    if "null_probability" in spec["prior"]:
        means["prob_zero"] = labels == 0
    return special.logsumexp(log_weights), means


def posterior(study, spec, draws=DRAWS, seed=1):
    """The figures that a JSON file records. `draws`, for each labeling, is a power of two."""
    rng = np.random.default_rng(seed)
    log_weights, parts = [], []
    for labels, probability, process_means in labelings(spec["prior"]):
        log_marginal, means = given_labeling(study, spec, labels, draws, rng)
        log_weights.append(np.log(probability) + log_marginal)
        parts.append(means | process_means)
    weights = special.softmax(log_weights)
    figures = {name: np.average([part[name] for part in parts], axis=0, weights=weights) for name in parts[0]}
    figures["sd"] = np.sqrt(figures.pop("square") - figures["mean"] ** 2)
    return {name: value.round(4).tolist() for name, value in figures.items()}
