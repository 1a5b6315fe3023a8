"""The keys that `coexpo login` keeps, by service, in a file that only this user can read."""

import json
import tempfile
from pathlib import Path

import platformdirs

from coexpo_client.errors import ClientError


def file() -> Path:
    return platformdirs.user_config_path("coexpo", appauthor=False) / "keys.json"


def load() -> dict[str, str]:
    try:
        return dict(json.loads(file().read_text())) if file().exists() else {}
    except (ValueError, TypeError):
        raise ClientError(f"{file()} is damaged. Delete it, and run `coexpo login` again.") from None


def save(url: str, key: str | None) -> None:
    kept = {address: each for address, each in (load() | {url: key}).items() if each}
    file().parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("w", dir=file().parent, delete=False) as private:
        json.dump(kept, private, indent=2)
    Path(private.name).replace(file())
