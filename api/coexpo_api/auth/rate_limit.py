"""The limit on each caller's requests a minute, counted in this process."""

import math
import time

from coexpo_store.errors import ProblemError


class RateLimiter:
    def __init__(self, per_minute: int) -> None:
        from limits import RateLimitItemPerMinute, storage, strategies  # a command's private service has no limit

        self._amount, self._rate = per_minute, RateLimitItemPerMinute(per_minute)
        self._windows = strategies.FixedWindowRateLimiter(storage.MemoryStorage())

    def hit(self, caller: str) -> None:
        if not self._windows.hit(self._rate, caller):
            wait = max(1, math.ceil(self._windows.get_window_stats(self._rate, caller).reset_time - time.time()))
            detail = f"You have passed {self._amount:,} requests a minute. Wait {wait} s, and poll with ?wait=SECONDS."
            raise ProblemError.of(429, "too_many_requests", detail, retry_after=wait)
