"""The outcome of each kind of step. Compute processes import this, so it imports no SQL."""

from pathlib import Path
from typing import Any, NamedTuple

from coexpo.schemas.service import Problem


class Prepared(NamedTuple):
    spec: dict[str, Any]
    chains: int
    target_draws: int
    preparation: dict[str, Any] | None = None
    memory: int = 0  # what the fit needs, now that its rows are known
    memory_remedy: str = ""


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
    """The process died or the lease expired. It counts towards the step's limit of deaths."""

    reason: str
    remedy: str = "The usual cause is too little memory: fit a smaller model, or tell the administrator."


class Abandoned(NamedTuple):
    """The run was interrupted, and is queued again without counting as a death."""


StepOutcome = Prepared | Sampled | Continued | Summarised | ResultWritten | Failed | Died | Abandoned
