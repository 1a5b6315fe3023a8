"""Getting a key for this computer. It is made here, and the user approves its fingerprint in any browser."""

import time
from collections.abc import Callable
from contextlib import closing

from coexpo.schemas.service import Account, Resource
from coexpo_client import saved_keys
from coexpo_client.connection import Connection, normalised
from coexpo_client.errors import ClientError, ServiceError
from coexpo_store import key_format
from coexpo_store.schemas import Key

APPROVAL_SECONDS, POLL_SECONDS = 600, 1.0


class _Status(Resource):
    provider: bool


def login(url: str, approve: Callable[[str, str], None], ask_for_key: Callable[[], str]) -> str:
    """Save a key, and return its user. `approve` gets a link, and the code to type there."""
    url, key = normalised(url), key_format.new_key()
    with closing(Connection(url, key, patience=30)) as connection:
        if signs_on := connection.call(_Status, "GET", f"{url}/auth/status").provider:
            fingerprint = key_format.fingerprint(key)
            approve(f"{url}/#/login/{fingerprint[key_format.ID_LENGTH :]}", key_format.id_of(key))
    key, deadline = key if signs_on else ask_for_key().strip(), time.monotonic() + APPROVAL_SECONDS
    with closing(Connection(url, key, patience=30)) as connection:
        while time.monotonic() < deadline:
            try:
                user = connection.call(Account, "GET", "/me").user
            except ServiceError as error:
                if not (signs_on and error.status == 401):
                    raise
                time.sleep(POLL_SECONDS)
            else:
                saved_keys.save(url, key)
                return user
    raise ClientError("Nobody approved this computer in ten minutes. Run `coexpo login` again.")


def logout(url: str) -> bool:
    """Forget the saved key, if there is one, and revoke it unless the administrator made it."""
    if not (key := saved_keys.load().get(url := normalised(url))):
        return False
    with closing(Connection(url, key, patience=30)) as connection:
        try:
            if any(each.label and each.id == key_format.id_of(key) for each in connection.items(Key, "/keys")):
                connection.delete(f"/keys/{key_format.id_of(key)}")
        except ServiceError as error:
            if error.status != 401:  # else it has ended already
                raise
    saved_keys.save(url, None)
    return True
