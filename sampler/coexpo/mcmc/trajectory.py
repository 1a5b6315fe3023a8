"""Split Hamiltonian trajectories: exact rotations in the surrogate posterior, and kicks from what it leaves out, r."""

import math

import numpy as np

from coexpo.families.likelihood import Terms
from coexpo.mcmc.space import Buffers, Space, locate, outcome_at
from coexpo.numerics.arrays import Floats
from coexpo.numerics.jit import inlined
from coexpo.numerics.linear import combine, copy, dot, fill, project, scaled, solve_lower
from coexpo.priors.frame import Frame


@inlined
def _kick(terms: Terms, space: Space, frame: Frame, strength: float, buffers: Buffers) -> float:
    """Add `strength` times the gradient of r at `trial` to the momentum, and return the gain in kinetic energy."""
    z, gradient, cuts = buffers.trial, buffers.gradient, space.data.cuts
    locate(space, frame, z, buffers)
    copy(buffers.point, buffers.rough_point)
    fill(gradient, 0.0)
    for run in range(len(cuts) - 1):
        start, size = cuts[run], cuts[run + 1] - cuts[run]
        eta, rough_eta = buffers.eta[:size], buffers.rough_eta[:size]
        copy(space.rough.offset[start:], rough_eta)
        combine(space.rough.columns, buffers.rough_point, start, rough_eta)
        copy(rough_eta, eta)
        terms(outcome_at(space, frame), start, eta, True, buffers.likelihood)
        copy(eta, rough_eta)
        project(space.rough.columns, rough_eta, start, gradient)
    scaled(-1.0, buffers.standardised, buffers.standardised)
    combine(space.geometry.penalty, buffers.standardised, 0, gradient)

    force, size, k = buffers.values, frame.size[0], len(frame.labels)
    for i in range(size):
        force[i] = frame.prior_precision[i] * (frame.prior_mean[i] - force[i])
    for j, label in enumerate(frame.labels):
        if label:
            force[label - 1] += gradient[j]
    solve_lower(frame.root, frame.scale, size, force)
    momentum = buffers.momentum
    before = dot(momentum, momentum, len(z))
    for i in range(size):
        momentum[i] += strength * (force[i] + z[i])
    for i in range(k, len(z)):
        momentum[i] += strength * (gradient[i] + z[i])
    return (dot(momentum, momentum, len(z)) - before) / 2


@inlined
def rotate(z: Floats, momentum: Floats, angle: float) -> None:
    cos, sin = math.cos(angle), math.sin(angle)
    for i in range(len(z)):
        z[i], momentum[i] = cos * z[i] + sin * momentum[i], cos * momentum[i] - sin * z[i]


@inlined
def travel(
    terms: Terms, space: Space, frame: Frame, kicks: int, angle: float, buffers: Buffers, rng: np.random.Generator
) -> float:
    """Rotate `trial` through `angle` with evenly spaced kicks, and return the energy that they added."""
    z, momentum, energy = buffers.trial, buffers.momentum, 0.0
    for i in range(len(z)):
        momentum[i] = rng.standard_normal()
    step = angle / max(kicks, 1)
    for leg in range(kicks + 1):
        if leg:
            energy += _kick(terms, space, frame, 2 * math.sin(step / 2), buffers)  # exact for a linear r
        rotate(z, momentum, step / 2 if kicks and leg in (0, kicks) else step)
    return energy
