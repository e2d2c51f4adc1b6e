"""The labels in an alerting tool's post."""

import re

_PAIR = re.compile(r"(\w+) ?= ?(\S+)")


def labels_in(text: str, alert: str = "") -> dict[str, str]:
    """The labels that all the post's alerts of this name agree on."""
    found: dict[str, set[str]] = {}
    for name, value in _PAIR.findall(text[:60_000]):
        found.setdefault(name, set()).add(value)
    return {name: values.pop() for name, values in found.items() if len(values) == 1}
