"""A section as the steps of a run: its numbered steps, or else its subheadings, or else all of it. Every call blocks."""

import re
from dataclasses import dataclass

from skills_store.markdown.inline import plain
from skills_store.markdown.outline import Outline, Section, joined
from skills_store.search.alert_sections import branches

_NUMBER = re.compile(r" *\d+[.)] +")


@dataclass(frozen=True, slots=True)
class ProcedureStep:
    title: str  # one short line, not Markdown
    text: str  # all of it, in Markdown, without its number
    section: int  # the number of the section that holds it


@dataclass(frozen=True, slots=True)
class Procedure:
    preface: str  # Markdown that must be read first
    steps: tuple[ProcedureStep, ...]


def procedure_of(outline: Outline, section: Section) -> Procedure:
    """The section's steps. The opening stands for the whole page."""
    found = [(_unnumbered(each.text), each.section) for each in outline.steps(section)]
    found = found or [(outline.markdown(side), side[0]) for side in branches(outline, section)]
    preface = joined(outline.preface) if found or section.number else ""
    found = found or [(outline.markdown(outline.within(section), first=False), section)]
    steps = [
        ProcedureStep(plain(text.partition("\n")[0].lstrip("# "))[:80], outline.with_definitions(text), at.number)
        for text, at in found
        if text
    ]
    return Procedure(preface, tuple(steps))


def _unnumbered(text: str) -> str:
    found = _NUMBER.match(text)
    return re.sub(rf"\n {{1,{found.end()}}}", "\n", text[found.end() :]) if found else text
