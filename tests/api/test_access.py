"""Every route as nobody, a stranger, a removed member, a viewer and an editor."""

import re

import pytest

from tests.support.http import ended, ok, problem, upload
from tests.support.studies import REQUIRED_OPTIONS, csv_spec

OPEN = {"/health", "/health/ready"}
ABOUT_NOTHING_SHARED = re.compile(
    r"GET /v1/(\w+|admin/.*)|DELETE /v1/keys/.*|POST /v1/(priors/\w+|keys|projects|datasets(/example)?)"
    r"|GET /(health.*|metrics)"
)
OWNERS_ONLY = re.compile(r"DELETE .*|POST .*/(members|move)")
EDITORS_TOO = re.compile(
    r"POST /v1/(jobs|batches|checks|.*/extend|.*/combine)|GET .*/(draws|archive|surface|group_estimates)"
)


@pytest.fixture(scope="module")
def people(server):
    return {name: server.client(server.new_key()) for name in ("owner", "editor", "viewer", "removed", "stranger")}


def name_of(client):
    return ok(client.get("/v1/me"))["user"]


@pytest.fixture(scope="module")
def ids(people):
    """The owner's work in a project."""
    owner = people["owner"]
    ids = {"datasets": ok(upload(owner))["id"], "projects": ok(owner.post("/v1/projects", json={"name": "PCBs"}))["id"]}
    fit = {"dataset_id": ids["datasets"], "spec": csv_spec("SP2", draws=100)}
    ids["jobs"] = ok(owner.post("/v1/jobs", json=fit))["id"]
    owner.post(f"/v1/datasets/{ids['datasets']}/move", json={"project_id": ids["projects"]}).raise_for_status()
    ids["batches"] = ok(owner.post("/v1/batches", json=fit | {"grid": {"priors": ["P1", "SP2"]}}))["id"]
    assert [ended(owner, ids[kind], kind)["status"] for kind in ("jobs", "batches")] == 2 * ["succeeded"]
    members = f"/v1/projects/{ids['projects']}/members"
    for name, role in {"editor": "editor", "viewer": "viewer", "removed": "owner"}.items():
        ok(owner.post(members, json={"user": name_of(people[name]), "role": role}))
    ok(people["removed"].get(f"/v1/jobs/{ids['jobs']}/estimates"))
    owner.delete(members, params={"user": name_of(people["removed"])}).raise_for_status()
    return ids


@pytest.fixture(scope="module")
def requests(people, ids):
    """For each operation in the OpenAPI document, a request that is valid for the owner."""
    fit, member = {"dataset_id": ids["datasets"], "spec": csv_spec("SP2", draws=100)}, name_of(people["stranger"])
    bodies = {"jobs": fit, "checks": fit, "batches": fit | {"grid": {"priors": ["P1"]}}, **REQUIRED_OPTIONS}
    bodies |= {"members": {"user": member, "role": "owner"}, "move": {"project_id": None}}
    bodies["combine"] = {"datasets": 2 * [ids["datasets"]]}
    names, found = {"figures": "forest", "tables": "comparison"}, {}
    for template, operations in ok(people["owner"].get("/openapi.json"))["paths"].items():
        words = template.split("/")
        path = template.format(id=ids.get([*words, ""][2]), name=names.get(words[-2]))
        for method, operation in operations.items():
            known = {each["name"] for each in operation.get("parameters", [])}
            query = {"wait": 0, "user": member} | REQUIRED_OPTIONS.get(words[-1], {})
            request = {"method": method, "url": path, "params": {k: v for k, v in query.items() if k in known}}
            found[f"{method.upper()} {template}"] = (
                request | {"json": bodies.get(words[-1], {})} if method == "post" else request
            )
    return found


@pytest.fixture(scope="module")
def shared(requests):
    found = {route: request for route, request in requests.items() if not ABOUT_NOTHING_SHARED.fullmatch(route)}
    assert len(found) > 50
    return found


@pytest.mark.parametrize("key", [None, "cx_00000000_wrong"])
def test_nobody_gets_in_without_a_valid_key(server, requests, key):
    nobody = server.client(key)
    for route, request in requests.items():
        response = nobody.request(**request)
        if route.split()[1] in OPEN:
            assert response.is_success
        else:
            problem(response, 401)
            assert response.headers["www-authenticate"] == "Bearer"


