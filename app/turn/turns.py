"""A turn from end to end: who is this, may they, what is the answer, store it, post it."""

from dataclasses import dataclass, replace

from app.access.permissions import DeniedError, Permissions, UnverifiedError
from app.access.resolver import Access, AccessResolver
from app.chat.commands import Stop, stop_in
from app.chat.layout import notice
from app.chat.vocabulary import Chat, Message, Place
from app.review.calls import ApprovedCall
from app.settings import Settings
from app.turn import stops
from app.turn.delivery import Delivery
from app.turn.lookup.wording import is_question
from app.turn.lost_rights import LostRightError, check_rights
from app.turn.outcomes import QUIET, UNPOSTED, Answer
from app.turn.progress import Progress, Turn, loaded
from app.turn.responder import EchoError, Responder
from app.turn.tools.tool_calls import ToolCalls, tells_of_approved_call
from app.turn.triggers import ChosenSkill, Trigger
from app.work.job import Job, JobResult
from app.work.outbox import Outbox
from state.db.database import Database
from state.errors import StoppedError
from state.records import approvals, inbox, threads
from state.records.approval_kinds import HeldCall
from state.records.threads import ThreadState

_GAVE_UP = "I failed five times on this and have given up. Please ask again, and tell an operator if it goes on."
_CUT_OFF = "I stopped, because a message or a skill that I had read was erased. Please ask again."
_LIMITED = "You have reached the limit of {} turns a minute. Please wait a little, and ask again."
_UNTRUSTED = ThreadState(untrusted=True)


