"""The priors of the exposure effects. `base` says what a module provides."""

from coexpo.model import EffectPrior
from coexpo.priors.base import Prior
from coexpo.priors.dirichlet import DirichletPrior
from coexpo.priors.grouped import GroupedPrior
from coexpo.priors.normal import NormalPrior

PRIORS: tuple[type[Prior], ...] = (DirichletPrior, NormalPrior, GroupedPrior)


def sampler_of(effects: EffectPrior) -> Prior:
    """The first of the priors' samplers that can run these settings."""
    return next(prior(effects) for prior in PRIORS if prior.takes(effects))
