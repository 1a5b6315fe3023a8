"""What the client raises. Bad input is the library's `InputError`, wherever it was found."""

from coexpo.errors import Fault, InputError
from coexpo.schemas.service import Problem


class ClientError(Exception):
    """Something other than bad input kept a call from its result."""


class Unreachable(ClientError):
    """No coexpo service answered."""


class ServiceError(ClientError):
    """The service refused a request, for the reason in `problem`."""

    def __init__(self, problem: Problem, retry_after: float | None = None) -> None:
        super().__init__(problem, retry_after)
        self.problem, self.status, self.retry_after = problem, problem.status, retry_after

    def __str__(self) -> str:
        return self.problem.detail


class JobError(ClientError):
    """A job failed or was cancelled, so it has no result."""


def input_error(problem: Problem) -> InputError:
    """The faults of a 422, pointing into the spec as the library's do."""
    faults = [each.at("" if each.pointer == "/file" else each.pointer.removeprefix("/spec")) for each in problem.errors]
    return InputError(*faults or [Fault.of(problem.code, problem.detail)])
