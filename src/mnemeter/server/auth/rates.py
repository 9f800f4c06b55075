"""A token bucket for each key, kept by each server process."""

import threading
import time
from collections.abc import Callable

from mnemeter.model.errors import RateLimited


class RateLimiter:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._lock = threading.Lock()
        self._tokens: dict[str, tuple[float, float]] = {}

    def spend(self, key_id: str, per_second: float) -> None:
        """Count one request. A key may save up one second's worth, and at least one."""
        burst = max(1.0, per_second)
        with self._lock:
            now = self._clock()
            tokens, since = self._tokens.get(key_id, (burst, now))
            tokens = min(burst, tokens + (now - since) * per_second)
            if tokens < 1:
                raise RateLimited((1 - tokens) / per_second)
            self._tokens[key_id] = tokens - 1, now
