"""Runs a step's command as a held call. One that needs no approval is held too, so that it also starts only once."""

import time
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Literal

from sqlalchemy import Connection

from app.access.permissions import DeniedError
from app.chat.layout import Bold, Card, Mono, Span, line, notice
from app.chat.vocabulary import Click, Place
from app.review import cards
from app.review.call_runner import INTERRUPTED, CallRunner, is_late
from app.review.calls import CALL_S, CallHandler
from app.runs.access import RunAccess
from app.runs.commands import RunStep, StepCommands, basis_of, latest, mark_of, state_of
from app.runs.redraw import Redraws
from app.tools.calls import CallResult, PreparedCall
from app.work.job import GAVE_UP, Job
from app.work.kinds import Work
from skills_store.guard.masking import masked
from state.errors import StoppedError
from state.records import approvals, audit, inbox, runs, threads
from state.records.approval_kinds import CallEnding, HeldCall, Status, StepCall
from state.records.inbox import Ticket
from state.records.run_types import Drift, Event, Kind, Run

MOST_CALLS = 200  # in one run, whose outputs are all read at each click
_CHANGED = "Nothing was run: that step is no longer open, or its command has changed. Look at the card again."


@dataclass(frozen=True, slots=True)
class CallClick:
    button: RunStep
    user: str
    place: Place
    kind: Literal["run_call_click"] = "run_call_click"


@dataclass(frozen=True, slots=True)
class ApprovedStep:
    approval: str
    kind: Literal["run_call"] = "run_call"


def end_outdated(connection: Connection, run: Run) -> None:
    """Ends the waiting calls whose steps have been ticked or changed, or whose run is over."""
    for call in approvals.calls_of_run(connection, run.id):
        if call.status == Status.PENDING and call.paused != basis_of(run, call.step):
            approvals.settle(connection, call, Status.STALE)


