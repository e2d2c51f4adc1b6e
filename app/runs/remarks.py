"""What a run has to say about its runbook, and the sections of today's text that it is about."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from app.access.permissions import DeniedError
from app.access.resolver import Access
from app.chat.layout import FORM_BOXES, Field
from app.chat.vocabulary import Place
from app.runs.access import RunAccess
from app.runs.skill_steps import SkillSteps, place_now
from app.screens import fields
from app.screens.editor import Editable
from app.screens.forms import ChangeForms
from app.screens.sections import section_of
from app.skills.library import Library, scope_of
from app.skills.policy import ChangePolicy
from skills_store.markdown.outline import Section
from state.db.database import Database
from state.records.run_types import REMARKS, Event, Kind, Run


@dataclass(frozen=True, slots=True)
class Remarked:
    """A section as a form's boxes, with the remarks on it."""

    boxes: list[Field]
    remarks: list[Event]


def remarks_of(run: Run) -> list[Event]:
    """The notes and to-dos, and the failures and skips that stand, with or without a reason."""
    return [each for each in run.events if each.kind in REMARKS and (each.kind == Kind.TO_DO or not each.closed_by)]


def most_important(remarks: Sequence[Event], most: int) -> list[Event]:
    """As many as there is room for, in their order: failures before skips and notes, and later before earlier."""
    ranked = sorted(remarks, key=lambda each: (each.kind != Kind.FAILED, each.kind != Kind.SKIPPED, -each.at))
    return sorted(ranked[:most], key=lambda each: each.at)


@dataclass(repr=False)
class Remarks:
    database: Database
    access: RunAccess
    library: Library
    policy: ChangePolicy
    forms: ChangeForms
    secrets: Sequence[str]

    async def open(self, run_id: str, user: str, clicked_in: Place | None) -> tuple[Run, Access, str]:
        """The run, their access, and its skill's name today. Raises `DeniedError` unless they may propose a change."""
        run, access = await self.access.open(run_id, user, clicked_in)
        scope, name = await self.database.read(place_now, run)
        if scope_of(await self.library.view(access), name) != scope:
            raise DeniedError(f"The skill {run.name} that this run followed is not here any more.")
        await self.forms.check(self.policy.for_additions(access), name)
        return run, access, name

    async def sections(self, run: Run, access: Access, skill: Editable) -> list[Remarked]:
        """Those with remarks, as far as they are still there and fit one form."""
        view = await self.library.view(access)
        runbook = await SkillSteps.of(self.library, view, skill.name, skill.opened.raw, self.secrets)
        return await asyncio.to_thread(_remarked, run, runbook, skill)


def _remarked(run: Run, runbook: SkillSteps, skill: Editable) -> list[Remarked]:
    remarks, chosen = remarks_of(run), dict[int, list[Event]]()
    # A note on the run as a whole can be about any step.
    for number in sorted({each.step for each in remarks if each.step}) or range(1, len(run.steps) + 1):
        for at, section in enumerate(_sections(run, number, runbook, skill)):
            its = chosen.setdefault(section.number, [])
            if at == 0:
                its += [each for each in remarks if each.step == number]
    found, room = [], FORM_BOXES
    for section in (skill.named.sections[number] for number in sorted(chosen)):
        heading = section.label or ("Opening" if skill.named.sections[1:] else "Steps")
        if 0 < len(boxes := fields.box_fields(skill.document.body, skill.boxes(section), heading)) <= room:
            found.append(Remarked(boxes, chosen[section.number]))
            room -= len(boxes)
    return found


def _sections(run: Run, number: int, runbook: SkillSteps, skill: Editable) -> list[Section]:
    """The section that holds a step today, and then any others whose text is part of the step."""
    step = runbook.unchanged(run, number) or run.steps[number - 1]
    if (section := section_of(skill.named, step.section) if step.section else skill.named.opening) is None:
        return []
    taken = {each.section for each in run.steps}
    below = {each.number for each in skill.named.within(section)[1:] if each.written in step.text}
    in_run = skill.named.within(section_of(skill.named, run.section) or skill.named.opening)
    others = (each for each in in_run if each.number not in (0, section.number) and each.anchor not in taken)
    return [section, *(it for it in others if it.number in below or (it.content and it.content[0].text in step.text))]
