"""Leases, fencing, fairness, and the path of a job."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from coexpo_store import draws, jobs, quotas
from coexpo_store.errors import StateConflict
from coexpo_store.jobs import NewJob
from coexpo_store.queue import commits, steps
from coexpo_store.queue.outcomes import Abandoned, Continued, Died


def stored_draws(store, job):
    draws.save(store.database, job, store.folder / "draws")
    return np.load(store.folder / "draws").tolist()


def expected_draws(chains, length):
    return [[[chain, draw] for draw in range(length)] for chain in range(chains)]


def sweep(store):
    for lease in store.read(steps.expired_leases):
        store.write(commits.release_if_expired, lease)


def test_a_job_goes_through_rounds_until_a_review_ends_it(store, ada):
    job = store.job(ada)
    assert [store.step(at_once=4).kind for _ in range(7)] == ["prepare"] + 6 * ["chain"]
    review = store.claim()
    assert (review.kind, store.claim()) == ("review", None)
    store.commit(review, Continued(13))
    assert store.read(jobs.get, ada, job).progress.fraction == pytest.approx(10 / 13, abs=0.01)
    assert [lease.kind for lease in store.drain()] == ["chain", "chain", "review"]
    finished = store.read(jobs.get, ada, job)
    assert (finished.status, finished.converged, finished.progress.fraction) == ("succeeded", True, 1)
    assert stored_draws(store, job) == expected_draws(2, 13)


def test_long_chains_are_put_together_in_order(store, ada):
    job = store.job(ada)
    store.drain(chains=3, target=10_001, at_once=6000)
    assert stored_draws(store, job) == expected_draws(3, 10_001)


def test_a_slice_that_runs_twice_commits_once(store, ada):
    job = store.job(ada)
    store.step(chains=1)
    paused = store.claim(seconds=-1)
    stale = store.outcome(paused, at_once=3)
    sweep(store)
    fresh = store.claim()
    assert not store.commit(paused, stale)
    outcome = store.outcome(fresh, at_once=7)
    assert store.commit(fresh, outcome)
    assert not store.commit(fresh, outcome)
    store.drain()
    assert stored_draws(store, job) == expected_draws(1, 10)


def test_a_heartbeat_saves_a_lease_that_the_sweeper_has_already_seen(store, ada):
    store.job(ada)
    lease = store.claim(seconds=-1)
    assert store.read(steps.expired_leases) == [lease]
    assert store.write(steps.heartbeat, "worker", 1, [lease.token, "lost"], 60) == {lease.token}
    store.write(commits.release_if_expired, lease)
    assert store.claim() is None


def test_chains_that_end_together_queue_one_review(store, ada):
    store.job(ada)
    store.step(chains=8)
    together = threading.Barrier(8)

    def finish(lease):
        outcome = store.outcome(lease)
        together.wait()
        return store.commit(lease, outcome)

    with ThreadPoolExecutor(8) as pool:
        leases = list(pool.map(lambda _: store.claim(), range(8)))
        assert sorted(lease.chain for lease in leases) == list(range(8))
        assert all(pool.map(finish, leases))
    assert [lease.kind for lease in store.drain()] == ["review"]


def test_a_step_that_keeps_dying_fails_its_job_alone(store, ada):
    doomed, other = store.job(ada), store.job(ada)
    for _ in range(commits.MAX_DEATHS):
        store.commit(store.claim(), Died("its process was ended by SIGKILL"))
    store.drain()
    assert "SIGKILL" in store.read(jobs.get, ada, doomed).error.detail
    assert store.read(jobs.get, ada, other).status == "succeeded"


def test_lapsed_leases_count_as_deaths(store, ada):
    job = store.job(ada)
    for _ in range(commits.MAX_DEATHS):
        store.claim(seconds=-1)
        sweep(store)
    assert "stopped answering" in store.read(jobs.get, ada, job).error.detail


def test_progress_forgives_deaths_and_a_clean_stop_is_none(store, ada):
    job = store.job(ada)
    store.step(chains=1)
    for _ in range(2):
        for outcome in (commits.MAX_DEATHS - 1) * [Died("killed"), Abandoned()]:
            store.commit(store.claim(), outcome)
        store.step(at_once=5)
    store.drain()
    assert store.read(jobs.get, ada, job).status == "succeeded"


def test_users_take_turns_whatever_their_backlog(store, ada, bo):
    store.batch(ada, 50)
    store.step()
    store.job(bo)
    assert [store.step().user_id for _ in range(8)] == 4 * [bo.id, ada.id]


def test_the_user_with_fewest_running_steps_goes_first(store, ada, bo):
    store.batch(ada, 10)
    for _ in range(3):
        store.claim()
    store.batch(bo, 10)
    assert [store.claim().user_id for _ in range(4)] == [bo.id, bo.id, bo.id, ada.id]


def test_a_users_new_job_passes_their_own_batch_and_long_job(store, ada):
    store.job(ada)
    store.step(seconds=100, chains=1)
    store.batch(ada, 5)
    quick = store.job(ada)
    assert [store.step().job_id for _ in range(4)] == 4 * [quick]


def test_slots_keep_to_their_own_jobs_until_there_are_no_others(store, ada):
    store.batch(ada, 2)
    store.step(chains=3)
    first, second = store.claim(), store.claim()
    assert (first.kind, second.kind) == ("chain", "prepare")
    store.commit(second, store.outcome(second, chains=1))
    store.commit(first, store.outcome(first))
    assert [store.claim(loaded=second.job_id).job_id for _ in range(3)] == [second.job_id, first.job_id, first.job_id]


def test_only_idle_slots_are_woken(store, ada):
    store.batch(ada, 5)
    assert store.read(steps.slots_to_wake) == 0
    store.write(steps.heartbeat, "worker", 3, [], 60)
    store.claim()
    assert store.read(steps.slots_to_wake) == 2
    store.write(steps.remove_worker, "worker")
    assert (store.read(steps.slots_to_wake), len(store.read(steps.expired_leases))) == (0, 1)


def test_cancelling_fences_the_running_slice_and_extending_resumes(store, ada):
    job = store.job(ada)
    store.step(), store.step(at_once=4)
    running = store.claim()
    outcome = store.outcome(running)
    dataset = store.read(jobs.get, ada, job).dataset_id
    with pytest.raises(StateConflict, match="still"):
        store.write(jobs.extend, store.settings, ada, job, NewJob(dataset, "P2", {}), None)
    store.write(jobs.cancel, ada, job)
    assert not store.commit(running, outcome)
    child = store.write(jobs.extend, store.settings, ada, job, NewJob(dataset, "P2", {}), None)
    store.write(jobs.remove, ada, job)
    store.drain(target=99)  # the spec is unchanged, so the parent's target stands
    assert stored_draws(store, child) == expected_draws(2, 10)


def test_extending_leaves_the_parent_as_it_was(store, ada):
    job = store.job(ada)
    store.drain()
    before = store.read(jobs.get, ada, job)
    child = store.write(jobs.extend, store.settings, ada, job, NewJob(before.dataset_id, "P2", {"draws": 25}), None)
    store.drain(target=25)
    store.write(jobs.cancel, ada, job)
    assert store.read(jobs.get, ada, job) == before
    assert (stored_draws(store, job), stored_draws(store, child)) == (expected_draws(2, 10), expected_draws(2, 25))


def test_a_job_fails_at_its_time_quota(store, ada):
    store.configure(quota_job_seconds=10)
    job = store.job(ada)
    assert len(store.drain(seconds=4, at_once=1)) == 3
    assert "limit of 10 seconds" in store.read(jobs.get, ada, job).error.detail
    assert store.read(quotas.usage, ada.id).compute_seconds == 12


def test_the_end_of_a_job_is_announced(store, ada):
    heard = []
    done = threading.Event()
    with store.database.subscribed(lambda subject: (heard.append(subject), done.set())):
        ended = []
        while not done.wait(0.05 * bool(ended)):  # PostgreSQL's listener takes a moment to connect
            assert len(ended) < 200
            ended.append(store.job(ada))
            store.drain()
    assert heard[0] in ended


def test_only_the_newest_step_gives_way_and_only_to_a_user_with_two_fewer(store, ada, bo):
    store.batch(ada, 3)
    leases = [store.claim(), store.claim()]

    def giving_way():
        return [store.read(steps.should_give_way, lease) for lease in leases]

    assert giving_way() == [False, False]
    store.batch(bo, 2)
    assert giving_way() == [False, True]
    store.claim()
    assert giving_way() == [False, False]
