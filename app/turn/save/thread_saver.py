"""The shortcut that saves a thread: a draft by the model, or in the thread's own words, for its author to change."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from operator import eq

from sqlalchemy import Connection

from app.chat.layout import FORM_BOXES, Button, Card, line
from app.chat.vocabulary import Chat, Place
from app.review.cards import shortened, shown_diff
from app.screens.draft_form import OpenDraft
from app.screens.fields import boxes_of
from app.search.subjects import has_a_subject, name_for, subject_of
from app.skills.edits import HeldChange, Refused
from app.skills.library import Library, LoadedSkill
from app.skills.linked import runbooks_of
from app.skills.permits import Permit
from app.skills.policy import ChangePolicy
from app.skills.thread_drafts import REASON, THREAD_DRAFT, Rewrite, ThreadDraft
from app.skills.thread_sources import ThreadSource, link_to, sources_in
from app.skills.view import SkillView
from app.turn import editor
from app.turn.asker import Asker
from app.turn.history import History, HistoryMessage, Question
from app.turn.outcomes import OFFERED, Answer, NoAnswer
from app.turn.progress import Turn
from app.turn.triggers import SaveThread
from app.work.outbox import Outbox
from skills_store.format.document import decode, digest, parse
from skills_store.format.sameness import normalized
from skills_store.guard import mask
from skills_store.guard.masking import start_of
from skills_store.lines import split_lines
from skills_store.names import conforming, name_from_title
from skills_store.search.alerts import firing_in, pasted_alert
from state.db.database import Database
from state.records import approvals, drafts, inbox, revisions

_PROMPT = """\
Save what this thread teaches as one skill: the symptom, the steps that worked, and the exact commands, with no \
chatter. Keep every warning and correction. If an existing skill covers the same subject, read it and add only what \
is new with skill_patch; otherwise use skill_write. \
If the thread teaches nothing new, change nothing, and say why in one sentence."""
_OWN_WORDS = "This draft is the thread's own words."


@dataclass(repr=False)
class ThreadSaver:
    database: Database
    chat: Chat
    outbox: Outbox
    library: Library
    policy: ChangePolicy
    history: History
    asker: Asker
    secrets: Sequence[str]

    async def save(self, turn: Turn, view: SkillView, _: SaveThread) -> Answer:
        history = await turn.job.unless_stopped(self.history.read(turn, whole=True, capped=False))
        turn, said = replace(turn, access=self.policy.for_additions(turn.access)), _said(history)
        saved_in, unsaved = await self._unsaved(turn, view, said)
        runbooks = await self._runbooks(view, history)
        draft = self._own_words(turn, view, unsaved or said, said)
        draft = await self._with_target(turn, view, draft, said, [*(saved_in if unsaved else ()), *runbooks])
        permit = await self.policy.permit(turn.access, draft.skill, turn.trust)
        where, waits = ", ".join(saved_in), await self.database.read(_waits, turn)
        if isinstance(permit, Refused):
            draft = replace(draft, text="", note=permit.reason)
        elif not said:
            nothing = "I found nothing to save in this thread: no one but me has written in it."
            draft = replace(draft, note="" if "thread" in turn.progress.notes else nothing)
        elif not unsaved:
            draft = replace(draft, skill=None, note=f"This thread is already saved in {where}.", doubtful=True)
        elif waits and all(any(source.holds(each.written) for source in waits) for each in unsaved):
            draft = replace(draft, note=f"This thread is already proposed as {_named(waits)}.", doubtful=True)
        else:
            answer = await self.asker.ask(turn, view, Question(_PROMPT, history))
            draft = await asyncio.to_thread(self._with_model, turn, draft, answer, settled=draft.skill in runbooks)
            notes = [f"What is already saved in {where} is left out."] if len(unsaved) < len(said) else []
            notes += [f"Part of this thread is already proposed as {_named(waits)}."] if waits else []
            draft = replace(draft, note=" ".join([*notes, draft.note]).strip())
        if len(boxes_of(draft.text)) <= FORM_BOXES:
            return await self._offer(turn, draft, in_thread=len(history) > 1)
        return await self._preview(turn, draft)

    async def keep_typed(self, turn: Turn, view: SkillView, question: Question, name: str | None = None) -> None:
        """Keeps what was typed, and its thread, for the form for a new skill that is offered in place of a model."""
        typed = HistoryMessage(turn.access.actor.name, question.text, written=float(turn.trigger.ts))
        if not (said := _said([*question.history, typed])):
            return
        await turn.job.record_quotes([turn.trigger.ts, *(each.ts for each in said if each.ts)])
        draft = self._own_words(turn, view, said, said)
        draft = replace(draft, name=name or draft.name)
        if len(boxes_of(draft.text)) > FORM_BOXES:
            draft = replace(draft, text=typed.text, note="The rest of this thread is too long for a form.")
        await self.database.write(_store, turn, draft)

    async def _offer(self, turn: Turn, draft: ThreadDraft, *, in_thread: bool) -> Answer:
        """Stores the draft, and offers it on a button, which outlasts its form and the replica that opens that."""
        seen = [f"The model also read {', '.join(also)}."] if (also := turn.progress.also_read.values()) else []
        notes = mask(" ".join([draft.note, *seen, *turn.progress.notes.values()]).strip(), self.secrets)
        draft = replace(draft, note=notes, holds=tuple(turn.progress.holds))
        turn.progress.outcomes = {}
        await self.database.write(_store, turn, draft)
        button = Button("Draft it anyway" if draft.doubtful else "Open the draft", OpenDraft(turn.job.key))
        text = draft.note if draft.doubtful or not draft.text else f"Your draft is ready. {draft.note}".strip()
        card = Card(text, (line(text, button=button if draft.text else None),))
        place = Place(draft.channel, draft.thread if in_thread else None)  # unseen in a thread with no replies
        await self.outbox.post_ephemeral(place, draft.author, card)
        return OFFERED

    async def _preview(self, turn: Turn, draft: ThreadDraft) -> Answer:
        """Shows a draft that is too long for a form as a diff, for its author to send."""
        turn.progress.outcomes = {}
        if not draft.doubtful:
            edit = draft.edit(draft.skill, draft.name, draft.description, draft.text)
            await editor.submit(self.policy, turn, edit, "draft", REASON)
        return Answer(draft.note, "drafted")

    async def _unsaved(
        self, turn: Turn, view: SkillView, said: list[HistoryMessage]
    ) -> tuple[list[str], list[HistoryMessage]]:
        """The skills that link to this thread, and the messages that none of them holds."""
        linking, unsaved = [], said
        for name, profile in (await self.library.profiles(view)).items():
            sources = [each for each in map(ThreadSource.of, profile.sources) if each.thread == turn.trigger.thread]
            linking += [name] if sources else []
            for source in sources:
                held = [it for it in said if source.holds(it.written)]
                if not source.span and (opened := await self.library.open(view, name)):
                    held = await self.database.read(_likely_held, opened, name, source, said)
                unsaved = [it for it in unsaved if it not in held]
        return linking, unsaved

    async def _runbooks(self, view: SkillView, history: list[HistoryMessage]) -> list[str]:
        """The runbooks of the alert that starts the thread."""
        carded = [name for each in history if each.is_card or each.is_run for name in each.read]
        first = history[0] if history else None
        is_alert = first and first.speaker and (carded or first.by_bot or pasted_alert(first.text))
        firing = await asyncio.to_thread(firing_in, first.text) if first and is_alert else []
        return [*carded, *[name for each in firing for name in await runbooks_of(self.library, view, each)]]

    async def _with_target(
        self, turn: Turn, view: SkillView, draft: ThreadDraft, said: list[HistoryMessage], its_own: list[str]
    ) -> ThreadDraft:
        """The draft, with the first skill that the thread belongs to and that can take it, and those close by."""
        opening = _opening(said)
        found = await view.match(opening)
        # Stricter than lookup mode: a skill that only sounds alike must not get these notes.
        sure = found.given and (found.exact or subject_of(found.given) <= subject_of(opening))
        source = view.source_of(found.given or "")
        near = source and source.scope in (turn.access.own, turn.access.propose_to)
        draft = replace(draft, close=tuple(filter(None, (*its_own, found.given, *found.close))))
        for name in filter(None, [*its_own, found.given if sure and near else None]):
            if name in view.skills and isinstance(await self.policy.permit(turn.access, name, turn.trust), Permit):
                return replace(draft, skill=name)
        return draft

    def _own_words(
        self, turn: Turn, view: SkillView, kept: list[HistoryMessage], said: list[HistoryMessage]
    ) -> ThreadDraft:
        trigger, opening = turn.trigger, _opening(said)
        name = name_for(opening) if opening else f"thread-{trigger.thread.partition('.')[0]}"
        if alert := pasted_alert(opening):
            name = name_from_title(alert[:60])
        return ThreadDraft(
            turn.access.actor.id,
            trigger.channel,
            trigger.thread,
            link_to(self.chat.link(trigger.channel, trigger.ts, trigger.thread), [each.written for each in kept]),
            conforming(f"{name[:58]}-notes") if name in view.skills else name,
            shortened(" ".join(opening.split()), 200),
            "\n\n".join(each.text.strip() for each in kept),
        )

    def _with_model(self, turn: Turn, own: ThreadDraft, answer: Answer | NoAnswer, *, settled: bool) -> ThreadDraft:
        """The draft as the model left it. If its skill is `settled`, a new one by the model does not replace that."""
        drafted = [each for each in turn.progress.held_changes.values() if each.after and each.after != each.before]
        if drafted:
            notes = [f"{answer.why}, so this may be unfinished."] if isinstance(answer, NoAnswer) else []
            if others := [name for name in turn.progress.held_changes if name != drafted[0].name]:
                notes.append(f"The model's change to {', '.join(others)} is left out.")
            draft = replace(self._as_drafted(own, drafted[0]), note=" ".join(notes))
            return replace(draft, skill=own.skill) if settled and not draft.skill else draft
        if isinstance(answer, NoAnswer):
            return replace(own, note=f"{answer.why}. {_OWN_WORDS}")
        if refusal := next(iter(turn.progress.refusals.values()), None):
            return replace(own, note=f"The model's draft was refused: {start_of(refusal, 500)} {_OWN_WORDS}")
        if answer.outcome != "answered":
            return replace(own, note=f"This thread is too long for the model. {_OWN_WORDS}")
        why = start_of(answer.text, 500)
        return replace(own, note=f"The model found nothing to save. It said: “{why}”", doubtful=True)

    def _as_drafted(self, own: ThreadDraft, change: HeldChange) -> ThreadDraft:
        after = parse(decode(change.after or b""))
        if change.before is None:
            return replace(own, skill=None, name=change.name, description=after.description, text=after.body.strip())
        old, new = split_lines(parse(decode(change.before)).body), split_lines(after.body)
        first = sum(takewhile(bool, map(eq, old, new)))
        last = sum(takewhile(bool, map(eq, old[first:][::-1], new[first:][::-1])))
        # With the line of text before it, so that the part is never empty.
        first = next((at for at in reversed(range(first)) if old[at].strip()), 0)
        last = last if any(line.strip() for line in old[first : len(old) - last]) else 0
        start, stop = (len("".join(old[:at])) for at in (first, len(old) - last))
        rewrite = Rewrite(
            digest(change.before), start, stop, shown_diff(change.before, change.after, self.secrets).text
        )
        text = "".join(new[first : len(new) - last]).replace("\r\n", "\n").strip("\n")
        return replace(own, skill=change.name, rewrite=rewrite, description=after.description, text=text)


def _said(history: list[HistoryMessage]) -> list[HistoryMessage]:
    """What others have said, all of it: only the draft's author can tell a warning from chatter."""
    return [each for each in history if each.speaker and each.text.strip()]


