"""The outcome families, one module each. `base.Family` says what a module provides."""

from coexpo.families import conditional_logistic, cox, gaussian, logistic, negative_binomial, poisson
from coexpo.families.base import Family

FAMILIES: dict[str, Family] = {
    family.name: family
    for family in (
        logistic.FAMILY,
        gaussian.FAMILY,
        poisson.FAMILY,
        negative_binomial.FAMILY,
        conditional_logistic.FAMILY,
        cox.FAMILY,
    )
}
"""Where a spec names no family, the first that suits its outcome is taken."""
