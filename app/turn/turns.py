"""A turn from end to end: who is this, may they, what is the answer, store it, post it."""

from collections.abc import Awaitable, Callable
from functools import partial

from app.access.permissions import DeniedError, UnverifiedError
from app.access.resolver import AccessResolver
from app.chat.aliases import Aliases
from app.chat.layout import notice
from app.chat.vocabulary import Chat, Message, Place
from app.turn.answer import Answers
from app.turn.progress import Progress, Turn
from app.turn.responder import EchoError, Responder
from app.turn.tool_calls import ToolCalls, tells_of_approved_call
from app.work.intake import is_stop
from app.work.job import Job, JobResult
from app.work.kinds import ApprovedCall
from app.work.outbox import Outbox
from state import approvals, inbox
from state.approvals import HeldCall
from state.database import Database
from state.errors import StoppedError
from state.threads import ThreadFlags

_GAVE_UP = "I failed five times on this and have given up. Please ask again, and tell an operator if it goes on."
_CUT_OFF = "I stopped, because a message or a skill that I had read was erased. Please ask again."
_NOTHING_TO_STOP = "Nothing is running in this thread, so there is nothing to stop."
_NOT_THEIRS = "Nothing is running, but a call still waits here. Its asker can withdraw it, or an approver reject it."
_UNTRUSTED = ThreadFlags(untrusted=True)


class Turns:
    def __init__(
        self,
        database: Database,
        chat: Chat,
        aliases: Aliases,
        resolver: AccessResolver,
        outbox: Outbox,
        responder: Responder,
        outside: ToolCalls,
        answers: Answers,
        *,
        turns_per_minute: int,
        follows_threads: bool,
    ) -> None:
        self._database = database
        self._chat = chat
        self._aliases = aliases
        self._resolver = resolver
        self._outbox = outbox
        self._responder = responder
        self._tool_calls = outside
        self._answers = answers
        self._turns_per_minute = turns_per_minute
        self._follows_threads = follows_threads

    async def start(self, job: Job, message: Message) -> JobResult:
        follow_up = not (message.addressed or message.save_thread or message.thread == message.ts)
        if follow_up and not (self._follows_threads and (job.flags.joined or message.answers_us)):
            return JobResult("ignored", _UNTRUSTED)  # the mention that it followed was turned away
        return await self._run(job, _resumed(job) or Progress(message=message, asked=job.key), self._begin)

    async def resume(self, job: Job, approved: ApprovedCall) -> JobResult:
        """Runs an approved call, and goes on with the turn that asked for it, as the person who asked."""
        held = await self._database.read(approvals.get, approved.approval)
        if not isinstance(held, HeldCall):
            return JobResult()
        progress = _resumed(job) or _parsed(held.paused)
        done = await (self._run(job, progress, partial(self._run_first, held)) if progress else self.erased(job))
        if not (progress and done.usage and tells_of_approved_call(progress)):  # only a posted answer has usage
            await self._post_final_status(job, approved)
        return done

    async def give_up(self, job: Job, work: Message | ApprovedCall) -> JobResult:
        # Nothing of the message or its checkpoint is used, since either may be what crashes.
        if isinstance(work, ApprovedCall):
            await self._post_final_status(job, work)
        await self._answers.receipts_alone(job)
        await self._outbox.post(job, "failure", Place(job.claim.channel, job.claim.thread), notice(_GAVE_UP))
        return JobResult("failed", ThreadFlags(joined=True, untrusted=True))

    async def erased(self, job: Job) -> JobResult:
        await self._answers.receipts_alone(job)
        return JobResult("erased", _UNTRUSTED)

    async def _run(self, job: Job, progress: Progress, first: Callable[[Turn], Awaitable[None]]) -> JobResult:
        message = progress.message
        try:
            access = await self._resolver.resolve(
                message.author, message.channel, bot_ids=message.bot_ids, shared=message.shared
            )
        except DeniedError as denial:
            return await self._turn_away(job, progress, denial)
        turn = Turn(job, access, progress)
        try:
            if progress.answer is None:
                if job.stopped.done():
                    raise StoppedError(job.stopped.result())
                place = Place(self._aliases.current(message.channel), message.thread)
                async with self._chat.working(place, message.ts, resumed=job.resumed):
                    if job.claim.checkpoint is None:
                        await first(turn)
                    if progress.answer is None:
                        await self._responder.respond(turn)
                    await turn.save()
            return await self._answers.deliver(job, progress, access)
        except EchoError:
            return JobResult("ignored", _UNTRUSTED)
        except StoppedError as stop:
            if str(stop) == inbox.ERASED:
                return await self.erased(job)
            if str(stop) == inbox.CUT_OFF:
                progress.outputs.clear()
            progress.end(_CUT_OFF if str(stop) == inbox.CUT_OFF else "Stopped.", "stopped")
            return await self._answers.deliver(job, progress, None)

    async def _begin(self, turn: Turn) -> None:
        limit, message = self._turns_per_minute, turn.message
        if is_stop(message.text, busy=False):
            turn.progress.end(await self._nothing_stopped(turn), "stopped")
        elif limit and await self._database.read(inbox.asked_before, turn.job.claim, message.author, 60) >= limit:
            turn.progress.end(
                f"You have reached the limit of {limit} turns a minute. Please wait a little, and ask again.", "limited"
            )

    async def _nothing_stopped(self, turn: Turn) -> str:
        message = turn.message
        waiting = await self._database.read(approvals.calls_in, turn.job.claim.channel)
        if any(call.thread == message.thread for call in waiting):
            return _NOT_THEIRS
        if thread := next((call.thread for call in waiting if call.author == message.author), None):
            link = self._chat.link(message.channel, thread, None)
            return f"Nothing is running here, but [a call of yours]({link}) still waits. Withdraw it on its card."
        return _NOTHING_TO_STOP

    async def _run_first(self, held: HeldCall, turn: Turn) -> None:
        if call := turn.progress.next_call:
            await self._tool_calls.run_approved(turn, held, call)
            await turn.save()

    async def _post_final_status(self, job: Job, approved: ApprovedCall) -> None:
        word = notice(await self._tool_calls.final_status(job, approved.approval))
        await self._outbox.post(job, "outcome", Place(job.claim.channel, job.claim.thread), word)

    async def _turn_away(self, job: Job, progress: Progress, denial: DeniedError) -> JobResult:
        message = progress.message
        begun = bool(progress.steps or progress.answer)
        called, doubt = message.addressed or message.save_thread, isinstance(denial, UnverifiedError)
        if begun or (doubt and (called or job.flags.joined)):  # elsewhere, it may be a channel that is not allowed
            progress.end(progress.answer or str(denial), "failed")
            return await self._answers.deliver(job, progress, None)
        if (called or doubt) and not message.bot_ids:
            thread = None if message.thread == message.ts else message.thread  # unseen in a thread with no replies
            await self._outbox.post_ephemeral(Place(message.channel, thread), message.author, notice(str(denial)))
        return JobResult("denied", _UNTRUSTED)


def _resumed(job: Job) -> Progress | None:
    return _parsed(job.claim.checkpoint)


def _parsed(stored: str | None) -> Progress | None:
    return Progress.model_validate_json(stored) if stored else None