@dataclass(repr=False)
class StepCalls(CallHandler):
    access: RunAccess
    commands: StepCommands
    runner: CallRunner
    redraws: Redraws

    async def clicked(self, click: Click, button: RunStep) -> None:
        if click.place:  # not in the run's lane, where telling the approvers would hold up a tick
            lane = Place(click.place.channel, f"{runs.LANE}:{button.run}")
            await self.intake.add(click.key, lane, CallClick(button, click.user, click.place))

    async def ask(self, job: Job, click: CallClick) -> None:
        known = await self.database.read(approvals.by_key, StepCall, f"{job.key}/call")
        try:
            call = known or await self._store(job, click)
        except DeniedError as denial:
            return await self.outbox.post_ephemeral(click.place, click.user, notice(str(denial)))
        await self.intake.announce()
        if call and call.needs_approval:
            await self.publish(job, call)
        return None

    async def give_up(self, _: Job, click: CallClick) -> None:
        await self.outbox.post_ephemeral(click.place, click.user, notice(GAVE_UP))

    async def perform(self, job: Job, approved: ApprovedStep) -> None:
        """Runs the call with its asker's access as it is now, unless that or anything else has changed."""
        held = await self.database.read(approvals.get, approved.approval)
        if isinstance(held, StepCall) and held.status == Status.APPROVED and not is_late(held):
            with suppress(DeniedError, StoppedError):
                run, access = await self.access.open(held.run, held.author, job.place, reads=True)
                call = (await self.commands.of(run, held.step, access.tools)).get(mark_of(held))
                may_run = call and (held.decider or not call.needs_approval)
                if call and may_run and await self.database.write(self._start, job, held, call):
                    await self.runner.run(job, held.author, call, held, partial(_keep, held))
        await self.conclude(job, approved)

    async def conclude(self, job: Job, approved: ApprovedStep) -> None:
        """Shows how the call ended. Its asker may have waited hours for an approver, so they are told too."""
        held = await self.database.write(self.runner.close, job, approved.approval)
        if not isinstance(held, StepCall):
            return
        if held.outcome == CallEnding.UNKNOWN:
            await self.database.write(lambda connection: _keep(held, connection, None))
        await self.redraws.ask(held.run, job.key)
        if held.needs_approval or held.outcome not in (CallEnding.SUCCEEDED, CallEnding.FAILED):
            about = (cards.who(held.author), ", about your call of ", Mono(held.tool), f" for step {held.step}: ")
            news = Card(f"Your call of {held.tool} has ended", (line(*about, *state_of(held)),))
            await self.outbox.post(job, "outcome", job.place, news)

    async def announce(self, job: Job, call: HeldCall) -> None:
        if isinstance(call, StepCall):
            await self.redraws.ask(call.run, job.key)
        await super().announce(job, call)

    def ending(self, call: HeldCall) -> tuple[Span, ...]:
        if call.status == Status.STALE:
            return Bold("Stale"), ": its step was ticked or changed, or its run has ended."
        return super().ending(call)

    def _work(self, call: HeldCall) -> Work:
        return ApprovedStep(call.id)

    async def _store(self, job: Job, click: CallClick) -> StepCall | None:
        """The new call, or None for a click that repeats this person's last. Raises `DeniedError` if there is none."""
        button, user = click.button, click.user
        try:
            run, access = await self.access.open(button.run, user, click.place, reads=True)
        except DeniedError:
            await self.database.write(audit.record, "click_refused", user)
            raise
        call = (await self.commands.of(run, button.step, access.tools)).get(button.command)
        if call is None or run.channel != job.claim.channel:
            await self.redraws.ask(run.id, job.key)  # nothing else tells it that the settings have changed
            raise DeniedError(_CHANGED)
        # These clicks share a lane, so no other call of this run can come between the look and the write.
        if len(earlier := await self.database.read(approvals.calls_of_run, run.id)) >= MOST_CALLS:
            raise DeniedError(f"This run has made {MOST_CALLS} calls, which is the limit. Start a new one.")
        last = latest(earlier, button.step, button.command)
        if last and (last.id != button.after or last.is_under_way):
            if last.author == user:
                await self.redraws.ask(run.id, job.key)
                return None
            raise DeniedError("Someone else has asked for this call already, so I made no second one.")
        if why := await self.runner.why_refused(job, user, call):
            await self.database.write(self.runner.audit, job, user, call, CallEnding.REFUSED)
            raise DeniedError(f"It did not run: {why}")
        new = await self._new(job, run, click, call)

        def add(connection: Connection) -> Ticket | None:
            inbox.check(connection, job.claim, lock=True)
            if not _still_stands(connection, new):
                raise DeniedError(_CHANGED)
            approvals.add(connection, new)
            if new.thread:  # the model may read the command and its output there
                threads.mark(connection, new.channel, new.thread, untrusted=True)
            return self.redraws.store(connection, run.id, job.key)

        await self.intake.write(add)
        return new

    async def _new(self, job: Job, run: Run, click: CallClick, call: PreparedCall) -> StepCall:
        step = click.button.step
        [spec] = (await self.runner.toolbox.offer([call.source])).specs
        return StepCall(
            key=f"{job.key}/call",
            work=run.id,
            author=click.user,
            channel=run.channel,
            thread=run.root,
            at=job.claim.stored_at,
            expires_at=job.claim.stored_at + (CALL_S if call.needs_approval else 0),
            status=Status.PENDING if call.needs_approval else Status.APPROVED,
            tool=call.tool,
            description=f"Step {step} of the run of {run.name} · {await masked(spec.description, self.runner.secrets)}",
            shown=call.shown,
            paused=basis_of(run, step),
            step=step,
            needs_approval=call.needs_approval,
        )

    def _start(self, connection: Connection, job: Job, held: StepCall, call: PreparedCall) -> bool:
        return _still_stands(connection, held) and self.runner.start(connection, job, held, call)


def _still_stands(connection: Connection, call: StepCall) -> bool:
    """Whether its step is as it was when the call was asked for. It stays so until the transaction ends."""
    run = runs.locked(connection, call.run)
    return run is not None and call.paused == basis_of(run, call.step)


def _keep(call: StepCall, connection: Connection, result: CallResult | None) -> None:
    if (run := runs.locked(connection, call.run)) and run.drift != Drift.PURGED:
        text = result.text if result else f"[{INTERRUPTED}]"
        runs.record(connection, run, Event(call.id, time.time(), Kind.OUTPUT, call.author, call.step, text, call.shown))
