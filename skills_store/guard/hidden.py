"""Characters that a model reads and an approver cannot see."""

import re
from collections.abc import Iterator

from skills_store.guard.objection import Objection
from skills_store.printable import INVISIBLE

_TAG = re.compile("[\U000e0000-\U000e007f]")
_REGION = re.compile("\U000e0067\U000e0062[\U000e0061-\U000e007a]{3}\U000e007f\ufe0f?")  # England, Scotland, Wales
_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\u200f\u202b\u2067\U00010800-\U00010fff]")
_ESCAPE = re.compile(r"\x1b|\x08")
CARRIES_TEXT = 8  # invisible characters in a row: enough to spell a byte, and more than any emoji or script needs
SCATTERED = 24  # or as many between the letters of plain words, where no script needs them


def hidden(text: str) -> Iterator[Objection]:
    for control in _ESCAPE.finditer(text):
        yield Objection(*control.span(), "warning", "hidden-text", "A terminal control character can hide text here.")
    if text.isascii():
        return
    scattered = 0
    # Contacts apps wrap phone numbers in a left-to-right override, which reorders only right-to-left text.
    overrides = "\u202d\u202e" if _RIGHT_TO_LEFT.search(text) else "\u202e"
    for match in INVISIBLE.finditer(text):
        run, before, after = match[0], text[match.start() - 1 : match.start()], text[match.end() : match.end() + 1]
        if before == "\U0001f3f4" and _REGION.fullmatch(run):
            continue
        in_word = (before + after).isascii() and before.isalnum() and after.isalnum() and run != "\u00ad"
        scattered += len(run) * in_word
        selectors = len(run) > 2 and all(char >= "\U000e0100" or "\ufe00" <= char <= "\ufe0d" for char in run)
        if len(run) >= CARRIES_TEXT or selectors or _TAG.search(run) or (in_word and scattered >= SCATTERED):
            yield Objection(*match.span(), "error", "hidden-text", "Invisible characters carry text. Retype the line.")
        elif any(mark in run for mark in overrides):
            message = "An invisible character makes this line show in another order than it is read. Retype it."
            yield Objection(*match.span(), "error", "hidden-text", message)
        elif in_word:
            yield Objection(*match.span(), "warning", "hidden-text", "A word has an invisible character in it.")
