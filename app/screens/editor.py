"""The forms that add and change a skill, and the buttons that open them."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from app.access.resolver import Access
from app.chat.actions import InChannel, Number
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
from skills_store.format.document import digest, parse
from skills_store.guard.allowlist import concealed
from skills_store.guard.masking import masked
from skills_store.markdown.outline import Outline, Section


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

    async def edit(self, access: Access, name: str, section: str = "", part: int = 0) -> Form | Card:
        """The form for a short skill, or for one section. For a long skill with none named, the choice of one."""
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
        if not section and fits_field(description) and fits_field(body.strip("\r\n")):
            steps = fields.steps_field(concealed(body).strip("\r\n"))
            return await self.forms.open(access, name, name, (*lead, steps, *rest), EditForm(channel, name, base))
        outline = await asyncio.to_thread(document.outline)
        # Its headings are shown, and must not give an allowlisted value away.
        named = outline if shown == text else await asyncio.to_thread(parse(shown).outline)
        found = await asyncio.to_thread(section_of, named, section)
        if found is None and outline.sections[1:]:
            await self.forms.check(access, name)
            gone = [line(await masked(no_such_section(name, section), self.secrets))] if section else []
            choice = await asyncio.to_thread(_section_choice, named, part, partial(EditSkill, channel, name))
            return Card(name, (*gone, *choice), window=True)
        found = found or named.opening
        start, stop = outline.sections[found.number].start, outline.sections[found.number].stop
        boxes = await asyncio.to_thread(fields.boxes_of, body[start:stop], start)
        firsts = range(0, len(boxes), FORM_BOXES)
        if len(firsts) > 1 and not 0 < part <= len(firsts):
            # Not on the form, where turning the page would lose what was typed.
            starts = [concealed(body[slice(*boxes[first])]) for first in firsts]
            opens = partial(EditSkill, channel, name, section=keys_of(named)[found.number])
            return Card(name, _part_choice(found.label or name, starts, opens), window=True)
        first = firsts[part - 1] if len(firsts) > 1 else 0
        heading = found.label or ("Opening" if outline.sections[1:] else "")
        typed = fields.box_fields(body, boxes[first : first + FORM_BOXES], heading, first + 1)
        parts = (*lead, *typed, *_subsections_note(named, found), *rest)
        return await self.forms.open(access, name, name, parts, SectionsForm(channel, name, base))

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


def _section_choice(outline: Outline, page: int, opens: Callable[..., EditSkill]) -> list[Part]:
    labels = ["Description, owner and opening", *labels_of(outline.sections[1:])]
    each = [Button(label, opens(0, key)) for label, key in zip(labels, keys_of(outline), strict=True)]
    options, turns = page_of(each, MOST_OPTIONS, page, opens)
    return [line(Bold("Which section do you want to change?")), Menu("Choose a section", tuple(options)), *turns]


def _part_choice(title: str, starts: Sequence[str], opens: Callable[[int], EditSkill]) -> tuple[Part, ...]:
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
