"""The sheet's steps: which agent, which backend, then its model, effort and skills."""

import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import ClassVar

from rich.text import Text
from textual import on
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Input, Static

from loadouts.backends import BACKENDS, backend_with_choice
from loadouts.choices import AgentChoice, Choices
from loadouts.errors import LoadoutError
from loadouts.flows import Flow
from loadouts.sheet.picker import Box, Picker, boxes
from loadouts.sheet.step import SheetStep
from skills_store.printable import flattened

BoxesFor = Callable[[AgentChoice], list[Box]]


class ModelStep(SheetStep[bool | None]):
    """The step that sets the model, the effort and the skills. It ends with True once the agent is saved."""

    DEFAULT_CSS = """
    ModelStep Input { margin-bottom: 1; }
    ModelStep #rows { height: 8; }
    """
    KEYS = "type a model · ↑↓ effort · enter saves · esc cancels"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+s", "choose"), Binding("ctrl+r", "every_skill")]

    def __init__(self, role: str, choice: AgentChoice, choices: Choices, boxes_for: BoxesFor) -> None:
        super().__init__()
        self._role, self._choice, self._choices, self._boxes_for = role, choice, choices, boxes_for
        self._saved_skills = choice.skills
        self._backend = BACKENDS[choice.backend]
        self.items: tuple[str | None, ...] = (None, *self._backend.efforts)
        self.cursor = self.items.index(choice.effort)

    def compose(self) -> ComposeResult:
        heading, rows, keys = super().compose()
        hint = f"model, such as {self._backend.example_model}; empty for {self._backend.title}'s default"
        yield from (heading, Input(self._choice.model, placeholder=hint), rows, Static(id="tuning"), keys)

    def heading(self) -> Text:
        return Text.assemble((f"{self._role}'s model", "bold"), f" · {self._backend.title}")

    def row(self, at: int, width: int) -> Text:
        return Text(f"{self.items[at] or 'default'} effort")

    def draw(self) -> None:
        super().draw()
        undo = "" if self._choice.skills is None else " · ctrl+r for every skill"
        unsaved = "" if self._choice.skills == self._saved_skills else " · not saved yet"
        tuning = Text.assemble(
            ("◉ ", "green"), self._choice.loadout, (f" · ctrl+s to choose{undo}", "dim"), (unsaved, "yellow")
        )
        self.query_one("#tuning", Static).update(tuning)

    def action_choose(self) -> None:
        self.app.push_screen(Picker(self._role, self._boxes_for(self._choice), self._choice.skills), self._keep)

    def action_every_skill(self) -> None:
        self._keep(None)

    @on(Input.Submitted)
    def action_accept(self) -> None:
        model = self.query_one(Input).value.strip() or None
        try:
            self._choices.remember(self._role, replace(self._choice, model=model, effort=self.items[self.cursor]))
        except LoadoutError as error:
            self.notify(str(error), severity="error", markup=False)
        else:
            self.dismiss(True)

    def _keep(self, names: tuple[str, ...] | None) -> None:
        self._choice = replace(self._choice, skills=names)
        self.draw()


class BackendStep(SheetStep[bool | None]):
    KEYS = "enter chooses · esc goes back"

    def __init__(self, role: str, choices: Choices, boxes_for: BoxesFor) -> None:
        super().__init__()
        self._role, self._choices, self._boxes_for = role, choices, boxes_for
        self.items: list[str] = list(BACKENDS)
        if saved := choices.read().get(role):
            self.cursor = self.items.index(saved.backend)

    def heading(self) -> Text:
        return Text(f"{self._role}'s backend", "bold")

    def row(self, at: int, width: int) -> Text:
        backend = BACKENDS[self.items[at]]
        if not backend.offers_choice:
            return Text(f"{backend.name:<10}offers no choice of skills", "dim")
        return Text.assemble(
            f"{backend.name:<10}{backend.title}", ("" if shutil.which(backend.name) else " (not installed)", "dim")
        )

    def action_accept(self) -> None:
        def leave(saved: bool | None) -> None:
            if saved:
                self.dismiss(True)

        try:
            backend = backend_with_choice(self.items[self.cursor])
        except LoadoutError as error:
            self.notify(str(error), severity="warning", markup=False)
            return
        saved = self._choices.read().get(self._role)
        choice = saved if saved and saved.backend == backend.name else AgentChoice(backend.name)
        self.app.push_screen(ModelStep(self._role, choice, self._choices, self._boxes_for), leave)


class AgentsStep(SheetStep[None]):
    KEYS = "enter sets up · esc quits"

    def __init__(self, flow: Flow, choices: Choices, boxes_for: BoxesFor) -> None:
        super().__init__()
        self._flow, self._choices, self._boxes_for = flow, choices, boxes_for
        self.items = flow.roles

    def heading(self) -> Text:
        return Text.assemble((f"Agents of {self._flow.name}", "bold"), (f" · {self._choices.project}", "dim"))

    def row(self, at: int, width: int) -> Text:
        role = self._flow.roles[at]
        name = role.ljust(max(map(len, self._flow.roles)) + 4)
        if choice := self._choices.read().get(role):
            return Text.assemble(name, flattened(choice.spelling), (f" · {choice.loadout}", "dim"))
        return Text.assemble(name, ("not set up", "dim"))

    def on_screen_resume(self) -> None:
        self.call_after_refresh(self.draw)

    def action_accept(self) -> None:
        self.app.push_screen(BackendStep(self._flow.roles[self.cursor], self._choices, self._boxes_for))

    def action_back(self) -> None:
        self.app.exit()


class Sheet(App[None]):
    """The agents sheet.

    `marks` maps each extra skill's folder to the word that the picker shows for it, such as its channel.
    `installed` has that word, and then any notes, for skills that a CLI finds by itself, by each folder's real path.
    """

    ENABLE_COMMAND_PALETTE = False
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+c", "quit", priority=True)]

    def __init__(
        self,
        flow: Flow,
        choices: Choices,
        marks: Mapping[Path, str],
        installed: Mapping[Path, Sequence[str]] | None = None,
    ) -> None:
        super().__init__()
        self._first = AgentsStep(flow, choices, partial(boxes, marks, installed or {}))

    def get_default_screen(self) -> AgentsStep:
        return self._first
