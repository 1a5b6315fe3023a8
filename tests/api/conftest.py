import pytest


@pytest.fixture
def client(server):
    """A client of the shared server, as a user who owns nothing yet."""
    return server.client(server.new_key())
