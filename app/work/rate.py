"""A rate limit in bounded memory: a bucket for each caller, and the one heard from longest ago is forgotten first.

It is too little code to take a dependency for.
"""

import math
import time
from collections.abc import Callable

from cachetools import LRUCache


class RateLimit:
    def __init__(
        self, burst: int, per_minute: int, *, callers: int = 10_000, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._burst = burst
        self._per_second = per_minute / 60
        self._clock = clock
        self._buckets: LRUCache[str, tuple[float, float]] = LRUCache(callers)

    def wait(self, caller: str) -> int:
        """Counts a request and gives 0, or else gives the seconds until the next one is let in."""
        now = self._clock()
        left, then = self._buckets.get(caller, (self._burst, now))
        left = min(self._burst, left + (now - then) * self._per_second)
        if left < 1:
            return math.ceil((1 - left) / self._per_second)
        self._buckets[caller] = (left - 1, now)
        return 0
