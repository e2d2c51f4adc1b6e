"""Posts a turn's answer. What happened is reported here, by code, under whatever the model said."""

from collections.abc import Sequence
from dataclasses import dataclass

from app.access.permissions import Trust
from app.chat.layout import Button, Card, Code, Mono, Part, Prose, buttons, line, note, notice
from app.chat.vocabulary import Directory, Message, Place
from app.health.wrong import Wrong
from app.review import cards
from app.review.calls import CallHandler
from app.review.previews import PreviewHandler
from app.review.proposals import ProposalHandler
from app.review.reviews import Reviews
from app.runs.buttons import StartRun
from app.screens.editor import EditSkill, New
from app.screens.skills import Show, section_link_buttons
from app.skills.edits import Refused
from app.turn.lookup.choices import Choose
from app.turn.origins import origins
from app.turn.outcomes import OFFERED, QUIET, UNPOSTED, Answer
from app.turn.progress import Progress, Turn
from app.turn.small_print import small_print, used_tools
from app.work.job import Job, JobResult
from app.work.outbox import Outbox
from skills_store.guard.masking import masked, start_of
from skills_store.markdown.links import with_skill_names
from skills_store.markdown.outline import PATH_MARK
from state.db.database import Database
from state.records import revisions, runs
from state.records.posts import GivenSkills
from state.records.threads import ThreadState
from state.records.usage import Usage

QUESTION_CHARS = 200
_SKILLS_SHOWN = 5
_ANCHOR_CHARS = 1000  # a button's value is limited
_REFUSALS_SHOWN = 10  # one for each file of an upload
_OUTPUTS_SHOWN = 5  # an approved call's is the first
_ANSWERS = ("answered", "lookup")
_NOTICES = ("help", "limited", "stopped")  # fixed words of ours, which claim nothing
_NO_LEAD = Card("", ())


@dataclass(repr=False)
class Delivery:
    database: Database
    outbox: Outbox
    reviews: Reviews
    proposals: ProposalHandler
    previews: PreviewHandler
    calls: CallHandler
    directory: Directory
    secrets: Sequence[str]

    async def post(
        self, job: Job, progress: Progress, answer: Answer, turn: Turn | None, *, lead: Card = _NO_LEAD
    ) -> JobResult:
        """Posts the answer, under `lead`. With no `turn` it was cut off, so its held changes and call are dropped."""
        place = Place(progress.message.channel, progress.message.thread or None)
        if not turn:
            await self.reviews.find_unrecorded(job)
        waiting, news = await self._propose(turn, place) if turn else ([], [])
        may_have_saved = progress.saved_a_skill or job.resumed or not turn
        saved = await self.database.read(revisions.of_work, job.key) if may_have_saved else []

        written = await masked(answer.text, self.secrets)
        text = with_skill_names(written, progress.links)
        # Above the steps, since no one reads a long answer to its end before they start on it.
        parts: list[Part] = [note(f"⚠️ {' '.join(each)}") for each in progress.cautions.values() if each]
        parts += [Prose(text)] if text else []
        parts += section_link_buttons(written, progress.links, place.channel)
        parts += map(Code, progress.outputs[:_OUTPUTS_SHOWN])
        parts += [cards.receipt(revision, job.claim.channel) for revision in saved]
        parts += [*_warnings(progress), *news, *await self._notes(progress)]
        parts += await origins(progress.read, turn.access, self.directory) if turn else []
        parts += _close(progress, answer)
        has_news = progress.read or progress.also_read or progress.started
        if has_news or (parts and (progress.steps or answer.outcome not in _NOTICES)):
            also_read = [await self._shown(each) for each in progress.also_read.values()]
            changed = [revision.name for revision in saved]
            parts.append(small_print(progress, also_read, changed, waiting, resumed=job.key != progress.asked))
        parts += _buttons(
            progress, answer, await self._run_buttons(job, progress, answer), writable=bool(turn and turn.access.reads)
        )
        if parts and answer.outcome not in UNPOSTED:
            label = "stopped" if answer.held and not turn else "answer"  # its answer may be out, above no card
            summary = text or ("This needs approval." if answer.held else "Here is what happened.")
            given = GivenSkills(tuple(progress.read), sections=tuple(each.anchor for each in progress.read.values()))
            card = Card(lead.summary + summary, (*lead.parts, *parts))
            await self.outbox.post(job, label, place, card, given=given)
        elif text and answer.outcome == QUIET.outcome:
            await self.outbox.post_ephemeral(place, progress.message.author, notice(text))

        if turn and answer.held and (call := progress.next_call):
            author = turn.access.actor.id
            await self.calls.hold(job, author, call.name, answer.held, progress.paused(), work=progress.asked)
        thread = ThreadState(joined=answer.outcome != OFFERED.outcome, untrusted=progress.untrusted or not turn)
        return JobResult(answer.outcome, thread, _usage(progress, answer, turn, saved=bool(saved)))

    async def post_receipts(self, job: Job) -> None:
        """Posts the receipts of a turn that has no answer, such as one whose message is gone."""
        await self.reviews.find_unrecorded(job)
        if saved := await self.database.read(revisions.of_work, job.key):
            card = Card(cards.headline(saved[0]), tuple(cards.receipt(each, job.claim.channel) for each in saved))
            await self.outbox.post(job, "answer", job.place, card)

    async def _propose(self, turn: Turn, place: Place) -> tuple[list[str], list[Part]]:
        """Posts each held change's card. Gives the skills that now wait, and what the author must be told."""
        waiting: list[str] = []
        news: list[Part] = []
        # What its author has not seen goes no further until they send it.
        handler = self.previews if turn.trust is Trust.DRAFTED else self.proposals
        for change in (each for each in turn.progress.held_changes.values() if each.is_change):
            match await handler.propose(turn.job, turn.access, place, change, work=turn.progress.asked):
                case Refused(reason):
                    news.append(line("Your change to ", Mono(change.name), f" was not proposed. {reason}"))
                case lines:
                    waiting.append(change.name)
                    news += lines
        return waiting, news

    async def _run_buttons(self, job: Job, progress: Progress, answer: Answer) -> list[Button]:
        """A button for each section whose steps the answer gave, unless it is running in this thread."""
        if answer.outcome not in _ANSWERS or answer.no_use or progress.outcomes or progress.made or progress.started:
            return []
        given = {name: each.section_for(answer.text) for name, each in progress.runnable.items() if each}
        thread = progress.message.thread
        is_first = isinstance(progress.message, Message) and thread == progress.message.ts
        is_new = is_first and not (job.resumed or job.thread.joined)  # an approval or an edit may come after replies
        here = await self.database.read(runs.in_threads, job.claim.channel, [thread]) if given and not is_new else []
        running = [run for run in here if run.is_open]
        taken = {(run.name, key) for run in running for key in (run.section, *(step.section for step in run.steps))}
        left = [each for each in given.items() if each not in taken][:_SKILLS_SHOWN]
        return [Button(f"Run {name}" if len(given) > 1 else "Run", StartRun(name, section)) for name, section in left]

    async def _notes(self, progress: Progress) -> list[Part]:
        refusals = [f"Not changed: {name}. {why}" for name, why in progress.refusals.items()][:_REFUSALS_SHOWN]
        notes = [await masked(start_of(each, 800), self.secrets) for each in refusals]
        notes += [await self._shown(each) for each in progress.notes.values()]
        return [note(each) for each in notes]

    async def _shown(self, text: str) -> str:
        return await self.directory.with_names(await masked(text, self.secrets))