@pytest.mark.parametrize("name", ["stranger", "removed"])
def test_one_who_is_no_member_finds_nothing_and_changes_nothing(people, ids, shared, name):
    lists = [f"/v1/{kind}{query}" for kind in ids for query in ("", f"?project_id={ids['projects']}")]
    lists += [f"/v1/jobs?dataset_id={ids['datasets']}", f"/v1/jobs?batch_id={ids['batches']}"]
    before, client = [ok(people["owner"].get(path)) for path in lists], people[name]
    for route, request in shared.items():
        assert "There is no such" in problem(client.request(**request), 404)["detail"], route
    problem(client.get("/v1/models", params={"dataset_id": ids["datasets"]}), 404)
    assert [path for path in lists if ok(client.get(path))["items"]] == []
    assert [ok(people["owner"].get(path)) for path in lists] == before
    assert ok(client.get("/v1/me"))["stored_bytes"] == 0


@pytest.mark.parametrize("role", ["viewer", "editor"])
def test_a_member_may_do_what_the_role_allows_and_no_more(people, ids, shared, role):
    client = people[role]
    for route, request in shared.items():
        response = client.request(**request)
        if OWNERS_ONLY.fullmatch(route) or (role == "viewer" and EDITORS_TOO.fullmatch(route)):
            assert problem(response, 403)["code"] == "forbidden", route
        else:
            assert response.is_success or response.json()["errors"][0]["code"] == "not_applicable", (
                route,
                response.text,
            )
    for kind in "jobs", "batches":  # stops the results that were asked for
        ok(client.post(f"/v1/{kind}/{ids[kind]}/cancel"))
    for kind, id in ids.items():
        assert id in [each["id"] for each in ok(client.get(f"/v1/{kind}?project_id={ids['projects']}"))["items"]]


def test_a_viewer_gets_no_line_for_each_person_as_a_table_either(people, ids):
    for kind in "jobs", "batches":
        path = f"/v1/{kind}/{ids[kind]}/tables/surface"
        assert len(ok(people["editor"].get(path))["rows"]) >= 120
        problem(people["viewer"].get(path, params={"format": "csv"}), 403)
        problem(people["viewer"].post(path, json={}), 403)


def test_a_viewer_gets_no_cell_from_a_description_or_a_refusal(people, ids):
    owner, rows = people["owner"], b"".join(b"%d,%d.5,%d\n" % (n % 2, n % 7, n) for n in range(30))
    dataset = ok(upload(owner, b"y,x1,keep\n" + rows + b"1,Smithers,1\n"))["id"]
    owner.post(f"/v1/datasets/{dataset}/move", json={"project_id": ids["projects"]}).raise_for_status()
    spec = {"outcome": "y", "exposures": ["x1"], "filter": [{"column": "keep", "at_least": 1}]}
    batch = ended(
        owner, ok(owner.post("/v1/batches", json={"dataset_id": dataset, "jobs": [{"spec": spec}]}))["id"], "batches"
    )
    job = f"jobs/{batch['jobs'][0]['id']}"
    for path in f"datasets/{dataset}", job, f"{job}/summary", f"jobs?dataset_id={dataset}", f"batches/{batch['id']}":
        assert ["Smithers" in people[role].get(f"/v1/{path}").text for role in ("editor", "viewer")] == [True, False], (
            path
        )
    assert ok(people["viewer"].get(f"/v1/datasets/{dataset}"))["columns"] == []


def test_keys_and_the_overview_are_for_their_owners_and_administrators(server, people):
    [key] = ok(people["owner"].get("/v1/keys"))["items"]
    for name in "stranger", "removed", "viewer", "editor":
        problem(people[name].delete(f"/v1/keys/{key['id']}"), 404)
        problem(people[name].post("/v1/keys", json={"label": "another"}), 403)
        problem(people[name].get("/v1/admin/overview"), 403)
    overview = ok(server.client(server.new_key("local")).get("/v1/admin/overview"))
    assert name_of(people["owner"]) in [each["user"] for each in overview["people"]]
