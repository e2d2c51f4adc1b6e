"""A skill's steps as a run keeps them, by which a run's skill and steps are found again later."""

import asyncio
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

from sqlalchemy import Connection

from app.screens.sections import keys_of, section_of
from app.skills.library import Library
from app.skills.view import SkillView
from skills_store.format.document import decode, parse
from skills_store.guard.masking import masked
from skills_store.markdown.links import with_skill_names
from skills_store.markdown.outline import Outline, Section
from skills_store.markdown.pictures import without_pictures
from skills_store.procedures.steps import procedure_of
from state.records import revisions
from state.records.run_types import Run, Step


@dataclass(frozen=True)
class SkillSteps:
    """A skill's text, masked and without pictures. Its methods block."""

    outline: Outline
    links: Mapping[str, str]
    _by_words: dict[str, dict[str, list[Step]]] = field(default_factory=dict)  # for each section that is run

    @classmethod
    async def of(cls, library: Library, view: SkillView, name: str, raw: bytes, secrets: Sequence[str]) -> Self:
        document = parse(await masked(decode(without_pictures(raw)), secrets))
        return cls(await asyncio.to_thread(document.outline), await library.links(view, name, document.body))

    @cached_property
    def keys(self) -> list[str]:
        return ["", *keys_of(self.outline)[1:]]

    def procedure(self, section: Section) -> tuple[str, tuple[Step, ...]]:
        """The preface and the steps of a run of this section."""
        found, links = procedure_of(self.outline, section), self.links
        steps = (Step(it.title, with_skill_names(it.text, links), self.keys[it.section]) for it in found.steps)
        return with_skill_names(found.preface, links), tuple(steps)

    def unchanged(self, run: Run, number: int) -> Step | None:
        """The step that has the words of this one, though its number or its heading may have changed."""
        if run.section not in self._by_words:
            found = self._by_words[run.section] = defaultdict(list)
            for each in self.procedure(section_of(self.outline, run.section) or self.outline.opening)[1]:
                found[_words(each)].append(each)
        then = run.steps[number - 1]
        same = self._by_words[run.section].get(_words(then), [])
        if in_place := [each for each in same if each.section == then.section]:
            return in_place[0]
        twins = {each.section for each in run.steps if each.text == then.text}  # which had these words all along
        return next((each for each in same if each.section not in twins), None)


def _words(step: Step) -> str:
    return " ".join(step.text.split())


def place_now(connection: Connection, run: Run) -> tuple[str, str]:
    """The scope and the name of the run's skill, wherever it has been moved since."""
    revision = revisions.by_id(connection, run.revision_id) if run.revision_id else None
    return (revision.scope, revision.name) if revision else (run.scope, run.name)
