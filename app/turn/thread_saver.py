"""The shortcut that saves a thread: a draft by the model, or in the thread's own words, for its author to change."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from operator import eq

from sqlalchemy import Connection

from app.chat.layout import FORM_SECTIONS, Action, Button, Card, line, section_size
from app.chat.topics import is_small_talk, stems_of, topic_words
from app.chat.vocabulary import Chat, Place, SaveThread
from app.review.cards import shortened, shown_diff
from app.skills.edits import Draft, Refused
from app.skills.library import Library
from app.skills.policy import ChangePolicy
from app.skills.thread_drafts import REASON, THREAD_DRAFT, Rewrite, ThreadDraft
from app.skills.view import SkillView
from app.turn import editor
from app.turn.history import HistoryMessage
from app.turn.outcomes import OFFERED, Answer, NoAnswer
from app.turn.progress import Turn
from app.work.job import Job
from app.work.outbox import Outbox
from skills_store.document import decode, digest, parse
from skills_store.guard import mask
from skills_store.guard.masking import start_of
from skills_store.header import split_lines
from skills_store.index.firing import pasted_alert
from skills_store.names import name_from_title
from skills_store.profiles import SOURCE
from skills_store.sections import sections_of
from state import approvals, drafts, inbox
from state.database import Database

_NAME_WORDS = 5
_OWN_WORDS = "This draft is the thread's own words."
_OPENING = re.compile(
    r"^(?:\W*\b(?:hey|hi|hello|yo|morning|team|all|folks|everyone|guys"
    r"|(?:is |has )?any(?:one|body) (?:else )?(?:seeing|seen|getting|having|know)"
    r"|quick question|fyi|heads up)\b)+[\s,:!.-]*",
    re.IGNORECASE,
)


@dataclass(repr=False)
class ThreadSaver:
    _database: Database
    _chat: Chat
    _outbox: Outbox
    _library: Library
    _policy: ChangePolicy
    _secrets: Sequence[str]

    async def save(
        self,
        turn: Turn,
        view: SkillView,
        history: list[HistoryMessage],
        ask_model: Callable[[], Awaitable[Answer | NoAnswer]],
    ) -> Answer:
        progress = turn.progress
        said = [each for each in history if each.speaker and each.text.strip() and not is_small_talk(each.text)]
        permit = await self._policy.permit(turn.access, None, turn.trust)
        saved_in, waits = await self._saved_in(turn, view), await self._database.read(_waits, turn)
        later = [each for each in said if saved_in and float(each.ts) > view.skills[saved_in].modified]
        draft = await self._own_words(turn, view, later or said, said)
        if isinstance(permit, Refused):
            draft = replace(draft, text="", note=permit.reason)
        elif not (said or any(each.files for each in history if each.speaker)):
            nothing = "I found nothing to save in this thread: it has no problem and no steps."
            draft = replace(draft, note="" if "thread" in progress.notes else nothing)
        elif waits:
            draft = replace(draft, note=f"This thread is already proposed as {waits}, which waits.", doubtful=True)
        elif saved_in and not later:
            draft = replace(draft, skill=saved_in, note=f"This thread is already saved in {saved_in}.", doubtful=True)
        else:
            answer = await ask_model()
            draft = await asyncio.to_thread(
                self._with_model, turn, replace(draft, skill=saved_in or draft.skill), answer
            )
            if saved_in:
                draft = replace(
                    draft, note=f"This thread is already saved in {saved_in}, but has gone on. {draft.note}"
                )
        in_form = isinstance(turn.trigger, SaveThread) and turn.trigger.in_form
        if in_form and len(sections_of(draft.text, section_size(draft.text))) <= FORM_SECTIONS:
            return await self._offer(turn, draft, in_thread=len(history) > 1)
        return await self._propose(turn, draft)

    async def _offer(self, turn: Turn, draft: ThreadDraft, *, in_thread: bool) -> Answer:
        """The replica that took the shortcut opens the form. This button outlasts that replica, and a closed form."""
        notes = mask(" ".join([draft.note, *turn.progress.notes.values()]).strip(), self._secrets)
        draft = replace(draft, note=notes, holds=tuple(turn.progress.holds))
        turn.progress.outcomes = {}
        await self._database.write(_store, turn.job, THREAD_DRAFT.dump_json(draft).decode())
        button = Button("Draft it anyway" if draft.doubtful else "Open the draft", Action.DRAFT, turn.job.key)
        text = draft.note if draft.doubtful or not draft.text else f"Your draft is ready. {draft.note}".strip()
        card = Card(text, (line(text, button=button if draft.text else None),))
        place = Place(draft.channel, draft.thread if in_thread else None)  # unseen in a thread with no replies
        await self._outbox.post_ephemeral(place, draft.author, card)
        return OFFERED

    async def _propose(self, turn: Turn, draft: ThreadDraft) -> Answer:
        """For a draft that is too long for a form, or that the first release queued: it is shown as a diff."""
        turn.progress.outcomes = {}
        if draft.text and not draft.doubtful:
            edit = draft.edit(draft.skill, draft.name, draft.description, draft.text)
            await editor.submit(self._policy, turn, edit, "draft", REASON)
        return Answer(draft.note, "drafted")

    async def _saved_in(self, turn: Turn, view: SkillView) -> str | None:
        thread = turn.trigger.thread
        marks = (f"/p{thread.replace('.', '')}", f"thread_ts={thread}")
        profiles = await self._library.profiles(view)
        return next((name for name, it in profiles.items() if any(m in url for url in it.sources for m in marks)), None)

    async def _own_words(
        self, turn: Turn, view: SkillView, kept: list[HistoryMessage], said: list[HistoryMessage]
    ) -> ThreadDraft:
        trigger, opening = turn.trigger, said[0].text.strip() if said else ""
        subject = pasted_alert(opening) or " ".join(topic_words(_OPENING.sub("", opening))[:_NAME_WORDS])
        name = name_from_title(subject[:60]) if subject else f"thread-{trigger.thread.partition('.')[0]}"
        found = await view.match(opening)
        # Stricter than lookup mode: a skill that only sounds alike must not get these notes.
        sure = found.given and (found.exact or stems_of(found.given) <= stems_of(opening))
        source = view.source_of(found.given or "")
        return ThreadDraft(
            turn.access.actor.id,
            trigger.channel,
            trigger.thread,
            self._chat.link(trigger.channel, trigger.ts, trigger.thread),
            f"{name[:58]}-notes" if name in view.skills else name,
            shortened(" ".join((_OPENING.sub("", opening) or opening).split()), 200),
            "\n\n".join(each.text.strip() for each in kept),
            found.given if sure and source and source.scope in (turn.access.own, turn.access.propose_to) else None,
            close=tuple(filter(None, (found.given, *found.close))),
        )

    def _with_model(self, turn: Turn, own: ThreadDraft, answer: Answer | NoAnswer) -> ThreadDraft:
        drafted = [each for each in turn.progress.drafts.values() if each.after and each.after != each.before]
        if drafted:
            notes = [f"{answer.why}, so this may be unfinished."] if isinstance(answer, NoAnswer) else []
            if others := [name for name in turn.progress.drafts if name != drafted[0].name]:
                notes.append(f"The model's change to {', '.join(others)} is left out.")
            return replace(self._as_drafted(own, drafted[0]), note=" ".join(notes))
        if isinstance(answer, NoAnswer):
            return replace(own, note=f"{answer.why}. {_OWN_WORDS}")
        if refusal := next(iter(turn.progress.refusals.values()), None):
            return replace(own, note=f"The model's draft was refused: {start_of(refusal, 500)} {_OWN_WORDS}")
        if answer.outcome != "answered":
            return replace(own, note=f"This thread is too long for the model. {_OWN_WORDS}")
        why = start_of(answer.text, 500)
        return replace(own, note=f"The model found nothing to save. It said: “{why}”", doubtful=True)

    def _as_drafted(self, own: ThreadDraft, draft: Draft) -> ThreadDraft:
        after = parse(decode(draft.after or b""))
        if draft.before is None:
            return replace(own, skill=None, name=draft.name, description=after.description, text=after.body.strip())
        old, new = split_lines(parse(decode(draft.before)).body), split_lines(after.body)
        first = sum(takewhile(bool, map(eq, old, new)))
        last = sum(takewhile(bool, map(eq, old[first:][::-1], new[first:][::-1])))
        # With the line of text before it, so that the part is never empty.
        first = next((at for at in reversed(range(first)) if old[at].strip()), 0)
        last = last if any(line.strip() for line in old[first : len(old) - last]) else 0
        start, stop = (len("".join(old[:at])) for at in (first, len(old) - last))
        rewrite = Rewrite(digest(draft.before), start, stop, shown_diff(draft.before, draft.after, self._secrets).text)
        text = "".join(new[first : len(new) - last]).replace("\r\n", "\n").strip("\n")
        return replace(own, skill=draft.name, rewrite=rewrite, description=after.description, text=text)


def _waits(connection: Connection, turn: Turn) -> str | None:
    """The skill of a proposal that was made from this thread."""
    found = approvals.proposals_in(connection, turn.job.claim.channel, turn.trigger.thread)
    mark = SOURCE.encode()
    return next((it.name for it in found if (it.after or b"").count(mark) > (it.before or b"").count(mark)), None)


def _store(connection: Connection, job: Job, content: str) -> None:
    inbox.check(connection, job.claim)  # or a message that it quotes has been deleted
    drafts.add(connection, job.key, content)
