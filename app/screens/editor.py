"""The forms that add and change a skill, and the buttons that open them."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from app.access.resolver import Access
from app.chat.actions import InChannel, Number
from app.chat.layout import (
    FORM_SECTIONS,
    Button,
    Card,
    Checkbox,
    Field,
    Form,
    Part,
    fits_field,
    line,
    note,
    section_size,
)
from app.review import cards
from app.screens import fields
from app.screens.finder import SkillFinder
from app.screens.forms import ChangeForm, ChangeForms
from app.skills.edits import Patch, Revise, Write
from skills_store.format.document import digest, parse
from skills_store.guard.allowlist import concealed
from skills_store.guard.masking import masked
from skills_store.markdown.sections import sections_of


class New(InChannel, key="new"):
    draft: str | None = None  # the work that kept what its author had typed


class EditSkill(InChannel, key="edit"):
    name: str
    part: Number = 0  # of a text that is too long for one form, from 1


class Replace(InChannel, key="replace"):
    name: str


class NewForm(ChangeForm, key="new"):
    def edit(self, typed: dict[str, str]) -> Write:
        return _written(typed.get("name", "").strip(), None, typed)


class EditForm(ChangeForm, key="edit"):
    name: str
    base: str  # the digest of the text that it showed

    def edit(self, typed: dict[str, str]) -> Write:
        return _written(self.name, self.base, typed)


class SectionsForm(ChangeForm, key="revise"):
    name: str
    base: str

    def edit(self, typed: dict[str, str]) -> Revise:
        passages, metadata = fields.passages_in(typed), fields.metadata_in(typed)
        return Revise(self.name, self.base, typed.get("description"), passages, metadata)


class ReplaceForm(ChangeForm, key="replace"):
    name: str

    def edit(self, typed: dict[str, str]) -> Patch:
        return Patch(self.name, typed.get("old_text", ""), typed.get("new_text", ""), bool(typed.get("replace_all")))


@dataclass(repr=False)
class Editor:
    finder: SkillFinder
    forms: ChangeForms
    secrets: Sequence[str]

    async def new(
        self, access: Access, name: str = "", description: str = "", steps: str = "", finds: Sequence[str] = ()
    ) -> Form:
        parts = (
            Field("name", "Name", name[:64], fields.NAME_HINT),
            fields.description_field(description),
            fields.steps_field(steps),
            *fields.metadata_fields({}, finds),
        )
        return await self.forms.open(access, None, "New skill", parts, NewForm(access.channel.id))

    async def edit(self, access: Access, name: str, part: int = 0) -> Form | Card:
        name, opened, text = await self.finder.open(access, name)
        shown = await asyncio.to_thread(concealed, text)  # the writer puts allowlisted values back
        if await masked(shown, self.secrets) != shown:
            why = f"{name} holds a credential, so a form cannot show it. Replace a passage, or send me a .md file."
            return await self.replace(access, name, (note(why),))
        document = parse(text)
        description, body = document.description.strip(), document.body
        channel, base = access.channel.id, digest(opened.raw)
        cautions = cards.warning_lines(opened.warnings(name))
        lead = [*cautions, *[fields.description_field(description)] * fits_field(description)]
        rest = fields.metadata_fields(document.fields)
        if fits_field(description) and fits_field(body.strip("\r\n")):
            steps = fields.steps_field(concealed(body).strip("\r\n"))
            return await self.forms.open(access, name, name, (*lead, steps, *rest), EditForm(channel, name, base))
        sections = await asyncio.to_thread(sections_of, body, section_size(body))
        starts = range(0, len(sections), FORM_SECTIONS)
        if len(starts) > 1 and not 0 < part <= len(starts):
            # Not on the form, where turning the page would lose what was typed.
            rows: list[Part] = [note(f"{name} is too long for one form. Choose the part to edit.")]
            for number, start in enumerate(starts, 1):
                headings = dict.fromkeys(
                    each.heading for each in sections[start : start + FORM_SECTIONS] if each.heading
                )
                button = Button(f"Edit part {number}", EditSkill(channel, name, number))
                rows.append(line(cards.shortened(" · ".join(headings), 600) or f"Part {number}", button=button))
            return Card(name, tuple(rows))
        start = starts[part - 1] if len(starts) > 1 else 0
        boxes = fields.section_fields(body, sections[start : start + FORM_SECTIONS], start + 1)
        return await self.forms.open(access, name, name, (*lead, *boxes, *rest), SectionsForm(channel, name, base))

    async def replace(self, access: Access, name: str, lead: tuple[Part, ...] = ()) -> Form:
        name, opened, _ = await self.finder.open(access, name)
        parts = (
            *cards.warning_lines(opened.warnings(name)),
            *lead,
            Field("old_text", "Find", hint="Exactly as it stands in the skill.", multiline=True),
            Field(
                "new_text", "Replace with", hint="Leave it empty to delete the passage.", multiline=True, optional=True
            ),
            Checkbox("replace_all", "Replace all", "Every occurrence, not only one"),
        )
        return await self.forms.open(access, name, name, parts, ReplaceForm(access.channel.id, name))


def _written(name: str, base: str | None, typed: dict[str, str]) -> Write:
    return Write(name, typed.get("description", ""), typed.get("content", ""), base, True, fields.metadata_in(typed))
