"""What a compute process says to its worker. It has no database: it gets an order and may ask for more."""

from typing import Any, NamedTuple

from coexpo.schemas.service import Phase
from coexpo_store.outcomes import Outcome


class NeedTable(NamedTuple):
    """Answered with the path of the stored table."""

    dataset_id: str


class NeedDraws(NamedTuple):
    """Answered with the path of an array file."""

    job_id: str


class Entering(NamedTuple):
    """Answered with None, once the job's progress shows the phase."""

    phase: Phase


class Done(NamedTuple):
    """`bug` has the log fields of an exception that the library should not have raised."""

    outcome: Outcome
    bug: dict[str, Any] | None = None


Need = NeedTable | NeedDraws | Entering
