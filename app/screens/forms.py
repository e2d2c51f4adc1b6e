"""What comes back from a form. A refusal comes back while the form is open, so what was typed stays."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from app.access.permissions import DeniedError, Trust
from app.access.resolver import AccessResolver
from app.chat.vocabulary import ChatUnavailableError, Place, Submission
from app.review.requests import in_form_words
from app.screens.editor import NEW_SKILL, Editor
from app.screens.fields import NAMED, metadata_in, passages_in, skill_in
from app.screens.reasons import ALL
from app.skills.edits import ANY, Patch, Refused, Revise, Write
from app.skills.policy import ChangePolicy
from app.skills.thread_drafts import ERASED, REASON, ThreadDraft
from app.work.intake import Intake, approval_lane
from app.work.kinds import Complaint, Decision, Request
from skills_store.format.form_edits import spliced
from skills_store.format.metadata import FINDS, REVIEW_DAYS
from skills_store.guard import scan
from skills_store.guard.masking import masked
from skills_store.markdown.conflict_markers import conflict_in
from skills_store.problems import Problem

_DRY_RUN_S = 2.0  # Slack waits 3 s; after this the edit is stored, and any refusal follows in the channel

FormEdit = Write | Revise | Patch


@dataclass(repr=False)
class Forms:
    _resolver: AccessResolver
    _policy: ChangePolicy
    _editor: Editor
    _intake: Intake
    _secrets: Sequence[str]

    async def submit(self, submission: Submission) -> dict[str, str]:
        """Stores what it asks for, or gives the message to show under a field."""
        key, user, values = f"form:{submission.user}:{submission.id}", submission.user, submission.values
        why = await masked(values.get("reason", "").strip(), self._secrets) or None
        match submission.form, submission.state.split():
            case "reject", [approval, *where]:
                decision = Decision(approval, user, Place(*where[:2]) if where else None, False, why)
                await self._intake.add(key, approval_lane(approval), decision)
            case "wrong", [turn, ts, channel, *thread]:
                skill = None if values.get("skill", ALL) == ALL else values["skill"]
                shared = bool(values.get("question")), bool(values.get("answer"))
                complaint = Complaint(turn, user, Place(channel, *thread[:1]), ts, why, skill, *shared)
                # Not in the thread's lane, where a turn may be running.
                await self._intake.add(key, Place(channel, f"wrong:{turn}"), complaint)
            case "thread", [channel, work]:
                if (draft := await self._editor.draft(user, work)) is None:
                    return {"skill": ERASED}
                if isinstance(drafted := _edit_of_draft(draft, values), dict):
                    return drafted
                request = Request(user, Place(channel, draft.thread), drafted, Trust.TRUSTED, why or REASON, True, work)
                return await self._request(key, request, drafted, values)
            case form, [channel, *state] if edit := _edit_of(form, state, values):
                request = Request(user, Place(channel), edit, Trust.TRUSTED, why, from_view=True)
                return await self._request(key, request, edit, values)
        return {}

    async def _request(self, key: str, request: Request, edit: FormEdit, values: dict[str, str]) -> dict[str, str]:
        faults = await asyncio.to_thread(self._faults, values)
        try:
            async with asyncio.timeout(_DRY_RUN_S):
                if refusal := await self._dry_run(request.user, request.place.channel, edit):
                    marked = {field: str(each) for field, each in faults.items() if field != "old_text"}
                    if any(each.rule == refusal.rule for each in faults.values()) and marked:
                        return marked
                    return {_field_of(refusal, values): in_form_words(refusal)}
        except (TimeoutError, ChatUnavailableError):  # the guard has not seen it, and the inbox must hold no credential
            if faults:
                return {field: str(each) for field, each in faults.items()}
        await self._intake.request(key, request)
        return {}

    def _faults(self, values: dict[str, str]) -> dict[str, Problem]:
        """Each field's first error, by the field's own lines. The writer counts those of a file that no one sees."""
        found = {}
        for field, text in values.items():
            if field in ("name", "reason"):
                continue
            problems = (*scan(text, self._secrets), conflict_in(text))
            if error := next((each for each in problems if each and each.level == "error"), None):
                found[field] = error
        return found

    async def _dry_run(self, user: str, channel: str, edit: FormEdit) -> Refused | None:
        try:
            access = await self._resolver.resolve_named(user, channel, vouched=False)
            return await self._policy.dry_run(access, edit, Trust.TRUSTED)
        except DeniedError as denial:
            return Refused(str(denial), "permission")


def _edit_of(form: str, state: list[str], values: dict[str, str]) -> FormEdit | None:
    description, content, metadata = values.get("description", ""), values.get("content", ""), metadata_in(values)
    match form, state:
        case "new", []:
            return Write(values.get("name", "").strip(), description, content, None, True, metadata)
        case "edit", [name, base]:
            return Write(name, description, content, base, True, metadata)
        case "revise", [name, base]:
            return Revise(name, base, values.get("description"), passages_in(values), metadata)
        case "tie", []:
            return Revise(skill_in(values), ANY, more_finds=values.get(FINDS, ""))
        case "replace", [name]:
            everywhere = bool(values.get("replace_all"))
            return Patch(name, values.get("old_text", ""), values.get("new_text", ""), everywhere)
    return None


def _edit_of_draft(draft: ThreadDraft, values: dict[str, str]) -> Write | Revise | dict[str, str]:
    """Or the message for a field that is empty, or whose text the chosen skill would not get."""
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


def _field_of(refusal: Refused, values: dict[str, str]) -> str:
    if "name" in values and refusal.rule in ("name", "exists", "loadout", "read-only"):
        return "name"
    if refusal.rule == "saved":
        return "skill"
    if "description" in values and refusal.rule.startswith("description"):
        return "description"
    if "new_text" in values and refusal.rule not in ("patch", "ambiguous", "missing"):
        return "new_text"
    likeliest = (REVIEW_DAYS,) if refusal.rule == REVIEW_DAYS else ("old_text", "content")
    return next((field for field in likeliest if field in values), next(iter(values), "content"))
