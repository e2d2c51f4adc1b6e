"""The thread that a message is in: what was said, and whether all of it came from approvers."""

import asyncio
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import pairwise, takewhile

from sqlalchemy import Connection

from app.access.permissions import Permissions
from app.chat.aliases import Aliases
from app.chat.vocabulary import Chat, ChatRefusedError, Directory, File, ThreadMessage
from app.turn.facts import Facts, add_diffs, on_record
from app.turn.progress import Turn
from app.turn.run_facts import is_unreviewed
from skills_store.guard.masking import masked
from state.cleanup import retention
from state.db.database import Database
from state.records import posts, runs
from state.records.posts import NO_SKILLS, GivenSkills

MESSAGES = 300  # the first, and the latest


@dataclass(frozen=True, slots=True)
class HistoryMessage:
    speaker: str | None  # none for the bot itself
    text: str
    by_bot: bool = False  # another one
    files: tuple[File, ...] = ()
    notes: tuple[str, ...] = ()  # what led up to a post of ours, and what code wrote in it
    read: tuple[str, ...] = ()  # the skills that it gave
    is_card: bool = False  # under an alert, so it has only their first steps
    edited: tuple[str, ...] = ()  # the skills whose change or proposal it tells of, by their names of then
    ts: str = ""
    written: float = 0  # when it was posted, or last edited
    sections: tuple[str, ...] = ()  # as in `GivenSkills`
    later: bool = False  # said while a call of this turn waited
    is_run: bool = False  # a run's card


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
    def has_a_run(self) -> bool:
        return any(each.is_run for each in self.history)

    def goes_on(self, speaker: str) -> bool:
        """Whether the thread ends with an answer to this person."""
        last = self.history[-2:]
        return [each.speaker for each in last] == [speaker, None] and not last[1].is_run

    @property
    def thread_files(self) -> list[File]:
        """The files of the thread's other messages, the latest first."""
        return [file for each in reversed(self.history) for file in each.files if file not in self.files]


