"""The form in which a draft from a thread is changed and saved."""

from dataclasses import dataclass, replace

from app.access.permissions import DeniedError
from app.access.resolver import Access, AccessResolver
from app.chat.actions import Action, InChannel
from app.chat.layout import Button, Card, Code, Field, Form, Part, fits_field, line, note, notice
from app.chat.vocabulary import Place, Submission
from app.feature import FieldErrors
from app.review import cards
from app.screens import fields
from app.screens.editor import Editor
from app.screens.fields import NAMED, passages_in, skill_in
from app.screens.forms import ChangeForms
from app.skills.edits import Revise, Write
from app.skills.library import Library
from app.skills.policy import ChangePolicy
from app.skills.thread_drafts import ERASED, REASON, THREAD_DRAFT, ThreadDraft
from app.work.job import finished
from skills_store.format.form_edits import spliced
from state.db.database import Database
from state.records import drafts

NEW_SKILL = "new:"  # as a choice
_DRAFT_S = 600  # after which its button must do
_DIFF_CHARS = 6000


class OpenDraft(Action, key="draft"):
    work: str  # that made the draft


class DraftForm(InChannel, key="thread"):
    work: str


@dataclass(repr=False)
class DraftForms:
    database: Database
    resolver: AccessResolver
    library: Library
    policy: ChangePolicy
    editor: Editor
    forms: ChangeForms

    async def as_typed(self, access: Access, work: str | None) -> Form:
        """The form for a new skill, with what this person had typed when no model could write it."""
        draft = await self._draft(access.actor.id, work) if work else None
        if not (work and draft):
            return await self.editor.new(access)
        if not fits_field(draft.text):
            return await self.open(access.actor.id, work)
        return await self.editor.new(access, draft.name, draft.description, draft.text)

    async def when_drafted(self, user: str, work: str) -> Form | Card | None:
        """What the shortcut shows once its work is done, or None if that has told them why there is no draft."""
        if not await finished(self.database, work, _DRAFT_S):
            return notice("This is taking long. I will send you a button when the draft is ready.")
        draft = await self._draft(user, work)
        if draft and (draft.doubtful or not draft.text):
            anyway = Button("Draft it anyway", OpenDraft(work)) if draft.text else None
            return Card("Save as a skill", (line(draft.note, button=anyway),))
        return await self.open(user, work) if draft else None

    async def open(self, user: str, work: str) -> Form:
        if (draft := await self._draft(user, work)) is None:
            raise DeniedError(ERASED)
        access = self.policy.for_additions(await self.resolver.resolve_named(user, draft.channel, vouched=False))
        view = await self.library.view(access)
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
        boxes = fields.boxes_of(draft.text)
        parts += fields.box_fields(draft.text, boxes) if boxes[1:] else [fields.steps_field(draft.text)]
        return await self.forms.open(
            access, draft.skill, "Save as a skill", tuple(parts), DraftForm(access.channel.id, work)
        )

    async def submit(self, submission: Submission, form: DraftForm) -> FieldErrors:
        if (draft := await self._draft(submission.user, form.work)) is None:
            return {"skill": ERASED}
        if isinstance(edit := _edit_of_draft(draft, submission.typed), dict):
            return edit
        submission = replace(submission, reason=submission.reason or REASON)
        return await self.forms.store(submission, edit, Place(form.channel, draft.thread), form.work)

    async def _draft(self, user: str, work: str) -> ThreadDraft | None:
        stored = await self.database.read(drafts.get, work)
        draft = THREAD_DRAFT.validate_json(stored) if stored else None
        return draft if draft and draft.author == user else None


def _edit_of_draft(draft: ThreadDraft, values: dict[str, str]) -> Write | Revise | dict[str, str]:
    """The edit, or the message for a field that is empty, or whose text the chosen skill would not get."""
    name, description = values.get("name", "").strip(), values.get("description", draft.description)
    skill = None if values.get("skill") == NEW_SKILL else skill_in(values)
    text = values["content"] if "content" in values else spliced(draft.text, passages_in(values))
    if not text.strip():
        field = next((key for key in values if key == "content" or passages_in({key: ""})), "skill")
        return {field: "There is nothing to save. Write the steps, or cancel."}
    if skill and values.get("skill") != NAMED and name not in ("", draft.name, skill):
        if skill != draft.skill:
            return {"name": f"You chose {skill}, which has a name. Choose “A new skill” above, or empty this field."}
        skill = None  # the choice was only ours, and the name is theirs
    rewrites = draft.rewrite and skill == draft.skill
    if skill and not rewrites and description.split() not in ([], draft.description.split()):
        return {"description": f"{skill} keeps its description. Choose “A new skill” above, or empty this field."}
    return draft.edit(skill, name, description, text)
