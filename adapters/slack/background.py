"""What goes on after an ack, and is only shown, never stored: it may be lost without harm."""

import asyncio
from collections.abc import Coroutine

import structlog

from app.chat import ChatError
from state.errors import DatabaseError

log = structlog.get_logger()


class Background:
    def __init__(self) -> None:
        self._tasks: set[asyncio.Task[None]] = set()

    def start(self, step: Coroutine[None, None, None]) -> None:
        task = asyncio.create_task(_logged(step))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def finish(self) -> None:
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=2)
        for task in self._tasks:
            task.cancel()


async def _logged(step: Coroutine[None, None, None]) -> None:
    try:
        await step
    except (ChatError, DatabaseError) as error:
        log.warning("not_shown", cause=str(error))
    except Exception:
        log.exception("not_shown")
