"""What was said in the form behind Wrong: each skill that it is about gets a flag."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from sqlalchemy import Connection

from app.access.permissions import DeniedError
from app.access.resolver import Access, AccessResolver
from app.chat.layout import Action, Button, Card, Mono, Part, buttons, line, notice
from app.chat.vocabulary import Channel, Chat, ChatRefusedError
from app.review.flags import FlagHandler
from app.skills.library import BUNDLED, Library
from app.work.job import Job, message_key
from app.work.kinds import Complaint
from app.work.outbox import Outbox
from skills_store.guard.masking import masked, start_of
from skills_store.scopes import Scope, ScopeLevel
from state.db.database import Database
from state.records import revisions, usage
from state.records.approvals import Flag, Status

FORGOTTEN = "I no longer know which skills that answer came from, so no one was told."
_CHANGED = (
    " has changed since that answer, so today's text is not flagged. Ask again, and press Wrong if it is still wrong."
)
_QUOTED_CHARS = 2000


def can_link(channel: Channel, key: str, scope: str) -> bool:
    """Whether all who hear of a flag on a skill of this scope can open the answer. `key` is the channel's first id."""
    its_own = scope != BUNDLED and Scope.parse(scope).level is ScopeLevel.CHANNEL and Scope.parse(scope).id == key
    return channel.kind == "channel" and (its_own or not channel.private)


@dataclass(repr=False)
class Complaints:
    _database: Database
    _chat: Chat
    _resolver: AccessResolver
    _library: Library
    _flags: FlagHandler
    _outbox: Outbox
    _secrets: Sequence[str]

    async def perform(self, job: Job, complaint: Complaint) -> None:
        try:
            reply = await self._flag(
                job, complaint, await self._resolver.resolve(complaint.user, complaint.place.channel)
            )
        except DeniedError as denial:
            reply = notice(str(denial))
        with suppress(ChatRefusedError):
            await self._outbox.post_ephemeral(complaint.place, complaint.user, reply)

    async def _flag(self, job: Job, complaint: Complaint, access: Access) -> Card:
        read = await self._database.read(usage.read_in, complaint.turn, job.claim.channel)
        read = {name: scope for name, scope in read.items() if complaint.skill in (None, name)}
        now = {name: await self._database.read(_where_now, complaint.turn, scope, name) for name, scope in read.items()}
        if not any(now.values()):
            return notice("That skill has been deleted since, so no one was told." if read else FORGOTTEN)
        place, (work, quoted) = complaint.place, await self._shared(job, complaint, access)
        link = self._chat.link(access.channel.id, complaint.ts, place.thread)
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
                link=link if can_link(access.channel, job.claim.channel, scope) else None,
                quoted=quoted,
                revision=revision,
            )
            stored = await self._flags.raise_flag(job, flag)
            if stored.status == Status.DELETED:
                changed.append(line(Mono(called), " has been deleted since. It is flagged if it comes back."))
                continue
            value = await self._button_value(access, scope, name)
            if stored.status == Status.FIXED and stored.decider is None:
                show = Button("Show", Action.SHOW, value) if value else None
                changed.append(line(Mono(called), _CHANGED, button=show))
                continue
            if stored.key == flag.key:
                told, flagged = told + await self._flags.show(job, stored), True
            if value and any(each.key == scope for each in access.changes):
                edits.append(Button("Edit" if len(now) == 1 else f"Edit {called}", Action.EDIT, value))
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

    async def _button_value(self, access: Access, scope: str, name: str) -> str | None:
        """Where the name leads to another skill here, this one is opened in its own channel, if they are in that."""
        source = (await self._library.view(access)).source_of(name)
        if source and scope == (source.scope.key if source.scope else BUNDLED):
            return f"{access.channel.id} {name}"
        return next((f"{each.id} {name}" for each in access.joined if each.key == scope), None)

    async def _shared(self, job: Job, complaint: Complaint, access: Access) -> tuple[str, str | None]:
        """What they chose to share, and the message whose deletion erases it. Only their own question is theirs to."""
        thread = []
        if complaint.with_question or complaint.with_answer:
            with suppress(ChatRefusedError):
                thread = await self._chat.thread(access.channel.id, complaint.place.thread or complaint.ts)
        asked = next((it for it in reversed(thread) if it.ts < complaint.ts and it.author == complaint.user), None)
        answer = next((it for it in thread if it.ts == complaint.ts), None)
        chosen = (("Question", complaint.with_question and asked), ("Answer", complaint.with_answer and answer))
        texts = [f"{label}: {start_of(it.text, _QUOTED_CHARS)}" for label, it in chosen if it]
        work = message_key(job.claim.channel, asked.ts) if texts and asked else job.key
        return work, await masked("\n\n".join(texts), self._secrets) or None


def _where_now(connection: Connection, turn: str, scope: str, name: str) -> tuple[str, str, int | None] | None:
    """The skill behind an answer, and the revision that was read. Another skill may have its name by now."""
    if read := revisions.by_id(connection, usage.revision_read(connection, turn, name) or 0):
        return read.scope, read.name, read.id
    head = revisions.head(connection, scope, name)
    is_there = scope == BUNDLED or (head and head.digest)
    now = (scope, name) if is_there else revisions.moved_from(connection, scope).get(name)
    return (*now, None) if now else None
