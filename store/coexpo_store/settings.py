"""The service's settings, each read from the environment as COEXPO_<NAME>."""

from pathlib import Path
from typing import Literal

import platformdirs
from pydantic import ByteSize, Field, HttpUrl, NonNegativeInt, PositiveFloat, PositiveInt
from pydantic_settings import BaseSettings, SettingsConfigDict

from coexpo import limits
from coexpo_store import memory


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

    log_level: Literal["debug", "info", "warning", "error"] | None = None

    @property
    def embedded(self) -> bool:
        """Whether the API process runs the workers itself."""
        return self.broker_url is None

    @property
    def root_path(self) -> str:
        """The path that a proxy puts before every route."""
        return (self.public_url.path or "").rstrip("/") if self.public_url else ""
