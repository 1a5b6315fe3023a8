"""The outcome families, one module each. `base` says what a module provides."""

from coexpo.families import conditional_logistic, cox, gaussian, logistic, poisson
from coexpo.families.likelihood import Family

FAMILIES: dict[str, Family] = {
    "logistic": logistic.FAMILY,
    "gaussian": gaussian.FAMILY,
    "poisson": poisson.FAMILY,
    "conditional_logistic": conditional_logistic.FAMILY,
    "cox": cox.FAMILY,
}
