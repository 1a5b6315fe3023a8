"""Which sampler moves a prior. `base` says what one provides."""

from coexpo.priors.base import PriorSampler
from coexpo.priors.dirichlet import DirichletSampler
from coexpo.priors.effects import EffectPrior
from coexpo.priors.grouped import GroupedSampler
from coexpo.priors.normal import NormalSampler

SAMPLERS: tuple[type[PriorSampler], ...] = (DirichletSampler, NormalSampler, GroupedSampler)


def sampler_of(effects: EffectPrior) -> PriorSampler:
    """The first that can run these settings."""
    return next(sampler(effects) for sampler in SAMPLERS if sampler.takes(effects))
