"""A chain in motion: its position, its scratch space and the calls into the compiled loop."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from coexpo.families.likelihood import Likelihood
from coexpo.mcmc.geometry import Parameters, Quadratic
from coexpo.mcmc.space import Buffers, Rough, Space
from coexpo.mcmc.transition import Move, run
from coexpo.model import Floats
from coexpo.numerics.memory import aligned
from coexpo.priors.frame import Frame


class Trace(NamedTuple):
    """`parameters` has a row for each draw: theta, the second stage and the prior's hyperparameters."""

    parameters: Floats
    log_likelihood: Floats
    remainder: Floats


def make_space(likelihood: Likelihood, parameters: Parameters, quadratic: Quadratic, *, kicks: bool) -> Space:
    """With `kicks`, the design matrix is carried into the chain's coordinates, which saves two products a kick."""
    target, geometry = parameters.reduce(quadratic)
    rough, offset, p = Rough(), likelihood.data.offset, parameters.p
    if kicks:
        rough = Rough(aligned(len(geometry.mapping), len(offset), np.float32), np.empty(len(offset), np.float32))
        for rows, chunk in likelihood.chunks():
            rough.columns[:, rows] = geometry.mapping[:, :p] @ chunk
            rough.offset[rows] = offset[rows] + geometry.origin[:p] @ chunk
    return Space(likelihood.data, target, geometry, rough, likelihood.mixture)


class Walker:
    """It owns `frame`, `z` and `rng`, and changes them."""

    def __init__(
        self, likelihood: Likelihood, parameters: Parameters, frame: Frame, z: Floats, rng: np.random.Generator
    ) -> None:
        self.likelihood, self.parameters, self.frame, self.z, self.rng = likelihood, parameters, frame, z, rng
        self._spare = frame.duplicate()
        size, block = len(z), int(np.diff(likelihood.data.blocks).max())
        doubles = [aligned(1, length)[0, :length] for length in (*[size] * 6, size - parameters.k, block)]
        singles = [aligned(1, length, np.float32)[0, :length] for length in (size, block)]
        weighted = parameters.k if likelihood.mixture.shape else 0
        scratch = np.zeros(likelihood.scratch_shape), parameters.prior.scratch()
        self._buffers = Buffers._make(
            [*doubles, *singles, *scratch, np.zeros(weighted), np.zeros((weighted, weighted))]
        )

    def enter(self, space: Space) -> None:
        """Fit the frame to a new quadratic."""
        target, weight = space.target, self.frame.weight
        target = target._replace(linear=weight * target.linear, precision=weight * target.precision)
        self.parameters.prior.sweep(target, self.frame, 0.0, np.empty(0), self._buffers.prior, self.rng)

    def carry_over(self, space: Space, theta: Floats) -> None:
        """Enter a new space without moving: find the z that gives `theta`, with its second stage, there."""
        self.enter(space)
        frame, k, size = self.frame, self.parameters.k, self.frame.size[0]
        point = np.linalg.solve(space.geometry.mapping.T, theta - space.geometry.origin)
        values = np.zeros(k + 1)
        values[frame.labels] = point[:k]
        root = np.diag(1 / frame.scale[:size]) + (np.tril(frame.root[:size, :size], -1) if len(frame.root) else 0)
        self.z[:size] = (values[1 : size + 1] - frame.mean[:size]) @ root
        self.z[k:] = point[k:] * np.sqrt(frame.weight)

    def walk(self, space: Space, moves: Sequence[Move], draws: int, thinning: int = 1) -> Trace:
        out = np.empty((draws, len(self.z) + len(self.frame.hyperparameters) + 2))
        kernels = self.likelihood.terms.pointer, self.parameters.prior.sweep.pointer
        table = np.array(moves, dtype=float)
        if run(*kernels, space, table, thinning, self.frame, self._spare, self.z, self._buffers, self.rng, out):
            self.frame, self._spare = self._spare, self.frame
        return Trace(out[:, :-2], out[:, -2], out[:, -1])
