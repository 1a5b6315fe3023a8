"""Keys, ownership, paging, idempotency, quotas, deletion, retention, stored formats and migrations."""

import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays
from sqlalchemy import select, update

from coexpo.errors import InputError
from coexpo_migrations.runner import migrate
from coexpo_store import (
    accounts,
    audit,
    batches,
    codec,
    datasets,
    files,
    jobs,
    quotas,
    results,
    retention,
    scratch,
    tables,
)
from coexpo_store.errors import NotFound, ProblemError, StateConflict, StorageUnavailable
from coexpo_store.jobs import NewJob
from coexpo_store.ownership import Idempotency
from coexpo_store.queue.outcomes import Failed, ResultWritten
from coexpo_store.queue.task_types import ResultQuery
from coexpo_store.quotas import time_exceeded


def answer(store, user, query):
    store.write(results.enqueue, store.settings, user, query)
    (store.folder / "result").write_bytes(b"answer")
    assert store.commit(store.claim(), ResultWritten(store.folder / "result"))


def test_the_migrations_equal_the_tables(store):
    assert not migrate(store.database)
    with store.database.read() as db:
        assert compare_metadata(MigrationContext.configure(db), tables.metadata) == []


def test_keys_are_hashed_and_can_expire_or_be_revoked(store):
    key = store.write(accounts.create_key, "ada", days=1)
    [listed] = store.read(accounts.list_keys)
    with store.database.read() as db:
        assert key[-20:] not in repr([db.execute(select(table)).all() for table in (tables.keys, tables.audit)])
    assert store.read(accounts.authenticate, key[:-1]) is None
    for change, arguments, works in [
        (accounts.expire_key, [-1], False),
        (accounts.expire_key, [5], True),
        (accounts.revoke_key, [], False),
        (accounts.expire_key, [5], False),
    ]:
        store.write(change, listed.id, *arguments)
        assert bool(store.read(accounts.authenticate, key)) == works


def test_nobody_can_submit_to_anothers_dataset_even_within_a_batch(store, ada, bo):
    new = [NewJob(store.dataset(bo), "own", {}), NewJob(store.dataset(ada), "other", {})]
    with pytest.raises(NotFound):
        store.write(batches.create, store.settings, bo, "batch", new)
    assert store.occupied() == {"datasets", "dataset_chunks"}


def test_pages_list_each_job_once_newest_first(store, ada, bo):
    batch = store.read(batches.get, ada, store.batch(ada, 7))
    assert [job.label for job in batch.jobs] == [f"job {number}" for number in range(7)]
    seen, cursor = [], None
    for _ in range(3):
        page = store.read(jobs.page, ada, cursor, 3)
        seen, cursor = seen + [job.id for job in page.items], page.next_cursor
    assert (seen, cursor) == ([job.id for job in reversed(batch.jobs)], None)
    assert store.read(jobs.page, bo, None, 10).items == []


def test_racing_requests_with_one_key_create_one_job(store, ada, bo):
    dataset = store.dataset(ada)
    with ThreadPoolExecutor(6) as pool:
        [job] = set(pool.map(lambda _: store.job(ada, dataset, Idempotency("key", "same")), range(6)))
    with pytest.raises(InputError, match="different request"):
        store.job(ada, dataset, Idempotency("key", "other"))
    assert store.job(bo, key=Idempotency("key", "same")) != job


def test_quotas_refuse_the_whole_request_and_free_up_again(store, ada, bo):
    store.configure(quota_jobs=3, quota_bytes=1000)
    dataset = store.dataset(ada, 600 * b"x")
    with pytest.raises(ProblemError, match=r"quota of 1\.0 KB"):
        store.dataset(ada, 600 * b"x")
    batch = store.batch(ada, 2, dataset)
    with pytest.raises(ProblemError, match="quota of 3"):
        store.batch(ada, 2, dataset)
    assert len(store.read(batches.page, ada, None, 10).items) == 1
    store.batch(bo, 3)
    store.write(batches.cancel, ada, batch)
    store.batch(ada, 3, dataset)


