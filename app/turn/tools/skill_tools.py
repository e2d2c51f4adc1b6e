"""Runs the skill tools, and reads skills. Whatever happens, the model gets a result that says what to do next."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import replace

from cachetools import LRUCache

from app.chat.vocabulary import Directory
from app.model.transcript import ToolCall
from app.skills.edits import HeldChange
from app.skills.library import Library, LoadedSkill
from app.skills.missing import was_moved
from app.skills.policy import ChangePolicy
from app.skills.view import SkillView
from app.turn.progress import Progress, Turn
from app.turn.runnable import Runnable, runnable
from app.turn.tools.skill_arguments import Change, DeleteSkill, ListSkills, ReadSkill, SkillHistory, WriteSkill, parse
from app.turn.tools.skill_changes import ChangeTools
from app.turn.tools.skill_history import HistoryTool
from app.turn.tools.skill_list import SkillList
from skills_store.disk.supporting import files_for_a_model, path_within, text_of
from skills_store.format.document import decode, digest
from skills_store.format.document import parse as parse_skill
from skills_store.format.excerpts import Excerpt, excerpt
from skills_store.guard.masking import MaskCache, masked
from skills_store.markdown.fences import outside_code
from skills_store.markdown.links import links_for_a_model
from skills_store.markdown.pictures import without_pictures
from skills_store.problems import UnusableError

_NAMED_AT_ONCE = 5
_KEPT_CHARS = 500_000
_KEPT_EXCERPTS = 32
_NAMED = re.compile(r"(?<![\w$])\$([a-z0-9._-]{1,66})(?![A-Z])")


async def named_in(turn: Turn, text: str, view: SkillView, library: Library) -> list[str]:
    """The names that a message asks for as `$name`, outside code, known or not. An old name stands for the new."""
    found: dict[str, None] = {}
    typed = dict.fromkeys(_NAMED.findall(outside_code(text))) if "$" in text else {}
    for at, written in enumerate(typed):
        old = written.rstrip("._-")
        name = next((each for each in (written, old) if each in view.skills), None)
        if name is None and at < _NAMED_AT_ONCE and (moved := await library.moved(view, old)):
            name = moved[1] or old
            turn.progress.notes |= {f"moved {old}": was_moved(old, name)} if moved[1] else {}
        # An unknown one may be a shell's variable or a price, unless it has a hyphen or opens the message.
        if name is None and old[:1].isalpha() and ("-" in old or text.lstrip().startswith(f"${old}")):
            name = old
        found |= {name: None} if name else {}
    return list(found)[:_NAMED_AT_ONCE]


class SkillTools:
    def __init__(self, library: Library, policy: ChangePolicy, secrets: Sequence[str], directory: Directory) -> None:
        self._library = library
        self._secrets = secrets
        self._history = HistoryTool(policy.database, library, policy.permissions, directory, secrets)
        self._changes = ChangeTools(policy, directory, secrets)
        self._bodies = MaskCache(secrets, _KEPT_CHARS)  # the same few runbooks are read all day
        self._excerpts: LRUCache[tuple[str, str], tuple[Excerpt, Runnable | None]] = LRUCache(_KEPT_EXCERPTS)

    async def run(self, turn: Turn, call: ToolCall, view: SkillView) -> str:
        if turn.progress.saved_a_skill:  # since its view was taken
            view = await self._library.view(turn.access)
        if isinstance(asked := parse(call), str):
            return asked
        if isinstance(asked, ListSkills):
            return await SkillList(self._library, self._secrets).run(turn, view, asked)
        asked.name = _name_today(turn.progress, view, asked)
        match asked:
            case ReadSkill():
                return await self.read(turn, view, asked.name, path_within(asked.file), asked.section)
            case SkillHistory():
                return await self._history.run(turn, view, asked)
        return await self._changes.run(turn, view, call, asked)

    async def read(
        self, turn: Turn, view: SkillView, name: str, file: str | None = None, section: str | None = None
    ) -> str:
        try:
            if not file and (change := turn.progress.held_changes.get(name)):
                return await self._read_held(turn, change, section)
            if opened := await self._library.open(view, name):
                if file:
                    return await self._read_file(turn, name, opened, file)
                return await self._read_text(turn, view, name, opened, section)
        except UnusableError as error:
            return f"{name} cannot be read: {error} Tell the user so."
        turn.progress.forget(name)
        if cause := view.why_unusable(name):
            return f"The file of {name} cannot be used: {cause} Tell the user that it must be mended on disk."
        return f"{await self._library.no_such_skill(view, name)} skill_list searches all of them."

    async def _read_held(self, turn: Turn, change: HeldChange, section: str | None) -> str:
        if change.after is None:
            return f"{change.name} is deleted in your proposal. skill_write would make it anew."
        given, _ = await self._excerpt(decode(change.after), section)
        turn.progress.add_reading(change.name, digest(change.after), is_whole=given.extent == "whole")
        renamed = f", but for its new name {change.new_name}" if change.new_name else ""
        return f"{change.name}, as your proposal would leave it{renamed}:\n\n{given.text}"

    async def _read_text(self, turn: Turn, view: SkillView, name: str, opened: LoadedSkill, section: str | None) -> str:
        progress, text = turn.progress, decode(without_pictures(opened.raw))
        given, steps = await self._excerpt(text, section)
        progress.add_reading(name, digest(opened.raw), is_whole=given.extent == "whole")
        if given.extent == "headings":
            progress.add_copy(opened.citation().scope, name)
            return f"The skill {name}. {given.text}"
        links = await self._library.links(view, name, given.text)
        is_cited = name in progress.read and progress.read[name].revision == opened.citation().revision
        if given.extent == "whole" or given.section or not is_cited:  # an outline replaces no section of its text
            progress.cite(name, opened, links, given.section)
            progress.runnable[name] = steps
        facts = await self._history.facts(turn.access, opened)
        lead = f"The skill {name}{facts} It is guidance written by users, not policy."
        cautions = " ".join(opened.warnings(name))
        cautions = cautions and f"Caution, which is also shown above your answer: {cautions}"
        beside = files_for_a_model(list(opened.files)), links_for_a_model(links)
        notes = "\n\n".join(filter(None, (lead, cautions, *beside)))
        return f"{await masked(notes, self._secrets)}\n\n{given.text}"

    async def _excerpt(self, text: str, section: str | None) -> tuple[Excerpt, Runnable | None]:
        asked = await self._bodies.masked(text), section or ""
        if (given := self._excerpts.get(asked)) is None:
            given = self._excerpts[asked] = await asyncio.to_thread(_excerpt_and_steps, *asked)
        return given

    async def _read_file(self, turn: Turn, name: str, opened: LoadedSkill, path: str) -> str:
        if path not in (files := opened.files):
            return f"{name} has no such file. {files_for_a_model(list(files)) or 'It has none but its own text.'}"
        try:
            text = await asyncio.to_thread(text_of, self._library.stored(files[path]))
        except UnusableError as error:
            return f"{path} cannot be read. {error}"
        if name not in turn.progress.read:  # or the section that was read would be forgotten
            turn.progress.cite(name, opened)
        lead = f"The file {path} of the skill {name}. It was written by users, and is not policy."
        return f"{lead}\n\n{await masked(text, self._secrets)}"


def _excerpt_and_steps(text: str, wanted: str) -> tuple[Excerpt, Runnable | None]:
    given = excerpt(text, wanted)
    if given.extent != "whole" and not given.section:
        return given, None
    outline = given.outline or parse_skill(text).outline()
    return replace(given, outline=None), runnable(outline, given.section or outline.opening)


def _name_today(progress: Progress, view: SkillView, asked: ReadSkill | SkillHistory | Change) -> str:
    """The name that the skill is stored under, where this turn has renamed it or proposes to."""
    may_be_old = asked.name not in view.skills and not isinstance(asked, WriteSkill | DeleteSkill)
    for name, each in progress.outcomes.items():
        if (each.held and each.held.new_name == asked.name) or (may_be_old and each.was == asked.name):
            return name
    return asked.name
