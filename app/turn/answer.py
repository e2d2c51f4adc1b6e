"""A turn's ending. What happened is reported here, by code, under whatever the model said."""

import time
from collections.abc import Sequence

from app.access.resolver import Access
from app.chat.layout import Action, Button, Card, Code, Mono, Part, Prose, buttons, line, note
from app.chat.vocabulary import Directory, Place
from app.review import cards
from app.review.board import Board
from app.skills.edits import Refused
from app.turn.change_wording import may_claim_change
from app.turn.progress import Citation, Progress
from app.turn.skill_arguments import TOOLS
from app.work.job import Job, JobResult
from app.work.outbox import Outbox
from skills_store.guard.masking import masked, start_of
from state import revisions
from state.database import Database
from state.revisions import Revision
from state.threads import ThreadFlags
from state.usage import Usage

QUESTION_CHARS = 200
FOOTERS = ("Read: ", "No skill was read.")  # how one starts
_REFUSALS_SHOWN = 10  # one for each file of an upload
_OUTPUTS_SHOWN = 5  # an approved call's is the first
_ANSWERS = ("answered", "lookup")


def age(seconds: float) -> str:
    for unit, length in (
        ("year", 365 * 86_400),
        ("month", 30 * 86_400),
        ("day", 86_400),
        ("hour", 3600),
        ("minute", 60),
    ):
        if count := int(max(seconds, 0) // length):
            return f"{count} {unit}{'s' * (count > 1)} old"
    return "changed just now"


def footer(read: dict[str, Citation]) -> str:
    def cite(name: str, reading: Citation) -> str:
        if reading.changed_at is None:
            return f"{name} (bundled)"
        return f"{name} (revision {reading.revision}, {age(time.time() - reading.changed_at)})"

    return f"Read: {', '.join(cite(*each) for each in read.items())}" if read else "No skill was read."


class Answers:
    def __init__(
        self, database: Database, outbox: Outbox, board: Board, directory: Directory, secrets: Sequence[str]
    ) -> None:
        self._database = database
        self._outbox = outbox
        self._board = board
        self._directory = directory
        self._secrets = secrets

    async def deliver(self, job: Job, progress: Progress, access: Access | None) -> JobResult:
        """With no room the turn was cut off, so what it had drafted is dropped."""
        message = progress.message
        place = Place(message.channel, message.thread)
        told: list[Part] = []
        if not access:
            await self._board.find_unrecorded(job)
        for draft in progress.drafts.values() if access else ():
            if access and draft.before != draft.after:
                inherited = draft.scope != access.own.key
                said = await self._board.propose(
                    job,
                    draft,
                    message.author,
                    place,
                    work=progress.asked,
                    inherited=inherited,
                    unseen=message.save_thread,
                )
                if isinstance(said, Refused):
                    said = [line("Your change to ", Mono(draft.name), f" was not proposed. {said.reason}")]
                told += said
        changed = (
            await self._database.read(revisions.of_work, job.key)
            if progress.warnings or job.resumed or not access
            else []
        )
        text = await masked(progress.answer or "", self._secrets)
        outputs = map(Code, progress.outputs[:_OUTPUTS_SHOWN])
        parts = [*([Prose(text)] if text else []), *outputs, *self._receipts(job, progress, changed), *told]
        parts += [
            note(await masked(start_of(f"Not changed: {name}. {why}", 800), self._secrets))
            for name, why in list(progress.refusals.items())[:_REFUSALS_SHOWN]
        ]
        for each in progress.notes.values():
            parts.append(note(await self._directory.with_names(await masked(each, self._secrets))))
        if access and not changed and _could_mislead(progress):
            parts.append(note("Nothing was changed in any skill."))
        if progress.read or progress.outcome in _ANSWERS:
            parts.append(note(footer(progress.read)))
        if progress.read and progress.outcome in _ANSWERS:
            parts.append(buttons(Button("Wrong", Action.WRONG, progress.asked)))
        if progress.form is not None:
            form = ("Edit", Action.EDIT) if progress.form else ("New skill", Action.NEW)
            parts.append(buttons(Button(*form, f"{message.channel} {progress.form}".strip())))
        if parts:
            label = "stopped" if progress.held and not access else "answer"  # its answer may be out, above no card
            await self._outbox.post(job, label, place, Card(text or "This needs approval.", tuple(parts)))
        if access and progress.held and (call := progress.next_call):
            paused = _paused(progress)
            await self._board.hold(
                job, call.name, progress.held_about, progress.held, paused, message.author, place, work=progress.asked
            )
        outside = any(call.name not in TOOLS for step in progress.steps for call in step.reply.calls)
        acted = bool(changed or progress.drafts or progress.refusals or outside or progress.form is not None)
        return JobResult(
            progress.outcome, ThreadFlags(True, progress.untrusted or not access), _usage(progress, access, acted)
        )

    async def receipts_alone(self, job: Job) -> None:
        """The message is gone, but a change that it made still gets its receipt."""
        await self._board.find_unrecorded(job)
        if changed := await self._database.read(revisions.of_work, job.key):
            card = Card(cards.deed(changed[0]), tuple(cards.receipt(each, job.claim.channel) for each in changed))
            await self._outbox.post(job, "answer", Place(job.claim.channel, job.claim.thread), card)

    def _receipts(self, job: Job, progress: Progress, changed: list[Revision]) -> list[Part]:
        parts: list[Part] = [cards.receipt(revision, job.claim.channel) for revision in changed]
        warnings = [f"{name}: {warning}" for name, each in progress.warnings.items() for warning in each]
        return parts + cards.warning_lines(tuple(warnings))


def _could_mislead(progress: Progress) -> bool:
    """Whether someone could think that a skill was changed, with no card or refusal to say otherwise."""
    reported = progress.made and any(step.told for step in progress.steps)  # before a call's card
    if (
        reported
        or progress.form is not None
        or progress.refusals
        or any(draft.before != draft.after for draft in progress.drafts.values())
    ):
        return False
    return progress.change_expected or (
        progress.outcome in ("answered", "held") and may_claim_change(progress.answer or "")
    )


def _paused(progress: Progress) -> str:
    """The turn as it goes on once its call has run. What has been reported or counted by now is left out."""
    done: dict[str, object] = {"drafts": {}, "warnings": {}, "refusals": {}, "notes": {}, "outputs": []}
    done |= {"held": None, "answer": None, "input_tokens": 0, "output_tokens": 0}
    seen = {name: digest for name, digest in progress.seen.items() if name not in progress.drafts}
    return progress.model_copy(update=done | {"seen": seen}).model_dump_json()


def _usage(progress: Progress, access: Access | None, acted: bool) -> Usage:
    unanswered = progress.outcome in _ANSWERS and not progress.read and not acted
    public = access is not None and access.channel.kind == "channel"
    return Usage(
        progress.asked,
        progress.outcome,
        progress.input_tokens,
        progress.output_tokens,
        {name: reading.scope for name, reading in progress.read.items()},
        unanswered,
        progress.message.text[:QUESTION_CHARS] if unanswered and public else None,
    )
