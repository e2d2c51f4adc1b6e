"""Carries out a request, and tells its author what came of it."""

from contextlib import suppress
from dataclasses import dataclass, replace

from sqlalchemy import Connection

from app.access.permissions import DeniedError, Trust, UnverifiedError
from app.access.resolver import Access, AccessResolver
from app.chat.layout import Card, Code, Part, line, note, notice
from app.chat.vocabulary import ChatRefusedError, Place
from app.review import cards
from app.review.proposals import ProposalHandler
from app.review.requests import Move, Request, Revert, StillCorrect
from app.skills.checks import who_can_restore
from app.skills.edits import Applied, HeldChange, Outcome, Patch, Put, Refused, Revise, Unchanged, Write
from app.skills.policy import ChangePolicy
from app.skills.thread_drafts import ERASED
from app.skills.writer import SkillWriter, Source
from app.work.job import CONFIRMED, GAVE_UP, Job, JobResult
from app.work.outbox import Outbox
from skills_store.format.validation import new_findings
from skills_store.scopes import Scope, ScopeLevel
from state.db.database import Database
from state.records import drafts, revisions
from state.records.revisions import Revision

_UNCHANGED = "It already reads that way, so nothing was changed."
_NOT_IN_BOTH = "Only someone who is in both channels can undo a move. Nothing was changed."
_MOVED_ON = "has changed since, so this can no longer be undone here. Its history can restore any revision."


@dataclass(repr=False)
class RequestHandler:
    database: Database
    resolver: AccessResolver
    policy: ChangePolicy
    writer: SkillWriter
    proposals: ProposalHandler
    outbox: Outbox

    async def perform(self, job: Job, request: Request) -> JobResult:
        match outcome := await self._carry_out(job, request):
            case Applied():
                await self._receipt(job, request, outcome)
            case Refused(reason):
                await self._refuse(request, reason)
            case Unchanged() if isinstance(request.change, StillCorrect):
                await self._tell(request, notice(f"Thank you. {request.change.name} counts as checked today."))
                return JobResult(CONFIRMED)
            case Unchanged():
                await self._tell(request, notice(_UNCHANGED))
            case Card():
                await self._tell(request, outcome)
        return JobResult()

    async def give_up(self, job: Job, request: Request) -> None:
        if made := await self.database.read(revisions.of_work, job.key):
            return await self._receipt(job, request, Applied(made[0]))
        return await self._refuse(request, GAVE_UP)

    async def _carry_out(self, job: Job, request: Request) -> Applied | Unchanged | Refused | Card | None:
        """What came of it. A card is news for its author alone, and a proposal may have none."""
        source = Source(request.user, request.reason, claim=job.claim, step="request")
        if job.resumed and (made := await self.database.read(revisions.by_key, source.key or "")):
            return Applied(made)
        try:
            access = await self._resolve(request.user, request.place.channel, vouched=not request.from_view)
            if request.draft and not await self.database.read(drafts.get, request.draft):
                return notice(ERASED)
            outcome = await self._submit(access, request, source)
        except DeniedError as denial:
            return Refused(str(denial), "permission")
        if isinstance(outcome, Refused):
            return replace(outcome, reason=outcome.in_form_words)
        if not isinstance(outcome, HeldChange):
            return outcome
        news = await self.proposals.propose(job, access, request.place, outcome, work=request.draft or job.key)
        return news if isinstance(news, Refused) else Card("Your proposal", tuple(news)) if news else None

    async def _tell(self, request: Request, card: Card) -> None:
        await self.outbox.post_ephemeral(request.place, request.user, card)

    async def _refuse(self, request: Request, reason: str) -> None:
        """Tells its author why not, and gives back what was typed, since the form is closed by now."""
        typed: tuple[str | None, ...] = ()
        match request.change:
            case Write(description=first, content=second) | Patch(old_text=first, new_text=second):
                typed = first, second
            case Revise(description=description, passages=passages, more_finds=finds):
                typed = description, *(text for _, _, text in passages), finds
        parts: list[Part] = [line(reason)]
        parts += [note("What you typed:"), *(Code(each) for each in typed if each)] if typed else []
        await self._tell(request, Card(reason, tuple(parts)))

    async def _resolve(self, user: str, channel: str, *, vouched: bool) -> Access:
        access = await self.resolver.resolve_named(user, channel, vouched=vouched, fresh=True)
        access.check_joined()
        return access

    async def _submit(self, access: Access, request: Request, source: Source) -> Outcome:
        match request.change:
            case Move(name, to_name, to_channel):
                to = await self._resolve(request.user, to_channel, vouched=False) if to_channel else access
                if to_channel and to.own == access.own:
                    return Refused("That channel has the same skills as this one, so nothing was moved.", "exists")
                return await self.policy.move(access, (access.own, name), (to.own, to_name), source, to)
            case StillCorrect(name):
                return await self.policy.confirm(access, name) or Unchanged()
            case Revert() as revert:
                return await self._revert(access.only_own(), revert, request.trust, source)
            case edit:
                return await self.policy.submit(access, edit, request.trust, source)

    async def _revert(self, access: Access, revert: Revert, trust: Trust, source: Source) -> Outcome:
        revision = await self.database.read(revisions.by_id, revert.revision)
        if revision is None or not _belongs(revision, access) or not await self._reaches(access, revision.scope):
            return Refused("That revision is not here: its skill was moved or purged. Nothing was changed.", "missing")
        scope, name = Scope.parse(revision.scope), revision.name
        source = replace(source, reason=f"{'Undo' if revert.undo else 'Restore'} revision {revision.number}")
        if revert.undo and revision.from_scope and revision.from_name:
            if not await self._reaches(access, revision.from_scope):
                return Refused(_NOT_IN_BOTH, "permission")
            if not await self.database.read(_is_as_left, revision):
                return Refused(f"{name} {_MOVED_ON}", "stale")
            back = (Scope.parse(revision.from_scope), revision.from_name)
            channel = back[0].channel_id if back[0] != access.own else None
            to = await self._resolve(access.actor.id, channel, vouched=False) if channel else None
            return await self.policy.move(access, (scope, name), back, source, to)
        edit: Put | Refused
        if revert.undo:
            before = await self.database.read(revisions.content_before, revision)
            edit = Put(name, before, revision.digest, restores=True, skill=revision.skill)
        else:
            edit = await self.database.run(self.writer.restoring, revision)
        if isinstance(edit, Refused):
            return edit
        # Taking back one's own last change gives no one a text that they did not have a moment ago.
        own = revert.undo and revision.author == access.actor.id and await self.database.read(_is_head, revision)
        source = replace(source, vouches=own or await self.policy.approves(access, scope))
        if scope == access.own:
            outcome = await self.policy.submit(access, edit, trust, source)
        else:  # an approver undoes a change to someone's own skills
            outcome = await self.policy.check_direct(access, scope) or await self.policy.apply(scope, edit, source)
        if isinstance(outcome, Refused) and outcome.rule in ("stale", "exists"):
            return Refused(f"{name} {_MOVED_ON}", "stale")
        if isinstance(outcome, Refused) and (advice := who_can_restore(outcome.rule)):
            return replace(outcome, reason=f"{outcome.reason} {advice}")
        return outcome

    async def _reaches(self, access: Access, key: str) -> bool:
        """Whether they could name that scope's channel in a move. If not, they must learn nothing of what is in it."""
        scope = Scope.parse(key)
        if scope == access.own or scope.channel_id is None:
            return True
        try:
            await self._resolve(access.actor.id, scope.channel_id, vouched=False)
        except UnverifiedError:
            raise
        except DeniedError:
            return False
        return True

    async def _receipt(self, job: Job, request: Request, applied: Applied) -> None:
        revision = applied.revision
        places = {job.claim.channel: request.place}
        for key in (revision.scope, revision.from_scope) if revision.from_scope else ():
            if channel := Scope.parse(key).channel_id:
                places.setdefault(channel, Place(channel))
        before = await self.database.read(revisions.content_before, revision) if applied.problems else None
        warnings = cards.warning_lines(_as_typed(applied, request, before))
        for channel, place in places.items():
            # A move's warnings name the skills and alerts of the channel that it has come to.
            has_left = revision.from_scope not in (None, revision.scope) and channel != Scope.parse(revision.scope).id
            parts = (cards.receipt(revision, channel), *(() if has_left else warnings))
            with suppress(ChatRefusedError):  # an archived channel does not cost the other its receipt
                await self.outbox.post(job, f"receipt/{channel}", place, Card(cards.headline(revision), parts))


