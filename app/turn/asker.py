"""Puts a question to the model, with the catalog that fits it."""

from collections.abc import Callable
from dataclasses import dataclass

from app.access.resolver import Access
from app.chat.vocabulary import Message
from app.skills.catalog import Catalog
from app.skills.view import SkillView
from app.turn import misses, prompt
from app.turn.attachments import note_all_unread
from app.turn.history import Question
from app.turn.loop import Loop
from app.turn.outcomes import Answer, NoAnswer
from app.turn.progress import Turn

OnCatalog = Callable[[Access, Catalog], None]


@dataclass(repr=False)
class Asker:
    loop: Loop | None  # none without a model
    catalog_chars: int
    on_catalog: OnCatalog | None

    async def _catalog(self, turn: Turn, view: SkillView, subject: str) -> Catalog:
        if not (self.loop or self.on_catalog):  # no one would read it
            return Catalog("", complete=True, omitted=0)
        catalog = await view.catalog(subject, self.catalog_chars)
        if self.on_catalog:
            self.on_catalog(turn.access, catalog)
        return catalog

    async def ask(self, turn: Turn, view: SkillView, question: Question) -> Answer | NoAnswer:
        loop, asked = self.loop, question.text if isinstance(turn.trigger, Message) else ""  # a click's is our own
        catalog = await self._catalog(turn, view, prompt.subject(question.history, asked))
        answer = await loop.run(turn, view, catalog, question) if loop else NoAnswer("No model is configured")
        if isinstance(answer, NoAnswer) and not turn.progress.steps:
            note_all_unread(turn.progress, question)
        return misses.without_mark(answer) if isinstance(answer, Answer) else answer
