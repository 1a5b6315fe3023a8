import pytest

from coexpo_client import Client


@pytest.fixture
def client(server):
    """A client of a user who owns nothing yet."""
    with Client(server.url, server.new_key(), progress=False) as opened:
        yield opened
