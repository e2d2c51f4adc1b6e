"""The forms that add and change a skill, as they open."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from app.access.permissions import DeniedError, Trust
from app.access.resolver import Access, AccessResolver
from app.chat.layout import (
    FORM_SECTIONS,
    Action,
    Button,
    Card,
    Checkbox,
    Code,
    Field,
    Form,
    Part,
    fits_field,
    line,
    note,
    notice,
    section_size,
)
from app.chat.topics import topic_words
from app.health.gaps import Gap
from app.review import cards
from app.screens import fields
from app.screens.skills import SkillPages
from app.skills.edits import Refused
from app.skills.library import Library, LoadedSkill
from app.skills.policy import ChangePolicy
from app.skills.thread_drafts import ERASED, THREAD_DRAFT, ThreadDraft
from app.work.job import finished
from skills_store.format.document import digest, parse
from skills_store.guard.allowlist import concealed
from skills_store.guard.masking import masked
from skills_store.markdown.sections import sections_of
from skills_store.names import name_from_title
from state.db.database import Database
from state.records import drafts

NEW_SKILL = "new:"  # as a choice
_DRAFT_S = 600  # after which its button must do
_DIFF_CHARS = 6000


@dataclass(repr=False)
class Editor:
    _database: Database
    _resolver: AccessResolver
    _library: Library
    _policy: ChangePolicy
    _pages: SkillPages
    _secrets: Sequence[str]

    async def new(self, access: Access, name: str = "", gap: Gap | None = None) -> Form:
        if gap is None:
            return await self._new(access, name)
        asked = gap.lines[0]
        name = name_from_title(" ".join(topic_words(asked)[:5]) or asked)
        description = f"What to do when {asked} fires." if gap.is_alert else asked
        return await self._new(access, name, description, finds=gap.lines)

    async def as_typed(self, access: Access, work: str) -> Form:
        """For a new skill that no model could write. Only the person who asked for it gets their words back."""
        draft = await self.draft(access.actor.id, work)
        if draft and not fits_field(draft.text):
            return await self.thread(access.actor.id, work)
        return await (self._new(access, draft.name, draft.description, draft.text) if draft else self._new(access))

    async def edit(self, access: Access, name: str, part: int = 0) -> Form | Card:
        """A text that is too long for one form has several parts, from 1."""
        name, opened, text = await self._pages.open(access, name)
        shown = await asyncio.to_thread(concealed, text)  # the writer puts allowlisted values back
        if await masked(shown, self._secrets) != shown:
            why = f"{name} holds a credential, so a form cannot show it. Replace a passage, or send me a .md file."
            return await self.replace(access, name, (note(why),))
        document = parse(text)
        description, body, state = document.description.strip(), document.body, f"{name} {digest(opened.raw)}"
        lead = [*_cautions(name, opened), *[fields.description_field(description)] * fits_field(description)]
        rest = fields.metadata_fields(document.fields)
        if fits_field(description) and fits_field(body.strip("\r\n")):
            return await self._form(
                access, name, name, (*lead, fields.steps_field(concealed(body).strip("\r\n")), *rest), "edit", state
            )
        sections = await asyncio.to_thread(sections_of, body, section_size(body))
        starts = range(0, len(sections), FORM_SECTIONS)
        if len(starts) > 1 and not 0 < part <= len(starts):
            # Not on the form, where turning the page would lose what was typed.
            rows: list[Part] = [note(f"{name} is too long for one form. Choose the part to edit.")]
            for number, start in enumerate(starts, 1):
                headings = dict.fromkeys(
                    each.heading for each in sections[start : start + FORM_SECTIONS] if each.heading
                )
                button = Button(f"Edit part {number}", Action.EDIT, f"{access.channel.id} {name} {number}")
                rows.append(line(cards.shortened(" · ".join(headings), 600) or f"Part {number}", button=button))
            return Card(name, tuple(rows))
        start = starts[part - 1] if len(starts) > 1 else 0
        boxes = fields.section_fields(body, sections[start : start + FORM_SECTIONS], start + 1)
        return await self._form(access, name, name, (*lead, *boxes, *rest), "revise", state)

    async def replace(self, access: Access, name: str, lead: tuple[Part, ...] = ()) -> Form:
        name, opened, _ = await self._pages.open(access, name)
        parts = (
            Field("old_text", "Find", hint="Exactly as it stands in the skill.", multiline=True),
            Field(
                "new_text", "Replace with", hint="Leave it empty to delete the passage.", multiline=True, optional=True
            ),
            Checkbox("replace_all", "Replace all", "Every occurrence, not only one"),
        )
        return await self._form(access, name, name, (*_cautions(name, opened), *lead, *parts), "replace", name)

    async def tie(self, access: Access, gap: Gap) -> Form:
        view, access = await self._library.view(access), self._policy.for_additions(access)
        close = [hit.name for hit in await view.search(gap.lines[0], 10)]
        choice = fields.skill_choice(access, view, close, "Skill", {}, None)
        if not choice.options:
            why = "The skills here are all read-only" if view.skills else "There is no skill here to tie it to"
            raise DeniedError(f"{why}. Write one instead.")
        named = [Field("name", "Name", optional=True)] if fields.NAMED in dict(choice.options) else []
        parts: tuple[Part, ...] = (choice, *named, fields.finds_field(gap.lines, optional=False))
        # With none of its own, the form says at once where the tie goes.
        inherited = None if access.own in view.scopes else choice.options[0][0]
        return await self._form(access, inherited, "Tie to a skill", parts, "tie", "")

    async def when_drafted(self, user: str, work: str) -> Form | Card | None:
        """None if its work has told them why there is no draft."""
        if not await finished(self._database, work, _DRAFT_S):
            return notice("This is taking long. I will send you a button when the draft is ready.")
        draft = await self.draft(user, work)
        if draft and (draft.doubtful or not draft.text):
            anyway = Button("Draft it anyway", Action.DRAFT, work) if draft.text else None
            return Card("Save as a skill", (line(draft.note, button=anyway),))
        return await self.thread(user, work) if draft else None

    async def thread(self, user: str, work: str) -> Form:
        if (draft := await self.draft(user, work)) is None:
            raise DeniedError(ERASED)
        access = self._policy.for_additions(await self._resolver.resolve_named(user, draft.channel, vouched=False))
        view = await self._library.view(access)
        elsewhere = fields.ELSEWHERE if access.propose_to else ""
        close, lead = (draft.skill, *draft.close), {NEW_SKILL: f"A new skill{elsewhere}"}
        parts: list[Part] = [line(draft.note)] if draft.note else []
        parts.append(fields.skill_choice(access, view, close, "Save to", lead, draft.skill or NEW_SKILL))
        hint = f"Type another name to save it as a new skill{elsewhere}." if draft.skill else "For a new skill."
        parts.append(Field("name", "Name", draft.name, f"{hint} {fields.NAME_HINT}", optional=True))
        parts += [fields.description_field(draft.description, optional=True)] * fits_field(draft.description)
        if draft.rewrite:
            parts.append(note(f"The model drafted this change to {draft.skill}. Its new lines can be edited below."))
            parts.append(Code(cards.shortened(draft.rewrite.diff, _DIFF_CHARS)))
        else:
            parts.append(note("An existing skill keeps its description, and gets the text at its end."))
        sections = sections_of(draft.text, section_size(draft.text))
        parts += fields.section_fields(draft.text, sections) if sections[1:] else [fields.steps_field(draft.text)]
        return await self._form(access, draft.skill, "Save as a skill", tuple(parts), "thread", work)

    async def draft(self, user: str, work: str) -> ThreadDraft | None:
        stored = await self._database.read(drafts.get, work)
        draft = THREAD_DRAFT.validate_json(stored) if stored else None
        return draft if draft and draft.author == user else None

    async def _new(
        self, access: Access, name: str = "", description: str = "", steps: str = "", finds: Sequence[str] = ()
    ) -> Form:
        parts = (
            Field("name", "Name", name[:64], fields.NAME_HINT),
            fields.description_field(description),
            fields.steps_field(steps),
            *fields.metadata_fields({}, finds),
        )
        return await self._form(access, None, "New skill", parts, "new", "")

    async def _form(
        self, access: Access, name: str | None, title: str, parts: tuple[Part, ...], form: str, state: str
    ) -> Form:
        """No form opens for a change that would be refused whatever was typed."""
        access.check_joined()
        permit = await self._policy.permit(access, name, Trust.TRUSTED)
        if isinstance(permit, Refused):
            raise DeniedError(permit.reason)
        if permit.review not in (None, "thread"):
            to = cards.reviewers(permit.scope.key, permit.review)
            parts = (note("What is in this form goes to ", to, " for review. Nothing else does."), *parts)
        submit = "Propose" if permit.review else "Save"
        return Form(title, (*parts, fields.REASON), submit, form, f"{access.channel.id} {state}")


def _cautions(name: str, opened: LoadedSkill) -> list[Part]:
    return cards.warning_lines(opened.warnings(name))
