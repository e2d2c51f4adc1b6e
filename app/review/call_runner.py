"""Makes a call of a tool, whoever asks for it: the refusals, the one start of a held call, and the audit trail."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from sqlalchemy import Connection

from app.access.permissions import Permissions
from app.tools.calls import CallResult, PreparedCall
from app.tools.toolbox import Toolbox
from app.work.job import Job, retrying
from skills_store.guard import mask
from skills_store.guard.masking import masked
from state.db.database import Database
from state.errors import StoppedError
from state.records import approvals, audit, inbox
from state.records.approval_kinds import CallEnding, HeldCall, StepCall

CALLS_FOR_A_PERSON = 10
LATE_S = 600  # past its card's expiry, for a call that was approved just in time
INTERRUPTED = "interrupted, so its outcome is unknown"
_RESTORED = "I was restored from a backup since this was asked, so it may have run already. Check, and ask again."

Keep = Callable[[Connection, CallResult | None], None]  # stores a result, or that the call was cut off


def is_late(held: HeldCall) -> bool:
    return time.time() > held.expires_at + LATE_S


@dataclass(repr=False)
class CallRunner:
    toolbox: Toolbox
    database: Database
    permissions: Permissions
    secrets: Sequence[str]

    async def why_refused(self, job: Job, author: str, call: PreparedCall) -> str | None:
        """Why a new call may neither run nor wait for approval, as a clause with a full stop. None if it may."""
        if job.claim.restored:
            return _RESTORED
        if not call.needs_approval:
            return None
        if not self.permissions.approvers(job.claim.channel):
            return "it needs approval, and there are no approvers. An operator can set slack.approvers."
        if await masked(call.shown, self.secrets) != call.shown:
            return "its arguments hold a credential, which a card would show to everyone."
        if await self.database.read(approvals.same_call, author, job.claim.channel, call.tool, call.shown):
            return "this person has already asked for the same call here, and its card still waits."
        if await self.database.read(approvals.pending_calls, author) >= CALLS_FOR_A_PERSON:
            return f"{CALLS_FOR_A_PERSON} calls of this person already wait for approval, the limit."
        return None

    def start(self, connection: Connection, job: Job, held: HeldCall, call: PreparedCall) -> bool:
        """True once for an approved call, which is then to be run, and never again."""
        inbox.check(connection, job.claim)
        if started := approvals.start(connection, held):
            self.audit(connection, job, held.author, call, "call_started", held)
        return started

    async def run(self, job: Job, author: str, call: PreparedCall, held: HeldCall | None, keep: Keep) -> CallResult:
        """Runs a call that has started, and records its end along with what `keep` stores."""

        def end(connection: Connection, ending: CallEnding, result: CallResult | None) -> None:
            keep(connection, result)
            self.audit(connection, job, author, call, ending, held)
            if held:
                approvals.amend(connection, held, outcome=ending)

        try:
            # Deleting a message must not leave what an approver agreed to half done.
            result = await job.unless_stopped(self.toolbox.run(call), by_hand=held is not None)
        except StoppedError:
            await retrying(lambda: self.database.write(end, CallEnding.UNKNOWN, None))
            raise
        ending = CallEnding.SUCCEEDED if result.ok else CallEnding.FAILED
        await retrying(lambda: self.database.write(end, ending, result))
        return result

    def close(self, connection: Connection, job: Job, approval: str) -> HeldCall | None:
        """An approved call with what is known of its outcome. From here on it will not run."""
        with suppress(StoppedError):
            inbox.check(connection, job.claim)  # another replica may be running it
        return approvals.close(connection, approval)

    def audit(
        self, connection: Connection, job: Job, user: str, call: PreparedCall, event: str, held: HeldCall | None = None
    ) -> None:
        is_purged = isinstance(held, StepCall) and (now := approvals.get(connection, held.id)) and now.erased
        detail = None if is_purged else mask(call.shown, self.secrets)
        about = {"scope": job.claim.channel, "name": call.tool, "detail": detail}
        audit.record(connection, event, user, approver=held.decider if held else None, **about)
