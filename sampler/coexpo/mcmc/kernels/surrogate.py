"""The usual kernel: moves that a quadratic proposes and the exact likelihood tests, as `transition` makes them."""

from typing import NamedTuple

import numpy as np

from coexpo.mcmc.space import Space
from coexpo.mcmc.transition import Move
from coexpo.mcmc.walker import Trace, Walker
from coexpo.numerics.arrays import Floats

_BATCH_WORK = _WARMUP_WORK = 1e8  # about 10 ms


class SurrogateKernel(NamedTuple):
    """`thinning` moves make a draw, which takes about `work` and is worth about `efficiency` independent ones."""

    space: Space
    moves: tuple[Move, ...]
    warmup_moves: tuple[Move, ...]
    thinning: int
    work: float
    efficiency: float

    @property
    def warmup(self) -> int:
        return int(np.clip(_WARMUP_WORK / self.work, 30 / min(1, max(self.efficiency, 0.05)), 1000))

    @property
    def batch(self) -> int:
        return max(1, 16 // self.thinning, int(_BATCH_WORK / self.work))

    def walk(self, walker: Walker, theta: Floats, draws: int, warming: bool) -> Trace:
        return walker.walk(self.space, self.warmup_moves if warming else self.moves, draws, self.thinning)
