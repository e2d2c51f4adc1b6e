"""The two ways to close a gap: write a skill for it, or tie it to one."""

from dataclasses import dataclass

from app.access.permissions import DeniedError
from app.access.resolver import Access
from app.chat.actions import InChannel
from app.chat.layout import Field, Form, Part
from app.health.gaps import Gap
from app.health.report import Health
from app.screens import fields
from app.screens.editor import Editor
from app.screens.forms import ChangeForm, ChangeForms
from app.search.subjects import name_for
from app.skills.edits import ANY, Revise
from app.skills.library import Library
from app.skills.policy import ChangePolicy
from skills_store.format.metadata import FINDS


class WriteIt(InChannel, key="write"):
    gap: str


class Tie(InChannel, key="tie"):
    gap: str


class TieForm(ChangeForm, key="tie"):
    def edit(self, typed: dict[str, str]) -> Revise:
        return Revise(fields.skill_in(typed), ANY, more_finds=typed.get(FINDS, ""))


@dataclass(repr=False)
class GapForms:
    library: Library
    policy: ChangePolicy
    health: Health
    editor: Editor
    forms: ChangeForms

    async def write(self, access: Access, button: WriteIt) -> Form:
        gap = await self._gap(access, button.gap)
        asked = gap.lines[0]
        description = f"What to do when {asked} fires." if gap.is_alert else asked
        return await self.editor.new(access, name_for(asked), description, finds=gap.lines)

    async def tie(self, access: Access, button: Tie) -> Form:
        gap = await self._gap(access, button.gap)
        view, access = await self.library.view(access), self.policy.for_additions(access)
        close = [hit.name for hit in await view.search(gap.lines[0], 10)]
        choice = fields.skill_choice(access, view, close, "Skill", {}, None)
        if not choice.options:
            why = "The skills here are all read-only" if view.skills else "There is no skill here to tie it to"
            raise DeniedError(f"{why}. Write one instead.")
        named = [Field("name", "Name", optional=True)] if fields.NAMED in dict(choice.options) else []
        parts: tuple[Part, ...] = (choice, *named, fields.finds_field(gap.lines, optional=False))
        # With none of its own, the form says at once where the tie goes.
        inherited = None if access.own in view.scopes else choice.options[0][0]
        return await self.forms.open(access, inherited, "Tie to a skill", parts, TieForm(access.channel.id))

    async def _gap(self, access: Access, gap_id: str) -> Gap:
        gaps = await self.health.gaps(await self.library.view(access), access.channel_key)
        if found := next((each for each in gaps if gap_id in each.ids), None):
            return found
        raise DeniedError("That is no longer missing: a skill answers it, or the question is old or was deleted.")
