"""Long lists and texts, a page at a time."""

from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

from app.access.resolver import Access
from app.chat.actions import Action
from app.chat.layout import Button, Buttons, Card, Part, note
from app.feature import Verb

T = TypeVar("T")

PAGE_CHARS = 8000
LAST_PAGE = 10**9  # a number past the end opens the last


def page_of(
    items: Sequence[T], size: int, number: int, opens: Callable[[int], Action]
) -> tuple[Sequence[T], list[Part]]:
    """One page's items, and the buttons that lead to its neighbours. `opens` gives the action for a page's number."""
    count = max(1, -(-len(items) // size))
    number = min(max(number, 1), count)
    neighbours = (("Previous", number - 1), ("Next", number + 1))
    turns = tuple(Button(label, opens(to)) for label, to in neighbours if 1 <= to <= count)
    footer: list[Part] = [note(f"Page {number} of {count}"), Buttons(turns)] if turns else []
    return items[(number - 1) * size : number * size], footer


def paged_verb(usage: str, does: str, page: Callable[[Access, int], Awaitable[Card]]) -> Verb:
    """A slash verb whose only argument is the number of a page."""
    return Verb(usage, does, lambda access, words: page(access, number_in(words)), most_words=1)


def number_in(words: Sequence[str]) -> int:
    """The page that a command's words ask for."""
    return int(words[0]) if words and words[0].isdecimal() and len(words[0]) < 10 else 1
