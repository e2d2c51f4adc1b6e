"""Finds the skill that a command or a button names, or says why there is none."""

from dataclasses import dataclass

from app.access.permissions import DeniedError
from app.access.resolver import Access
from app.chat.vocabulary import Directory
from app.skills.library import Library, LoadedSkill
from app.skills.view import SkillView
from skills_store.format.document import decode
from skills_store.problems import UnusableError
from skills_store.scopes import Scope


@dataclass(repr=False)
class SkillFinder:
    library: Library
    directory: Directory

    async def open(self, access: Access, name: str) -> tuple[str, LoadedSkill, str]:
        """The skill's name today, the skill and its text. A name that it had earlier leads to it too."""
        view = await self.library.view(access)
        moved = None if name in view.skills else await self.library.moved(view, name)
        name = (moved and moved[1]) or name
        try:
            if opened := await self.library.open(view, name):
                return name, opened, decode(opened.raw)
        except UnusableError as error:
            raise DeniedError(f"{name} cannot be read. {error}") from error
        raise DeniedError(await self.no_such_skill(view, name))

    async def no_such_skill(self, view: SkillView, name: str) -> str:
        moved = await self.library.moved(view, name)
        if moved and not moved[1] and (channel := Scope.parse(moved[0]).id):
            where = await self.directory.with_names(f"#{channel}")  # which names no private channel
            if where != f"#{channel}":
                return f"{name} was moved to {where}."
        return await self.library.no_such_skill(view, name)