def test_a_batch_has_one_status(store, ada):
    batch = store.batch(ada, 3)
    assert store.read(batches.entry, ada, batch).status == "queued"
    store.commit(store.claim(), Failed(time_exceeded(store.settings)))
    with pytest.raises(StateConflict, match="still running"):
        store.read(batches.require_results, ada, batch)
    for _ in range(4):
        store.step()
    store.write(batches.cancel, ada, batch)
    ended = store.read(batches.get, ada, batch)
    assert (ended.status, ended.converged) == ("failed", None)
    assert [job.status for job in ended.jobs] == ["failed", "succeeded", "cancelled"]


@pytest.mark.parametrize("size", [0, 5, codec.CHUNK_BYTES, codec.CHUNK_BYTES + 1])
def test_a_file_comes_back_whole(store, ada, size):
    content = np.random.default_rng(size).bytes(size)
    assert b"".join(files.read(store.database, tables.dataset_chunks, store.dataset(ada, content))) == content


def test_a_file_deleted_midway_is_an_error_and_not_a_short_file(store, ada):
    dataset = store.dataset(ada, bytes(codec.CHUNK_BYTES + 1))
    pieces = files.read(store.database, tables.dataset_chunks, dataset)
    next(pieces)
    store.write(datasets.remove, ada, dataset, False)
    with pytest.raises(NotFound):
        next(pieces)


@given(arrays(np.float64, array_shapes(min_dims=2, max_dims=2)))
def test_draws_are_stored_bit_for_bit(draws):
    [chunk] = codec.encode(draws.T, 0).values()
    assert codec.decode(chunk).tobytes() == draws.T.tobytes()


def test_deleting_a_dataset_under_running_jobs_leaves_nothing(store, ada):
    dataset = store.dataset(ada, 50 * b"a private cell")
    batch = store.batch(ada, 2, dataset)
    store.drain()
    answer(store, ada, ResultQuery("comparison", {}, batch_id=batch))
    answer(store, ada, ResultQuery("check", {}, dataset_id=dataset))
    store.job(ada, dataset), store.step(), store.step(at_once=2)
    running = store.claim()
    outcome = store.outcome(running)
    assert len(store.occupied()) == 10
    with pytest.raises(StateConflict, match="set cascade: true"):
        store.write(datasets.remove, ada, dataset, False)
    store.write(datasets.remove, ada, dataset, True)
    store.database.erase_deleted()
    assert not store.commit(running, outcome)
    assert store.occupied() == set()
    assert not any(b"a private cell" in file.read_bytes() for file in store.settings.home.iterdir())
    entries = store.read(audit.latest, 100, "ada")
    assert [entry.action for entry in entries] == ["upload"] + 5 * ["delete"]


def test_a_result_is_computed_once_and_goes_when_its_batch_changes(store, ada):
    batch = store.batch(ada, 2)
    store.drain()
    query = ResultQuery("comparison", {"level": 0.9}, batch_id=batch)
    answer(store, ada, query)
    store.write(results.enqueue, store.settings, ada, query)
    assert store.claim() is None
    assert store.read(results.find, ada, query).finished
    store.write(jobs.remove, ada, store.read(batches.get, ada, batch).jobs[0].id)
    assert store.read(results.find, ada, query) is None


def test_retention_spares_what_is_recent_running_or_part_of_a_live_batch(store, ada):
    store.dataset(ada)
    old = store.job(ada)
    store.drain()
    live = store.batch(ada, 2)
    for _ in range(4):
        store.step()
    with store.database.write() as tx:
        tx.execute(update(tables.datasets).values(created_at=0))
        tx.execute(update(tables.jobs).filter_by(status="succeeded").values(finished_at=1))
    store.dataset(ada)
    assert retention.purge(store.database, 30, dry_run=True) == retention.purge(store.database, 30) == (1, 2)
    assert len(store.read(batches.get, ada, live).jobs) == len(store.read(datasets.page, ada, None, 9).items) == 2
    assert store.read(audit.latest, 1, subject=old)[0].actor == audit.RETENTION


