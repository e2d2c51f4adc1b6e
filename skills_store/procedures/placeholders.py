"""The blanks in a run's steps, such as `$NAMESPACE` or `<pod>`, and the values that may fill them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from skills_store.guard import scan
from skills_store.guard.labels import LABELS, evidence_of
from skills_store.printable import is_legible

MOST_CHARS = 200  # of a value

_PLACEHOLDER = re.compile(r"\$([A-Z]\w+)|\$\{(\w+)\}|<([A-Za-z][\w-]+)>|\{\{ *\$labels\.(\w+) *\}\}", re.ASCII)
_ONE_WORD = re.compile(r"(?!-|.*\.\.)[\w.:/@-]+", re.ASCII)


@dataclass(frozen=True, slots=True)
class Placeholder:
    key: str  # the same for `$NAMESPACE`, `<namespace>` and `{{ $labels.namespace }}`
    written: str  # as it first stands in the steps


def placeholders_in(texts: Sequence[str]) -> list[Placeholder]:
    """The values that the steps need, in order, each once. A secret is never one."""
    found: dict[str, str] = {}
    for text in texts:
        for each in _PLACEHOLDER.finditer(text):
            found.setdefault(_key(each), each[0])
    return [Placeholder(key, written) for key, written in found.items() if not _is_secret(key)]


def filled(text: str, values: Mapping[str, str], *, is_markdown: bool = True) -> str:
    """The text with these values, by key, in place of their placeholders."""
    return _PLACEHOLDER.sub(lambda it: it[0] if _is_secret(_key(it)) else values.get(_key(it), it[0]), text)


def values_from(labels: Mapping[str, str], placeholders: Sequence[Placeholder]) -> dict[str, str]:
    """The values, by key, that an alert's labels give."""
    found = {it.key: labels.get(it.key) or labels.get(it.key.removesuffix("_name"), "") for it in placeholders}
    return {key: value for key, value in found.items() if _ONE_WORD.fullmatch(value)}


def why_refused(value: str, secrets: Sequence[str]) -> str | None:
    """Why the value may not be filled in, as a sentence, or None if it may."""
    if len(value) > MOST_CHARS or "`" in value or not is_legible(value):
        return f"Give one line of up to {MOST_CHARS} characters, with no backtick and nothing hidden."
    return next((problem.message for problem in scan(value, secrets)), None)


def _key(found: re.Match[str]) -> str:
    return "".join(found.groups("")).lower().replace("-", "_")[:60]


def _is_secret(key: str) -> bool:
    return any(evidence_of(it, key[: at.start()], key[at.end() :], "") for it in LABELS for at in re.finditer(it, key))
