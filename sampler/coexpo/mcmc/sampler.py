"""What all chains on one table share."""

import threading

import numpy as np

from coexpo.mcmc.geometry import Parameters
from coexpo.mcmc.planning import Plan, make_group_plan, make_plan
from coexpo.mcmc.random_intercepts.linearising import GroupedLikelihood
from coexpo.mcmc.random_intercepts.walker import GroupWalker
from coexpo.mcmc.walker import Trace, Walker
from coexpo.model import Model, sd_name
from coexpo.numerics.arrays import Floats
from coexpo.numerics.blas import one_thread
from coexpo.priors.frame import Frame
from coexpo.priors.samplers import sampler_of


class Sampler:
    """For one imputed copy of a model, with the kernel that a spec names."""

    @one_thread
    def __init__(self, model: Model, copy: int = 0, kernel: str = "auto") -> None:
        self.model, self.kernel, self.rows = model, kernel, len(model.copies[copy].y)
        self.likelihood = model.likelihood(copy)
        self._groupings = model.copies[copy].groupings
        self.parameters = Parameters(model, prior := sampler_of(model.effects, model.shrunk), self.likelihood.centre)
        traced = (*(prior.second_stage.names if prior.second_stage else ()), *prior.names, *self.likelihood.block.names)
        places = {name: place for place, name in enumerate(traced, self.parameters.p)}
        places |= {sd_name(name): place for place, name in enumerate(model.groupings, -len(model.groupings))}
        self._columns = [*range(self.parameters.p), *(places.get(name, 0) for name in model.hyperparameters)]
        self._plan: Plan | None = None
        self._lock = threading.Lock()

    @property
    def plan(self) -> Plan:
        """The first chain to ask runs the pilot, as part of its warm-up."""
        with self._lock:
            self._plan = self._plan or self._planned()
            return self._plan

    def _planned(self) -> Plan:
        if self._groupings is None or self.model.group_prior is None:
            return make_plan(self.likelihood, self.parameters, self.rows, self.kernel)
        sizes = 1 + np.max([rows.groupings.max(axis=0) for rows in self.model.copies if rows.groupings is not None], 0)
        return make_group_plan(
            GroupedLikelihood(self.likelihood, self._groupings, sizes), self.parameters, self.model.group_prior
        )

    def walker(self, frame: Frame, z: Floats, rng: np.random.Generator) -> Walker:
        if groups := self.plan.groups:
            return GroupWalker(groups, self.parameters, frame, z, rng)
        return Walker(self.likelihood, self.parameters, frame, z, rng)

    def draws(self, trace: Trace, rng: np.random.Generator) -> Floats:
        """A trace in the model's layout, with the intercept moved from the column means to zero."""
        model, likelihood, draws = self.model, self.likelihood, trace.parameters.take(self._columns, axis=1)
        for intercept in model.layout["intercept"]:
            draws[:, intercept] -= (draws[:, : len(likelihood.centre)] * likelihood.centre).sum(axis=1)
        if likelihood.nuisance and model.family.parameter:
            draws[:, model.column(model.family.parameter.name)] = likelihood.nuisance(trace.log_likelihood, rng)
        return draws
