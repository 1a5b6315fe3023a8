import pytest
from typer.testing import CliRunner

from coexpo_cli.main import app


@pytest.fixture
def run(server, tmp_path, monkeypatch):
    """Runs a command in this process, in an empty folder, as a new user of the shared service."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COEXPO_SERVER", server.url)
    monkeypatch.setenv("COEXPO_API_KEY", server.new_key())

    def command(*words, code=0, **options):
        done = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False, **options)
        assert done.exit_code == code, done.output
        return done

    return command