def test_only_scratch_folders_that_nobody_holds_are_removed(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with scratch.folder() as held:
        orphan = shutil.copytree(held.parent, f"{held.parent}-left")
        scratch.remove_orphans()
        assert (held.exists(), Path(orphan).exists()) == (True, False)
    assert not held.exists()


def test_the_databases_own_report_of_a_full_disk_is_a_passing_fault(store, ada):
    def fill(tx):
        audit.record(tx, "ada", "upload", "half done")
        if not store.database.is_sqlite:
            tx.exec_driver_sql("DO $$ BEGIN RAISE disk_full; END $$")
        tx.exec_driver_sql("PRAGMA max_page_count=1")
        audit.record(tx, "ada", "upload", 10**6 * "x")

    with pytest.raises(StorageUnavailable) as caught:
        store.write(fill)
    store.database.close()  # SQLite's cap lasts as long as its connection
    assert "full" in caught.value.cause
    assert store.read(audit.latest, 9, "ada") == []


def stored(store, user):
    return store.read(quotas.usage, user.id).stored_bytes


def test_requests_and_results_are_counted_before_they_are_stored(store, ada):
    dataset = store.dataset(ada)
    store.configure(quota_bytes=stored(store, ada) + 5000)
    with pytest.raises(ProblemError, match="quota"):
        store.write(results.enqueue, store.settings, ada, ResultQuery("check", {"a": 6000 * "x"}, dataset))
    queries = [ResultQuery("check", {"a": number}, dataset) for number in range(3)]
    for query in queries:
        store.write(results.enqueue, store.settings, ada, query)
    (store.folder / "result").write_bytes(bytes(3000))
    for lease in [store.claim() for _ in queries]:
        store.commit(lease, ResultWritten(store.folder / "result"))
    codes = [(store.read(results.find, ada, query).error or {}).get("code", "") for query in queries]
    assert sorted(codes) == ["", "storage_quota", "storage_quota"]
    assert stored(store, ada) <= store.settings.quota_bytes


def test_small_jobs_and_extensions_cannot_pass_the_quota(store, ada):
    parent = store.job(ada, dataset := store.dataset(ada))
    store.drain(target=500, at_once=100)
    store.configure(quota_bytes=int(1.5 * stored(store, ada)))
    with pytest.raises(ProblemError, match="quota"):
        store.write(jobs.extend, store.settings, ada, parent, NewJob(dataset, "P2", {}), None)
    batch = store.batch(ada, 5, dataset)
    store.drain(target=500, at_once=100)
    assert {job.error.code for job in store.read(batches.get, ada, batch).jobs} == {"storage_quota"}
    assert stored(store, ada) <= store.settings.quota_bytes


def test_a_result_that_nobody_wants_loses_its_lease(store, ada):
    for seconds in -1, 60:
        store.write(results.enqueue, store.settings, ada, ResultQuery("preview", {"a": seconds}), seconds)
    leases = [store.claim(), store.claim()]
    assert store.read(results.any_unwanted)
    store.write(results.drop_unwanted)
    assert [store.commit(lease, Failed(time_exceeded(store.settings))) for lease in leases] == [False, True]


def test_large_specs_make_short_pages_that_miss_nothing(store, ada):
    new = 5 * [NewJob(store.dataset(ada), "P2", {"a": jobs.PAGE_BYTES // 2 * "x"})]
    store.write(batches.create, store.settings, ada, "batch", new)
    pages = [store.read(jobs.page, ada, None, 50)]
    while cursor := pages[-1].next_cursor:
        pages.append(store.read(jobs.page, ada, cursor, 50))
    assert [len(page.items) for page in pages] == [2, 2, 1]
