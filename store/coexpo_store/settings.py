"""The service's settings, each read from the environment as COEXPO_<NAME>."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

import platformdirs
from pydantic import (
    BeforeValidator,
    ByteSize,
    Field,
    HttpUrl,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from coexpo import limits
from coexpo_store import memory

LOCAL_USER = "local"
"""Whom an embedded service makes for the person who starts it."""


def _split(names: Any) -> Any:
    return [name.strip() for name in names.split(",") if name.strip()] if isinstance(names, str) else names


Names = Annotated[list[str], NoDecode, BeforeValidator(_split)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="COEXPO_", env_ignore_empty=True, frozen=True)

    home: Path = Field(default_factory=lambda: platformdirs.user_data_path("coexpo", appauthor=False))
    database_url: str | None = Field(None, repr=False)
    broker_url: str | None = Field(None, repr=False)
    public_url: HttpUrl | None = None

    slots: PositiveInt | None = None
    slot_memory: ByteSize = Field(default_factory=lambda: ByteSize(memory.available() // 2))
    slice_seconds: PositiveFloat = 1.0
    lease_seconds: PositiveFloat = 30.0

    max_upload_bytes: ByteSize = ByteSize(limits.UPLOAD_BYTES)
    quota_bytes: ByteSize = ByteSize(50 * 10**9)
    quota_jobs: PositiveInt = 5_000
    quota_job_seconds: PositiveFloat = 24 * 3600.0
    requests_per_minute: NonNegativeInt = 12_000
    retention_days: PositiveFloat | None = None
    min_cell: int | None = Field(None, ge=limits.MIN_CELL)

    oidc_issuer: HttpUrl | None = None
    oidc_client_id: str | None = None
    oidc_client_secret: str | None = Field(None, repr=False)
    oidc_scopes: str = "openid email profile"
    oidc_domains: Names = []
    oidc_groups: Names = []
    oidc_groups_claim: str = "groups"
    session_hours: PositiveFloat = 12.0
    key_days: PositiveFloat = 90.0
    administrators: Names = []

    log_level: Literal["debug", "info", "warning", "error"] | None = None

    @model_validator(mode="after")
    def _sign_on_is_whole(self) -> Self:
        if self.oidc_issuer and not (self.public_url and self.oidc_client_id):
            raise ValueError("COEXPO_OIDC_ISSUER needs COEXPO_PUBLIC_URL and COEXPO_OIDC_CLIENT_ID")
        if self.oidc_issuer and not (self.oidc_domains or self.oidc_groups):
            raise ValueError("say who may sign in, with COEXPO_OIDC_DOMAINS or COEXPO_OIDC_GROUPS")
        for url in (self.oidc_issuer, self.public_url) if self.oidc_issuer else ():
            if url and url.scheme != "https" and url.host not in ("localhost", "127.0.0.1", "[::1]"):
                raise ValueError("for sign-on, COEXPO_OIDC_ISSUER and COEXPO_PUBLIC_URL must begin with https://")
        return self

    def is_administrator(self, name: str) -> bool:
        return name in self.administrators or (self.embedded and name == LOCAL_USER)

    @property
    def embedded(self) -> bool:
        """Whether the API process runs the workers itself."""
        return self.broker_url is None

    @property
    def root_path(self) -> str:
        """The path that a proxy puts before every route."""
        return (self.public_url.path or "").rstrip("/") if self.public_url else ""