def starts_thread(turn: Turn) -> bool:
    """Whether nothing can have come before the turn, nor since it last waited."""
    return turn.trigger.thread == turn.trigger.ts and turn.job.key == turn.progress.asked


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
        """What came before the turn's message, or the `whole` thread. Marks the turn untrusted if any of it is.

        Once a call of the turn has waited for approval, what was said meanwhile follows, marked as `later`.
        """
        message, progress = turn.trigger, turn.progress
        resumed = turn.job.key != progress.asked
        if starts_thread(turn) and not whole:
            return []
        try:
            thread = await self.chat.thread(self.aliases.current(message.channel), message.thread)
        except ChatRefusedError as error:
            progress.untrusted = True
            progress.notes["thread"] = f"I could not read the rest of this thread ({error})."
            return []
        given, facts = await self._on_record(turn, thread)
        # Our answer to the message before this one may have been posted after it. Other people's wait for their turn.
        paused = min(facts.own, default="~")
        others = [each for each in thread if each.ts not in facts.own and (whole or each.ts != message.ts)]
        later = {each.ts for each in others if each.ts > (paused if each.ours or whole else message.ts)}
        shown = others if resumed else [each for each in others if each.ts not in later]
        has_gap = any(each.after_gap for each in thread)
        if not progress.untrusted and (has_gap or facts.is_unreviewed or not await self._is_trusted(turn, shown)):
            progress.untrusted = True
        if too_many := capped and len(shown) > MESSAGES:
            shown = [shown[0], *shown[1 - MESSAGES :]]
        if too_many or (has_gap and shown):
            last = len(shown) - 1
            progress.notes["thread"] = f"This thread is long, so I read its first message and its last {last}."
            facts.before[shown[min(last, 1)].ts].insert(0, "Older replies are left out.")
        if whole:
            await turn.job.record_quotes([each.ts for each in shown if not each.ours])
        speakers = {(each.author, each.bot_name): each for each in shown}
        names = dict(zip(speakers, await asyncio.gather(*map(self.speaker, speakers.values())), strict=True))
        return [
            HistoryMessage(
                names[each.author, each.bot_name],
                "" if each.ts in facts.cards else await self.spelled(each.text),
                by_bot=bool(each.bot_name),
                files=each.files,
                notes=tuple([await self.spelled(note) for note in _notes(each, skills, facts)]),
                read=skills.names,
                is_card=skills.is_card,
                edited=tuple(facts.edited.get(each.ts, ())),
                ts=each.ts,
                written=float(each.edited or each.ts),
                sections=skills.sections,
                later=each.ts in later,
                is_run=each.ts in facts.runs,
            )
            for each in shown
            for skills in [given.get(each.ts, NO_SKILLS)]
        ]

    async def spelled(self, text: str) -> str:
        return await self.directory.with_names(await masked(text, self.secrets))

    async def speaker(self, message: ThreadMessage) -> str | None:
        if message.ours or message.bot_name:
            return message.bot_name and f"{message.bot_name} (bot)"
        with suppress(ChatRefusedError):
            return (await self.directory.actor(message.author)).name
        return message.author

    async def _on_record(self, turn: Turn, thread: list[ThreadMessage]) -> tuple[dict[str, GivenSkills], Facts]:
        """The skills that each of our posts gave, by its `ts`, and the other facts."""
        root, ours = turn.trigger.thread, {each.ts for each in thread if each.ours}
        if not ours:
            return {}, Facts()

        def is_here(channel: str) -> bool:
            return self.aliases.first(channel) == turn.job.claim.channel

        def read(connection: Connection) -> tuple[dict[str, GivenSkills], Facts]:
            given = posts.skills_given(connection, root, [(each.ts, each.ours) for each in thread])
            posted = [each for each in posts.in_thread(connection, root) if each.ts in ours and is_here(each.channel)]
            facts = on_record(connection, posted, turn.progress.asked, [scope.key for scope in turn.access.reads])
            here = {ts: skills for (channel, ts), skills in given.items() if is_here(channel)}
            for run in runs.in_threads(connection, turn.job.claim.channel, [root]):
                facts.is_unreviewed |= is_unreviewed(run)
                if run.card:
                    here[run.card] = GivenSkills((run.name,), sections=(run.section,))
                    facts.add_run(run.card)
            # An alert's card quotes last time's notes, and a lost first message may have been a run's card.
            facts.is_unreviewed |= thread[0].ts != root or any(each.is_card for each in here.values())
            # Prose of ours that starts a thread may be a check's, which tells of outputs.
            facts.is_unreviewed |= thread[0].ours and bool(thread[0].text) and root not in facts.runs
            forgotten = time.time() - retention.USAGE  # a card outlasts the record of its run
            facts.is_unreviewed |= any(each.reported and float(each.ts) < forgotten for each in thread)
            return here, facts

        given, facts = await self.database.read(read)
        if facts.diffs:
            await asyncio.to_thread(add_diffs, facts, self.secrets)
        return given, facts

    async def _is_trusted(self, turn: Turn, earlier: list[ThreadMessage]) -> bool:
        if any(each.foreign or (each.bot_name and not each.ours) for each in earlier):
            return False
        approvers = self.permissions.rules(turn.access.own).approvers
        for author in {each.author for each in earlier if not each.ours}:
            if not await self.permissions.surely_approves(author, approvers):
                return False
        return True


def _notes(message: ThreadMessage, skills: GivenSkills, facts: Facts) -> list[str]:
    notes = facts.before.get(message.ts, [])
    if message.reported and message.ts not in facts.replaced:
        notes = [*notes, f"Code posted:\n{message.reported}"]
    if not skills.names:
        return notes
    gave = "Code posted the next message, with only the first steps of" if skills.is_card else "The next answer read"
    gave = "Code posted the card of a run of" if message.ts in facts.runs else gave
    return [*notes, f"{gave} {', '.join(skills.places)}."]
