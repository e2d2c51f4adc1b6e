"""The forms that add and change a skill, and the buttons that open them."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from app.access.resolver import Access
from app.chat.actions import Action, InChannel, Number
from app.chat.layout import (
    FORM_BOXES,
    MOST_OPTIONS,
    Bold,
    Button,
    Card,
    Checkbox,
    Field,
    Form,
    Menu,
    Part,
    fits_field,
    line,
    note,
)
from app.review import cards
from app.screens import fields
from app.screens.finder import SkillFinder
from app.screens.forms import ChangeForm, ChangeForms
from app.screens.paging import page_of
from app.screens.sections import keys_of, labels_of, no_such_section, section_of
from app.skills.edits import Patch, Revise, Write
from app.skills.library import LoadedSkill
from skills_store.format.document import Document, digest, parse
from skills_store.guard.allowlist import concealed
from skills_store.guard.masking import masked
from skills_store.markdown.outline import Outline, Section

Opens = Callable[..., Action]  # the action for a `part` and a `section`, as in `EditSkill`


class New(InChannel, key="new"):
    draft: str | None = None  # the work that kept what its author had typed


class EditSkill(InChannel, key="edit"):
    name: str
    part: Number = 0  # from 1: of a section that is too long for one form, or else of the list of sections
    section: str = ""  # an anchor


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


@dataclass(frozen=True, slots=True)
class Editable:
    """A skill as it is now, for a form."""

    name: str
    opened: LoadedSkill
    document: Document
    outline: Outline
    named: Outline  # whose headings can be shown: they give no allowlisted value away

    @property
    def base(self) -> str:
        return digest(self.opened.raw)

    def boxes(self, section: Section) -> list[tuple[int, int]]:
        """Where each box of a section of `named` starts and stops in the body. Blocks."""
        stored = self.outline.sections[section.number]
        return fields.boxes_of(self.document.body[stored.start : stored.stop], stored.start)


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

    async def open(self, access: Access, name: str) -> Editable | None:
        """The skill, or None if it holds a credential, which no form may show."""
        name, opened, text = await self.finder.open(access, name)
        shown = await asyncio.to_thread(concealed, text)  # the writer puts allowlisted values back
        if await masked(shown, self.secrets) != shown:
            return None
        document = parse(text)
        outline = await asyncio.to_thread(document.outline)
        named = outline if shown == text else await asyncio.to_thread(parse(shown).outline)
        return Editable(name, opened, document, outline, named)

    async def edit(
        self, access: Access, name: str, section: str = "", part: int = 0, opens: Opens | None = None
    ) -> Form | Card:
        """The form for a short skill, or for one section. For a long skill with none named, the choice of one."""
        if (skill := await self.open(access, name)) is None:
            why = f"{name} holds a credential, so a form cannot show it. Replace a passage, or send me a .md file."
            return await self.replace(access, name, (note(why),))
        name, body, named, channel = skill.name, skill.document.body, skill.named, access.channel.id
        opens = opens or partial(EditSkill, channel, name)
        if not section and fits_field(skill.document.description.strip()) and fits_field(body.strip("\r\n")):
            steps = fields.steps_field(concealed(body).strip("\r\n"))
            return await self.form(access, skill, [steps], EditForm(channel, name, skill.base))
        found = await asyncio.to_thread(section_of, named, section)
        if found is None and named.sections[1:]:
            await self.forms.check(access, name)
            gone = [line(await masked(no_such_section(name, section), self.secrets))] if section else []
            return Card(name, (*gone, *await asyncio.to_thread(_section_choice, named, part, opens)), window=True)
        found = found or named.opening
        boxes = await asyncio.to_thread(skill.boxes, found)
        firsts = range(0, len(boxes), FORM_BOXES)
        if len(firsts) > 1 and not 0 < part <= len(firsts):
            # Not on the form, where turning the page would lose what was typed.
            starts = [concealed(body[slice(*boxes[first])]) for first in firsts]
            opens = partial(opens, section=keys_of(named)[found.number])
            return Card(name, _part_choice(found.label or name, starts, opens), window=True)
        first = firsts[part - 1] if len(firsts) > 1 else 0
        heading = found.label or ("Opening" if named.sections[1:] else "")
        typed = fields.box_fields(body, boxes[first : first + FORM_BOXES], heading, first + 1)
        texts = [*typed, *_subsections_note(named, found)]
        return await self.form(access, skill, texts, SectionsForm(channel, name, skill.base))

    async def form(self, access: Access, skill: Editable, texts: Sequence[Part], action: ChangeForm) -> Form:
        """The form with these fields for the skill's text, between those for its description and its metadata."""
        description = skill.document.description.strip()
        parts = (
            *cards.warning_lines(skill.opened.warnings(skill.name)),
            *[fields.description_field(description)] * fits_field(description),
            *texts,
            *fields.metadata_fields(skill.document.fields),
        )
        return await self.forms.open(access, skill.name, skill.name, parts, action)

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


def _section_choice(outline: Outline, page: int, opens: Opens) -> list[Part]:
    labels = ["Description, owner and opening", *labels_of(outline.sections[1:])]
    each = [Button(label, opens(0, key)) for label, key in zip(labels, keys_of(outline), strict=True)]
    options, turns = page_of(each, MOST_OPTIONS, page, opens)
    return [line(Bold("Which section do you want to change?")), Menu("Choose a section", tuple(options)), *turns]


def _part_choice(title: str, starts: Sequence[str], opens: Opens) -> tuple[Part, ...]:
    rows = (
        line(cards.shortened(" ".join(text.split()), 150), button=Button(f"Edit part {number}", opens(number)))
        for number, text in enumerate(starts, 1)
    )
    return (line(f"{title} is too long for one form. Choose the part to edit."), *rows)


def _subsections_note(outline: Outline, section: Section) -> list[Part]:
    below = [each.heading for each in outline.within(section)[1:]] if section.number else []
    return [note(f"Edited on their own: {cards.shortened(' · '.join(below), 300)}")] if below else []


def _written(name: str, base: str | None, typed: dict[str, str]) -> Write:
    return Write(name, typed.get("description", ""), typed.get("content", ""), base, True, fields.metadata_in(typed))
