"""The forms that add and edit a skill. A refusal comes back while the form is open, so what was typed stays."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from app.access.permissions import DeniedError, Trust
from app.access.resolver import Access, AccessResolver
from app.chat.layout import FIELD_CHARS, Checkbox, Field, Form, Part, fits_field, note
from app.chat.vocabulary import ChatUnavailableError, Place, Submission
from app.review.requests import in_form_words
from app.screens.skills import SkillPages
from app.skills.edits import Patch, Refused, Write
from app.skills.policy import ChangePolicy
from app.work.intake import Intake, approval_lane
from app.work.kinds import Decision, Request
from skills_store.conflicts import conflict_in
from skills_store.document import digest, parse
from skills_store.guard import scan
from skills_store.guard.masking import masked
from skills_store.problems import Problem

_DRY_RUN_S = 2.0  # Slack waits 3 s; after this the edit is stored, and any refusal follows in the channel
_REASON = Field("reason", "Why", hint="Kept in the history, and shown to the approver.", optional=True)
_LONGER = f"Up to {FIELD_CHARS:,} characters. For more, send me a .md file."


def rejection_form(approval: str, place: Place | None) -> Form:
    reason = Field("reason", "Reason", hint="Its author gets all of it.", multiline=True, optional=True)
    state = f"{approval} {place.channel} {place.thread or ''}" if place else approval
    return Form("Reject", (note("It waits until you press Reject."), reason), "Reject", "reject", state)


@dataclass(repr=False)
class Forms:
    _resolver: AccessResolver
    _policy: ChangePolicy
    _pages: SkillPages
    _intake: Intake
    _secrets: Sequence[str]

    async def new(self, access: Access, name: str = "") -> Form:
        fields = (
            Field("name", "Name", name[:64], "Lower-case letters, digits, dots, dashes and underscores."),
            *_text_fields("", ""),
        )
        return await self._form(access, None, "New skill", fields, "new", "")

    async def edit(self, access: Access, name: str) -> Form:
        opened, text = await self._pages.open(access, name)
        document = parse(text)
        description, body = document.description.strip(), document.body.strip("\r\n")
        if not (fits_field(body) and fits_field(description)) or await masked(text, self._secrets) != text:
            why = f"{name} cannot be shown whole in a form. Replace a passage, or send me all of it as a .md file."
            return await self.replace(access, name, (note(why),))
        fields = _text_fields(description, body)
        return await self._form(access, name, name, fields, "edit", f"{name} {digest(opened.raw)}")

    async def replace(self, access: Access, name: str, lead: tuple[Part, ...] = ()) -> Form:
        await self._pages.open(access, name)
        fields = (
            Field("old_text", "Find", hint="Exactly as it stands in the skill.", multiline=True),
            Field(
                "new_text", "Replace with", hint="Leave it empty to delete the passage.", multiline=True, optional=True
            ),
            Checkbox("replace_all", "Replace all", "Every occurrence, not only one"),
        )
        return await self._form(access, name, name, (*lead, *fields), "replace", name)

    async def submit(self, submission: Submission) -> dict[str, str]:
        """Stores the change, or gives the message to show under a field."""
        key, values = f"form:{submission.user}:{submission.id}", submission.values
        if submission.form == "reject":
            approval, *where = submission.state.split() or [""]
            why = await masked(values.get("reason", "").strip(), self._secrets) or None
            decision = Decision(approval, submission.user, Place(*where[:2]) if where else None, False, why)
            await self._intake.add(key, approval_lane(approval), decision)
            return {}
        channel, *state = submission.state.split() or [""]
        edit = _edit_of(submission.form, state, values)
        if edit is None:
            return {}
        faults = await asyncio.to_thread(self._faults, values)
        try:
            async with asyncio.timeout(_DRY_RUN_S):
                if refusal := await self._dry_run(submission.user, channel, edit):
                    marked = {field: str(each) for field, each in faults.items() if field != "old_text"}
                    if any(each.rule == refusal.rule for each in faults.values()) and marked:
                        return marked
                    return {_field_of(refusal, values): in_form_words(refusal)}
        except (TimeoutError, ChatUnavailableError):  # the guard has not seen it, and the inbox must hold no credential
            if faults:
                return {field: str(each) for field, each in faults.items()}
        reason = values.get("reason", "").strip() or None
        request = Request(submission.user, Place(channel), edit, Trust.TRUSTED, reason, from_view=True)
        await self._intake.request(key, request)
        return {}

    def _faults(self, values: dict[str, str]) -> dict[str, Problem]:
        """Each field's first error, by the field's own lines. The writer counts those of a file that no one sees."""
        found = {}
        for field in ("description", "content", "old_text", "new_text"):
            text = values.get(field, "")
            problems = (*scan(text, self._secrets), conflict_in(text))
            if error := next((each for each in problems if each and each.level == "error"), None):
                found[field] = error
        return found

    async def _dry_run(self, user: str, channel: str, edit: Write | Patch) -> Refused | None:
        try:
            access = await self._resolver.resolve_named(user, channel, vouched=False)
            return await self._policy.dry_run(access, edit, Trust.TRUSTED)
        except DeniedError as denial:
            return Refused(str(denial), "permission")

    async def _form(
        self, access: Access, name: str | None, title: str, fields: tuple[Part, ...], form: str, state: str
    ) -> Form:
        """No form opens for a change that would be refused whatever was typed."""
        access.check_joined()
        permit = await self._policy.permit(access, name, Trust.TRUSTED)
        if isinstance(permit, Refused):
            raise DeniedError(permit.reason)
        submit = "Propose" if permit.review else "Save"
        return Form(title, (*fields, _REASON), submit, form, f"{access.channel.id} {state}")


def _text_fields(description: str, body: str) -> tuple[Field, Field]:
    hint = "What it does and when to use it. This is how it is found."
    return (
        Field("description", "Description", description, hint, multiline="\n" in description),
        Field("content", "Steps", body, f"Markdown. {_LONGER}", multiline=True),
    )


def _edit_of(form: str, state: list[str], values: dict[str, str]) -> Write | Patch | None:
    description, content = values.get("description", ""), values.get("content", "")
    match form, state:
        case "new", []:
            return Write(values.get("name", "").strip(), description, content, None, typed=True)
        case "edit", [name, base]:
            return Write(name, description, content, base, typed=True)
        case "replace", [name]:
            everywhere = bool(values.get("replace_all"))
            return Patch(name, values.get("old_text", ""), values.get("new_text", ""), everywhere)
    return None


def _field_of(refusal: Refused, values: dict[str, str]) -> str:
    if "name" in values and refusal.rule in ("name", "exists", "loadout", "read-only"):
        return "name"
    if "description" in values and refusal.rule.startswith("description"):
        return "description"
    if "new_text" in values and refusal.rule not in ("patch", "ambiguous", "missing"):
        return "new_text"
    return "old_text" if "old_text" in values else "content"
