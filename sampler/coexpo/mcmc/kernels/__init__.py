"""Transition kernels: the ways to move a chain. Each leaves the exact posterior invariant."""

from typing import Protocol

from coexpo.mcmc.walker import Trace, Walker
from coexpo.numerics.arrays import Floats


class Kernel(Protocol):
    @property
    def warmup(self) -> int:
        """The draws that a chain discards."""

    @property
    def batch(self) -> int:
        """The draws between looks at the clock."""

    def walk(self, walker: Walker, theta: Floats, draws: int, warming: bool) -> Trace:
        """Move on from the walker's position, where the coefficients and the second stage are `theta`."""
