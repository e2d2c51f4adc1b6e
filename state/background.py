"""Threads for work that no answer waits for. They are apart from the answers' own, and give way to them.

Threads alone are not enough: all of them share Python's one lock, the database's connections and SQLite's write lock.
Those belong to the process, and so does what this module keeps.
"""

import asyncio
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar, TypeVarTuple

Arguments = TypeVarTuple("Arguments")
T = TypeVar("T")

_BUSY_S = 0.03  # after a write. A turn writes at each of its steps, and what only polls does not.
_SLICE_S = 0.001
_REST = 19  # times as long as it has worked, so that a bot that is never idle still gives it a twentieth
_LONGEST_REST_S = 0.1
_PATIENCE_S = 2.0  # for its place in line, or an outage would be waited out by one thread after another


class _Thread(threading.local):
    resumed_at: float | None = None  # none unless it is one of the background's
    in_line = False


class _Foreground:
    def __init__(self) -> None:
        self.writers: set[object] = set()
        self.busy_until = 0.0

    @property
    def is_busy(self) -> bool:
        return bool(self.writers) or time.monotonic() < self.busy_until


_thread = _Thread()
_foreground = _Foreground()
_line = threading.Lock()


class BackgroundThreads:
    """The threads for one kind of work, so that a kind that is stuck holds up no other."""

    def __init__(self, name: str, count: int = 1) -> None:
        self._threads = ThreadPoolExecutor(count, name)

    def run(self, work: Callable[[*Arguments], T], *arguments: *Arguments) -> asyncio.Future[T]:
        """Starts `work`, which must hold nothing that an answer waits for, other than a transaction."""

        def in_background() -> T:
            _thread.resumed_at = time.monotonic()
            return work(*arguments)

        return asyncio.get_running_loop().run_in_executor(self._threads, in_background)


def give_way() -> None:
    """Between two steps of long work: a background thread rests while the bot is busy. Any other goes straight on."""
    if _thread.resumed_at is None or time.monotonic() - _thread.resumed_at <= _SLICE_S:
        return
    if _foreground.is_busy:
        with sharing(writes=False):
            pass
    else:
        time.sleep(0)  # or a message that is just coming in would wait 5 ms for Python's lock at each of its steps
        _thread.resumed_at = time.monotonic()


@contextmanager
def sharing(*, writes: bool) -> Iterator[None]:
    """Wraps a transaction. The background has one at a time, and gives way before it."""
    if _thread.resumed_at is not None and not _thread.in_line:
        worked = time.monotonic() - _thread.resumed_at
        _thread.in_line, is_first = True, _line.acquire(timeout=_PATIENCE_S)
        try:
            _rest(min(_REST * worked, _LONGEST_REST_S))
            _thread.resumed_at = time.monotonic()
            yield
        finally:
            _thread.in_line = False
            if is_first:
                _line.release()
    elif _thread.resumed_at is None and writes:
        _foreground.writers.add(writer := object())
        try:
            yield
        finally:
            _foreground.busy_until = time.monotonic() + _BUSY_S
            _foreground.writers.remove(writer)
    else:
        yield


def _rest(longest_s: float) -> None:
    deadline = time.monotonic() + longest_s
    while _foreground.is_busy and (left := deadline - time.monotonic()) > 0:
        time.sleep(min(left, _BUSY_S / 3))
