"""The edit form that a finished run offers. Its remarks are only shown: nothing but the fields is submitted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from app.access.permissions import DeniedError, UnverifiedError
from app.access.resolver import Access
from app.chat.actions import Number
from app.chat.layout import FIELD_CHARS, Bold, Button, Code, Field, Form, Page, Part, line, note
from app.chat.vocabulary import Click, Place, Submission
from app.feature import FieldErrors
from app.review import cards
from app.runs import lines
from app.runs.buttons import OnRun
from app.runs.drafting import Drafter, RunDraft
from app.runs.remarks import Remarked, Remarks, most_important, remarks_of
from app.screens.editor import Editor, SectionsForm
from app.screens.forms import ChangeForms
from app.skills.edits import Revise
from app.skills.policy import ChangePolicy
from skills_store.phrases import counted
from state.records.run_types import Event, Run

_MOST_REMARKS = 40
_REMARK_CHARS = 15_000  # of them all
_DIFF_CHARS = 6000


class Improve(OnRun, key="run_improve"):
    drafted: Number = 1  # 0 for the skill's own text
    part: Number = 0  # this and the next are as in `EditSkill`, where the run's own sections cannot be shown
    section: str = ""


class ImproveForm(SectionsForm, key="run_improve"):
    thread: str = ""  # for the receipt or the proposal

    def edit(self, typed: dict[str, str]) -> Revise:
        return replace(super().edit(typed), from_run=True)


@dataclass(repr=False)
class Improver:
    editor: Editor
    forms: ChangeForms
    policy: ChangePolicy
    remarks: Remarks
    drafter: Drafter

    async def offer(self, run: Run) -> list[Part]:
        """The button, if there are remarks and the finisher may propose a change. It sets the model to its draft."""
        if not remarks_of(run):
            return []
        user = (run.ending and run.ending.by) or run.owner
        try:
            await self.remarks.open(run.id, user, Place(run.channel))
        except UnverifiedError:  # the button checks again
            pass
        except DeniedError:
            return [note(f"No edit is offered: {run.name} is gone, or whoever finished cannot change it from here.")]
        await self.drafter.ask_for(run, user)
        button = Button("Improve runbook", Improve(run.id), "primary")
        return [line("Should the runbook change? Edit it with this run's remarks beside it.", button=button)]

    async def open(self, click: Click, button: Improve) -> Page:
        run, access, name = await self.remarks.open(button.run, click.user, click.place)
        is_drafting = bool(button.drafted) and not await self.drafter.is_done(run)
        skill = await self.editor.open(access, name)
        is_chosen = button.part or button.section
        found = await self.remarks.sections(run, access, skill) if skill and not is_chosen else []
        if not (skill and found):
            return await self._any_section(run, access, name, button)
        draft = await self.drafter.draft(run, skill.base)
        if draft and draft.texts and button.drafted:
            lead, texts = _drafted(run, draft), draft.texts
        else:
            lead, texts = _undrafted(run, draft, is_drafting=is_drafting), {}
        if skill.opened.head and skill.opened.head.number != run.revision:
            lead.insert(0, note(f"{run.name} has changed since this run began. This is its text of today."))
        parts = [*lead, *_remarks_and_boxes(run, found, texts)]
        action = ImproveForm(access.channel.id, skill.name, skill.base, run.root or "")
        return await self.editor.form(self.policy.for_additions(access), skill, parts, action)

    async def submit(self, submission: Submission, form: ImproveForm) -> FieldErrors:
        place = Place(form.channel, form.thread or None)
        return await self.forms.store(submission, form.edit(submission.typed), place)

    async def _any_section(self, run: Run, access: Access, name: str, button: Improve) -> Page:
        """The editor's own pages with the remarks on top, for a section that is gone, too long or not to be shown."""
        wider = self.policy.for_additions(access)
        page = await self.editor.edit(wider, name, button.section, button.part, partial(Improve, run.id, 0))
        if isinstance(page, Form) and isinstance(plain := page.action, SectionsForm):
            page = replace(page, action=ImproveForm(plain.channel, plain.name, plain.base, run.root or ""))
        elif isinstance(page, Form):  # of a kind that cannot be proposed for an inherited skill
            await self.forms.check(access, name)
        return replace(page, parts=(*_remarks_and_boxes(run, [], {}), *page.parts))


def _drafted(run: Run, draft: RunDraft) -> list[Part]:
    said = "The model wrote this change from the remarks, and may have quoted them. Check it, and edit it below."
    own = Button("Use the current text", Improve(run.id, 0))
    diff = Code(cards.shortened(draft.diff, _DIFF_CHARS))
    return [line(Bold("Draft."), f" {said}", button=own), diff, *cards.warning_lines(draft.warnings)]


def _undrafted(run: Run, draft: RunDraft | None, *, is_drafting: bool) -> list[Part]:
    if draft and not draft.texts:
        return [note(f"{draft.why_not}, so this is the current text.")]
    if not (draft or is_drafting):
        return []
    said = "The model has a draft." if draft else "The model is still writing a draft."
    return [line(f"{said} Opening it drops what you type here.", button=Button("Use the draft", Improve(run.id)))]


def _remarks_and_boxes(run: Run, sections: Sequence[Remarked], drafted: Mapping[str, str]) -> list[Part]:
    """Each section's remarks and then its boxes, after the remarks that belong to none of them."""
    every = remarks_of(run)
    shown = most_important(every, _MOST_REMARKS)
    chars = min(FIELD_CHARS - 200, _REMARK_CHARS // max(1, len(shown)))

    def told(remarks: Sequence[Event]) -> Sequence[Part]:
        return lines.stacked([lines.event_row(run, each, chars, timed=False) for each in shown if each in remarks])

    placed = {each.id for section in sections for each in section.remarks}
    more = f" The timeline has {counted(len(every) - len(shown), 'more remark')}." if every[len(shown) :] else ""
    parts: list[Part] = [line(Bold("Remarks from the run."), f" They are not sent with your change.{more}")]
    parts += told([each for each in shown if each.id not in placed])
    for section in sections:
        parts += [*told(section.remarks), *(_box(each, drafted) for each in section.boxes)]
    return parts


def _box(box: Field, drafted: Mapping[str, str]) -> Field:
    # With an id of its own, since Slack keeps the text of a field that is still there when a form is redrawn.
    if box.id not in drafted:
        return box
    return replace(box, id=f"{box.id}:draft", value=drafted[box.id], hint="The model's draft.")
