"""Makes, ends and resumes schedules, and says whether one may still fire."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from sqlalchemy import Connection

from app.access.permissions import DeniedError, Permissions, UnverifiedError
from app.access.resolver import Access, AccessResolver
from app.chat.vocabulary import ChatRefusedError, Place
from app.runs.start import RunRequest, Starter
from app.schedules.news import Newsroom, What
from app.screens.sections import NUMBERED
from app.settings.times import Times, as_sentence, times
from app.skills.library import Library, scope_of
from app.work.intake import Intake
from skills_store.guard.masking import masked
from state.db.database import Database
from state.records import revisions, schedules
from state.records.inbox import Ticket
from state.records.run_types import id_from
from state.records.schedules import Schedule, State

MOST = 20  # in a channel
LOOK_FOR_CHARS = 500
_HOW = "After the skill's name, say when: daily, weekdays, a day's name or monthly 1, and a 24-hour time like 09:00."
_GONE = {  # the failed lookups that are a definite no
    "account_deactivated": "Its maker's account has been deactivated.",
    "channel_not_found": "Its channel has been deleted, or I am no longer in it.",
}


@dataclass(frozen=True, slots=True)
class Wish:
    """A schedule as someone asked for it."""

    name: str
    times: str  # in their own zone, unless it names one
    section: str = ""
    is_check: bool = False
    look_for: str = ""


def times_of(written: str, zone: str = "UTC") -> Times:
    try:
        if found := times(written, zone):
            return found
    except ValueError as error:
        raise DeniedError(as_sentence(error)) from None
    raise DeniedError(_HOW)


@dataclass(repr=False)
class Keeper:
    database: Database
    permissions: Permissions
    resolver: AccessResolver
    intake: Intake
    library: Library
    starter: Starter
    news: Newsroom
    secrets: Sequence[str]
    has_model: bool

    async def draft(self, access: Access, wish: Wish, key: str, at: float) -> Schedule:
        """The schedule that `make` would store. Raises `DeniedError` if it would store none."""
        if not await self.approves(access):
            raise DeniedError("Only an approver can make a schedule here, and you are not one.")
        access.check_joined()
        when = times_of(wish.times, access.actor.zone)
        if wish.is_check and not self.has_model:
            raise DeniedError(
                "A check needs a model, and I have none. Leave out “check”, and a run will start instead."
            )
        if len(wish.look_for) > LOOK_FOR_CHARS:
            raise DeniedError(f"Say what a check is to look for in at most {LOOK_FOR_CHARS} characters.")
        request = RunRequest(access.actor.id, Place(access.channel.id), wish.name, wish.section)
        run = await self.starter.copied("", access, request, at, needs_steps=not wish.is_check)
        history = await self.database.read(revisions.history, run.scope, run.name)
        new = Schedule(
            id=id_from(key),
            channel=access.channel_key,
            maker=access.actor.id,
            scope=run.scope,
            name=run.name,
            revision_id=history[-1].id if history else None,
            section=wish.section if run.section.startswith(NUMBERED) else run.section,  # an edit moves numbers
            times=str(when),
            is_check=wish.is_check,
            look_for=await masked(wish.look_for.strip(), self.secrets) if wish.is_check else "",
            at=at,
            due_at=when.next(at),
            wake_at=when.next(at),
        )
        await self.database.read(_check_room, new)
        return new

    async def make(self, access: Access, wish: Wish, key: str, at: float) -> Schedule:
        """Stores the schedule and its receipt, once for each key. It is first due after `at`, when they asked."""
        if known := await self.database.read(schedules.get, id_from(key)):
            return known
        new = await self.draft(access, wish, key, at)
        await self.intake.write(partial(self._add, new))
        return new

    async def end(self, access: Access, schedule: Schedule) -> None:
        if access.actor.id != schedule.maker and not await self.approves(access):
            raise DeniedError("Only an approver or its maker can end a schedule. Nothing was changed.")
        await self.intake.write(lambda connection: self.turn(connection, schedule, What.ENDED, access.actor.id))

    async def resume(self, access: Access, schedule: Schedule) -> None:
        if not await self.approves(access):
            raise DeniedError("Only an approver can resume a schedule, and you are not one. Nothing was changed.")
        try:
            await self.verified(schedule)
        except DeniedError as denial:
            raise DeniedError(f"That schedule stays suspended. {denial}") from denial
        await self.intake.write(lambda connection: self.turn(connection, schedule, What.RESUMED, access.actor.id))

    def turn(self, connection: Connection, was: Schedule, what: What, by: str | None, why: str = "") -> Ticket | None:
        """Ends, stops or resumes it, and stores the news, unless someone else was quicker."""
        now = schedules.locked(connection, was.id)
        if now is None or not now.stands or (what is not What.ENDED and (now.state, now.at) != (was.state, was.at)):
            return None
        if what is What.RESUMED:
            due_at = times_of(now.times).next(time.time())
            schedules.set_state(connection, now, State.LIVE, by, due_at=due_at, wake_at=due_at)
        else:
            schedules.set_state(connection, now, State(what), by)
        return self.news.store(connection, now, what, by=by, why=why)

    async def approves(self, access: Access, *, fresh: bool = True) -> bool:
        approvers = self.permissions.approvers(access.channel_key)
        return await self.permissions.is_approver(access.actor, approvers, fresh=fresh)

    async def verified(self, schedule: Schedule) -> tuple[Schedule, Access]:
        """The schedule with its skill's name today, and its maker's access today.

        Raises `DeniedError` if it may no longer fire, and `UnverifiedError` if that cannot be told.
        """
        if schedule.revision_id:
            if (revision := await self.database.read(revisions.by_id, schedule.revision_id)) is None:
                raise DeniedError("Its skill has been purged.")
            schedule = replace(schedule, scope=revision.scope, name=revision.name)
        access = await self.makers_access(schedule)
        access = next((access.preferring(scope) for scope in access.reads if scope.key == schedule.scope), access)
        found = scope_of(await self.library.view(access), schedule.name)
        if found is None or (schedule.revision_id and found != schedule.scope):
            raise DeniedError("Its skill has been deleted, or can no longer be read here.")
        if schedule.is_check and not self.has_model:
            raise DeniedError("A check needs a model, and I no longer have one.")
        return schedule, access

    async def makers_access(self, schedule: Schedule, *, fresh: bool = True) -> Access:
        try:
            access = await self.resolver.resolve(schedule.maker, schedule.channel, fresh=fresh)
        except UnverifiedError as error:
            if isinstance(error.__cause__, ChatRefusedError) and error.__cause__.code in _GONE:
                raise DeniedError(_GONE[error.__cause__.code]) from error
            raise
        except DeniedError as denial:
            raise DeniedError("Its maker may no longer use me here.") from denial
        if access.channel.archived or not access.channel.joined:
            raise DeniedError("Its channel is archived, or I am no longer in it.")
        if not await self.approves(access, fresh=fresh):
            raise DeniedError("Its maker is no longer an approver here.")
        if not await self.resolver.is_in(schedule.maker, schedule.channel, fresh=fresh):
            raise DeniedError("Its maker is no longer in this channel.")
        return access

    def _add(self, new: Schedule, connection: Connection) -> Ticket | None:
        _check_room(connection, new, lock=True)
        if schedules.get(connection, new.id):
            return None
        schedules.add(connection, new)
        return self.news.store(connection, new, What.MADE, by=new.maker)


def _check_room(connection: Connection, new: Schedule, lock: bool = False) -> None:
    others = [each for each in schedules.in_channel(connection, new.channel, lock=lock) if each.id != new.id]
    ids = {each.id for each in revisions.history(connection, new.scope, new.name)}  # which a rename keeps
    for each in others:
        is_alike = all(getattr(each, it) == getattr(new, it) for it in ("section", "times", "is_check", "look_for"))
        if is_alike and (each.revision_id in ids or ((each.scope, each.name) == (new.scope, new.name) and not ids)):
            so = ". It is suspended: resume or end it first" * (each.state == State.SUSPENDED)
            raise DeniedError(f"This channel has that schedule already{so}.")
    if len(others) >= MOST:
        raise DeniedError(f"A channel can have {MOST} schedules, and this one has that many. End one first.")
