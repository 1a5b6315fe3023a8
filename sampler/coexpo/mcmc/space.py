"""What the compiled loop reads and writes, and the way from its standard normal vector z to a point."""

import math
from typing import NamedTuple

import numpy as np

from coexpo.families.likelihood import OutcomeArrays, PassData
from coexpo.mcmc.geometry import Geometry
from coexpo.numerics.arrays import Floats, Matrix, SingleMatrix, SingleVector, Vector
from coexpo.numerics.jit import inlined
from coexpo.numerics.linear import copy, project, scaled
from coexpo.priors.base import Nested, Scratch, Target, colour
from coexpo.priors.frame import Frame


class Rough(NamedTuple):
    """eta = offset + columns.T @ point, in single precision. The test is exact however rough the kicks are."""

    columns: SingleMatrix = np.empty((0, 0), np.float32)
    offset: SingleVector = np.empty(0, np.float32)


class BlockProposal(NamedTuple):
    """For the likelihood's block: whether it is a weight on the quadratic, and else a normal law for its logs."""

    weighted: bool
    centre: Vector = np.empty(0)
    sd: Vector = np.empty(0)


class Space(NamedTuple):
    """What a chain reads."""

    data: PassData
    target: Target
    geometry: Geometry
    rough: Rough
    block: BlockProposal


class Buffers(NamedTuple):
    """What a chain writes and need not keep."""

    trial: Vector
    momentum: Vector
    point: Vector
    values: Vector
    gradient: Vector
    theta: Vector
    standardised: Vector
    eta: Vector
    rough_point: SingleVector
    rough_eta: SingleVector
    likelihood: Matrix
    prior: Scratch
    nested: Nested
    weighted_linear: Vector
    weighted_precision: Matrix


@inlined
def weight_of(space: Space, frame: Frame) -> float:
    """What the quadratic is multiplied by."""
    return frame.block[0] if space.block.weighted else 1.0


@inlined
def outcome_at(space: Space, frame: Frame) -> OutcomeArrays:
    return OutcomeArrays(space.data.outcome.values, space.data.outcome.indices, frame.block)


@inlined
def locate(space: Space, frame: Frame, z: Floats, buffers: Buffers) -> None:
    """Set the frame's `values`, the `point` and the `standardised` parameters at z."""
    values, point = buffers.values, buffers.point
    copy(z, values)
    colour(frame, values)
    scaled(1 / math.sqrt(weight_of(space, frame)), z, point)
    for j, label in enumerate(frame.labels):
        point[j] = values[label - 1] if label else 0.0
    copy(space.geometry.penalty_origin, buffers.standardised)
    project(space.geometry.penalty, point, 0, buffers.standardised)
