"""The limit on each caller's requests a minute. API processes share their counts through Redis."""

import math
import time
from typing import Any

from coexpo_store.errors import ProblemError
from coexpo_store.settings import Settings

RETRY_SECONDS = 5
"""While Redis is away each process counts alone, and no request waits for it more often than this."""


class RateLimiter:
    def __init__(self, settings: Settings) -> None:
        from limits import RateLimitItemPerMinute, storage, strategies  # a command's private service has no limit

        self._rate = RateLimitItemPerMinute(settings.requests_per_minute, namespace="coexpo")
        self._own = self._shared = strategies.FixedWindowRateLimiter(storage.MemoryStorage())
        self._retry_at = 0.0
        if settings.broker_url:
            options: Any = {"socket_timeout": 0.5, "socket_connect_timeout": 0.5, "wrap_exceptions": True}
            self._shared = strategies.FixedWindowRateLimiter(storage.RedisStorage(settings.broker_url, **options))

    def hit(self, caller: str) -> None:
        from limits.errors import StorageError

        windows = self._shared if time.monotonic() > self._retry_at else self._own
        try:
            if windows.hit(self._rate, caller):
                return
            wait = max(1, math.ceil(windows.get_window_stats(self._rate, caller).reset_time - time.time()))
        except StorageError:
            self._retry_at = time.monotonic() + RETRY_SECONDS
            return
        detail = f"You have passed {self._rate.amount:,} requests a minute. Wait {wait} s, and poll with ?wait=SECONDS."
        raise ProblemError.of(429, "too_many_requests", detail, retry_after=wait)
