"""Puts a question to the model, with the instructions and the catalog that fit it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from app.access.permissions import Permissions
from app.access.resolver import Access
from app.chat.vocabulary import ChatError, Directory, Message
from app.skills.catalog import Catalog, shortened
from app.skills.library import Library
from app.skills.linked import linked_skills
from app.skills.matches import Catalogs, Conversation
from app.skills.view import SkillView
from app.turn import misses, prompt
from app.turn.attachments import note_all_unread
from app.turn.history import Question
from app.turn.loop import Loop
from app.turn.outcomes import Answer, NoAnswer
from app.turn.progress import Turn
from app.turn.transcript import as_data

OnCatalog = Callable[[Access, Catalog], None]

_APPROVERS_NAMED = 8
_NAME_CHARS = 40


@dataclass(repr=False)
class Asker:
    loop: Loop | None  # none without a model
    library: Library
    catalogs: Catalogs
    permissions: Permissions
    directory: Directory
    command: str
    instructions: str  # the operator's
    on_catalog: OnCatalog | None

    async def ask(self, turn: Turn, view: SkillView, question: Question) -> Answer | NoAnswer:
        answer: Answer | NoAnswer = NoAnswer("No model is configured")
        catalog = await self._catalog(turn, view, question) if self.loop or self.on_catalog else Catalog()
        if self.on_catalog:
            self.on_catalog(turn.access, catalog)
        if self.loop:
            after_thread = prompt.after_thread(catalog.matches, optional=question.optional)
            instructions = await self._instructions(turn.access, view, catalog)
            answer = await self.loop.run(turn, view, question, instructions, after_thread)
        if isinstance(answer, NoAnswer) and not turn.progress.steps:
            note_all_unread(turn.progress, question)
        return misses.without_mark(answer) if isinstance(answer, Answer) else answer

    async def _catalog(self, turn: Turn, view: SkillView, question: Question) -> Catalog:
        last = question.text if isinstance(turn.trigger, Message) else ""  # a click's question is our own
        earlier = [each.text for each in question.history if each.speaker and each.text]
        read = dict.fromkeys(name for each in reversed(question.history) for name in each.read)
        given = [await self.library.name_now(view, name) for name in read]
        linked = await linked_skills(self.library, view, "\n".join([last, *earlier]))
        return await self.catalogs.of(view, Conversation(last, earlier, [*question.named, *given, *linked.claims]))

    async def _instructions(self, access: Access, view: SkillView, catalog: Catalog) -> str:
        """All that stays the same from turn to turn in a channel, so that a provider can cache it."""
        rules, names = self.permissions.rules(access.own), []
        with suppress(ChatError):  # the answer need not wait for them
            approvers = await self.permissions.reachable(rules.approvers, _APPROVERS_NAMED + 1)
            names = [shortened((await self.directory.actor(each)).name, _NAME_CHARS) for each in approvers]
        names[_APPROVERS_NAMED:] = ["and others"] * (len(names) > _APPROVERS_NAMED)
        return prompt.paragraphs(
            prompt.rules(access, self.command, has_skills=bool(view.skills)),
            self.instructions,
            access.instructions,
            as_data(catalog.fixed),
            as_data(prompt.place(access, rules.policy, names)),
        )
