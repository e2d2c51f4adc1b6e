"""The forms of a run: why a step was skipped or failed, a note, the values, and finishing with steps open."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from app.access.permissions import DeniedError
from app.chat.layout import Card, Checkbox, Field, Form, Page, line, note
from app.chat.vocabulary import Click, Submission
from app.feature import FieldErrors
from app.runs import lines
from app.runs.access import UNKNOWN, RunAccess
from app.runs.buttons import Fail, FillIn, Finish, Note, OnStep, Skip
from app.runs.clicks import Clicks
from app.runs.lines import placeholders
from app.runs.rules import RunClick, why_not_open
from app.work.job import finished
from skills_store.guard.masking import masked
from skills_store.phrases import counted
from skills_store.procedures.placeholders import Placeholder, why_refused
from state.db.database import Database
from state.records import runs
from state.records.run_types import Kind, Run, id_from

MOST_NOTES = 500  # in one run
_MOST_FIELDS = 30
_CLICK_S = 1.0  # to wait for a click's work, of the 3 s in which a form can be opened
_SEEN = "Everyone in the channel can read it."
_VALUE = "value:"


@dataclass(repr=False)
class RunForms:
    database: Database
    access: RunAccess
    clicks: Clicks
    secrets: Sequence[str]

    async def why(self, click: Click, button: Skip | Fail) -> Page:
        run = await self._open(click, button)
        if why := why_not_open(run, button.step):
            return Card("Too late", (line(*why, " Nothing was changed."),))
        title, submit = ("Skip this step", "Skip") if isinstance(button, Skip) else ("This step failed", "Save")
        reason = Field("reason", "Why", hint=_SEEN, multiline=True, optional=True)
        return Form(title, (line(lines.title(run, button.step or 1)), reason), submit, button)

    async def tick(self, submission: Submission, form: Skip | Fail) -> None:
        kind = Kind.SKIPPED if isinstance(form, Skip) else Kind.FAILED
        click = RunClick(form.run, submission.user, None, kind, form.step, submission.reason or "")
        await self.clicks.store(submission.key, click)

    async def note(self, click: Click, button: Note) -> Form:
        run = await self._open(click, button)
        parts = (
            line(lines.title(run, button.step) if button.step else f"Run of {lines.label(run)}"),
            Field("note", "Note", hint=_SEEN, multiline=True),
            Checkbox("to_do", "To-do", "Keep it open until someone ticks it off"),
        )
        return Form("Add a note", parts, "Save", button)

    async def add_note(self, submission: Submission, form: Note) -> FieldErrors | None:
        if not (text := await masked(submission.typed.get("note", "").strip(), self.secrets)):
            return {"note": "Write the note first."}
        if (run := await self.database.read(runs.get, form.run)) and len(run.remarks) >= MOST_NOTES:
            return {"note": f"This run has {MOST_NOTES} notes, which is the limit. Write this one in the thread."}
        kind = Kind.TO_DO if submission.typed.get("to_do") else Kind.NOTE
        click = RunClick(form.run, submission.user, None, kind, form.step or None, text)
        await self.clicks.store(submission.key, click)
        return None

    async def values(self, click: Click, button: FillIn) -> Form:
        """This step's placeholders, and then the others that have no value, so that each is asked for once."""
        run = await self._open(click, button)
        own, every = await asyncio.to_thread(lambda: (placeholders(run, button.step), placeholders(run)))
        wanted = dict.fromkeys([*own, *(each for each in every if each.key not in run.values)])
        fields = [_value_field(each, run.values.get(each.key, "")) for each in list(wanted)[:_MOST_FIELDS]]
        lead = note("They go into every step of this run. Never type a secret.")
        return Form("Values", (lead, *fields), "Save", button)

    async def set_values(self, submission: Submission, form: FillIn) -> FieldErrors | None:
        typed = {field: text.strip() for field, text in submission.typed.items() if field.startswith(_VALUE)}
        if errors := {field: why for field, text in typed.items() if text and (why := why_refused(text, self.secrets))}:
            return errors
        values = {field.split(":")[1]: text for field, text in typed.items() if not field.endswith(id_from(text))}
        await self.clicks.store(submission.key, RunClick(form.run, submission.user, None, Kind.VALUE, values=values))
        return None

    async def confirm(self, click: Click, button: Finish) -> Form | None:
        """The form that asks whether to finish with steps open. If none is open, the click has finished the run."""
        await finished(self.database, click.key, _CLICK_S)
        try:
            run, _ = await self.access.open(button.run, click.user, click.place)
        except DeniedError:  # the click's work says why
            return None
        if not run.current:
            return None
        left = f"{counted(len(run.open_steps), 'step')} of {len(run.steps)} will stay open, starting with:"
        last = Field("reason", "Last note", hint="What fixed it, for next time.", multiline=True, optional=True)
        return Form("Finish this run?", (line(left, "\n", lines.title(run, run.current)), last), "Finish", button)

    async def finish(self, submission: Submission, form: Finish) -> None:
        if submission.reason:
            last = RunClick(form.run, submission.user, None, Kind.NOTE, text=submission.reason)
            await self.clicks.store(f"{submission.key}:note", last)
        await self.clicks.store(submission.key, RunClick(form.run, submission.user, None, Kind.FINISHED))

    async def _open(self, click: Click, button: OnStep) -> Run:
        """The run, for someone whose form will be taken. A form is not sent from a channel, so they must be in it."""
        run, _ = await self.access.open(button.run, click.user, None, ticks=isinstance(button, Skip | Fail))
        if button.step > len(run.steps):
            raise DeniedError(UNKNOWN)
        return run


def _value_field(placeholder: Placeholder, value: str) -> Field:
    """Its id has a mark of the value that it shows, so that a field left alone undoes no colleague's entry."""
    label = lines.short(placeholder.written, 70)
    return Field(f"{_VALUE}{placeholder.key}:{id_from(value)}", label, value, optional=True)
