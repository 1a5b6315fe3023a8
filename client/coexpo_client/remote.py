"""The base of remote jobs and batches: waiting, cancelling, and their tables, figures and report."""

import math
import tempfile
import time
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Generic, Self, TypeVar, cast, get_args

import httpx

from coexpo.errors import ConvergenceWarning
from coexpo.presentation.result_table import ResultTable, format_of
from coexpo.record import Record
from coexpo.report import requests
from coexpo.report.destination import check_folder, unpack
from coexpo.report.figures.canvas import FigureFormat
from coexpo.results.base import ResultRequest
from coexpo.results.registry import served_result
from coexpo.schemas.service import JobEntry, Work
from coexpo.schemas.summary import LEVEL
from coexpo.wording import listed
from coexpo_client.connection import Connection, log
from coexpo_client.errors import ClientError
from coexpo_client.progress import ProgressUpdate, display

State = TypeVar("State", bound=Work)


def _sent(request: ResultRequest) -> dict[str, Any]:
    """A request's fields, less the one that is in its path, as the body or as the query."""
    return {
        "json" if request.posted else "params": request.model_dump(mode="json", exclude={"name"}, exclude_none=True)
    }


@dataclass(frozen=True, repr=False)
class RemoteFigure:
    """A figure that the service draws when it is saved or displayed."""

    _connection: Connection
    _path: str
    _sent: dict[str, Any]

    def _request(self, format: FigureFormat) -> dict[str, Any]:
        return {how: fields | {"format": format} for how, fields in self._sent.items()}

    def save(self, path: str | Path) -> None:
        """Write a `.svg`, `.pdf` or `.png` file."""
        self._connection.download(Path(path), self._path, **self._request(format_of(path, get_args(FigureFormat))))

    def _repr_svg_(self) -> str:
        return self._connection.poll(httpx.Response.read, self._path, **self._request("svg")).decode()

    def __repr__(self) -> str:
        return f"<Figure {self._path}>"


class RemoteResource(ABC, Generic[State]):
    """`state` is as last seen. Asking for a result first waits for the work to end."""

    collection: ClassVar[str]
    _warned = False

    def __init__(self, connection: Connection, state: State, progress: bool) -> None:
        self._connection, self.state, self._progress = connection, state, progress
        self.id, self._path = state.id, f"/{self.collection}/{state.id}"

    @abstractmethod
    def _progress_update(self, elapsed: float) -> ProgressUpdate:
        """The state, for the progress bar."""

    @abstractmethod
    def _require_result(self) -> None:
        """Raise the reason if the work has ended with no result."""

    @abstractmethod
    def entries(self) -> Sequence[JobEntry]:
        """The job itself, or the batch's jobs."""

    def _fetch_state(self, method: str, action: str = "", **params: Any) -> Self:
        self.state = self._connection.call(type(self.state), method, self._path + action, params=params)
        return self

    def refresh(self) -> Self:
        return self._fetch_state("GET")

    def cancel(self) -> Self:
        """Stop whatever has not ended. Its chains keep their checkpoints, for `extend`."""
        return self._fetch_state("POST", "/cancel")

    def delete(self) -> None:
        """Remove it from the service, with its draws and results."""
        self._connection.delete(self._path)

    def progress(self) -> str:
        """The state in a line, with the time left if it is known."""
        return str(self._progress_update(0))

    def wait(self, timeout: float = math.inf) -> Self:
        """Show progress until the work ends, and raise the reason if it has no result.

        Fits that did not converge give one `ConvergenceWarning`.
        After `timeout` seconds this raises `TimeoutError`. Neither that nor an interrupt stops the work.
        """
        if not self.state.finished:
            self._watch(timeout)
        self._require_result()
        if not self._warned and (labels := [job.label for job in self.entries() if job.converged is False]):
            self._warned = True
            text = f"Not converged: {listed(labels)} ({self.id}). Do not report these numbers: extend the run first."
            warnings.warn(text, ConvergenceWarning, stacklevel=2)
        return self

    def _watch(self, timeout: float) -> None:
        began, elapsed = time.monotonic(), 0.0
        with display(self._progress) as show:
            while not self.state.finished:
                if elapsed >= timeout:
                    raise TimeoutError(f"{self.id} is still {self.state.status} after {timeout:g} s.")
                show(self._progress_update(elapsed))
                # The answer comes the moment that the work ends, so this sets only how often the bar moves.
                self._fetch_state("GET", wait=min(0.25 + elapsed / 20, 2, timeout - elapsed))
                elapsed = time.monotonic() - began

    @contextmanager
    def cancelled_if_interrupted(self) -> Iterator[Self]:
        try:
            yield self
        except (KeyboardInterrupt, SystemExit):
            try:
                self.state = self._connection.without_retries().call(type(self.state), "POST", f"{self._path}/cancel")
            except ClientError:
                log.warning("%s could not be cancelled, and may still be running.", self.id)
            raise

    def result(self, name: str, **options: Any) -> Any:
        """Any result by its name, with its options."""
        result = served_result(name, batch=self.collection == "batches")
        sent = _sent(result.request.parse(options))
        return self._connection.result(cast(type[Record], result.answer), self._result_path(name), **sent)

    def _result_path(self, name: str) -> str:
        self.wait()
        return f"{self._path}/{name}"

    def table(self, name: str = "estimates", level: float = LEVEL, **options: Any) -> ResultTable:
        """A table, which prints, displays in a notebook, saves itself and becomes a data frame."""
        request = requests.TableRequest.parse({"name": name, "level": level, **options})
        return self._connection.result(ResultTable, self._result_path(f"tables/{name}"), **_sent(request))

    def figure(
        self,
        name: str = "forest",
        level: float = LEVEL,
        exposures: Sequence[str] = (),
        most: int | None = None,
        **options: Any,
    ) -> RemoteFigure:
        """A figure of all exposures, of those that match `exposures`, or of the `most` with the clearest effects."""
        options |= {"name": name, "level": level, "most": most} | ({"exposures": exposures} if exposures else {})
        sent = _sent(requests.FigureRequest.parse(options))
        return RemoteFigure(self._connection, self._result_path(f"figures/{name}"), sent)

    def report(self, path: str | Path, level: float = LEVEL) -> None:
        """Write the report, as one HTML file."""
        request = requests.ReportRequest.parse({"level": level})
        self._connection.download(Path(path), self._result_path("report"), **_sent(request))

    def save(self, folder: str | Path, level: float = LEVEL) -> None:
        """Write the report, every table and figure, the draws, and the spec that repeats them."""
        request = requests.ArchiveRequest.parse({"level": level})
        check_folder(Path(folder))
        with tempfile.TemporaryDirectory(prefix="coexpo-") as scratch:
            archive = Path(scratch, "results.zip")
            self._connection.download(archive, self._result_path("archive"), **_sent(request))
            unpack(archive, folder)
