"""What goes on after an ack, and is only shown, never stored: it may be lost without harm."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from typing import TypeVar

import structlog

from app.chat.vocabulary import ChatError, ChatUnavailableError
from state.errors import DatabaseError

log = structlog.get_logger()

T = TypeVar("T")

_PAUSES_S = (0.2, 0.5, 1, 1, 2, 4, 8, 15)  # about as long as anyone looks at a screen


async def with_retries(step: Callable[[], Awaitable[T]]) -> T:
    """Waits out Slack's passing trouble for a step that is not stored."""
    for pause in _PAUSES_S:
        with suppress(ChatUnavailableError):
            return await step()
        await asyncio.sleep(pause)
    return await step()


class Background:
    def __init__(self) -> None:
        self._tasks: set[asyncio.Task[None]] = set()

    def start(self, step: Coroutine[None, None, object]) -> None:
        task = asyncio.create_task(_logged(step))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def finish(self) -> None:
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=2)
        for task in self._tasks:
            task.cancel()
        if self._tasks:  # one may have a last word for whoever is waiting
            await asyncio.wait(self._tasks, timeout=1)


async def _logged(step: Coroutine[None, None, object]) -> None:
    try:
        await step
    except (ChatError, DatabaseError) as error:
        log.warning("not_shown", cause=str(error))
    except Exception:
        log.exception("not_shown")
