"""Works out a turn's answer: from an upload, from the model, or in lookup mode."""

import time
from collections.abc import Callable

from app.access.permissions import Permissions
from app.access.resolver import Access
from app.model import ModelDownError, NoAnswerError
from app.settings import Settings, WritePolicy
from app.skills.catalog import Catalog
from app.skills.library import Library, SkillView
from app.turn import prompt
from app.turn.attachments import Attachments, note_unread
from app.turn.change_wording import change_asked
from app.turn.fallback import NoModel, fall_back
from app.turn.history import History, HistoryMessage, answers_to_bots
from app.turn.lookup import Lookup
from app.turn.loop import Loop
from app.turn.progress import Turn
from app.turn.skill_tools import SkillTools, named_in
from app.turn.thread_draft import ThreadDraft
from app.turn.upload_wording import could_be_saved, save_asked
from app.turn.uploads import HOW_TO_SAVE, Uploads
from state import usage
from state.database import Database

OnCatalog = Callable[[Access, Catalog], None]

ANSWERS_TO_BOTS = 5  # in a row, in one thread
_OWN_FILES, _THREAD_FILES = "the message's files", "the thread's files"  # their notes' keys


class EchoError(Exception):
    """Two bots are answering each other. Saying so again would only keep them going."""


class Responder:
    def __init__(
        self,
        settings: Settings,
        database: Database,
        permissions: Permissions,
        library: Library,
        history: History,
        skills: SkillTools,
        uploads: Uploads,
        attachments: Attachments,
        thread_draft: ThreadDraft,
        loop: Loop | None,
        on_catalog: OnCatalog | None,
    ) -> None:
        self._catalog_chars = settings.skills.catalog_chars
        self._daily_tokens = settings.limits.daily_tokens
        self._database = database
        self._permissions = permissions
        self._library = library
        self._history = history
        self._skills = skills
        self._uploads = uploads
        self._attachments = attachments
        self._thread_draft = thread_draft
        self._loop = loop
        self._lookup = Lookup(library, settings.slack.command)
        self._on_catalog = on_catalog

    async def respond(self, turn: Turn) -> None:
        message = turn.message
        view = await self._library.view(turn.access)
        if not await self._is_trusted(turn, view):
            turn.progress.untrusted = True
        if turn.access.doubt:
            turn.progress.notes["reach"] = turn.access.doubt
        if save := save_asked(message):
            return await self._uploads.save(turn, view, save)
        await self._answer(turn, view)
        if could_be_saved(message) and not (turn.progress.warnings or turn.progress.drafts or turn.progress.held):
            turn.progress.notes["how to save"] = HOW_TO_SAVE
        return None

    async def _answer(self, turn: Turn, view: SkillView) -> None:
        message = turn.message
        history = await turn.job.unless_stopped(self._history.read(turn))
        if message.bot_ids:
            _break_echo(turn, history)
        asked = prompt.SAVE_THREAD if message.save_thread else await self._history.spelled(message.text)
        catalog = await view.catalog(prompt.subject(history, "" if message.save_thread else asked), self._catalog_chars)
        if self._on_catalog:
            self._on_catalog(turn.access, catalog)
        cause = await self._ask_model(turn, view, catalog, history, asked)
        # Whatever was asked, a model that failed may have been on its way to a change.
        turn.progress.change_expected = bool((cause and self._loop) or change_asked(message.text, view.skills))
        if cause and not turn.progress.steps:
            _note_files_unread(turn, history)
        if message.save_thread:
            return await self._thread_draft.finish(turn, view, history)
        if cause:
            return await fall_back(self._lookup, turn, view, history, asked, cause)
        if not catalog.complete and not turn.progress.read and turn.progress.outcome == "answered":
            left_out = f"The catalog left out {catalog.omitted} of {len(view.skills)} skills."
            turn.progress.notes["catalog"] = f"{left_out} I can search them, and $name loads one."
        return None

    async def _ask_model(
        self, turn: Turn, view: SkillView, catalog: Catalog, history: list[HistoryMessage], asked: str
    ) -> NoModel | None:
        if self._loop is None:
            return NoModel("No model is configured")
        midnight = time.time() // 86_400 * 86_400
        if self._daily_tokens and await self._database.read(usage.tokens_since, midnight) >= self._daily_tokens:
            return NoModel("Today's token limit is used up until midnight UTC")
        thread = await self._attach(turn, view, history)
        try:
            await self._loop.run(turn, view, catalog, thread, asked or "(They only mentioned you.)")
        except ModelDownError as error:
            return NoModel(f"The model is not available: {error.reason}")
        except NoAnswerError as error:
            return NoModel(str(error), stuck=True)
        return None

    async def _is_trusted(self, turn: Turn, view: SkillView) -> bool:
        if turn.job.flags.untrusted or turn.message.foreign or turn.message.bot_ids:
            return False
        if any(self._permissions.rules(scope).policy is WritePolicy.AUTO for scope in view.scopes):
            return False
        return await self._permissions.surely_approves(
            turn.access.actor.id, self._permissions.rules(turn.access.own).approvers
        )

    async def _attach(self, turn: Turn, view: SkillView, history: list[HistoryMessage]) -> list[HistoryMessage]:
        """Gives the thread with the text of its files. Those of the message itself are kept with the turn."""
        progress, own = turn.progress, turn.message.files
        if progress.attached is None:
            named = [await self._skills.read(turn, view, name) for name in named_in(turn.message.text, view)]
            files = await self._attachments.read(turn, _OWN_FILES, own)
            progress.attached = "\n\n".join([*named, *files.values()])
            if named:  # so that a purge finds this turn while the model works
                await turn.save()
        earlier = [file for each in reversed(history) for file in each.files if file not in own]
        return prompt.thread_for_model(history, await self._attachments.read(turn, _THREAD_FILES, earlier))


def _note_files_unread(turn: Turn, history: list[HistoryMessage]) -> None:
    for about in [about for about in turn.progress.notes if about.startswith((_OWN_FILES, _THREAD_FILES))]:
        del turn.progress.notes[about]
    files = [*turn.message.files, *(file for each in reversed(history) for file in each.files)]
    note_unread(turn.progress, _OWN_FILES, dict.fromkeys(files, "that takes a model"))


def _break_echo(turn: Turn, history: list[HistoryMessage]) -> None:
    given = answers_to_bots(history)
    if given >= ANSWERS_TO_BOTS:
        raise EchoError
    if given == ANSWERS_TO_BOTS - 1:
        turn.progress.notes["echo"] = "I will answer no more bots in this thread until a person speaks."
