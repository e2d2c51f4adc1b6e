"""Says each thing once, however often its step is repeated, and by however many replicas."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from functools import partial

import structlog

from app.chat.aliases import Aliases
from app.chat.layout import Card, Code
from app.chat.vocabulary import Chat, ChatRefusedError, ChatUnavailableError, Place
from app.work.job import Job, retrying
from state.db.database import Database
from state.records import posts
from state.records.posts import NO_SKILLS, GivenSkills, Post

log = structlog.get_logger()

_PAGES, _FILES = "/pages", "/files"  # after a subject, for what stands beside its cards; a file's `ts` is its id
_RETRACT_PAUSES_S = (0, 0.2, 1, 3, 10, 30, 60, 200)


class Outbox:
    def __init__(self, chat: Chat, database: Database, aliases: Aliases, *, recheck_s: float) -> None:
        self._chat = chat
        self._database = database
        self._aliases = aliases
        self._recheck_s = recheck_s

    async def post(
        self,
        job: Job,
        label: str,
        place: Place,
        card: Card,
        *,
        subject: str | None = None,
        given: GivenSkills = NO_SKILLS,
    ) -> Post:
        """Posts the card, and gives the last of its messages. `subject` is the approval that it is the card of."""
        place = self._now(place)
        *leading, last = self._chat.pages(card)
        for number, page in enumerate(leading, 1):
            await self._page(job, f"{job.key}/{label}/{number}", place, page, subject and subject + _PAGES)
        return await self._page(job, f"{job.key}/{label}", place, last, subject, given)

    async def fitting(self, sizes: Iterable[Card]) -> Card:
        """The first that is one message, or else the last. They are drawn in a thread."""

        def first() -> Card:
            for card in sizes:
                if len(self._chat.pages(card)) == 1:
                    break
            return card

        return await asyncio.to_thread(first)

    async def post_shared(self, job: Job, place: Place, card: Card, subject: str) -> None:
        """Posts a card of one message once, though several pieces of work may ask for it, even at the same time."""
        place = self._now(place)
        if all(each.channel != place.channel for each in await self._database.read(posts.cards, subject)):
            await self._page(job, f"{subject}/{place.channel}", place, card, subject)

    async def attach(self, job: Job, place: Place, subject: str, name: str, text: str) -> None:
        """Puts a long text beside a card, as a file whose name is its own."""
        place, key = self._now(place), f"{job.key}/{subject}/{place.channel}"
        try:
            found = await self._chat.uploaded(place, name) if job.resumed else []
            await self._record_files(place, subject, found or [await self._chat.upload(place, name, text)])
        except ChatRefusedError:  # files are switched off in this workspace
            for number, page in enumerate(self._chat.pages(Card(name, (Code(text),))), 1):
                await self._page(job, f"{key}/diff/{number}", place, page, subject + _PAGES)

    async def find_unrecorded(self, job: Job, label: str, place: Place, subject: str, ending: str | None) -> None:
        """Records a card or a file that Slack took before it failed, for work that will not post again."""
        place, key = self._now(place), f"{job.key}/{label}"
        for ts in (await self._chat.posted(place, key))[:1]:
            await self._database.write(posts.record, key, Post(place.channel, place.thread, ts), subject)
        if ending:
            await self._record_files(place, subject, await self._chat.uploaded(place, ending))

    async def delete_attached(self, subject: str, ending: str | None) -> None:
        """Deletes all that was posted beside its cards. Format 1 has no record of a file, so `ending` finds it."""
        files = {each.ts for each in await self._database.read(posts.cards, subject + _FILES)}
        if ending and not files:
            for card in await self._database.read(posts.cards, subject):
                place = self._now(Place(card.channel, card.thread))
                files.update(await self._chat.uploaded(place, ending, near=card.ts))
        for file in files:
            with suppress(ChatRefusedError):
                await self._chat.delete_file(file)
        for page in await self._database.read(posts.cards, subject + _PAGES):
            with suppress(ChatRefusedError):
                await self._chat.delete(self._aliases.current(page.channel), page.ts)

    async def update(self, post: Post, card: Card) -> None:
        with suppress(ChatRefusedError):  # it was deleted, or its channel archived
            await self._chat.update(self._aliases.current(post.channel), post.ts, card)

    async def post_ephemeral(self, place: Place | None, user: str, card: Card) -> None:
        await self._chat.post_ephemeral(place and self._now(place), user, card)

    def link(self, post: Post) -> str:
        return self._chat.link(self._aliases.current(post.channel), post.ts, post.thread)

    async def delete_duplicates(self) -> None:
        """Deletes second copies: a replica that lost its work can still post, and die before it takes that back."""
        for key in await self._database.read(posts.due_for_recheck):
            if (kept := await self._database.write(posts.take_for_recheck, key)) is None:
                continue
            place = self._now(Place(kept.channel, None if kept.thread == kept.ts else kept.thread))
            try:
                found = await self._chat.posted(place, key)
                duplicates = set(found) - {kept.ts} if kept.ts in found else set()  # never the only copy
                for ts in duplicates:
                    with suppress(ChatRefusedError):
                        await self._chat.delete(place.channel, ts)
            except ChatUnavailableError:
                await self._recheck_later(key)
                return

    async def _page(
        self, job: Job, key: str, place: Place, page: Card, subject: str | None, given: GivenSkills = NO_SKILLS
    ) -> Post:
        if job.resumed and (known := await self._database.read(posts.find, key)):
            await self._recheck_later(key)
            return known
        sent = await self._chat.post(place, page, key, maybe_sent=job.resumed, for_review=subject is not None)
        mine = Post(place.channel, place.thread, sent[0])
        first = await retrying(partial(self._database.write_unflushed, posts.record, key, mine, subject, given))
        if job.resumed:
            await self._recheck_later(key)
        for ts in sent:
            if ts != first.ts:  # one replica was paused, and the one that took over has posted it too
                await self._retract(place.channel, ts)
        return first

    async def _record_files(self, place: Place, subject: str, files: list[str]) -> None:
        for file in files:
            post = Post(place.channel, place.thread, file)
            await retrying(partial(self._database.write, posts.record, f"{subject}/{file}", post, subject + _FILES))

    async def _recheck_later(self, key: str) -> None:
        await retrying(partial(self._database.write, posts.recheck, key, self._recheck_s))

    async def _retract(self, channel: str, ts: str) -> None:
        """Deletes a duplicate post. It waits for Slack itself, since the work may be another replica's by now."""
        for pause in _RETRACT_PAUSES_S:
            await asyncio.sleep(pause)
            with suppress(ChatUnavailableError):
                with suppress(ChatRefusedError):  # the other replica was quicker
                    await self._chat.delete(channel, ts)
                return
        log.error("duplicate_post_left", channel=channel, ts=ts)

    def _now(self, place: Place) -> Place:
        return Place(self._aliases.current(place.channel), place.thread)