@dataclass(repr=False)
class Turns:
    settings: Settings
    database: Database
    chat: Chat
    permissions: Permissions
    resolver: AccessResolver
    outbox: Outbox
    responder: Responder
    tool_calls: ToolCalls
    delivery: Delivery

    async def start(self, job: Job, trigger: Trigger) -> JobResult:
        progress = loaded(job.claim.checkpoint) or Progress(message=trigger, asked=job.key)
        if not isinstance(trigger, Message):
            return await self._run(job, progress)
        if trigger.stopped_work:
            await self.outbox.post(job, "rest", job.place, notice(stops.REST_UNREAD))
            return JobResult(thread=ThreadState(joined=True))
        result = await self._run(job, progress) if self._is_for_us(job, trigger) else JobResult("ignored", _UNTRUSTED)
        reminds = trigger.thread != trigger.ts and result.outcome not in ("stopped", "denied", "erased")
        if reminds and (reminder := stops.still_waits(trigger, await self._earlier_calls(job))):
            await self.outbox.post(job, "waits", job.place, notice(reminder))
        return result

    async def resume(self, job: Job, approved: ApprovedCall) -> JobResult:
        """Runs an approved call, and goes on with the turn that asked for it, as the person who asked."""
        held = await self.database.read(approvals.get, approved.approval)
        if not isinstance(held, HeldCall):
            return JobResult()
        progress = loaded(job.claim.checkpoint or held.paused)
        result = await (self._run(job, progress, held) if progress else self.erased(job))
        if not (progress and result.usage and tells_of_approved_call(progress, result.outcome)):  # none was posted
            await self._post_final_status(job, approved)
        return result

    async def give_up(self, job: Job, work: Trigger | ApprovedCall) -> JobResult:
        # Nothing of the message or its checkpoint is used, since either may be what crashes.
        if isinstance(work, ApprovedCall):
            await self._post_final_status(job, work)
        await self.delivery.post_receipts(job)
        await self.outbox.post(job, "failure", job.place, notice(_GAVE_UP))
        return JobResult("failed", ThreadState(joined=True, untrusted=True))

    async def erased(self, job: Job) -> JobResult:
        await self.delivery.post_receipts(job)
        return JobResult("erased", _UNTRUSTED)

    async def _run(self, job: Job, progress: Progress, approved: HeldCall | None = None) -> JobResult:
        try:
            access = await self._access(progress.message)
        except DeniedError as denial:
            return await self._deny(job, progress, denial)
        turn = Turn(job, await self._as_chosen(job, progress.message, access), progress)
        try:
            await check_rights(turn, self.resolver)
            answer = progress.answer or await self._work_out(turn, approved)
            await check_rights(turn, self.resolver)
            return await self.delivery.post(job, progress, answer, turn)
        except LostRightError as loss:
            return await self.delivery.post(job, progress, Answer(str(loss), "stopped"), None)
        except EchoError:
            return JobResult("ignored", _UNTRUSTED)
        except StoppedError as stop:
            return await self._stopped(job, progress, str(stop))

    def _is_for_us(self, job: Job, message: Message) -> bool:
        """Whether to answer it. A reply is left alone if the mention that it followed was turned away."""
        follows = self.permissions.follows_threads(message.channel) and (job.thread.joined or message.answers_us)
        return message.addressed or message.thread == message.ts or follows

    async def _access(self, trigger: Trigger) -> Access:
        author, channel = trigger.author, trigger.channel
        if isinstance(trigger, Message):
            return await self.resolver.resolve(author, channel, bot_ids=trigger.bot_ids, shared=trigger.shared)
        access = await self.resolver.resolve(author, channel)
        return access if trigger.runs_tools else replace(access, tools=())

    async def _as_chosen(self, job: Job, trigger: Trigger, access: Access) -> Access:
        """The access, preferring the channel that this thread has chosen between two skills of one name."""
        scopes, lane = {scope.key: scope for scope in access.reads}, (job.claim.channel, trigger.thread)
        chosen = None
        if isinstance(trigger, ChosenSkill) and trigger.scope and trigger.scope in scopes:
            await self.database.write(threads.prefer, *lane, chosen := trigger.scope)
        elif len(scopes) > 1 and job.thread.joined:
            chosen = await self.database.read(threads.preferred, *lane)
        return access.preferring(scopes[chosen]) if chosen in scopes else access

    async def _work_out(self, turn: Turn, approved: HeldCall | None) -> Answer:
        job, trigger, answer = turn.job, turn.trigger, None
        if job.stopped.done():
            raise StoppedError(job.stopped.result())
        place = Place(turn.access.channel.id, trigger.thread)
        async with self.chat.working(
            place, trigger.ts, resumed=job.resumed, asked=_expects_a_reply(trigger)
        ) as working:
            if job.claim.checkpoint is None:
                answer = await (self.tool_calls.run_approved(turn, approved) if approved else self._decline(turn))
            turn.progress.answer = answer = answer or await self.responder.respond(turn)
            working.answer_follows = answer.outcome not in UNPOSTED
            await turn.save()
        return answer

    async def _decline(self, turn: Turn) -> Answer | None:
        """The answer to a new turn that is not to run."""
        limit, trigger = self.settings.limits.turns_per_minute, turn.trigger
        if isinstance(trigger, Message) and stop_in(trigger) is Stop.ALONE:
            return Answer(stops.nothing_stopped(trigger, await self._earlier_calls(turn.job), self.chat), "stopped")
        if limit and await self.database.read(inbox.asked_before, turn.job.claim, trigger.author, 60) >= limit:
            return Answer(_LIMITED.format(limit), "limited") if _expects_a_reply(trigger) else QUIET
        return None

    async def _earlier_calls(self, job: Job) -> list[HeldCall]:
        """The calls that wait in the channel, but for one that this work has just asked for."""
        waiting = await self.database.read(approvals.calls_in, job.claim.channel)
        return [call for call in waiting if call.work != job.key]

    async def _stopped(self, job: Job, progress: Progress, why: str) -> JobResult:
        if why == inbox.ERASED:
            return await self.erased(job)
        if why == inbox.CUT_OFF:
            progress.outputs.clear()
        text = _CUT_OFF if why == inbox.CUT_OFF else "Stopped."
        answer = replace(progress.answer or Answer(text), text=text, outcome="stopped")
        return await self.delivery.post(job, progress, answer, None)

    async def _deny(self, job: Job, progress: Progress, denial: DeniedError) -> JobResult:
        trigger = progress.message
        unverified = isinstance(denial, UnverifiedError) and _expects_a_reply(trigger)
        called, by_bot = (trigger.addressed, trigger.bot_ids) if isinstance(trigger, Message) else (True, ())
        # Where it was not called and has not joined, this may be a channel that is not allowed.
        answer = progress.answer or Answer("")
        if progress.steps or answer.text or (unverified and (called or job.thread.joined)):
            answer = replace(answer, text=answer.text or str(denial), outcome="failed")
            return await self.delivery.post(job, progress, answer, None)
        if (called or unverified) and not by_bot:
            thread = None if trigger.thread == trigger.ts else trigger.thread  # unseen in a thread with no replies
            await self.outbox.post_ephemeral(Place(trigger.channel, thread), trigger.author, notice(str(denial)))
        return JobResult("denied", _UNTRUSTED)

    async def _post_final_status(self, job: Job, approved: ApprovedCall) -> None:
        status = await self.tool_calls.final_status(job, approved.approval)
        await self.outbox.post(job, "outcome", job.place, notice(status))


def _expects_a_reply(trigger: Trigger) -> bool:
    """Whether it plainly wants an answer. Until a model has judged it, any other reply may be mere thanks."""
    if not isinstance(trigger, Message) or trigger.addressed or trigger.thread == trigger.ts:
        return True
    return is_question(trigger.text)
