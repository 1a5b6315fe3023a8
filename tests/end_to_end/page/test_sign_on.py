"""Sign-on in a browser, with a real provider, behind nginx with TLS and a sub-path, on PostgreSQL and Redis."""

import re
import subprocess
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from tests.support.page import describe, forest, press, run
from tests.support.provider import RealProvider
from tests.support.proxy import Nginx
from tests.support.servers import COEXPO, PATIENCE, Process, Redis, Site, eventually
from tests.support.studies import study

pytestmark = pytest.mark.long
USERS = [
    {"sub": name, "email": f"{name}@{domain}", "email_verified": True}
    for name, domain in [("ada", "example.org"), ("eve", "example.com")]
]


@pytest.fixture(scope="module")
def institution(postgres, tmp_path_factory):
    folder = tmp_path_factory.mktemp("institution")
    with ExitStack() as stack:
        nginx, provider = Nginx(folder), stack.enter_context(RealProvider(folder, *USERS))
        urls = {"database_url": postgres.new_database(), "broker_url": stack.enter_context(Redis(folder)).url}
        client = {"oidc_client_id": "coexpo", "oidc_client_secret": "a secret", "oidc_domains": "example.org"}
        site = Site(folder, public_url=nginx.url, oidc_issuer=provider.url, **urls, **client)
        site.run("migrate")
        stack.enter_context(site.worker())
        stack.enter_context(nginx.before(server := stack.enter_context(site.server())))
        yield SimpleNamespace(url=nginx.url, certificate=nginx.certificate, provider=provider, server=server)


@pytest.fixture
def tab(browser, institution):
    with browser.new_context(ignore_https_errors=True) as context:
        context.set_default_timeout(1000 * PATIENCE)
        page = context.new_page()
        page.goto(f"{institution.url}/")
        yield page


def choose_account(tab, name="ada"):
    press(tab, "Sign in with your institution")
    tab.get_by_role("button", name=name, exact=True).click()


def test_signing_on_fitting_and_signing_out_of_every_tab(tab, institution):
    choose_account(tab)
    expect(tab.locator("#user")).to_have_text("ada@example.org")
    [cookie] = [each for each in tab.context.cookies() if each["name"].startswith("coexpo")]
    assert (cookie["httpOnly"], cookie["secure"], cookie["path"]) == (True, True, "/coexpo/")
    describe(tab, study())
    run(tab)
    forest(tab)
    (other := tab.context.new_page()).goto(f"{institution.url}/#/keys")
    press(other, "Make a key")
    key = other.locator("pre").inner_text()
    assert institution.server.client(key).get("/v1/jobs").json()["items"]
    press(tab, "Sign out")
    expect(other.get_by_role("heading", name="Sign in")).to_be_visible()
    tab.context.add_cookies([cookie])
    tab.reload()
    expect(tab.get_by_role("heading", name="Sign in")).to_be_visible()
    assert not re.search(f"{key}|{cookie['value']}", institution.server.log.read_text())


def test_an_outsider_and_a_replayed_answer_are_refused(tab):
    choose_account(tab, "eve")
    expect(tab.get_by_role("alert")).to_contain_text("may not use this service")
    with tab.expect_request(re.compile(r"/auth/callback\?")) as answer:
        choose_account(tab)
    press(tab, "Sign out")
    expect(tab.get_by_role("heading", name="Sign in")).to_be_visible()
    tab.goto(answer.value.url)
    expect(tab.get_by_role("alert")).to_contain_text("was used before")


def test_the_command_line_logs_in_and_out(tab, institution, tmp_path):
    own = {"COEXPO_SERVER": institution.url, "XDG_CONFIG_HOME": tmp_path, "SSL_CERT_FILE": institution.certificate}

    def command(*words):
        return subprocess.run([COEXPO, *words], env=own, capture_output=True, text=True)

    with Process([COEXPO, "login", "--no-browser"], tmp_path / "login.log", env=own) as login:
        code, link = eventually(lambda: re.search(r"code (\w+):\n(\S+)\n", login.log.read_text())).groups()
        tab.goto(link)
        choose_account(tab)
        tab.get_by_label("The code in your terminal").fill(code)
        press(tab, "Approve")
        assert login.popen.wait(PATIENCE) == 0
    assert "Signed in as ada@example.org" in login.log.read_text()
    saved = tmp_path / "coexpo" / "keys.json"
    assert saved.stat().st_mode & 0o077 == 0
    [key] = re.findall(r"cx_\w+", saved.read_text())
    assert command("projects", "list").returncode == command("logout").returncode == 0
    assert "coexpo login" in command("projects", "list").stderr
    assert institution.server.client(key).get("/v1/me").status_code == 401


def test_an_absent_provider_is_named(tab, institution):
    press(tab, "Sign in with your institution")
    tab.wait_for_url(re.compile("/oauth2/authorize"))
    answer = tab.request.post(tab.url, form={"sub": "ada"}, max_redirects=0).headers["location"]
    institution.provider.stop()
    try:
        tab.goto(answer)
        expect(tab.get_by_role("alert")).to_contain_text("does not answer")
    finally:
        institution.provider.start()
