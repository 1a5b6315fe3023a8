"""A batch on a service, with the results that set its fits side by side."""

from collections.abc import Iterator

from coexpo.results.comparison import Comparison
from coexpo.results.ranking import Ranking
from coexpo.results.sensitivity import Sensitivity
from coexpo.schemas.service import UNFINISHED, Batch, Job, JobEntry
from coexpo.schemas.summary import LEVEL
from coexpo.wording import counted, quoted, suggestion
from coexpo_client.fit import RemoteFit, job_error
from coexpo_client.progress import ProgressUpdate
from coexpo_client.remote import RemoteResource

SETTLING_SECONDS = 2


class RemoteBatch(RemoteResource[Batch]):
    """Jobs that were submitted together. Results cover those that succeeded; `unsuccessful` lists the others."""

    collection = "batches"
    _first_fraction = 0.0

    def _progress_update(self, elapsed: float) -> ProgressUpdate:
        state, jobs = self.state, self.state.jobs
        if not elapsed:
            self._first_fraction = state.fraction
        gained = state.fraction - self._first_fraction
        left = elapsed * (1 - state.fraction) / gained if gained > 0 and elapsed > SETTLING_SECONDS else None
        ended = len(jobs) - sum(state.counts.get(status, 0) for status in UNFINISHED)
        detail = f"{ended:,} of {counted(len(jobs), 'job')} done"
        compiling = any(job.progress.phase == "compiling" for job in jobs)
        return ProgressUpdate("compiling" if compiling else state.status, state.fraction, left, detail, compiling)

    def entries(self) -> list[JobEntry]:
        return self.state.jobs

    def _require_result(self) -> None:
        if self.state.jobs and len(self.unsuccessful) == len(self):
            raise job_error(self.state.jobs[0])

    @property
    def unsuccessful(self) -> list[JobEntry]:
        """The jobs that have failed or been cancelled."""
        return [job for job in self.state.jobs if job.finished and job.status != "succeeded"]

    @property
    def converged(self) -> bool:
        """Whether every job succeeded and converged."""
        return bool(self.wait().state.converged)

    @property
    def labels(self) -> list[str]:
        return [job.label for job in self.state.jobs]

    def __len__(self) -> int:
        return len(self.state.jobs)

    def __getitem__(self, label: str) -> RemoteFit:
        if label not in self.labels:
            raise KeyError(f"There is no job {quoted(label)}. {suggestion(label, self.labels, 'labels')}")
        id = self.state.jobs[self.labels.index(label)].id
        return RemoteFit(self._connection, self._connection.call(Job, "GET", f"/jobs/{id}"), self._progress)

    def __iter__(self) -> Iterator[RemoteFit]:
        jobs = {job.id: job for job in self._connection.items(Job, "/jobs", batch_id=self.id)}
        return (RemoteFit(self._connection, jobs[job.id], self._progress) for job in self.state.jobs if job.id in jobs)

    def comparison(self, level: float = LEVEL, maximum_likelihood: bool = True) -> Comparison:
        """Single-exposure and mutually adjusted maximum likelihood, beside the posterior of each fit."""
        return self.result("comparison", level=level, maximum_likelihood=maximum_likelihood)

    def sensitivity(self, level: float = LEVEL) -> Sensitivity:
        """The fits in one table, and the exposures whose conclusion is not the same in all."""
        return self.result("sensitivity", level=level)

    def ranking(self) -> Ranking:
        """Fits of the same rows, from the best leave-one-out predictive accuracy to the worst."""
        return self.result("ranking")

    def __repr__(self) -> str:
        counts = ", ".join(f"{count:,} {status}" for status, count in self.state.counts.items() if count)
        verdict = ", NOT ALL CONVERGED" * any(job.converged is False for job in self.state.jobs)
        return f"<RemoteBatch {self.id} {self.state.label!r}: {counts}{verdict}>"

    def _repr_html_(self) -> str | None:
        return self.comparison(maximum_likelihood=False)._repr_html_() if self.state.status == "succeeded" else None
