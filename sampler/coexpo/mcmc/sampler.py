"""What all chains on one table share."""

import threading

import numpy as np

from coexpo.mcmc.geometry import Parameters
from coexpo.mcmc.planning import Plan, make_plan
from coexpo.mcmc.walker import Trace
from coexpo.model import Model
from coexpo.numerics.arrays import Floats
from coexpo.numerics.blas import one_thread
from coexpo.priors.samplers import sampler_of


class Sampler:
    """For one imputed copy of a model, with the kernel that a spec names."""

    @one_thread
    def __init__(self, model: Model, copy: int = 0, kernel: str = "auto") -> None:
        self.model, self.kernel, self.rows = model, kernel, len(model.copies[copy].y)
        self.likelihood = model.family.build(model.copies[copy], model.parameter)
        self.parameters = Parameters(model, prior := sampler_of(model.effects, model.shrunk), self.likelihood.centre)
        traced = (*(prior.second_stage.names if prior.second_stage else ()), *prior.names, *self.likelihood.block.names)
        places = {name: place for place, name in enumerate(traced, self.parameters.p)}
        self._columns = [*range(self.parameters.p), *(places.get(name, 0) for name in model.hyperparameters)]
        self._plan: Plan | None = None
        self._lock = threading.Lock()

    @property
    def plan(self) -> Plan:
        """The first chain to ask runs the pilot, as part of its warm-up."""
        with self._lock:
            self._plan = self._plan or make_plan(self.likelihood, self.parameters, self.rows, self.kernel)
            return self._plan

    def draws(self, trace: Trace, rng: np.random.Generator) -> Floats:
        """A trace in the model's layout, with the intercept moved from the column means to zero."""
        model, likelihood, draws = self.model, self.likelihood, trace.parameters.take(self._columns, axis=1)
        for intercept in model.layout["intercept"]:
            draws[:, intercept] -= (draws[:, : len(likelihood.centre)] * likelihood.centre).sum(axis=1)
        if likelihood.nuisance and model.family.parameter:
            draws[:, model.column(model.family.parameter.name)] = likelihood.nuisance(trace.log_likelihood, rng)
        return draws
