"""The section that `Run` starts, under an answer that gave steps."""

import re
from collections import Counter
from dataclasses import dataclass, field

from app.screens.sections import keys_of
from app.turn.lookup.reply import holder_of
from skills_store.markdown.blocks import read_blocks
from skills_store.markdown.outline import Outline, Section
from skills_store.search.alert_sections import branches, holds_many

_ANCHOR_CHARS = 1000  # a button's value is limited
_INLINE = re.compile(r"`([^`\n]++)`")


@dataclass(frozen=True, slots=True)
class Runnable:
    """It is stored in checkpoints, so its fields keep their names."""

    section: str  # a key, or empty for the whole skill
    problems: dict[str, str] = field(default_factory=dict)  # if it holds many: by a command, the only one that has it

    def section_for(self, answer: str) -> str:
        """The one problem whose commands the answer quotes, or else all of the section."""
        quoted = {key for command, key in self.problems.items() if command in answer}
        return quoted.pop() if len(quoted) == 1 else self.section


def runnable(outline: Outline, section: Section) -> Runnable | None:
    """The section or, if it is a step, the one that holds its list. None if it has only links. Blocks."""
    top, keys = holder_of(outline, section), keys_of(outline)
    if not any(each.content or each.step is not None for each in outline.within(top)):
        return None

    def key(it: Section) -> str:
        is_found = len(it.anchor) <= _ANCHOR_CHARS and outline.find(it.anchor) is it
        return "" if not it.number else it.anchor if is_found else keys[it.number]

    sides = [it for it in branches(outline, top) if it[0].step is None] if holds_many(outline, top) else []
    found = [(command, side[0]) for side in sides for command in _commands(outline.markdown(side))]
    counts = Counter(command for command, _ in found)
    named = {side[0].number: key(side[0]) for side in sides}
    return Runnable(key(top), {command: named[it.number] for command, it in found if counts[command] == 1})


def _commands(markdown: str) -> set[str]:
    """Its lines and spans of code that have several words."""
    lines = [line for block in read_blocks(markdown) if block.kind == "code" for line in block.lines]
    return {each.strip() for each in (*lines, *_INLINE.findall(markdown)) if " " in each.strip()}
