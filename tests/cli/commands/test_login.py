"""`coexpo login` on a service that has keys alone."""

from typer.testing import CliRunner

from coexpo_cli.main import app
from tests.support.http import ok


def test_a_key_from_the_administrator_is_kept_and_then_only_forgotten(server, tmp_path):
    key, own = (
        server.new_key("dee"),
        {"COEXPO_SERVER": server.url, "COEXPO_API_KEY": "", "XDG_CONFIG_HOME": str(tmp_path)},
    )

    def run(*words, typed=None):
        return CliRunner().invoke(app, words, input=typed, env=own, catch_exceptions=False)

    assert "unknown, expired or revoked" in run("login", typed="wrong\n").stderr
    assert "Signed in as dee" in run("login", f"{server.url}/", typed=f"{key}\n").stderr
    assert [run(*words).exit_code for words in (["jobs", "list"], ["logout"], ["jobs", "list"])] == [0, 0, 1]
    ok(server.client(key).get("/v1/me"))
