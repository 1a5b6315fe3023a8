"""A compute process holds one job's data at a time, however large the batch or long the run."""

import gc
import tracemalloc
import weakref

import numpy as np
import pytest

import coexpo
from coexpo.table import read_table
from coexpo_store.queue.outcomes import ResultWritten
from coexpo_store.queue.task_types import JobInput, ResultQuery, ResultTask, SampleTask, SucceededJob
from coexpo_worker.compute import slot
from coexpo_worker.protocol import FetchDraws
from coexpo_worker.tasks import sampling
from coexpo_worker.tasks.job_cache import JobCache
from coexpo_worker.tasks.results import lazy_fits
from tests.support.http import ENDLESS
from tests.support.studies import STUDY_CSV, csv_spec


@pytest.fixture(scope="module")
def fit():
    return coexpo.fit(STUDY_CSV, csv_spec(draws=100))


@pytest.fixture
def cache(tmp_path, fit):
    """A cache with no room to spare."""
    read_table(STUDY_CSV, None).save(table := tmp_path / "table")

    def provide(request):
        if not isinstance(request, FetchDraws):
            return table
        np.save(path := tmp_path / f"{request.job_id}.npy", fit.draws)
        return path

    cache = JobCache(provide, budget=0)
    cache.begin_task(tmp_path)
    return cache


def test_a_walk_over_a_batch_holds_one_fit_in_memory_and_on_disk(cache, fit):
    jobs = [SucceededJob(JobInput(name, "data", csv_spec()), name, fit.summary.model_dump_json()) for name in "abc"]
    fits, loaded = lazy_fits(cache, jobs), []
    for label in "abca":
        loaded += weakref.ref(fits[label].design), weakref.ref(fits[label].draws)
        assert np.array_equal(fits[label].draws, fit.draws)
        assert sum(each() is not None for each in loaded) == 2
        assert [path.stem for path in cache.scratch.glob("*.npy")] == [label]


def test_memory_does_not_grow_with_the_draws_while_sampling(cache, monkeypatch):
    monkeypatch.setattr(sampling, "SLICE_BYTES", 2**18)
    job, checkpoint, peaks = JobInput("job", "data", csv_spec()), None, []
    for _ in range(12):
        if checkpoint and not tracemalloc.is_tracing():  # the first slice loads the kernels
            tracemalloc.start()
        chain = sampling.run(cache, SampleTask(job, 0, checkpoint, ENDLESS, float("inf"))).chain
        checkpoint = chain["checkpoint"]
        peaks.append(tracemalloc.get_traced_memory()[1])
        gc.collect()
    tracemalloc.stop()
    assert chain["draws"] > 40_000
    assert peaks[-1] < peaks[2] + sampling.SLICE_BYTES


def test_a_compute_process_is_replaced_between_tasks_before_small_leaks_add_up(tmp_path, monkeypatch):
    monkeypatch.setattr(slot, "TASKS_PER_PROCESS", 2)
    task, connections = ResultTask(ResultQuery("preview", {"prior": "P1", "exposures": 3}), [], {}), []
    one = slot.Slot(cache_bytes=0)
    try:
        for _ in range(3):
            connections.append(one.start())
            assert isinstance(one.run(task, tmp_path, lambda _: None, lambda: None).outcome, ResultWritten)
        assert [each.closed for each in connections] == [True, True, False]
    finally:
        one.kill()
