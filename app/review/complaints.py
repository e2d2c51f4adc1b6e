"""A click on Wrong: the approvers of the skills behind an answer hear of it."""

from contextlib import suppress
from dataclasses import dataclass

from app.access.permissions import DeniedError, Permissions
from app.access.resolver import AccessResolver
from app.chat.layout import Card, Link, Mono, Person, Span, line, notice
from app.chat.vocabulary import ChatRefusedError, Directory, Place
from app.skills.library import BUNDLED
from app.work.job import Job
from app.work.kinds import Complaint
from app.work.outbox import Outbox
from skills_store.scopes import Scope, ScopeLevel
from state import audit, usage
from state.database import Database
from state.posts import Post


@dataclass(repr=False)
class Complaints:
    _database: Database
    _resolver: AccessResolver
    _permissions: Permissions
    _directory: Directory
    _outbox: Outbox

    async def perform(self, job: Job, complaint: Complaint) -> None:
        read: dict[str, str] = {}
        try:
            await self._resolver.resolve(complaint.user, complaint.place.channel)
            read = await self._database.read(usage.read_in, complaint.turn, job.claim.channel)
            reply = await self._pass_on(job, complaint, read)
        except DeniedError as denial:
            reply = str(denial)
        with suppress(ChatRefusedError):
            await self._outbox.post_ephemeral(complaint.place, complaint.user, notice(reply))
        for name, scope in read.items():  # last, since all before it is repeated while Slack is in trouble
            await self._database.write(audit.record, "marked_wrong", complaint.user, scope=scope, name=name)

    async def _pass_on(self, job: Job, complaint: Complaint, read: dict[str, str]) -> str:
        if not read:
            return "I no longer know which skills that answer came from, so no one was told."
        skills_of: dict[str, list[str]] = {}
        for name, scope in read.items():
            rules = None if scope == BUNDLED else self._permissions.rules(Scope.parse(scope))
            approvers = rules.approvers if rules else self._permissions.approvers(job.claim.channel)
            for user in await self._permissions.reachable(approvers):
                if await self._may_know(user, scope, job.claim.channel):
                    skills_of.setdefault(user, []).append(name)
        place = complaint.place
        answer = Link(self._outbox.link(Post(place.channel, place.thread, complaint.ts)), "an answer")
        told = 0
        for user, names in skills_of.items():
            listed: list[Span] = [span for name in names for span in (", ", Mono(name))]
            news = line(Person(complaint.user), " marked ", answer, " as wrong. It came from ", *listed[1:], ".")
            with suppress(ChatRefusedError):
                card = Card(f"An answer from {', '.join(names)} was marked as wrong", (news,))
                await self._outbox.post(job, user, Place(await self._directory.dm_with(user)), card)
                told += 1
        if not told:
            return "It is on record, but I have no approver to tell. Invite one, or have slack.approvers name one."
        return "Thank you. I told the approvers. If you know what is right, propose the change here."

    async def _may_know(self, user: str, scope: str, asked_in: str) -> bool:
        """What a private channel's skills are called is for those in it."""
        owner = None if scope == BUNDLED else Scope.parse(scope)
        home = owner.id if owner and owner.level is ScopeLevel.CHANNEL and owner.id else asked_in
        with suppress(DeniedError):
            channel = await self._resolver.channel(home)
            return channel.kind != "channel" or not channel.private or await self._resolver.is_in(user, home)
        return False
