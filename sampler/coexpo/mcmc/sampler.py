"""What all chains on one table share."""

import threading
from dataclasses import dataclass, field

import numpy as np

from coexpo.families import FAMILIES
from coexpo.families.likelihood import Likelihood
from coexpo.mcmc.geometry import Parameters
from coexpo.mcmc.planning import Plan, make_plan
from coexpo.mcmc.walker import Trace
from coexpo.model import Floats, Model
from coexpo.numerics.blas import one_thread
from coexpo.priors import sampler_of


@dataclass
class Problem:
    """`columns` finds each column of a draw among a trace's parameters."""

    likelihood: Likelihood
    parameters: Parameters
    kernel: str
    columns: list[int]
    rows: int
    _plan: Plan | None = None
    _lock: threading.Lock = field(default_factory=threading.Lock)

    @property
    def plan(self) -> Plan:
        """The first chain to ask runs the pilot, as part of its warm-up."""
        with self._lock:
            self._plan = self._plan or make_plan(self.likelihood, self.parameters, self.rows)
            return self._plan

    @property
    def nbytes(self) -> int:
        """The matrix, its single-precision copy and the square matrices."""
        return int(1.5 * self.likelihood.data.columns.nbytes) + 6 * self.parameters.embedding.nbytes

    def draws(self, trace: Trace, rng: np.random.Generator) -> Floats:
        """A trace in the model's columns, with the intercept moved from the column means to zero."""
        likelihood, slopes = self.likelihood, len(self.likelihood.centre)
        draws = trace.parameters.take(self.columns, axis=1)
        if self.parameters.p > slopes:
            draws[:, slopes] -= (draws[:, :slopes] * likelihood.centre).sum(axis=1)
        if likelihood.nuisance:
            draws[:, -1] = likelihood.nuisance(trace.log_likelihood, rng)
        return draws


@one_thread
def build_problem(model: Model, copy: int = 0, kernel: str = "auto") -> Problem:
    rows, prior = model.copies[copy], sampler_of(model.effects)
    likelihood = FAMILIES[rows.family].build(rows, model.residual)
    parameters = Parameters(model, prior, likelihood.centre)
    names = (*(prior.second_stage.names if prior.second_stage else ()), *prior.names)
    position = {name: parameters.p + index for index, name in enumerate(names)} | {"residual_variance": 0}
    columns = [*range(parameters.p), *(position[name] for name in model.hyperparameters)]
    return Problem(likelihood, parameters, kernel, columns, len(rows.y))
