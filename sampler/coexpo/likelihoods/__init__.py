"""The outcome families, one module each. `base` says what a module provides."""

from coexpo.likelihoods import conditional_logistic, cox, gaussian, logistic, poisson
from coexpo.likelihoods.base import Family

FAMILIES: dict[str, Family] = {
    "logistic": logistic.FAMILY,
    "gaussian": gaussian.FAMILY,
    "poisson": poisson.FAMILY,
    "conditional_logistic": conditional_logistic.FAMILY,
    "cox": cox.FAMILY,
}
