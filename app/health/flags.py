"""A flag: an answer was marked as wrong, and its skill says so until it is fixed or an approver dismisses that."""

from contextlib import suppress
from dataclasses import dataclass, replace

from sqlalchemy import Connection

from app.access.permissions import DeniedError, Permissions
from app.access.resolver import AccessResolver
from app.chat.actions import HERE
from app.chat.layout import Bold, Card, Mono, Span, line, notice
from app.chat.vocabulary import Actor, ChatRefusedError, Directory, Place, Role
from app.health.flag_card import flag_card
from app.review.decisions import Decision
from app.review.handler import LATE, Handler, decider
from app.settings import People, WritePolicy
from app.skills.edits import Refused
from app.skills.library import BUNDLED, Library
from app.skills.owners import MOST_OWNERS, owners_of
from app.skills.texts import with_same_text
from app.work.job import Job
from skills_store.phrases import counted
from skills_store.scopes import Scope, ScopeLevel
from state.records import approvals, flags, inbox, revisions
from state.records.approval_kinds import Flag, Status

_STATES: dict[str, str] = {Status.PENDING: "open again", Status.DELETED: "closed"}


@dataclass(repr=False)
class FlagHandler(Handler[Flag]):
    noun = "flag"

    permissions: Permissions
    resolver: AccessResolver
    directory: Directory
    library: Library

    async def raise_flag(self, job: Job, new: Flag) -> Flag:
        """Stores it for the text of its revision. Gives an earlier one, if its author has said the same before."""
        return await self.database.write(_store, job, new)

    async def show(self, job: Job, flag: Flag) -> list[str]:
        """Puts it on its card. Gives who has that: "the approvers", "its owner", both or neither."""
        await self.refresh(flag)
        approvers = await self.permissions.reachable(self._approvers(flag))
        approvers = [user for user in approvers if await self._may_know(user, flag)]
        told = ["the approvers"] * await self._tell(job, flag, approvers)  # first, since to find an owner can take long
        owners = [user for user in await self._owners(flag) if user not in approvers]
        told += ["its owner"] * await self._tell(job, flag, owners)
        await self.catch_up(flag)
        return told

    async def card(self, flag: Flag) -> Card:
        raised = await self.database.read(flags.on_card, flag.card)
        return flag_card(raised or [flag], await self._edited_in(flag), self.ending)

    def ending(self, flag: Flag) -> tuple[Span, ...]:
        match flag.status:
            case Status.FIXED:
                return Bold("Fixed"), ": the skill was changed by ", decider(flag), "."
            case Status.DELETED:
                comes_back = ". The flag comes back if the skill does."
                return Bold("Closed"), ": the skill was deleted by ", decider(flag), comes_back
            case Status.PENDING:
                return Bold("Open again"), ": the text that was marked as wrong is back."
            case Status.DISMISSED:
                return Bold("Dismissed"), " by ", decider(flag), "."
        return super().ending(flag)

    async def may_see(self, flag: Flag, actor: Actor, clicked_in: Place | None, *, fresh: bool = False) -> bool:
        return await self._may_know(actor.id, flag, fresh=fresh)

    async def check_decider(self, flag: Flag, actor: Actor) -> None:
        scope = _scope(flag)
        is_open = scope and self.permissions.rules(scope).policy is WritePolicy.AUTO
        if is_open and actor.role is Role.MEMBER and await self._may_read(actor, flag):
            return  # they could as well end it with an edit
        if not await self.permissions.is_approver(actor, self._approvers(flag), fresh=True):
            raise DeniedError("Only an approver can dismiss this, and you are not one. The flag stays.")

    async def approve(self, job: Job, flag: Flag, user: str) -> Refused | None:
        return LATE  # its card has no such button

    async def reject(self, flag: Flag, click: Decision) -> Refused | None:
        if not (count := await self.database.write(_dismiss, flag, click.user)):
            return LATE
        done = f"You dismissed {counted(count, 'flag') if count > 1 else 'a flag'} on {flag.called}."
        await self.outbox.post_ephemeral(click.place, click.user, notice(done))
        return None

    async def announce(self, job: Job, flag: Flag) -> None:
        together = [flag] if flag.erased else await self.database.read(flags.in_news, flag)
        for each in {each.card: each for each in together}.values():
            # A card that stayed behind at a move is not for the skill's new approvers.
            is_shown = each.status == Status.PENDING and each.card_scope == each.scope
            await (self.show(job, each) if is_shown else self.refresh(each))
        to_tell = {each.author: each for each in together if not each.erased and each.decider != each.author}
        for each in to_tell.values():
            said = line("About ", *self._subject(each), ": ", *self.ending(each))
            news = Card(f"Your flag is {_STATES.get(each.status, each.status)}", (said,))
            with suppress(ChatRefusedError):
                place = Place(await self.directory.dm_with(each.author))
                await self.outbox.post(job, f"news/{each.author}", place, news)

    async def _tell(self, job: Job, flag: Flag, users: list[str]) -> bool:
        card, told = await self.card(flag), False
        for user in users:
            with suppress(ChatRefusedError):
                place = Place(await self.directory.dm_with(user))
                await self.outbox.post_shared(job, place, card, flag.card)
                told = True
        return told

    def _card_of(self, flag: Flag) -> str:
        return flag.card

    def _subject(self, flag: Flag) -> tuple[Span, ...]:
        return "your flag on ", Mono(flag.called)

    def _approvers(self, flag: Flag) -> People:
        scope = _scope(flag)
        return self.permissions.rules(scope).approvers if scope else self.permissions.approvers(flag.channel)

    async def _owners(self, flag: Flag) -> list[str]:
        """The skill's owners, as far as they may read it."""
        scope = _scope(flag)
        view = await self.library.view_of({scope: None} if scope else {}, bundled=() if scope else (None,))
        owners = []
        for user in (await owners_of(self.library, self.directory, view, flag.name))[:MOST_OWNERS]:
            with suppress(DeniedError):
                owners += [user] if await self._may_read(await self.permissions.admit(user), flag) else []
        return owners

    async def _may_read(self, actor: Actor, flag: Flag) -> bool:
        scope = _scope(flag)
        if scope is None or scope.id is None:
            return actor.role is Role.MEMBER
        if scope.level is ScopeLevel.USER:
            return scope.id == actor.id
        return actor.role is not Role.BOT and await self.resolver.is_in(actor.id, scope.id, fresh=True)

    async def _may_know(self, user: str, flag: Flag, *, fresh: bool = False) -> bool:
        """Whether they may know the skill's name. A private channel's are for those in it."""
        scope = _scope(flag)
        if not (scope and scope.channel_id):
            return True
        with suppress(DeniedError):
            channel = await self.resolver.channel(scope.channel_id)
            hidden = channel.kind == "channel" and channel.private
            return not hidden or await self.resolver.is_in(user, scope.channel_id, fresh=fresh)
        return False

    async def _edited_in(self, flag: Flag) -> str | None:
        """The channel for an Edit button, unless those who are told cannot reach the skill."""
        scope = _scope(flag)
        if scope is None or scope.level is ScopeLevel.USER:
            return None
        if scope.id is None:
            return HERE
        with suppress(DeniedError):
            return scope.id if (await self.resolver.channel(scope.id)).kind == "channel" else None
        return None


