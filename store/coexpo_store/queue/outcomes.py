"""The ways in which a step can end. Compute processes import this, so it imports no SQL."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from coexpo.schemas.service import Problem


class Prepared(NamedTuple):
    spec: dict[str, Any]
    chains: int
    target_draws: int
    warnings: Sequence[str] = ()


class Sampled(NamedTuple):
    """One slice of a chain: the new values of its row, and its new draws as `codec.encode` cuts them."""

    chain: dict[str, Any]
    chunks: dict[int, bytes]


class Continued(NamedTuple):
    target_draws: int


class Summarised(NamedTuple):
    summary: str
    converged: bool


class ResultWritten(NamedTuple):
    file: Path


class Failed(NamedTuple):
    problem: Problem


class Died(NamedTuple):
    """The run was lost, perhaps through the step's own fault."""

    reason: str


class Abandoned(NamedTuple):
    """The run was given up through no fault of the step's."""


TaskOutcome = Prepared | Sampled | Continued | Summarised | ResultWritten | Failed | Died | Abandoned