def _opening(said: list[HistoryMessage]) -> str:
    """The message that suggests a name and a description."""
    texts = [each.text.strip() for each in said]
    telling = (text for text in texts if has_a_subject(text) or pasted_alert(text))
    return next(telling, "") or next(filter(subject_of, texts), "")


def _likely_held(
    connection: Connection, skill: LoadedSkill, name: str, source: ThreadSource, said: list[HistoryMessage]
) -> list[HistoryMessage]:
    """The messages that a link with no span stands for: those that its skill quotes, or else the earlier ones."""
    text = normalized(skill.raw)
    if quoted := [each for each in said if b"\n" + normalized(each.text.strip().encode()) in text]:
        return quoted
    history = revisions.history(connection, skill.scope.key, name) if skill.scope else []
    linked = next((each.at for each in history if source in sources_in(revisions.content(connection, each))), 0)
    return [each for each in said if each.written < linked]


def _waits(connection: Connection, turn: Turn) -> dict[ThreadSource, str]:
    """What has been proposed from this thread, with the skill that each part is for."""
    found: dict[ThreadSource, str] = {}
    for each in approvals.proposals_in(connection, turn.job.claim.channel, turn.trigger.thread):
        added = sources_in(each.after) - sources_in(each.before)
        found |= dict.fromkeys(added, each.name)
    return found


def _named(waits: dict[ThreadSource, str]) -> str:
    return f"{', '.join(dict.fromkeys(waits.values()))}, which waits"


def _store(connection: Connection, turn: Turn, draft: ThreadDraft) -> None:
    inbox.check(connection, turn.job.claim)  # or a message that it quotes has been deleted
    drafts.add(connection, turn.job.key, THREAD_DRAFT.dump_json(draft).decode())
