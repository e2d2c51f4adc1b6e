"""What the model gets around a thread: the instructions before it, and this turn's matches after it."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass

from app.access.permissions import Permissions
from app.access.resolver import Access
from app.chat.vocabulary import ChatError, Directory, Message
from app.skills.catalog import Catalog, shortened
from app.skills.library import BUNDLED, Library
from app.skills.linked import linked_skills
from app.skills.matches import Catalogs, Conversation
from app.skills.view import SkillView
from app.turn import prompt
from app.turn.history import History, Question
from app.turn.progress import Turn
from app.turn.run_facts import described, is_unreviewed
from app.turn.transcript import as_data, quoting
from state.db.database import Database
from state.records import runs

OnCatalog = Callable[[Access, Catalog], None]

_APPROVERS_NAMED = 8
_NAME_CHARS = 40
_RUNS = 3
_RUN_NOW = "This thread's run stands so now. Only people can tick, note or finish, with its card's buttons."


@dataclass(repr=False)
class Context:
    database: Database
    history: History
    library: Library
    catalogs: Catalogs
    permissions: Permissions
    directory: Directory
    command: str
    instructions: str  # the operator's
    on_catalog: OnCatalog | None

    async def of(self, turn: Turn, view: SkillView, question: Question, files: Iterable[str] = ()) -> tuple[str, str]:
        """The instructions, and what comes after the thread. `files` has the text of the thread's earlier files."""
        catalog = await self.catalog(turn, view, question, files)
        after_thread = prompt.after_thread(catalog.matches, optional=question.optional)
        standing = await self._runs(turn) if question.history else []
        return await self._instructions(turn.access, view, catalog), prompt.paragraphs(*standing, after_thread)

    async def _runs(self, turn: Turn) -> list[str]:
        """Where the thread's runs stand. That changes from turn to turn, so it comes after what a provider caches."""
        found = await self.database.read(runs.in_threads, turn.job.claim.channel, [turn.trigger.thread])
        shown = sorted(found, key=lambda run: not run.is_open)[:_RUNS]
        turn.progress.untrusted |= any(map(is_unreviewed, shown))
        for run in shown:
            turn.progress.add_copy(run.scope, run.name)
        read = {BUNDLED, *(scope.key for scope in turn.access.reads)}
        texts = [await self.history.spelled(described(it, with_steps=it.scope in read)) for it in shown]
        return [quoting(f"{_RUN_NOW}\n{text}") for text in texts]

    async def catalog(self, turn: Turn, view: SkillView, question: Question, files: Iterable[str] = ()) -> Catalog:
        catalog = await self.catalogs.of(view, await self._conversation(turn, view, question, files))
        if self.on_catalog:
            self.on_catalog(turn.access, catalog)
        return catalog

    async def _conversation(self, turn: Turn, view: SkillView, asked: Question, files: Iterable[str]) -> Conversation:
        typed = asked.text if isinstance(turn.trigger, Message) else ""  # a click's question is our own
        last = prompt.paragraphs(typed, turn.progress.attached if asked.files and not asked.named else "")
        earlier = [each.text for each in asked.history if each.speaker and each.text]
        read = dict.fromkeys(name for each in reversed(asked.history) for name in (*each.read, *each.edited))
        given = [await self.library.name_now(view, name) for name in read]
        linked = await linked_skills(self.library, view, "\n".join([typed, *earlier]))
        return Conversation(last, [*earlier, *files], [*asked.named, *given, *linked.claims])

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
