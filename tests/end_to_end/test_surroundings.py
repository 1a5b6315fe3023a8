"""The service among other people's proxies, folders and databases."""

import os
import ssl
import subprocess
from contextlib import closing

import httpx
import psycopg
import pytest

from coexpo_client import Client, Unreachable
from coexpo_store.database import Database
from tests.support.http import ended, fitted, ok, problem, submit, upload
from tests.support.proxy import Nginx
from tests.support.servers import COEXPO, Process, Site, eventually, free_port, program
from tests.support.studies import STUDY_CSV, csv_spec


def test_behind_nginx_with_tls_and_a_sub_path(tmp_path, monkeypatch):
    nginx = Nginx(tmp_path)
    with Site(tmp_path, public_url=nginx.url, max_upload_bytes="1MB").server() as server, nginx.before(server):
        key, trust = server.new_key(), ssl.create_default_context(cafile=nginx.certificate)
        with httpx.Client(
            base_url=nginx.url, headers={"Authorization": f"Bearer {key}"}, verify=trust, trust_env=False, timeout=None
        ) as web:
            created = upload(web)
            assert created.headers["location"] == f"/coexpo/v1/datasets/{ok(created)['id']}"
            assert ok(web.get("/openapi.json"))["servers"] == [{"url": "/coexpo"}]
            assert web.get("/page/main.js").is_success
            for _ in range(10):
                problem(upload(web, bytes(20 * 2**20)), 413)
        with pytest.raises(Unreachable, match="certificate"), Client(nginx.url, key) as client:
            client.account()
        monkeypatch.setenv("SSL_CERT_FILE", str(nginx.certificate))  # OpenSSL's name for the system's store
        with Client(nginx.url, key) as client:
            assert client.account().stored_bytes


def test_a_client_can_be_made_under_a_socks_proxy(monkeypatch):
    monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{free_port()}")
    with Client("https://coexpo.invalid", "key") as client:  # nothing is sent
        assert "coexpo.invalid" in repr(client)


def test_a_fit_ignores_modules_in_the_working_folder_and_takes_a_long_tmpdir(tmp_path):
    (tmp_path / "random.py").write_text("open('imported', 'w')")
    (temporary := tmp_path / (100 * "t")).mkdir()
    command = [COEXPO, "fit", STUDY_CSV, "--outcome", "y", "--exposures", "x*", "--seed", "1"]
    environment = Site(tmp_path).environment | {"TMPDIR": str(temporary)}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert (done.returncode, (tmp_path / "imported").exists()) == (0, False), done.stderr


def test_a_kernel_cache_that_cannot_be_written_is_named(tmp_path):
    (tmp_path / "file").touch()
    site = Site(tmp_path)
    site.environment["NUMBA_CACHE_DIR"] = str(tmp_path / "file" / "cache")
    with site.server() as server:
        client = server.client(server.new_key())
        assert "Set NUMBA_CACHE_DIR" in ended(client, submit(client, csv_spec()))["error"]["detail"]


def test_an_ascii_database_with_a_search_path_in_its_url(postgres, tmp_path):
    postgres.execute("CREATE DATABASE ascii ENCODING 'SQL_ASCII' TEMPLATE template0")
    with psycopg.connect(postgres.url("ascii"), autocommit=True) as connection:
        connection.execute("CREATE SCHEMA own")
        site = Site(tmp_path, database_url=postgres.url("ascii") + "?options=-csearch_path%3Down")
        site.run("migrate")
        site.new_key("Zoë")
        assert connection.execute("SELECT count(*) FROM own.users").fetchone() == (1,)
    assert "Zoë" in site.run("admin", "usage").stdout


def test_through_pgbouncer_with_transaction_pooling(postgres, tmp_path):
    name, port = postgres.new_database().rpartition("/")[2], free_port()
    (settings := postgres.folder / "pgbouncer.ini").write_text(
        f"[databases]\n{name} = host=127.0.0.1 port={postgres.port} user=coexpo\n[pgbouncer]\nlisten_addr = 127.0.0.1\n"
        f"listen_port = {port}\nunix_socket_dir =\nauth_type = any\npool_mode = transaction\n"
    )
    user = {"user": "nobody"} if os.geteuid() == 0 else {}
    with Process([program("pgbouncer"), settings], tmp_path / "pgbouncer.log", **user) as pooler:
        eventually(lambda: "process up" in pooler.log.read_text())
        site = Site(tmp_path, database_url=f"postgresql://coexpo@127.0.0.1:{port}/{name}")
        site.run("migrate")
        with site.server() as server:
            fitted(server.client(server.new_key()), csv_spec(draws=100))


def test_a_database_that_cannot_store_more_is_not_ready(postgres, tmp_path):
    site = Site(tmp_path, database_url=(url := postgres.new_database()))
    site.run("migrate")
    with closing(Database(site.settings)) as database:
        database.require_writable()
    postgres.execute(f"ALTER DATABASE {url.rpartition('/')[2]} SET temp_file_limit = 0")  # as on a full disk
    with site.server() as server:
        problem(server.client().get("/health/ready"), 503)
        ok(server.client().get("/health"))
