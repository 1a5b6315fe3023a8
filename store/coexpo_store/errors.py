"""The service's exceptions. Each carries the RFC 9457 problem that the user sees."""

import errno
from typing import Any

from coexpo.schemas.service import Problem


class ProblemError(Exception):
    def __init__(self, problem: Problem, retry_after: int | None = None) -> None:
        super().__init__(problem.detail)
        self.problem, self.retry_after = problem, retry_after

    def __reduce__(self) -> tuple[Any, ...]:
        return ProblemError, (self.problem, self.retry_after)

    @staticmethod
    def of(status: int, code: str, detail: str, retry_after: int | None = None) -> "ProblemError":
        return ProblemError(Problem.of(status, code, detail), retry_after)


class NotFound(ProblemError):
    def __init__(self, noun: str) -> None:
        super().__init__(Problem.of(404, "not_found", f"There is no such {noun}. It may have been deleted."))


class Forbidden(ProblemError):
    def __init__(self, text: str) -> None:
        super().__init__(Problem.of(403, "forbidden", text))


class StateConflict(ProblemError):
    def __init__(self, code: str, text: str, pointer: str = "") -> None:
        super().__init__(Problem.of(409, code, text, pointer))


class StorageUnavailable(ProblemError):
    """A transient failure, such as an unreachable database or a full disk. `cause` is for the administrator."""

    def __init__(self, cause: str) -> None:
        detail = "The service cannot use its storage just now. Nothing is lost; try again shortly."
        super().__init__(Problem.of(503, "storage_unavailable", detail), retry_after=5)
        self.cause = cause


def disk_is_full(error: BaseException | None) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
