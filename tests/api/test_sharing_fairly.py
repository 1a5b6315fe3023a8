"""No user's requests can take the API process, the slots or the memory from another."""

import asyncio
import json
import socket
from contextlib import ExitStack, contextmanager

import psutil
import pytest

from coexpo import limits
from coexpo_api.turns import Turns, caller
from tests.support.http import ENDLESS, ended, fitted, ok, problem, submit, upload
from tests.support.servers import Redis, Site, eventually, is_gone
from tests.support.studies import csv_spec
from tests.support.worst import heavy_batch, large_sets, wide_table


@contextmanager
def unanswered(server, request):
    """Send a request, and hang up on leaving."""
    head = [f"{request.method} {request.url.raw_path.decode()} HTTP/1.1", *map(": ".join, request.headers.items())]
    with socket.create_connection(("127.0.0.1", server.port)) as connection:
        connection.sendall("\r\n".join([*head, "", ""]).encode() + request.read())
        yield


def helpers(server):
    return [child for child in psutil.Process(server.popen.pid).children() if "coexpo_api.helper" in _command(child)]


def _command(process):
    try:
        return process.cmdline()
    except psutil.Error:
        return []


def test_users_alternate_however_many_requests_each_has():
    turns, order = Turns(each=1, total=1), []

    async def request(user):
        caller.set(user)
        async with turns.take():
            order.append(user)
            await asyncio.sleep(0)

    async def crowd():
        await asyncio.gather(*map(request, [1, 1, 1, 1, 2, 2]))

    asyncio.run(crowd())
    assert order == [1, 2, 1, 2, 1, 1]


def test_a_heavy_batch_is_screened_elsewhere_and_only_while_its_sender_waits(tmp_path):
    with Site(tmp_path).server() as server:
        hog, other = server.client(server.new_key()), server.client(server.new_key())
        body = heavy_batch(ok(upload(hog, wide_table()))["id"], 500)
        with unanswered(server, hog.build_request("POST", "/v1/batches", json=body)):
            [helper] = eventually(lambda: helpers(server))
            helper.suspend()
            fitted(other, csv_spec(draws=100))
        eventually(lambda: is_gone(helper))
        assert ok(hog.get("/v1/jobs"))["items"] == []


def test_a_helper_answers_and_refuses_as_the_api_process_does(client):
    body = {"dataset_id": ok(upload(client))["id"], "spec": csv_spec(draws=100)}

    def post(route, body, padding):
        content = json.dumps(body) + padding * " "
        return client.post(route, content=content, headers={"Content-Type": "application/json", "Idempotency-Key": "k"})

    wrong = body | {"spec": csv_spec() | {"outcome": "yy"}}, body | {"label": ""}, body | {"dataset_id": "ds_0"}
    for route, each in [("/v1/jobs", body), ("/v1/checks", body), *(("/v1/jobs", each) for each in wrong)]:
        small, large = (post(route, each, padding) for padding in (0, limits.SPEC_BYTES // 2))
        assert small.status_code == large.status_code
        assert small.json() == large.json() or small.json()["id"] == large.json()["id"]


def test_a_long_poll_ends_when_its_sender_hangs_up(server, client):
    job = submit(client, csv_spec(draws=ENDLESS, chains=1, kernel="gibbs"))

    def logged():
        return [json.loads(line) for line in server.log.read_text().splitlines() if "hung-up" in line]

    with unanswered(
        server, client.build_request("GET", f"/v1/jobs/{job}?wait=600", headers={"X-Request-ID": "hung-up"})
    ):
        pass
    assert eventually(logged)[0]["status"] == 499
    ok(client.post(f"/v1/jobs/{job}/cancel"))


@pytest.mark.long
def test_a_user_who_holds_every_slot_gives_one_up(tmp_path):
    with Site(tmp_path).server() as server:
        hog, other = server.client(server.new_key()), server.client(server.new_key())
        job = fitted(hog, csv_spec(draws=100))
        frozen = eventually(lambda: fitted(hog, csv_spec()) and len(found := server.compute_processes()) == 2 and found)
        for process in frozen:  # so the reports last as long as need be
            process.suspend()
        for level in 0.8, 0.9:
            assert hog.get(f"/v1/jobs/{job}/report", params={"level": level, "wait": 0}).status_code == 202
        eventually(lambda: "coexpo_steps_running 2" in hog.get("/metrics").text)
        fitted(other, csv_spec(draws=100))
        assert sum(map(is_gone, frozen)) == 1
        ok(hog.post(f"/v1/jobs/{job}/cancel"))
        eventually(lambda: all(map(is_gone, frozen)))


def test_large_matched_sets_are_refused_before_any_sampling(tmp_path):
    with Site(tmp_path, slot_memory="500MB").server() as server:
        client, (table, spec) = server.client(server.new_key()), large_sets()
        job = ended(client, submit(client, spec, ok(upload(client, table))["id"]))
        assert (job["error"]["errors"][0]["code"], job["progress"]["draws"]) == ("not_enough_memory", 0)
        assert "make that column a covariate" in job["error"]["detail"]


def test_work_that_passes_the_memory_of_a_slot_is_stopped(tmp_path):
    with Site(tmp_path, slot_memory="20MB").server() as server:
        refused = server.client(server.new_key()).post("/v1/priors/figure", json={"prior": "SP2", "exposures": 18})
        assert problem(refused, 403)["code"] == "not_enough_memory"


def test_api_processes_share_one_rate_limit_and_outlast_redis(tmp_path):
    with ExitStack() as stack:
        redis = stack.enter_context(Redis(tmp_path))
        site = Site(tmp_path, broker_url=redis.url, requests_per_minute=6)
        servers = [stack.enter_context(site.server()) for _ in range(2)]
        key = site.new_key()
        statuses = [client.get("/v1/me").status_code for client in 4 * [server.client(key) for server in servers]]
        assert statuses == 6 * [200] + 2 * [429]
        redis.kill()
        ok(servers[0].client(site.new_key()).get("/v1/me"))
