"""The client against a real service, through a proxy that misbehaves as told."""

import logging
import signal
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from coexpo_client import Client, ClientError, InputError, ServiceError, Unreachable
from tests.support.servers import PATIENCE, free_port
from tests.support.studies import STUDY_CSV, csv_spec

SPEC = csv_spec("SP2", seed=7)
FORWARDED = ("authorization", "content-type", "idempotency-key")


@pytest.fixture
def proxy(server):
    """Its `faults` are (method, end of the path, what to do), and each happens once."""
    upstream = server.client()

    class Handler(BaseHTTPRequestHandler):
        def relay(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            path = self.path.partition("?")[0]
            fault = next((f for f in listener.faults if f[0] == self.command and path.endswith(f[1])), None)
            action = listener.faults.pop(listener.faults.index(fault))[2] if fault else None
            if isinstance(action, tuple):
                status, headers, content = action
            else:
                sent = {name: self.headers[name] for name in FORWARDED if name in self.headers}
                answer = upstream.request(self.command, self.path, content=body, headers=sent)
                status, headers, content = answer.status_code, {}, answer.content
            if action == "interrupt":
                signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)
                listener.interrupted.wait(PATIENCE)
            if action in ("lose", "interrupt"):
                return
            self.send_response_only(status)
            for name, value in {**headers, "Content-Length": len(content)}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content[: len(content) // 2] if action == "cut" else content)

        do_GET = do_POST = do_DELETE = relay

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as listener:
        listener.faults, listener.interrupted = [], threading.Event()
        threading.Thread(target=listener.serve_forever, args=(0.01,), daemon=True).start()
        with Client(f"http://127.0.0.1:{listener.server_port}", server.new_key(), progress=False) as listener.client:
            yield listener
        listener.shutdown()


def test_lost_answers_create_and_delete_once(proxy, tmp_path):
    proxy.faults += [("POST", "/datasets", "lose"), ("POST", "/jobs", "lose"), ("GET", "/draws", "cut")]
    proxy.faults += [("GET", "/joint", (202, {}, b'{"status": "pending"}')), ("GET", "/summary", (502, {}, b"<html>"))]
    fit = proxy.client.fit(STUDY_CSV, SPEC)
    assert [each.id for each in proxy.client.jobs()] == [fit.id]
    assert [each.rows for each in proxy.client.datasets()] == [120]
    fit.save_draws(path := tmp_path / "draws.csv")
    assert len(path.read_text().splitlines()) == 1 + 4 * fit.summary.diagnostics.draws
    assert fit.joint().converged
    proxy.faults.append(("DELETE", fit.id, "lose"))
    fit.delete()
    assert (list(proxy.client.jobs()), proxy.faults) == ([], [])


@pytest.mark.parametrize(("method", "path"), [("fit", "/jobs"), ("compare", "/batches")])
def test_an_interrupt_before_the_id_is_known_leaves_nothing(proxy, request, method, path):
    def interrupt(*_):
        proxy.interrupted.set()
        raise KeyboardInterrupt

    before = signal.signal(signal.SIGUSR1, interrupt)
    request.addfinalizer(lambda: signal.signal(signal.SIGUSR1, before))
    proxy.faults.append(("POST", path, "interrupt"))
    with pytest.raises(KeyboardInterrupt):
        getattr(proxy.client, method)(STUDY_CSV, SPEC)
    assert [*proxy.client.jobs(), *proxy.client.batches(), *proxy.client.datasets()] == []


def test_retry_after_is_obeyed_within_the_patience(proxy, caplog):
    proxy.faults += [("GET", "/me", (429, {"Retry-After": 1}, b"")), ("GET", "/me", (503, {"Retry-After": 999}, b""))]
    with caplog.at_level(logging.WARNING), pytest.raises(ServiceError, match="503"):
        proxy.client.account()
    assert [record.args[1] for record in caplog.records if record.name == "coexpo_client"] == [1.0]


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        ((200, {}, b"<html>Sign in</html>"), "not a service of coexpo"),
        ((404, {}, b"Not Found"), "not a service of coexpo"),
        ((301, {"Location": "/moved"}, b""), "redirects to /moved"),
    ],
)
def test_another_site_is_named(proxy, answer, words):
    proxy.faults.append(("GET", "/me", answer))
    with pytest.raises(Unreachable, match=words):
        proxy.client.account()


def test_a_rerun_with_the_same_key_finds_its_job(client):
    first, again = (client.submit(STUDY_CSV, SPEC, idempotency_key="table 2") for _ in range(2))
    assert first.id == again.id
    with pytest.raises(InputError, match="Idempotency-Key"):
        client.submit(STUDY_CSV, SPEC | {"prior": "P1"}, idempotency_key="table 2")
    assert first.wait().converged


def test_a_list_spans_pages(client):
    labels = [str(number) for number in range(230)]
    batch = client.submit_batch(STUDY_CSV, dict.fromkeys(labels, SPEC)).cancel()
    assert [fit.state.label for fit in batch] == labels
    batch.delete()


def test_a_wrong_address_or_key_fails_without_retrying(server, caplog, monkeypatch):
    with pytest.raises(Unreachable, match="Cannot reach"):
        Client(f"http://127.0.0.1:{free_port()}", "key").account()
    with pytest.raises(ServiceError, match="unknown, expired or revoked"):
        Client(server.url, "key").upload(STUDY_CSV)
    assert not [record for record in caplog.records if record.name == "coexpo_client"]
    monkeypatch.delenv("COEXPO_API_KEY", raising=False)
    for url, key, words in ("127.0.0.1:1", "key", "should look like"), (server.url, None, "COEXPO_API_KEY"):
        with pytest.raises(ClientError, match=words):
            Client(url, key)


def test_a_sign_in_link_serves_as_the_address_and_its_key_is_not_shown(server):
    key = server.new_key("link")
    with Client(f"{server.url}/#key={key}", f"{key}\n") as client:
        assert client.account().user == "link"
        assert key not in repr(client)
