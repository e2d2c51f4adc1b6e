"""What all forms that change a skill share. A refusal comes back while the form is open, so what was typed stays."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from app.access.permissions import DeniedError, Trust
from app.access.resolver import Access, AccessResolver
from app.chat.actions import InChannel
from app.chat.layout import Form, Part, note
from app.chat.vocabulary import ChatUnavailableError, Place, Submission
from app.feature import FieldErrors
from app.review import cards
from app.review.requests import Request, Requests
from app.screens import fields
from app.skills.edits import Patch, Refused, Revise, Write
from app.skills.permits import Permit
from app.skills.policy import ChangePolicy
from skills_store.format.metadata import REVIEW_DAYS
from skills_store.guard import scan
from skills_store.markdown.conflict_markers import conflict_in
from skills_store.problems import Problem

_DRY_RUN_S = 2.0  # Slack waits 3 s; after this the edit is stored, and any refusal follows in the channel

FormEdit = Write | Revise | Patch


class ChangeForm(InChannel):
    def edit(self, typed: dict[str, str]) -> FormEdit:
        raise NotImplementedError


@dataclass(repr=False)
class ChangeForms:
    resolver: AccessResolver
    policy: ChangePolicy
    requests: Requests
    secrets: Sequence[str]

    async def open(
        self, access: Access, name: str | None, title: str, parts: tuple[Part, ...], action: InChannel
    ) -> Form:
        """The form with these parts. Raises `DeniedError` for a change that would be refused whatever was typed."""
        permit = await self.check(access, name)
        if permit.review not in (None, "thread"):
            to = cards.reviewers(permit.scope.key, permit.review)
            parts = (note("What is in this form goes to ", to, " for review. Nothing else does."), *parts)
        submit = "Propose" if permit.review else "Save"
        return Form(title, (*parts, fields.REASON), submit, action)

    async def check(self, access: Access, name: str | None) -> Permit:
        """Their leave to change the skill. Raises `DeniedError` if they have none."""
        access.check_joined()
        permit = await self.policy.permit(access, name, Trust.TRUSTED)
        if isinstance(permit, Refused):
            raise DeniedError(permit.reason)
        return permit

    async def submit(self, submission: Submission, form: ChangeForm) -> FieldErrors:
        return await self.store(submission, form.edit(submission.typed), Place(form.channel))

    async def store(
        self, submission: Submission, edit: FormEdit, place: Place, draft: str | None = None
    ) -> FieldErrors:
        """Stores the request for the edit, or gives the messages to show under the fields."""
        user, values = submission.user, submission.typed
        faults = await asyncio.to_thread(self._faults, values)
        try:
            async with asyncio.timeout(_DRY_RUN_S):
                if refusal := await self._dry_run(user, place.channel, edit):
                    marked = {field: str(each) for field, each in faults.items() if field != "old_text"}
                    if any(each.rule == refusal.rule for each in faults.values()) and marked:
                        return marked
                    return {_field_of(refusal, values): refusal.in_form_words}
        except (TimeoutError, ChatUnavailableError):  # the guard has not seen it, and the inbox must hold no credential
            if faults:
                return {field: str(each) for field, each in faults.items()}
        request = Request(user, place, edit, Trust.TRUSTED, submission.reason, from_view=True, draft=draft)
        await self.requests.store(submission.key, request)
        return {}

    def _faults(self, values: dict[str, str]) -> dict[str, Problem]:
        """Each field's first error, by the field's own lines. The writer counts those of a file that no one sees."""
        found = {}
        for field, text in values.items():
            if field in ("name", "reason"):
                continue
            problems = (*scan(text, self.secrets), conflict_in(text))
            if error := next((each for each in problems if each and each.level == "error"), None):
                found[field] = error
        return found

    async def _dry_run(self, user: str, channel: str, edit: FormEdit) -> Refused | None:
        try:
            access = await self.resolver.resolve_named(user, channel, vouched=False)
            return await self.policy.dry_run(access, edit, Trust.TRUSTED)
        except DeniedError as denial:
            return Refused(str(denial), "permission")


def _field_of(refusal: Refused, values: dict[str, str]) -> str:
    if "name" in values and refusal.rule in ("name", "exists", "loadout", "read-only"):
        return "name"
    if refusal.rule == "saved":
        return "skill"
    if "description" in values and refusal.rule.startswith("description"):
        return "description"
    if "new_text" in values and refusal.rule not in ("patch", "ambiguous", "missing"):
        return "new_text"
    boxes = [field for field in values if fields.passages_in({field: ""})]
    likeliest = (REVIEW_DAYS,) if refusal.rule == REVIEW_DAYS else ("old_text", "content", *boxes)
    return next((field for field in likeliest if field in values), next(iter(values), "content"))
