"""The form of an API key. It is 256 random bits, so a fast hash is enough to store it safely."""

import hashlib
import secrets

FINGERPRINT_PATTERN = r"^[0-9a-f]{72}$"
ID_LENGTH = 8


def new_key() -> str:
    return f"cx_{secrets.token_hex(ID_LENGTH // 2)}_{secrets.token_hex(32)}"


def id_of(key: str) -> str:
    """A key's second part, which is no secret."""
    return key.split("_")[1]


def digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def fingerprint(key: str) -> str:
    """All that the service keeps of a key: its id and its digest."""
    return id_of(key) + digest(key)