def _as_typed(applied: Applied, request: Request, before: bytes | None) -> tuple[str, ...]:
    """The warnings, with the guard's lines counted in the form's fields, since a receipt shows no file."""
    if not (applied.problems and isinstance(request.change, Write)):
        return applied.warnings
    fields = {"Description": request.change.description, "Steps": request.change.content}
    earlier, warned = (before or b"").decode(errors="replace"), {replace(each, line=None) for each in applied.problems}
    found = [(label, problem) for label, text in fields.items() for problem in new_findings(text, earlier)]
    found = [(label, problem) for label, problem in found if replace(problem, line=None) in warned]
    placed = {replace(problem, line=None) for _, problem in found}
    others = (str(each) for each in applied.problems if replace(each, line=None) not in placed)
    return (*(f"{label}: {problem}" for label, problem in found), *applied.effects, *others)


def _belongs(revision: Revision, access: Access) -> bool:
    personal = Scope.parse(revision.scope).level is access.own.level is ScopeLevel.USER
    return personal or access.own.key in (revision.scope, revision.from_scope)


def _is_as_left(connection: Connection, move: Revision) -> bool:
    """Whether its skill has the place and the text that this move gave it, whatever was done and undone since."""
    now = revisions.history(connection, move.scope, move.name)[-1]
    is_there = revisions.place_then(connection, move) == (now.scope, now.name)
    return is_there and (now.skill, now.digest) == (move.skill, move.digest)


def _is_head(connection: Connection, revision: Revision) -> bool:
    return [each.id for each in revisions.history(connection, revision.scope, revision.name)[-1:]] == [revision.id]
