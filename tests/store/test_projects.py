"""Members, moving datasets, and whose work may be stopped or deleted."""

import pytest

from coexpo_store import audit, batches, datasets, jobs, projects, quotas
from coexpo_store.errors import Forbidden, NotFound, StateConflict
from coexpo_store.jobs import NewJob


@pytest.fixture
def project(store, ada, bo):
    """Ada owns it, and Bo edits."""
    id = store.write(projects.create, ada, "PCBs")
    store.write(projects.set_role, ada, id, "bo", "editor")
    return id


def shared(store, user, project):
    store.write(datasets.move, user, dataset := store.dataset(user), project)
    return dataset


def test_jobs_and_batches_follow_their_dataset_in_and_out(store, ada, bo, project):
    batch = store.batch(ada, 2, dataset := store.dataset(ada))
    store.write(datasets.move, ada, dataset, project)
    assert (
        len(store.read(batches.get, bo, batch).jobs)
        == len(store.read(jobs.page, bo, None, 9, project_id=project).items)
        == 2
    )
    assert store.read(jobs.page, bo, None, 9).items == []
    store.write(datasets.move, ada, dataset, None)
    with pytest.raises(NotFound):
        store.read(batches.get, bo, batch)
    assert store.read(jobs.page, bo, None, 9, dataset_id=dataset).items == []
    assert [entry.action for entry in store.read(audit.latest, 9, "ada")] == [
        "create project",
        "share",
        "upload",
        "move",
        "move",
    ]


def test_nobody_loses_work_to_a_cascade_or_a_move_unawares(store, ada, bo, project):
    his, hers = shared(store, bo, project), shared(store, ada, project)
    store.job(ada, his), store.job(bo, hers)
    for change, arguments, words in [
        (datasets.remove, (ada, hers, True), "1 job of bo"),
        (datasets.remove, (bo, his, True, True), "1 job of ada"),
        (datasets.move, (ada, hers, None), "1 job of bo"),
        (projects.remove, (ada, project), "has datasets"),
    ]:
        with pytest.raises(StateConflict, match=words):
            store.write(change, *arguments)
    with pytest.raises(Forbidden):
        store.write(datasets.move, ada, his, None)
    for dataset in his, hers:
        store.write(datasets.remove, ada, dataset, True, True)
    store.write(projects.remove, ada, project)
    assert store.occupied() == set()


def test_an_editor_stops_and_pays_for_only_their_own(store, ada, bo, project):
    dataset = shared(store, ada, project)
    hers, batch, used = store.job(ada, dataset), store.batch(ada, 1, dataset), store.read(quotas.usage, ada.id)
    his = store.job(bo, dataset)
    assert (store.read(quotas.usage, ada.id), store.read(quotas.usage, bo.id).unfinished_jobs) == (used, 1)
    for change, id in (jobs.cancel, hers), (batches.cancel, batch):
        with pytest.raises(Forbidden):
            store.write(change, bo, id)
    store.write(jobs.cancel, bo, his)
    store.write(jobs.remove, bo, his)


def test_a_removed_member_loses_even_their_own_work_which_stays_and_stops(store, ada, bo, project):
    job = store.job(bo, dataset := shared(store, bo, project))
    store.write(projects.set_role, ada, project, "bo", None)
    assert store.read(jobs.get, ada, job).status == "cancelled"
    assert store.read(datasets.page, bo, None, 9).items == []
    with pytest.raises(NotFound):
        store.job(bo, dataset)


def test_a_project_keeps_an_owner_and_anyone_else_may_leave(store, ada, bo, project):
    for role in None, "editor":
        with pytest.raises(StateConflict, match="needs an owner"):
            store.write(projects.set_role, ada, project, "ada", role)
    with pytest.raises(Forbidden):
        store.write(projects.set_role, bo, project, "bo", "owner")
    store.write(projects.set_role, bo, project, "bo", None)
    assert [member.user for member in store.read(projects.get, ada, project).members] == ["ada"]


def test_a_batch_is_in_one_project(store, ada, project):
    new = [NewJob(store.dataset(ada), label, {}) for label in "ab"]
    store.write(batches.create, store.settings, ada, "batch", new)
    with pytest.raises(StateConflict, match="another dataset"):
        store.write(datasets.move, ada, new[0].dataset_id, project)
    with pytest.raises(StateConflict, match="one project"):
        store.write(batches.create, store.settings, ada, "batch", [*new, NewJob(shared(store, ada, project), "c", {})])
