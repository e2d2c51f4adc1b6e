"""Slack's lookups fail for seconds at a time.

The bot keeps what it has looked up, so an outage on the clock could pass unnoticed. Each comes with a newcomer in a new
channel, of whom the bot knows nothing, and a method's seconds start with the first call that reaches it.
"""

import time
from collections import Counter

from adapters.sandbox.faults import Fault

OF_A_CLICK = ("users.info", "usergroups.users.list")  # never cached
# A newcomer cannot be answered without these, so a run in which one never failed is not fair.
CERTAIN = (*OF_A_CLICK, "conversations.info", "users.conversations", "conversations.replies")
LOOKUPS = (*CERTAIN, "conversations.members")
# Each outlasts the few quick retries that a client makes anyway. Slack sends `rate_limited` with HTTP 200.
SECONDS = {503: 5, 429: 7, "rate_limited": 3}


def label(method):
    return f"outages of {method}"


class Outages:
    def __init__(self, seed):
        self._seed = seed
        self._coming = {}  # the error, by method
        self._running = {}  # the error and its end
        self.counts = Counter()

    def begin(self, methods):
        """Each method meets the errors in turn, and its neighbours meet the others meanwhile."""
        errors = list(SECONDS)
        for at, method in enumerate(methods):
            self._coming[method] = errors[(self._seed + at + self.counts[label(method)]) % len(errors)]

    def draw(self, method):
        now = time.monotonic()
        if error := self._coming.pop(method, None):
            self._running[method] = error, now + SECONDS[error]
            self.counts[label(method)] += 1
        error, end = self._running.get(method, (None, 0))
        return Fault(method, error, times=1) if now < end else None
