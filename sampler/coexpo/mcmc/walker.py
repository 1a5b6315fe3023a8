"""A chain in motion: its position, its scratch space and the calls into the compiled loop."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from coexpo.families.likelihood import Likelihood
from coexpo.families.maximum_likelihood import fit_block
from coexpo.mcmc.geometry import Parameters, Quadratic
from coexpo.mcmc.space import BlockProposal, Buffers, Rough, Space, weight_of
from coexpo.mcmc.transition import UNTESTED, Move, run
from coexpo.numerics.arrays import Floats, aligned
from coexpo.priors.frame import Frame

_BLOCK_MARGIN = 1.2


class Trace(NamedTuple):
    """`parameters` has a row for each draw: theta, the second stage, the hyperparameters and the block."""

    parameters: Floats
    log_likelihood: Floats
    remainder: Floats

    @classmethod
    def joined(cls, traces: Sequence["Trace"]) -> "Trace":
        return cls._make(map(np.concatenate, zip(*traces, strict=True)))


def make_space(likelihood: Likelihood, parameters: Parameters, quadratic: Quadratic, *, kicks: bool) -> Space:
    """With `kicks`, the design matrix is carried into the chain's coordinates, which saves two products a kick."""
    target, geometry = parameters.reduce(quadratic)
    rough, offset, p = Rough(), likelihood.data.offset, parameters.p
    if kicks:
        rough = Rough(aligned(len(geometry.mapping), len(offset), np.float32), np.empty(len(offset), np.float32))
        for rows, chunk in likelihood.chunks():
            rough.columns[:, rows] = geometry.mapping[:, :p] @ chunk
            rough.offset[rows] = offset[rows] + geometry.origin[:p] @ chunk
    return Space(likelihood.data, target, geometry, rough, BlockProposal(bool(likelihood.block.precision)))


class Walker:
    """It owns `frame`, `z` and `rng`, and changes them."""

    def __init__(
        self, likelihood: Likelihood, parameters: Parameters, frame: Frame, z: Floats, rng: np.random.Generator
    ) -> None:
        self.likelihood, self.parameters, self.frame, self.z, self.rng = likelihood, parameters, frame, z, rng
        if not (likelihood.block.names or likelihood.block.precision):  # it does not move
            frame.block[:] = likelihood.data.outcome.block
        self._spare = frame.duplicate()
        size, run_rows = len(z), int(np.diff(likelihood.data.cuts).max())
        doubles = [aligned(1, length)[0, :length] for length in (*[size] * 6, size - parameters.k, run_rows)]
        singles = [aligned(1, length, np.float32)[0, :length] for length in (size, run_rows)]
        weighted = parameters.k if likelihood.block.precision else 0
        scratch = np.zeros(likelihood.scratch_shape), parameters.prior.scratch(), parameters.prior.nested()
        self._buffers = Buffers._make(
            [*doubles, *singles, *scratch, np.zeros(weighted), np.zeros((weighted, weighted))]
        )

    def enter(self, space: Space) -> None:
        """Fit the frame to a new quadratic."""
        target, weight = space.target, weight_of(space, self.frame)
        target = target._replace(linear=weight * target.linear, precision=weight * target.precision)
        prior, buffers = self.parameters.prior, self._buffers
        prior.nested_sweep(
            prior.sweep.pointer, buffers.nested, target, self.frame, 0.0, np.empty(0), buffers.prior, self.rng
        )

    def with_block_fitted(self, space: Space) -> Space:
        """The space, with a proposal for any named block. That goes to its mode, given the present coefficients."""
        if not self.likelihood.block.names:
            return space
        theta = self.walk(space, [Move(0, 0, 0, kind=UNTESTED)], 1, 0).parameters[0, : self.parameters.p].copy()
        centre, sd = fit_block(self.conditional(), theta)
        self.frame.block[:], self.likelihood = np.exp(centre), self.likelihood.given(np.exp(centre))
        return space._replace(block=BlockProposal(False, centre, _BLOCK_MARGIN * sd))

    def carry_over(self, space: Space, theta: Floats) -> None:
        """Enter a new space without moving: find the z that gives `theta`, with its second stage, there."""
        self.enter(space)
        frame, k, size = self.frame, self.parameters.k, self.frame.size[0]
        point = np.linalg.solve(space.geometry.mapping.T, theta - space.geometry.origin)
        values = np.zeros(k + 1)
        values[frame.labels] = point[:k]
        root = np.diag(1 / frame.scale[:size]) + (np.tril(frame.root[:size, :size], -1) if len(frame.root) else 0)
        self.z[:size] = (values[1 : size + 1] - frame.mean[:size]) @ root
        self.z[k:] = point[k:] * np.sqrt(weight_of(space, frame))

    def walk(self, space: Space, moves: Sequence[Move], draws: int, thinning: int = 1) -> Trace:
        return self._walk(run, space, moves, draws, thinning)

    def _walk(self, loop: Callable[..., Any], space: Space, moves: Sequence[Move], draws: int, thinning: int) -> Trace:
        out = np.empty((draws, len(self.z) + len(self.frame.hyperparameters) + len(self.frame.block) + 2))
        likelihood, prior = self.likelihood, self.parameters.prior
        kernels = (
            likelihood.terms.pointer,
            likelihood.block.density.pointer,
            prior.sweep.pointer,
            prior.nested_sweep.pointer,
        )
        table = np.array(moves, dtype=float)
        if loop(*kernels, space, table, thinning, self.frame, self._spare, self.z, self._buffers, self.rng, out):
            self.frame, self._spare = self._spare, self.frame
        return Trace(out[:, :-2], out[:, -2], out[:, -1])

    # The rest serves a walker that has latent variables.

    def disperse(self, by: float) -> None:
        """Move them by up to so many SDs, for a start."""

    def latent(self, theta: Floats) -> dict[str, Floats]:
        return {}

    def resume(self, latent: dict[str, Floats], theta: Floats, same_plan: bool) -> None:
        """Undo `latent`."""

    def conditional(self) -> Likelihood:
        """The likelihood given them."""
        return self.likelihood
