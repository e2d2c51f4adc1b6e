"""The shortcut that saves a thread: its drafts link back to it, and with no model the thread itself is the draft."""

from contextlib import suppress
from dataclasses import replace

from app.chat.vocabulary import Chat
from app.skills.edits import Put, Write
from app.skills.library import Library, SkillView
from app.skills.policy import ChangePolicy
from app.turn import editor
from app.turn.history import HistoryMessage
from app.turn.outcomes import Answer
from app.turn.progress import Turn
from skills_store.document import digest
from skills_store.index.words import stems, words
from skills_store.names import name_from_title
from skills_store.problems import UnusableError

_REASON = "Saved from a thread"
_COPIED = "I drafted this from the thread's own words. It can be edited once it is approved."
_NOTHING = "I could not draft a skill from this thread."


class ThreadDraft:
    def __init__(self, chat: Chat, library: Library, policy: ChangePolicy) -> None:
        self._chat = chat
        self._library = library
        self._policy = policy

    async def finish(self, turn: Turn, view: SkillView, history: list[HistoryMessage], answer: Answer) -> Answer:
        """Takes over from the model, whose `answer` stands if its drafts do."""
        progress, trigger = turn.progress, turn.trigger
        said = [each for each in history if each.speaker]
        if not said:  # whatever the model drafted did not come from this thread
            progress.outcomes = {name: replace(each, draft=None) for name, each in progress.outcomes.items()}
        elif not progress.drafts:
            await self._copy(turn, view, said)
            answer = replace(answer, text=_COPIED, outcome="drafted")
        link = self._chat.link(trigger.channel, trigger.ts, trigger.thread)
        for name, draft in progress.drafts.items():
            if draft.after and link.encode() not in draft.after:
                await editor.submit(self._policy, turn, _extended(name, draft.after, f"Source: {link}"), "link", None)
        return answer if progress.drafts else replace(answer, text=_NOTHING, outcome="drafted")

    async def _copy(self, turn: Turn, view: SkillView, said: list[HistoryMessage]) -> None:
        notes = "\n\n".join(each.text.strip() for each in said)
        title = " ".join(said[0].text.split())[:200]
        name = name_from_title(" ".join(title.split()[:6])) or f"thread-{turn.trigger.thread.partition('.')[0]}"
        # Stricter than lookup mode: a skill that only shares a word must not get these notes.
        nearest = [hit.name for hit in await view.search(notes, 3) if hit.exact or _speaks_of(notes, hit.name)]
        for each in [*nearest, name]:
            with suppress(UnusableError):
                opened = await self._library.open(view, each)
                if opened and opened.scope and opened.scope in (turn.access.own, turn.access.propose_to):
                    edit = _extended(each, opened.raw, f"## Notes from a thread\n\n{notes}")
                    await editor.submit(self._policy, turn, edit, "draft", _REASON)
                    return
        if name in view.skills:
            name = f"{name[:58]}-notes"
        await editor.submit(self._policy, turn, Write(name, title, notes, None, typed=True), "draft", _REASON)


def _speaks_of(text: str, name: str) -> bool:
    said, named = ({stem for word in words(each) for stem in stems(word)} for each in (text, name))
    return len(named & said) * 2 > len(named)


def _extended(name: str, raw: bytes, passage: str) -> Put:
    text = (b"\n" if raw.endswith(b"\n") else b"\n\n") + passage.encode() + b"\n"
    return Put(name, raw + (text.replace(b"\n", b"\r\n") if b"\r\n" in raw else text), digest(raw))
