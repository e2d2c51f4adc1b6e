"""Puts a question to the model, if there is one."""

from dataclasses import dataclass

from app.skills.view import SkillView
from app.turn import misses
from app.turn.attachments import note_all_unread
from app.turn.context import Context
from app.turn.history import Question
from app.turn.loop import Loop
from app.turn.outcomes import Answer, NoAnswer
from app.turn.progress import Turn


@dataclass(repr=False)
class Asker:
    loop: Loop | None  # none without a model
    context: Context

    async def ask(self, turn: Turn, view: SkillView, question: Question) -> Answer | NoAnswer:
        if not self.loop and self.context.on_catalog:  # the sandbox shows what a model would get
            await self.context.catalog(turn, view, question)
        answer = await self.loop.run(turn, view, question) if self.loop else NoAnswer("No model is configured")
        if isinstance(answer, NoAnswer) and not turn.progress.steps:
            note_all_unread(turn.progress, question)
        return misses.without_mark(answer) if isinstance(answer, Answer) else answer
