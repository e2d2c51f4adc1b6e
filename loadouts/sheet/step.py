"""The frame that every step of the sheet shares: a title, a list with a cursor, and a line of keys."""

from collections.abc import Sequence
from typing import ClassVar, TypeVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import Screen
from textual.widgets import Static

Result = TypeVar("Result")


class SheetStep(Screen[Result]):
    DEFAULT_CSS = """
    SheetStep { padding: 1 2; }
    SheetStep #heading { margin-bottom: 1; }
    SheetStep #rows { height: 1fr; text-wrap: nowrap; text-overflow: ellipsis; }
    SheetStep #keys { color: $text-muted; margin-top: 1; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "move(-1)"),
        Binding("down", "move(1)"),
        Binding("pageup", "move(-10)"),
        Binding("pagedown", "move(10)"),
        Binding("enter", "accept"),
        Binding("escape", "back"),
    ]
    KEYS: ClassVar[str]

    items: Sequence[object]  # one for each row
    cursor = 0
    _top = 0

    def heading(self) -> Text:
        raise NotImplementedError

    def row(self, at: int, width: int) -> Text:
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        yield Static(self.heading(), id="heading")
        yield Static(id="rows")
        yield Static(self.KEYS, id="keys", markup=False)

    def on_resize(self) -> None:
        self.call_after_refresh(self.draw)

    def draw(self) -> None:
        """Draws only the rows in view, so a list of thousands is as quick as one of ten."""
        view, count = self.query_one("#rows", Static), len(self.items)
        height, digits = max(view.size.height, 1), len(str(count))
        self.cursor = max(0, min(self.cursor, count - 1))
        self._top = max(0, min(self._top, self.cursor, count - height), self.cursor - height + 1)
        lines = []
        for at in range(self._top, min(count, self._top + height)):
            lead = Text.assemble((" ❯ " if at == self.cursor else "   ", "bold cyan"), (f"{at + 1:>{digits}}. ", "dim"))
            lines.append(lead + self.row(at, view.size.width - len(lead)))
        self.query_one("#heading", Static).update(self.heading())
        view.update(Text("\n").join(lines))

    def action_move(self, by: int) -> None:
        self.cursor += by
        self.draw()

    def action_back(self) -> None:
        self.dismiss(None)
