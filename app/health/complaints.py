"""What was said in the form behind Wrong: each skill that it is about gets a flag."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from sqlalchemy import Connection

from app.access.permissions import DeniedError
from app.access.resolver import Access, AccessResolver
from app.chat.layout import Button, Card, Mono, Part, buttons, line, notice
from app.chat.vocabulary import Chat, ChatRefusedError
from app.health.flags import FlagHandler
from app.health.wrong import FORGOTTEN, Complaint, can_link
from app.screens.editor import EditSkill
from app.screens.skills import Show
from app.skills.library import BUNDLED, Library
from app.work.job import GAVE_UP, Job, message_key
from app.work.outbox import Outbox
from skills_store.guard.masking import masked, start_of
from state.db.database import Database
from state.records import revisions, usage
from state.records.approval_kinds import Flag, Status

_CHANGED = (
    " has changed since that answer, so today's text is not flagged. Ask again, and press Wrong if it is still wrong."
)
_QUOTED_CHARS = 2000


@dataclass(repr=False)
class Complaints:
    database: Database
    chat: Chat
    resolver: AccessResolver
    library: Library
    flags: FlagHandler
    outbox: Outbox
    secrets: Sequence[str]

    async def perform(self, job: Job, complaint: Complaint) -> None:
        try:
            reply = await self._flag(
                job, complaint, await self.resolver.resolve(complaint.user, complaint.place.channel)
            )
        except DeniedError as denial:
            reply = notice(str(denial))
        with suppress(ChatRefusedError):
            await self.outbox.post_ephemeral(complaint.place, complaint.user, reply)

    async def give_up(self, _: Job, complaint: Complaint) -> None:
        await self.outbox.post_ephemeral(complaint.place, complaint.user, notice(GAVE_UP))

    async def _flag(self, job: Job, complaint: Complaint, access: Access) -> Card:
        read = await self.database.read(usage.read_in, complaint.turn, job.claim.channel)
        read = {name: scope for name, scope in read.items() if complaint.skill in (None, name)}
        now = {name: await self.database.read(_where_now, complaint.turn, scope, name) for name, scope in read.items()}
        if not any(now.values()):
            return notice("That skill has been deleted since, so no one was told." if read else FORGOTTEN)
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
                link=link if can_link(access, scope) else None,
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
        source = (await self.library.view(access)).source_of(name)
        if source and scope == (source.scope.key if source.scope else BUNDLED):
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
