"""What the bot shows, in no chat service's terms. Every `str` here is literal text; only `markdown` is not."""

from dataclasses import dataclass
from typing import Literal

from app.chat.actions import Action

FIELD_CHARS = 3000  # the most that a form's field can hold
FORM_BOXES = 24  # of a long text in one form, which can hold 250 kB
MOST_OPTIONS = 100
OPTION_CHARS = 75


@dataclass(frozen=True, slots=True)
class Bold:
    text: str


@dataclass(frozen=True, slots=True)
class Mono:
    text: str


@dataclass(frozen=True, slots=True)
class Person:
    id: str


@dataclass(frozen=True, slots=True)
class ChannelLink:
    id: str


@dataclass(frozen=True, slots=True)
class Link:
    url: str
    text: str


Span = str | Bold | Mono | Person | ChannelLink | Link


@dataclass(frozen=True, slots=True)
class Button:
    label: str
    action: Action
    style: Literal["primary", "danger"] | None = None


@dataclass(frozen=True, slots=True)
class Prose:
    markdown: str
    fitted: bool = False  # the chat service has already made it safe, and short enough for one message


@dataclass(frozen=True, slots=True)
class RichText:
    """Markdown that looks the same in a message and in a window. It must be short enough for one message."""

    markdown: str


@dataclass(frozen=True, slots=True)
class Heading:
    text: str


@dataclass(frozen=True, slots=True)
class Code:
    text: str


@dataclass(frozen=True, slots=True)
class Line:
    spans: tuple[Span, ...]
    small: bool = False
    button: Button | None = None
    footer: bool = False


@dataclass(frozen=True, slots=True)
class Buttons:
    buttons: tuple[Button, ...]


@dataclass(frozen=True, slots=True)
class Menu:
    """Buttons of one kind, folded into a list."""

    prompt: str
    options: tuple[Button, ...]


@dataclass(frozen=True, slots=True)
class Field:
    id: str
    label: str
    value: str = ""
    hint: str = ""
    multiline: bool = False
    optional: bool = False


@dataclass(frozen=True, slots=True)
class Checkbox:
    """A box to tick. Its value comes back empty unless it is ticked."""

    id: str
    label: str
    text: str


@dataclass(frozen=True, slots=True)
class Choice:
    id: str
    label: str
    options: tuple[tuple[str, str], ...]  # each value with its label
    chosen: str | None = None


@dataclass(frozen=True, slots=True)
class Choices:
    """Any number of options. Their values come back with spaces between them."""

    id: str
    label: str
    options: tuple[tuple[str, str], ...]  # each value with its label
    chosen: tuple[str, ...] = ()
    hint: str = ""


@dataclass(frozen=True, slots=True)
class PeoplePicker:
    """Any number of the workspace's people. Their ids come back with spaces between them."""

    id: str
    label: str
    chosen: tuple[str, ...] = ()
    hint: str = ""


Part = Prose | RichText | Heading | Code | Line | Buttons | Menu | Field | Checkbox | Choice | Choices | PeoplePicker


@dataclass(frozen=True, slots=True)
class Card:
    """A message, or a page to read. `summary` is its notification or its title."""

    summary: str
    parts: tuple[Part, ...]
    window: bool = False  # it leads to a form, so a command opens it as it would that


@dataclass(frozen=True, slots=True)
class Form:
    title: str
    parts: tuple[Part, ...]
    submit: str
    action: Action  # comes back with the submission


Page = Card | Form


def line(*spans: Span, button: Button | None = None) -> Line:
    return Line(spans, button=button)


def note(*spans: Span) -> Line:
    return Line(spans, small=True)


def footer(text: str) -> Line:
    """Small print whose words stay plain text."""
    return Line((text,), small=True, footer=True)


def buttons(*each: Button) -> Buttons:
    return Buttons(each)


def notice(text: str) -> Card:
    return Card(text, (line(text),))


def width(text: str) -> int:
    """A chat service may count an emoji as two characters."""
    return len(text.encode("utf-16-le", "replace")) // 2


def fits_field(text: str) -> bool:
    return width(text) <= FIELD_CHARS
