"""A job on a service, with the result methods of the library's `Fit`."""

import tempfile
from functools import cached_property
from pathlib import Path

from coexpo.fit_methods import FitMethods
from coexpo.numerics.arrays import Floats
from coexpo.results.export import DrawsFormat
from coexpo.schemas.service import Job, JobEntry
from coexpo.schemas.summary import Summary
from coexpo_client.errors import JobError, input_error
from coexpo_client.progress import ProgressUpdate
from coexpo_client.remote import RemoteResource


def job_error(job: JobEntry) -> Exception:
    """Why a job that has ended has no result."""
    if job.error is None:
        return JobError(f"{job.id} was cancelled. Extend it to go on from where it stopped.")
    return input_error(job.error) if job.error.status == 422 else JobError(f"{job.id} failed. {job.error.detail}")


class RemoteFit(RemoteResource[Job], FitMethods):
    """One job. The service computes each result from the stored draws, with no refit."""

    collection = "jobs"

    def _progress_update(self, elapsed: float) -> ProgressUpdate:
        return ProgressUpdate.of(self.state.progress)

    def entries(self) -> list[JobEntry]:
        return [self.state]

    def _require_result(self) -> None:
        if self.state.status != "succeeded":
            raise job_error(self.state)

    @cached_property
    def summary(self) -> Summary:  # type: ignore[override]
        return self._connection.result(Summary, self._result_path("summary"))

    @cached_property
    def draws(self) -> Floats:
        """Chains x draws x `summary.columns`, downloaded once."""
        import polars as pl

        with tempfile.TemporaryDirectory(prefix="coexpo-") as scratch:
            self.write_draws(path := Path(scratch, "draws.parquet"), "parquet")
            values = pl.read_parquet(path.read_bytes()).select(pl.col(pl.Float64)).to_numpy(order="c", writable=True)
        return values.reshape(-1, self.summary.diagnostics.draws, len(self.summary.columns))

    def write_draws(self, path: Path, format: DrawsFormat) -> None:
        self._connection.download(path, self._result_path("draws"), params={"format": format})

    def extend(
        self,
        *,
        draws: int | None = None,
        target_ess: int | None = None,
        max_draws: int | None = None,
        idempotency_key: str | None = None,
    ) -> "RemoteFit":
        """Start a new job that draws on from this one's chains. This job's numbers do not change.

        With nothing given, a cancelled or failed job resumes, and a successful one doubles its draws.
        """
        body = {"draws": draws, "target_ess": target_ess, "max_draws": max_draws}
        child = self._connection.queue(Job, f"{self._path}/extend", "/jobs", idempotency_key, json=body)
        return RemoteFit(self._connection, child, self._progress)

    def __repr__(self) -> str:
        verdict = {True: ", converged", False: ", NOT CONVERGED", None: ""}[self.state.converged]
        return f"<RemoteFit {self.id} {self.state.label!r}: {self.state.status}{verdict}>"

    def _repr_html_(self) -> str | None:
        return super()._repr_html_() if self.state.status == "succeeded" else None