def _warnings(progress: Progress) -> list[Part]:
    found = (f"{name}: {warning}" for name, each in progress.outcomes.items() for warning in each.warnings)
    return cards.warning_lines(tuple(found))


def _close(progress: Progress, answer: Answer) -> list[Part]:
    choices = [_choice(name, *answer.close_sections.get(name, ("", ""))) for name in answer.close]
    return [note("Also close:" if progress.read else "The closest:"), buttons(*choices)] if choices else []


def _buttons(progress: Progress, answer: Answer, run_buttons: list[Button], *, writable: bool) -> list[Part]:
    channel, row = progress.message.channel, []
    if progress.read and answer.outcome in _ANSWERS:
        row += [*run_buttons, *_show_buttons(progress), Button("Wrong", Wrong(progress.asked))]
    if answer.form:
        anchor = cited.anchor if (cited := progress.read.get(answer.form)) else ""
        row.append(Button("Edit", EditSkill(channel, answer.form, section=anchor[:_ANCHOR_CHARS])))
    elif answer.form is not None or (answer.gap and writable):
        row.append(Button("New skill", New(channel, progress.asked)))
    return [buttons(*row)] if row else []


def _choice(name: str, anchor: str, heading: str) -> Button:
    return Button(f"{name}{heading and PATH_MARK}{heading}", Choose(name, section=anchor[:_ANCHOR_CHARS]))


def _show_buttons(progress: Progress) -> list[Button]:
    """A button for the whole of each skill of which only a part was read. It opens at that part."""
    channel, read = progress.message.channel, progress.read
    return [
        Button("Show" if len(read) == 1 else f"Show {name}", Show(channel, name, section=each.anchor[:_ANCHOR_CHARS]))
        for name, each in read.items()
        if each.section or name in progress.read_in_part
    ][:_SKILLS_SHOWN]


def _usage(progress: Progress, answer: Answer, turn: Turn | None, *, saved: bool) -> Usage:
    acted = (
        saved
        or progress.held_changes
        or progress.refusals
        or progress.started
        or progress.wishes
        or used_tools(progress)
    )
    unanswered = answer.outcome in _ANSWERS and answer.missed is not None and not acted
    question = None
    if unanswered and answer.missed and turn and turn.access.channel.kind == "channel":
        question = start_of(answer.missed, QUESTION_CHARS)
    read = {name: citation.scope for name, citation in progress.read.items()}
    tokens = (progress.input_tokens, progress.output_tokens)
    numbers = {name: citation.revision for name, citation in progress.read.items()}
    answered = _answers_a_question(progress, answer)
    return Usage(progress.asked, answer.outcome, *tokens, read, unanswered, question, numbers, answered)


def _answers_a_question(progress: Progress, answer: Answer) -> bool:
    """Whether it does so from a skill. A click, a scheduled check, and a request for an edit or a run ask none."""
    is_request = progress.outcomes or progress.made or progress.started or progress.wishes or answer.form == ""
    is_given = progress.read and answer.outcome in _ANSWERS and not (answer.no_use or answer.only_points)
    return bool(is_given and not is_request and isinstance(progress.message, Message))
