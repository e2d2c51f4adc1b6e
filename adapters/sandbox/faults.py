"""Trouble on demand. Every random choice comes from one seed."""

import math
import random
import time
from collections import defaultdict, deque
from dataclasses import dataclass


@dataclass
class Fault:
    method: str
    error: int | str
    times: float
    rate: float = 1.0
    after: bool = False
    retry_after: int = 1


class Faults:
    """The faults that are set. `method` is a Web API method, `response_url`, `upload`, `download`, or `*` for all."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.injected: list[tuple[str, int | str]] = []
        self._windows: defaultdict[tuple[str, str], deque[float]] = defaultdict(deque)
        self.clear()

    def clear(self) -> None:
        self.page_size: int | None = None  # Slack may return fewer items than were asked for
        self.redirect_downloads: bool | str = False  # to another path of the sandbox, or to this URL
        self._faults: list[Fault] = []
        self._latency: dict[str, float] = {}
        self._limits: dict[str, tuple[int, float]] = {}
        self._repeats = (0, 0.0)

    def fail(
        self,
        method: str,
        error: int | str = 500,
        *,
        times: int | None = None,
        rate: float | None = None,
        after: bool = False,
        retry_after: int = 1,
    ) -> None:
        """Fails the next call, the next `times`, or a share of them all.

        `error` is an HTTP status, a Slack error code, or `disconnect`. With `after`, the call takes effect first.
        """
        count = times if times is not None else 1 if rate is None else math.inf
        self._faults.append(Fault(method, error, count, 1.0 if rate is None else rate, after, retry_after))

    def latency(self, seconds: float, method: str = "*") -> None:
        self._latency[method] = seconds

    def rate_limit(self, method: str, calls: int, seconds: float = 60) -> None:
        """Answers 429 beyond this pace. `chat.postMessage` is counted for each channel, as in Slack."""
        self._limits[method] = (calls, seconds)

    def repeat_deliveries(self, times: int = 1, *, rate: float = 1.0) -> None:
        """Sends events again although they were acked, as when an ack is lost on its way."""
        self._repeats = (times, rate)

    def delay(self, method: str) -> float:
        return self._latency.get(method, self._latency.get("*", 0.0))

    def repeats(self) -> int:
        times, rate = self._repeats
        return times if times and self.random.random() < rate else 0

    def draw(self, method: str, channel: str) -> Fault | None:
        fault = self._over_limit(method, channel) or next(
            (f for f in self._faults if f.times and f.method in (method, "*") and self.random.random() < f.rate), None
        )
        if fault:
            fault.times -= 1
            self.injected.append((method, fault.error))
        return fault

    def _over_limit(self, method: str, channel: str) -> Fault | None:
        if method not in self._limits:
            return None
        calls, seconds = self._limits[method]
        window, now = self._windows[method, channel if method == "chat.postMessage" else ""], time.monotonic()
        while window and window[0] <= now - seconds:
            window.popleft()
        if len(window) >= calls:
            return Fault(method, 429, 1, retry_after=math.ceil(window[0] + seconds - now))
        window.append(now)
        return None
