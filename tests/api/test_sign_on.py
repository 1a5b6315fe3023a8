"""Which tokens, accounts and sessions are let in."""

import base64
import hashlib
from urllib.parse import quote

import httpx
import pytest
from pydantic import ValidationError
from sqlalchemy import update

from coexpo_store import tables
from coexpo_store.schemas import Key
from coexpo_store.settings import Settings
from tests.support.http import ok, problem, upload
from tests.support.provider import ScriptedProvider, new_signing_key
from tests.support.servers import Site

ADA = {"sub": "1", "email": "Ada@Example.org", "email_verified": True}
SETTINGS = {"public_url": "http://127.0.0.1", "oidc_client_id": "coexpo", "oidc_domains": "example.org, example.net"}


@pytest.fixture(scope="module")
def provider():
    with ScriptedProvider().running() as running:
        yield running


@pytest.fixture(scope="module")
def server(provider, tmp_path_factory):
    site = Site(
        tmp_path_factory.mktemp("sign-on"), oidc_issuer=provider.url, oidc_groups="epi", key_days=30, **SETTINGS
    )
    with site.server() as running:
        yield running


@pytest.fixture
def sign_on(server, provider):
    """Gives a browser that has been to the provider, and the code of any refusal."""

    def attempt(state=None, **claims):
        browser = server.client()
        browser.asked = asked = httpx.URL(browser.get("/auth/login").headers["location"]).params
        provider.tokens = claims.pop("tokens", None) or {
            "id_token": provider.id_token(**ADA | {"nonce": asked["nonce"]} | claims)
        }
        back = browser.get("/auth/callback", params={"code": "a code", "state": state or asked["state"]})
        if user := ok(browser.get("/auth/status"))["user"]:
            browser.headers["X-Coexpo-User"] = quote(user)
        refused = back.headers["location"].partition("#refused=")[2]
        assert bool(user) != bool(refused)
        return browser, refused

    return attempt


def test_the_code_is_redeemed_with_its_pkce_verifier(sign_on, provider):
    browser, _ = sign_on()
    challenge = base64.urlsafe_b64encode(hashlib.sha256(provider.form["code_verifier"].encode()).digest()).rstrip(b"=")
    assert (browser.asked["code_challenge_method"], browser.asked["code_challenge"]) == ("S256", challenge.decode())
    assert ok(browser.get("/v1/me"))["user"] == "ada@example.org"


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"key": new_signing_key()}, "sign_on_failed"),
        ({"exp": 1}, "sign_on_failed"),
        ({"aud": "another client"}, "sign_on_failed"),
        ({"aud": "another client", "azp": "coexpo"}, "sign_on_failed"),
        ({"iss": "http://127.0.0.1/another"}, "sign_on_failed"),
        ({"nonce": "of an earlier sign-in"}, "sign_on_failed"),
        ({"tokens": {"id_token": "garbled"}}, "sign_on_failed"),
        ({"tokens": {"scope": "no ID token"}}, "sign_on_failed"),
        ({"state": "another browser's"}, "sign_on_stale"),
        ({"email_verified": False}, "forbidden"),
        ({"email": "eve@notexample.org"}, "forbidden"),
        ({"email": "eve@example.org@example.com", "groups": "epidemic"}, "forbidden"),
        ({"sub": "whoever has the address next"}, "name_taken"),
    ],
    ids=lambda value: "-".join(value) if isinstance(value, dict) else "",
)
def test_a_wrong_token_or_account_is_refused(sign_on, change, code):
    assert sign_on()[1] == ""
    assert sign_on(**change)[1] == code


def test_a_group_lets_in_an_unverified_address_under_a_name_of_its_own(sign_on):
    browser, _ = sign_on(sub="2", email_verified=False, groups=["other", "epi"])
    assert ok(browser.get("/v1/me"))["user"].startswith("ada@example.org (")


def test_a_user_who_had_a_key_finds_their_work(server, sign_on):
    dataset = ok(upload(server.client(server.new_key("bo"))))["id"]
    server.site.run("admin", "rename", "bo", "bo@example.net")
    for email in "bo@example.net", "renamed@example.net":
        ok(sign_on(sub="3", email=email)[0].get(f"/v1/datasets/{dataset}"))


def test_a_cookie_alone_does_nothing_and_signing_out_ends_it_on_the_server(server, sign_on):
    browser, _ = sign_on()
    forged = server.client()
    forged.cookies = browser.cookies
    problem(upload(forged), 401)
    problem(forged.post("/auth/logout"), 403)
    problem(forged.get("/v1/me", headers={"X-Coexpo-User": "someone else"}), 401)
    ok(forged.get("/v1/me", headers=browser.headers))
    assert browser.post("/auth/logout").status_code == 204
    assert problem(forged.get("/v1/me", headers=browser.headers), 401)["code"] == "signed_out"


def test_a_session_expires(server, sign_on):
    browser, _ = sign_on()
    with server.site.transaction() as tx:
        tx.execute(update(tables.sessions).values(expires_at=0))
    problem(browser.get("/v1/me"), 401)


def test_own_keys_end_in_time_and_the_administrator_can_end_everything(server, sign_on):
    browser, _ = sign_on(sub="4", email="cy@example.org")
    first, second = (ok(browser.post("/v1/keys", json={"label": "R", "days": days})) for days in (1, 999))
    lives = [Key(**each).expires_at - Key(**each).created_at for each in (first, second)]
    assert [round(life.total_seconds() / 86_400) for life in lives] == [1, 30]
    assert browser.delete(f"/v1/keys/{first['id']}").status_code == 204
    assert [server.client(each["key"]).get("/v1/me").status_code for each in (first, second)] == [401, 200]
    server.site.run("admin", "sign-out", "cy@example.org")
    assert [each.get("/v1/me").status_code for each in (browser, server.client(second["key"]))] == [401, 401]


@pytest.mark.parametrize(
    ("change", "words"),
    [({"oidc_domains": ""}, "who may"), ({"public_url": None}, "needs"), ({"public_url": "http://a.invalid"}, "https")],
)
def test_sign_on_cannot_be_half_set_up(change, words):
    with pytest.raises(ValidationError, match=words):
        Settings(oidc_issuer="https://provider.invalid", **SETTINGS | change)
