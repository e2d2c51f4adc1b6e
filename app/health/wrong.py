"""The Wrong button under an answer, its form, and the complaint that flags each skill behind the answer."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import Connection

from app.access.permissions import DeniedError
from app.access.resolver import Access, AccessResolver
from app.chat.actions import Action
from app.chat.layout import Button, Card, Checkbox, Choice, Field, Form, Mono, Page, Part, buttons, line, note, notice
from app.chat.vocabulary import Chat, ChatRefusedError, Click, Place, Submission
from app.health.flags import FlagHandler
from app.screens.editor import EditSkill
from app.screens.skills import Show
from app.skills.library import BUNDLED, Library, scope_of
from app.work.intake import Intake
from app.work.job import GAVE_UP, Job, finished, message_key
from app.work.outbox import Outbox
from skills_store.guard.masking import masked, start_of
from skills_store.scopes import Scope
from state.db.database import Database
from state.records import revisions, usage
from state.records.approval_kinds import Flag, Status

_FORGOTTEN = "I no longer know which skills that answer came from, so no one was told."
_CHANGED = (
    " has changed since that answer, so today's text is not flagged. Ask again, and press Wrong if it is still wrong."
)
_QUOTED_CHARS = 2000
_ALL = "all:"  # as a choice of skill
_RECORDED_S = 10  # what an answer came from is recorded just after it is posted


@dataclass(frozen=True, slots=True)
class Complaint:
    turn: str
    user: str
    place: Place
    ts: str
    reason: str | None = None
    skill: str | None = None  # none for all that the answer came from
    with_question: bool = False
    with_answer: bool = False
    kind: Literal["complaint"] = "complaint"


class Wrong(Action, key="wrong"):
    turn: str


class WrongForm(Action, key="wrong"):
    turn: str
    ts: str  # of the answer
    channel: str
    thread: str | None = None


@dataclass(repr=False)
class Complaints:
    database: Database
    chat: Chat
    resolver: AccessResolver
    library: Library
    flags: FlagHandler
    intake: Intake
    outbox: Outbox
    secrets: Sequence[str]

    async def open(self, click: Click, button: Wrong) -> Page | None:
        if not (click.place and click.ts):
            return None
        access = await self.resolver.resolve(click.user, click.place.channel)
        await finished(self.database, button.turn, _RECORDED_S)
        if not (read := await self.database.read(usage.read_in, button.turn, access.channel_key)):
            return notice(_FORGOTTEN)
        hint = "The skill's approvers and its owner get this, with your name."
        parts: list[Part] = [Field("reason", "What was wrong?", hint=hint, multiline=True, optional=True)]
        if len(read) > 1:
            options = ((_ALL, "I cannot tell"), *((it, it) for it in read))
            parts.append(Choice("skill", "In which skill?", options[:50], _ALL))
        if not all(_can_link(access, scope) for scope in read.values()):
            parts.append(note("They cannot open this conversation, and see nothing of it unless you share it."))
            parts.append(Checkbox("question", "Your question", "Share it with them"))
            parts.append(Checkbox("answer", "My answer", "Share it with them"))
        action = WrongForm(button.turn, click.ts, access.channel.id, click.place.thread)
        return Form("Wrong", tuple(parts), "Send", action)

    async def submit(self, submission: Submission, form: WrongForm) -> None:
        typed, place = submission.typed, Place(form.channel, form.thread)
        skill = None if typed.get("skill", _ALL) == _ALL else typed["skill"]
        shared = bool(typed.get("question")), bool(typed.get("answer"))
        complaint = Complaint(form.turn, submission.user, place, form.ts, submission.reason, skill, *shared)
        # Not in the thread's lane, where a turn may be running.
        await self.intake.add(submission.key, Place(form.channel, f"wrong:{form.turn}"), complaint)

    async def perform(self, job: Job, complaint: Complaint) -> None:
        try:
            reply = await self._flag(job, complaint)
        except DeniedError as denial:
            reply = notice(str(denial))
        with suppress(ChatRefusedError):
            await self.outbox.post_ephemeral(complaint.place, complaint.user, reply)

    async def give_up(self, _: Job, complaint: Complaint) -> None:
        await self.outbox.post_ephemeral(complaint.place, complaint.user, notice(GAVE_UP))

    async def _flag(self, job: Job, complaint: Complaint) -> Card:
        access = await self.resolver.resolve(complaint.user, complaint.place.channel)
        read = await self.database.read(usage.read_in, complaint.turn, job.claim.channel)
        read = {name: scope for name, scope in read.items() if complaint.skill in (None, name)}
        if read:  # even if its skill has changed since, the answer was wrong
            await self.database.write(usage.mark_flagged, complaint.turn, job.claim.stored_at)
        now = {name: await self.database.read(_where_now, complaint.turn, scope, name) for name, scope in read.items()}
        if not any(now.values()):
            return notice("That skill has been deleted since, so no one was told." if read else _FORGOTTEN)
        place, (work, quoted) = complaint.place, await self._shared(job, complaint, access)
        link = self.chat.link(access.channel.id, complaint.ts, place.thread)
        told: list[str] = []
        edits, flagged, changed = [], False, list[Part]()
        for called, (scope, name, revision) in ((called, it) for called, it in now.items() if it):
            flag = Flag(
                key=f"{job.key}/flag/{called}",
                work=work,
                author=complaint.user,
                channel=job.claim.channel,
                thread=place.thread,
                at=time.time(),
                scope=scope,
                name=name,
                called=called,
                reason=complaint.reason,
                link=link if _can_link(access, scope) else None,
                quoted=quoted,
                revision=revision,
            )
            stored = await self.flags.raise_flag(job, flag)
            if stored.status == Status.DELETED:
                changed.append(line(Mono(called), " has been deleted since. It is flagged if it comes back."))
                continue
            channel = await self._opened_in(access, scope, name)
            if stored.status == Status.FIXED and stored.decider is None:
                show = Button("Show", Show(channel, name)) if channel else None
                changed.append(line(Mono(called), _CHANGED, button=show))
                continue
            if stored.key == flag.key:
                told, flagged = told + await self.flags.show(job, stored), True
            if channel and any(each.key == scope for each in access.changes):
                edits.append(Button("Edit" if len(now) == 1 else f"Edit {called}", EditSkill(channel, name)))
        if changed and not flagged:
            return Card("That skill has changed since.", tuple(changed))
        if not flagged:
            return notice("You have already said so, and that flag still waits.")
        whom = " and ".join(dict.fromkeys(told))
        text = f"Thank you. It is flagged, and I told {whom}."
        if not told:
            text = "It is flagged, but I have no approver to tell. Invite one, or have slack.approvers name one."
        parts: list[Part] = [line(text, " If you know what is right, you can propose it." if edits else "")]
        parts += changed
        return Card(text, (*parts, buttons(*edits[:5])) if edits else tuple(parts))

    async def _opened_in(self, access: Access, scope: str, name: str) -> str | None:
        """The channel for the skill's buttons: its own if the name leads to another skill here, and they are in it."""
        if scope_of(await self.library.view(access), name) == scope:
            return access.channel.id
        return next((each.id for each in access.joined if each.key == scope), None)

    async def _shared(self, job: Job, complaint: Complaint, access: Access) -> tuple[str, str | None]:
        """What they chose to share, and the message whose deletion erases it. Only their own question is theirs to."""
        thread = []
        if complaint.with_question or complaint.with_answer:
            with suppress(ChatRefusedError):
                thread = await self.chat.thread(access.channel.id, complaint.place.thread or complaint.ts)
        asked = next((it for it in reversed(thread) if it.ts < complaint.ts and it.author == complaint.user), None)
        answer = next((it for it in thread if it.ts == complaint.ts), None)
        chosen = (("Question", complaint.with_question and asked), ("Answer", complaint.with_answer and answer))
        texts = [f"{label}: {start_of(it.text, _QUOTED_CHARS)}" for label, it in chosen if it]
        work = message_key(job.claim.channel, asked.ts) if texts and asked else job.key
        return work, await masked("\n\n".join(texts), self.secrets) or None


def _where_now(connection: Connection, turn: str, scope: str, name: str) -> tuple[str, str, int | None] | None:
    """The skill behind an answer, and the revision that was read. Another skill may have its name by now."""
    if read := revisions.by_id(connection, usage.revision_read(connection, turn, name) or 0):
        return read.scope, read.name, read.id
    head = revisions.head(connection, scope, name)
    is_there = scope == BUNDLED or (head and head.digest)
    now = (scope, name) if is_there else revisions.moved_from(connection, scope).get(name)
    return (*now, None) if now else None


def _can_link(access: Access, scope: str) -> bool:
    """Whether all who hear of a flag on a skill of this scope can open an answer in this channel."""
    its_own = scope != BUNDLED and Scope.parse(scope).channel_id == access.channel_key
    return access.channel.kind == "channel" and (its_own or not access.channel.private)
