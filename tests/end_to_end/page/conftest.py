import re

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.servers import PATIENCE, program

REFUSED = re.compile(r"Failed to load resource: the server responded with a status of (4\d\d)")
ONLY_LOOPBACK = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"  # the provider's page links a style sheet


@pytest.fixture(scope="module")
def browser():
    """Playwright's event loop is closed again before another module's tests start one."""
    path = program("chromium")
    expect.set_options(timeout=1000 * PATIENCE)
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=path, args=[ONLY_LOOPBACK, "--no-proxy-server"]) as running,
    ):
        yield running


@pytest.fixture
def expected():
    """The statuses that a test provokes, for each of which the browser itself logs a line."""
    return set()


@pytest.fixture
def visitor(browser, server, expected):
    """A tab that is not signed in. It may log nothing, and ask for nothing from another host."""
    with browser.new_context(base_url=server.url, viewport={"width": 1280, "height": 900}) as context:
        context.set_default_timeout(1000 * PATIENCE)
        page, logged, requested = context.new_page(), [], []
        page.on("console", lambda message: message.type in ("error", "warning") and logged.append(message.text))
        page.on("pageerror", lambda error: logged.append(str(error)))
        page.on("request", lambda request: requested.append(request.url))
        yield page
    assert {int(found[1]) if (found := REFUSED.match(line)) else line for line in logged} == expected
    assert all(url.removeprefix("blob:").startswith(server.url) for url in requested)


@pytest.fixture
def key(server):
    return server.new_key()


@pytest.fixture
def page(visitor, key):
    visitor.goto(f"/#key={key}")
    expect(visitor.get_by_role("button", name="Choose a file")).to_be_visible()
    return visitor
