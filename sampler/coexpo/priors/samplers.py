"""Which sampler moves a prior. `base` says what one provides."""

from coexpo.priors.base import PriorSampler
from coexpo.priors.dirichlet import DirichletSampler
from coexpo.priors.effects import EffectPrior, ShrunkPrior
from coexpo.priors.grouped import GroupedSampler
from coexpo.priors.normal import NormalSampler
from coexpo.priors.shrunk import ShrunkSampler

SAMPLERS: tuple[type[PriorSampler], ...] = (DirichletSampler, NormalSampler, GroupedSampler)


def sampler_of(effects: EffectPrior, shrunk: ShrunkPrior | None = None) -> PriorSampler:
    """The first that can run these settings, inside one for any shrunk terms."""
    own = next(sampler(effects) for sampler in SAMPLERS if sampler.takes(effects))
    return ShrunkSampler(own, shrunk) if shrunk else own
