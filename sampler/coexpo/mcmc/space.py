"""What the compiled loop reads and writes, and the way from its standard normal vector z to a point."""

import math
from typing import NamedTuple

import numpy as np
from numba import types
from numpy.typing import NDArray

from coexpo.families.likelihood import DATA, Data, Mixture
from coexpo.mcmc.geometry import Geometry
from coexpo.model import Floats
from coexpo.numerics.jit import MATRIX, VECTOR, inlined, record
from coexpo.numerics.linear import copy, project, scaled
from coexpo.priors.base import SCRATCH, TARGET, Scratch, Target, colour
from coexpo.priors.frame import Frame


class Rough(NamedTuple):
    """eta = offset + columns.T @ point, in single precision. The test is exact however rough the kicks are."""

    columns: NDArray[np.float32] = np.empty((0, 0), np.float32)
    offset: NDArray[np.float32] = np.empty(0, np.float32)


class Space(NamedTuple):
    """What a chain reads."""

    data: Data
    target: Target
    geometry: Geometry
    rough: Rough
    mixture: Mixture


class Buffers(NamedTuple):
    """What a chain writes and need not keep."""

    trial: Floats
    momentum: Floats
    point: Floats
    values: Floats
    gradient: Floats
    theta: Floats
    standardised: Floats
    eta: Floats
    rough_point: NDArray[np.float32]
    rough_eta: NDArray[np.float32]
    likelihood: Floats
    prior: Scratch
    weighted_linear: Floats
    weighted_precision: Floats


_SINGLES = types.float32[::1]
SPACE = record(
    Space,
    DATA,
    TARGET,
    record(Geometry, MATRIX, VECTOR, MATRIX, VECTOR),
    record(Rough, types.float32[:, ::1], _SINGLES),
    record(Mixture, types.float64, types.float64),
)
BUFFERS = record(Buffers, *[VECTOR] * 8, _SINGLES, _SINGLES, MATRIX, SCRATCH, VECTOR, MATRIX)


@inlined
def locate(space: Space, frame: Frame, z: Floats, buffers: Buffers) -> None:
    """Set the frame's `values`, the `point` and the `standardised` parameters at z."""
    values, point = buffers.values, buffers.point
    copy(z, values)
    colour(frame, values)
    scaled(1 / math.sqrt(frame.weight[0]), z, point)
    for j, label in enumerate(frame.labels):
        point[j] = values[label - 1] if label else 0.0
    copy(space.geometry.penalty_origin, buffers.standardised)
    project(space.geometry.penalty, point, 0, buffers.standardised)