def _scope(flag: Flag) -> Scope | None:
    return None if flag.scope == BUNDLED else Scope.parse(flag.scope)


def _store(connection: Connection, job: Job, flag: Flag) -> Flag:
    if _scope(flag):
        revisions.lock(connection, flag.scope)  # or a fix could pass between the look at its text and the flag
    if known := approvals.by_key(connection, Flag, flag.key):
        return known
    history, same_text = revisions.under_name(connection, flag.scope, flag.name), []
    if history:
        read = next((each for each in history if each.id == flag.revision), history[-1])
        same_text = [each.id for each in with_same_text(connection, read)]
        if history[-1].id in same_text:
            flag = replace(flag, revision=history[-1].id)
        else:
            status = Status.FIXED if history[-1].digest else Status.DELETED
            flag = replace(flag, revision=read.id, status=status, announced=True)
    if flag.status == Status.PENDING and (same := approvals.same_flag(connection, flag)):
        return same
    if flag.quoted and inbox.is_erased(connection, flag.work):
        flag = replace(flag, quoted=None, work=job.key)
    flag = flags.with_card(connection, flag, same_text)
    approvals.add(connection, flag)
    return flag


def _dismiss(connection: Connection, flag: Flag, user: str) -> int:
    """Dismisses it and all the others that wait on its skill, and gives their count."""
    now = approvals.get(connection, flag.id)
    is_waiting = isinstance(now, Flag) and now.status == Status.PENDING
    return flags.end(connection, flag.scope, flag.name, Status.DISMISSED, user) if is_waiting else 0
