"""Says each thing once, however often its step is repeated, and by however many replicas."""

import asyncio
from contextlib import suppress
from functools import partial

import structlog

from app.aliases import Aliases
from app.chat import Chat, ChatRefusedError, ChatUnavailableError, Place
from app.layout import Card
from app.work import Job, persistently
from state import posts
from state.database import Database
from state.posts import Post

log = structlog.get_logger()

_RETRACT_PAUSES_S = (0, 0.2, 1, 3, 10, 30, 60, 200)


class Outbox:
    def __init__(self, chat: Chat, database: Database, aliases: Aliases, *, recheck_s: float) -> None:
        self._chat = chat
        self._database = database
        self._aliases = aliases
        self._recheck_s = recheck_s

    async def post(
        self, job: Job, label: str, place: Place, card: Card, *, subject: str | None = None, for_review: bool = False
    ) -> Post:
        """Gives the last of the card's messages. `subject` is the proposal or call that it is the card of."""
        place, for_review = self._now(place), for_review or subject is not None
        *leading, last = self._chat.pages(card)
        for number, page in enumerate(leading, 1):
            await self._page(job, f"{job.key}/{label}/{number}", place, page, None, for_review)
        return await self._page(job, f"{job.key}/{label}", place, last, subject, for_review)

    async def upload(self, job: Job, place: Place, name: str, text: str) -> None:
        await self._chat.upload(self._now(place), name, text, maybe_sent=job.resumed)

    async def update(self, post: Post, card: Card) -> None:
        with suppress(ChatRefusedError):  # it was deleted, or its channel archived
            await self._chat.update(self._aliases.current(post.channel), post.ts, card)

    async def whisper(self, place: Place | None, user: str, card: Card) -> None:
        await self._chat.whisper(place and self._now(place), user, card)

    def link(self, post: Post) -> str:
        return self._chat.link(self._aliases.current(post.channel), post.ts, post.thread)

    async def delete_duplicates(self) -> None:
        """A replica that lost its work can still post, and may die before it takes the post back."""
        for key in await self._database.read(posts.doubted):
            if (kept := await self._database.write(posts.take_doubted, key)) is None:
                continue
            place = self._now(Place(kept.channel, kept.thread))
            try:
                found = await self._chat.posted(place, key)
                duplicates = set(found) - {kept.ts} if kept.ts in found else set()  # never the only copy
                for ts in duplicates:
                    with suppress(ChatRefusedError):
                        await self._chat.delete(place.channel, ts)
            except ChatUnavailableError:
                await self._doubt(key)
                return

    async def _page(self, job: Job, key: str, place: Place, page: Card, subject: str | None, for_review: bool) -> Post:
        if job.resumed and (known := await self._database.read(posts.find, key)):
            await self._doubt(key)
            return known
        sent = await self._chat.post(place, page, key, maybe_sent=job.resumed, for_review=for_review)
        mine = Post(place.channel, place.thread, sent[0])
        first = await persistently(partial(self._database.write, posts.record, key, mine, subject))
        if job.resumed:
            await self._doubt(key)
        for ts in sent:
            if ts != first.ts:  # one replica was paused, and the one that took over has posted it too
                await self._retract(place.channel, ts)
        return first

    async def _doubt(self, key: str) -> None:
        await persistently(partial(self._database.write, posts.doubt, key, self._recheck_s))

    async def _retract(self, channel: str, ts: str) -> None:
        """Waits for Slack here: the work may be another replica's by now, so this step is not repeated."""
        for pause in _RETRACT_PAUSES_S:
            await asyncio.sleep(pause)
            with suppress(ChatUnavailableError):
                with suppress(ChatRefusedError):  # the other replica was quicker
                    await self._chat.delete(channel, ts)
                return
        log.error("duplicate_post_left", channel=channel, ts=ts)

    def _now(self, place: Place) -> Place:
        return Place(self._aliases.current(place.channel), place.thread)
