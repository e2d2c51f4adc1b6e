"""The picker: a box for each skill."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from rich.cells import cell_len
from rich.text import Text
from textual import events
from textual.binding import Binding, BindingType

from loadouts.backends import BACKENDS
from loadouts.choices import AgentChoice
from loadouts.discovery import everything
from loadouts.discovery.files import SKILL_FILE, is_same_text
from loadouts.sheet.step import SheetStep
from loadouts.skill import Skill
from skills_store.printable import flattened

_ORIGINS = {"user": "yours", "project": "this project", "plugin": "plugin", "builtin": "built in", "extra": "extra"}
_MAX_NAME_CELLS = 32


@dataclass(frozen=True)
class Box:
    name: str
    description: str
    origin: Sequence[str]  # where the skill is from, then any notes, such as "edited"

    @property
    def label(self) -> str:
        return ", ".join(self.origin)


def boxes(marks: Mapping[Path, str], installed: Mapping[Path, Sequence[str]], choice: AgentChoice) -> list[Box]:
    """A box for each skill on offer. A chosen skill that has gone keeps its box, to be unticked."""
    extras = {folder.name: folder for folder in marks}

    def origin(skill: Skill) -> Sequence[str]:
        if skill.path:
            if given := installed.get(skill.path.parent.resolve()):
                return given
            # An installed copy of an extra skill is that skill, until it is edited.
            if (extra := extras.get(skill.path.parent.name)) and is_same_text(skill.path, extra / SKILL_FILE):
                return [marks[extra]]
        return [_ORIGINS[skill.source]]

    found, chosen = everything(BACKENDS[choice.backend], None, marks), choice.skills or ()
    by_name: dict[str, Box] = {}
    for skill in sorted(found, key=lambda skill: (skill.name, bool(skill.problem), skill.dormant)):
        if skill.name not in by_name and (skill.name in chosen or not (skill.dormant or skill.problem)):
            by_name[skill.name] = _box(skill, origin(skill))
    return [Box(name, "", ["not installed"]) for name in chosen if name not in by_name] + list(by_name.values())


def _box(skill: Skill, origin: Sequence[str]) -> Box:
    if skill.problem:
        return Box(skill.name, flattened(skill.problem), ["cannot be loaded"])
    return Box(skill.name, flattened(skill.description), [*origin, "off unless chosen"] if skill.dormant else origin)


class Picker(SheetStep[tuple[str, ...] | None]):
    """The step that ticks skills. It ends with their names, or with `chosen` if it is cancelled."""

    KEYS = "space switches · ctrl+a switches all shown · enter keeps · esc cancels"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("space", "switch"),
        Binding("ctrl+a", "switch_shown"),
        Binding("backspace", "erase"),
    ]

    def __init__(self, role: str, offered: list[Box], chosen: tuple[str, ...] | None) -> None:
        super().__init__()
        self._role, self._chosen = role, chosen
        self._boxes = offered
        self.items: list[Box] = offered  # those that pass the filter
        self._ticked = {box.name for box in offered} if chosen is None else set(chosen)
        self._filter = ""
        self._name_cells = min(_MAX_NAME_CELLS, max((cell_len(box.name) for box in offered), default=0))

    def heading(self) -> Text:
        hint = "type to filter" if self._boxes else "no skills were found"
        matches = f"  {len(self.items) or 'none'} shown" if self._filter else hint
        return Text.assemble(
            (f"{self._role}'s skills", "bold"),
            f" · {len(self._ticked)} of {len(self._boxes)} ticked\n",
            (f"filter: {self._filter}" if self._filter else "", "cyan"),
            (matches, "dim"),
        )

    def row(self, at: int, width: int) -> Text:
        box = self.items[at]
        tick = ("[✔] ", "green") if box.name in self._ticked else ("[ ] ", "dim")
        padding = " " * max(2, self._name_cells + 4 - cell_len(box.name))
        text = Text.assemble(tick, (flattened(box.name), "bold" if at == self.cursor else ""), padding)
        text.append(box.description, "dim")
        origin = Text(f" ({flattened(box.label)})", "cyan" if box.label.startswith("#") else "")
        text.truncate(max(8, width - origin.cell_len), overflow="ellipsis")
        return text + origin

    def on_key(self, event: events.Key) -> None:
        if event.is_printable and event.character and event.key != "space":
            self._narrow(self._filter + event.character)

    def action_erase(self) -> None:
        self._narrow(self._filter[:-1])

    def action_switch(self) -> None:
        if self.items:
            self._ticked ^= {self.items[self.cursor].name}
        self.draw()

    def action_switch_shown(self) -> None:
        shown = {box.name for box in self.items}
        self._ticked = self._ticked - shown if shown <= self._ticked else self._ticked | shown
        self.draw()

    def action_accept(self) -> None:
        self.dismiss(tuple(box.name for box in self._boxes if box.name in self._ticked))

    def action_back(self) -> None:
        self.dismiss(self._chosen)

    def _narrow(self, typed: str) -> None:
        self._filter, self.cursor = typed, 0
        word = typed.casefold()
        if word.startswith("#"):  # a channel's own skills, not those that mention it
            exact = [box for box in self._boxes if box.origin[0].casefold() == word]
            shown = exact or [box for box in self._boxes if box.label.casefold().startswith(word)]
        else:
            shown = [box for box in self._boxes if word in f"{box.name} {box.description} {box.label}".casefold()]
        self.items = sorted(shown, key=lambda box: (box.name.casefold() != word, word not in box.name.casefold()))
        self.draw()
