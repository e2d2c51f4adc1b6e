"""Validation and the guard for the text that an edit leaves, and the rules that a restored text may break."""

from collections.abc import Sequence

from app.skills.edits import Edit, Put
from skills_store.format.validation import validate
from skills_store.imports.line_numbers import by_lines_of
from skills_store.problems import Problem, UnusableError

# These only warn of a text from the history, as they do of a file that was put on disk by hand.
_WAIVABLE = frozenset({"size", "drop-rules", "fake-role", "hidden-text", "conflict"})
_CREDENTIALS = frozenset({"credential", "private-key", "own-secret"})


def check_text(
    edit: Edit, after: bytes, live: bytes | None, max_chars: int, secrets: Sequence[str], *, vouched: bool, waives: bool
) -> tuple[Problem, ...]:
    """The warnings about all that differs from the `live` text. Raises `UnusableError` if there are errors."""
    limit = len(after) if waives else max_chars  # past the limit, the guard would not be run
    whole, given = (True, edit.given) if isinstance(edit, Put) else (False, None)
    found = validate(after, edit.name, max_chars=limit, secrets=secrets, previous=live, imported=whole, vouched=vouched)
    if given:
        found = by_lines_of(given, after, found)
    if errors := [each for each in found if each.level == "error" and not (waives and each.rule in _WAIVABLE)]:
        raise UnusableError(errors[0].rule, " ".join(map(str, errors[:5])))
    return tuple(found)


def who_can_restore(rule: str) -> str | None:
    """Advice for someone whose restore was refused by this rule, or None if there is none."""
    if rule in _CREDENTIALS:
        return "An operator can copy the rest of its text from `skillbook skills history`."
    return "An approver or an operator can bring it back as it was." if rule in _WAIVABLE else None
