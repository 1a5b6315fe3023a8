"""A compute process holds one job's data at a time, however large the batch or long the run."""

import gc
import tracemalloc
import weakref

import numpy as np
import pytest

import coexpo
from coexpo.table import read_table
from coexpo_store.orders import Answer, Finished, Question, Sample, Subject
from coexpo_store.outcomes import Answered
from coexpo_worker import sampling, slot
from coexpo_worker.answering import taking_turns
from coexpo_worker.protocol import NeedDraws
from coexpo_worker.workbench import Workbench
from tests.support.http import ENDLESS, STUDY, spec


@pytest.fixture(scope="module")
def fit():
    return coexpo.fit(STUDY, spec(draws=100))


@pytest.fixture
def bench(tmp_path, fit):
    """A bench with no room to spare."""
    read_table(STUDY, None).save(table := tmp_path / "table")

    def provide(need):
        if not isinstance(need, NeedDraws):
            return table
        np.save(path := tmp_path / f"{need.job_id}.npy", fit.draws)
        return path

    bench = Workbench(provide, budget=0)
    bench.begin(tmp_path)
    return bench


def test_a_walk_over_a_batch_holds_one_fit_in_memory_and_on_disk(bench, fit):
    jobs = [Finished(Subject(name, "data", spec()), name, fit.summary.model_dump_json()) for name in "abc"]
    fits, loaded = taking_turns(bench, jobs, {}), []
    for label in "abca":
        loaded += weakref.ref(fits[label].design), weakref.ref(fits[label].draws)
        assert np.array_equal(fits[label].draws, fit.draws)
        assert sum(each() is not None for each in loaded) == 2
        assert [path.stem for path in bench.scratch.glob("*.npy")] == [label]


def test_memory_does_not_grow_with_the_draws_while_sampling(bench, monkeypatch):
    monkeypatch.setattr(sampling, "SLICE_BYTES", 2**18)
    job, checkpoint, peaks = Subject("job", "data", spec()), None, []
    for _ in range(12):
        if checkpoint and not tracemalloc.is_tracing():  # the first slice loads the kernels
            tracemalloc.start()
        chain = sampling.run(bench, Sample(job, 0, checkpoint, ENDLESS, float("inf"))).chain
        checkpoint = chain["checkpoint"]
        peaks.append(tracemalloc.get_traced_memory()[1])
        gc.collect()
    tracemalloc.stop()
    assert chain["draws"] > 40_000
    assert peaks[-1] < peaks[2] + sampling.SLICE_BYTES


def test_a_compute_process_is_replaced_between_orders_before_small_leaks_add_up(tmp_path, monkeypatch):
    monkeypatch.setattr(slot, "ORDERS_PER_PROCESS", 2)
    order, connections = Answer(Question("preview", {"prior": "P1", "exposures": 3}), [], {}), []
    one = slot.Slot(cache_bytes=0)
    try:
        for _ in range(3):
            connections.append(one.start())
            assert isinstance(one.run(order, tmp_path, lambda _: None, lambda: None).outcome, Answered)
        assert [each.closed for each in connections] == [True, True, False]
    finally:
        one.kill()
