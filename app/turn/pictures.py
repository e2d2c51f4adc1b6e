"""The pictures of a turn. They are only ever in memory, so a turn that resumes fetches them again."""

from collections.abc import Awaitable, Callable, Sequence

from app.model.transcript import Entry, Reply

Ask = Callable[[Sequence[Entry]], Awaitable[Reply]]


class Pictures:
    async def reply(self, ask: Ask, entries: Sequence[Entry]) -> Reply:
        return await ask(entries)
