"""The thread that a message is in: what was said, and whether all of it came from approvers."""

import asyncio
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import pairwise, takewhile

from app.access.permissions import Permissions
from app.chat.aliases import Aliases
from app.chat.vocabulary import Chat, ChatRefusedError, Directory, File, ThreadMessage
from app.turn.progress import Turn
from skills_store.guard.masking import masked
from state.db.database import Database
from state.records import posts
from state.records.posts import NO_SKILLS, GivenSkills

MESSAGES = 300  # the first, and the latest
_ASKS = re.compile(r"[?？]|\b(?:reply|confirm|choose|let me know|tell me|say)\b", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class HistoryMessage:
    speaker: str | None  # none for the bot itself
    text: str
    by_bot: bool = False  # another one
    files: tuple[File, ...] = ()
    notes: str = ""  # what code reported under a post of ours
    read: tuple[str, ...] = ()  # the skills that it gave
    is_card: bool = False  # under an alert, so it has only their first steps
    ts: str = ""
    written: float = 0  # when it was posted, or last edited
    sections: tuple[str, ...] = ()  # as in `GivenSkills`


@dataclass(frozen=True, slots=True)
class Question:
    """What a turn is to answer, with credentials masked and ids spelled as names."""

    text: str
    history: list[HistoryMessage]
    files: tuple[File, ...] = ()
    named: Sequence[str] = ()  # the skills that it asks for as `$name`
    addressed: bool = True
    optional: bool = False  # a reply that does not call the bot, and may be meant for someone else
    sections: Mapping[str, str] = field(default_factory=dict)  # for some of `named`, the `#anchor` that is meant

    @property
    def thread_skill(self) -> str | None:
        """The skill that was last given in the thread."""
        return next((each.read[0] for each in reversed(self.history) if each.read), None)

    @property
    def thread_section(self) -> str:
        """The anchor of the section of `thread_skill` that was given, or nothing if it was the whole."""
        return next((each.sections[0] if each.sections else "" for each in reversed(self.history) if each.read), "")

    @property
    def only_on_a_card(self) -> bool:
        """Whether the thread has seen no more of its skill than an alert's card shows."""
        return all(each.is_card for each in self.history if each.read)

    @property
    def after_question(self) -> bool:
        """Whether our last post asks something near its end."""
        last = next((each.text for each in reversed(self.history) if each.speaker is None), "")
        return _ASKS.search(last[-1000:]) is not None

    @property
    def thread_files(self) -> list[File]:
        """The files of the thread's other messages, the latest first."""
        return [file for each in reversed(self.history) for file in each.files if file not in self.files]


def answers_to_bots(history: Sequence[HistoryMessage]) -> int:
    """How often we have answered another bot since a person last spoke."""
    since = takewhile(lambda each: each.by_bot or each.speaker is None, reversed(history))
    return sum(later.speaker is None and earlier.by_bot for later, earlier in pairwise(since))


@dataclass(repr=False)
class History:
    chat: Chat
    directory: Directory
    permissions: Permissions
    aliases: Aliases
    secrets: Sequence[str]
    database: Database

    async def read(self, turn: Turn, *, whole: bool = False, capped: bool = True) -> list[HistoryMessage]:
        """What came before the turn's message, or the `whole` thread. Marks the turn untrusted if any of it is."""
        message, progress = turn.trigger, turn.progress
        if message.thread == message.ts and not whole:
            return []
        try:
            thread = await self.chat.thread(self.aliases.current(message.channel), message.thread)
        except ChatRefusedError as error:
            progress.untrusted = True
            progress.notes["thread"] = f"I could not read the rest of this thread ({error})."
            return []
        # Our answer to the message before this one may have been posted after it. Other people's wait for their turn.
        earlier = [each for each in thread if each.ours or whole or each.ts < message.ts]
        if not progress.untrusted and not await self._is_trusted(turn, earlier):
            progress.untrusted = True
        if capped and len(earlier) > MESSAGES:
            progress.notes["thread"] = f"This thread is long, so I read its first message and its last {MESSAGES - 1}."
            earlier = [earlier[0], *earlier[1 - MESSAGES :]]
        if whole:
            await turn.job.record_quotes([each.ts for each in earlier if not each.ours])
        people = list({each.author for each in earlier if not each.ours and not each.bot_name})
        names = dict(zip(people, await asyncio.gather(*map(self._name, people)), strict=True))
        given = await self._skills_given(turn, earlier)
        return [
            HistoryMessage(
                None if each.ours else f"{each.bot_name} (bot)" if each.bot_name else names[each.author],
                await self.spelled(each.text),
                by_bot=bool(each.bot_name),
                files=each.files,
                notes="\n".join(each.notes),
                read=given.get(each.ts, NO_SKILLS).names,
                is_card=given.get(each.ts, NO_SKILLS).is_card,
                ts=each.ts,
                written=float(each.edited or each.ts),
                sections=given.get(each.ts, NO_SKILLS).sections,
            )
            for each in earlier
            if each.text or each.files
        ]

    async def spelled(self, text: str) -> str:
        return await self.directory.with_names(await masked(text, self.secrets))

    async def _skills_given(self, turn: Turn, earlier: list[ThreadMessage]) -> dict[str, GivenSkills]:
        """What each of our posts among these gave, by its `ts`."""
        if not any(each.ours for each in earlier):
            return {}
        messages = [(each.ts, each.ours) for each in earlier]
        posted = await self.database.read(posts.skills_given, turn.trigger.thread, messages)
        return {ts: it for (channel, ts), it in posted.items() if self.aliases.first(channel) == turn.job.claim.channel}

    async def _is_trusted(self, turn: Turn, earlier: list[ThreadMessage]) -> bool:
        if any(each.foreign or (each.bot_name and not each.ours) for each in earlier):
            return False
        approvers = self.permissions.rules(turn.access.own).approvers
        for author in {each.author for each in earlier if not each.ours}:
            if not await self.permissions.surely_approves(author, approvers):
                return False
        return True

    async def _name(self, user: str) -> str:
        with suppress(ChatRefusedError):
            return (await self.directory.actor(user)).name
        return user
