"""Sets keys in a header so that every YAML reader takes it the same way, and leaves its other lines alone."""

import re
from collections.abc import Mapping
from contextlib import suppress

import yaml

from skills_store.header import Header, Value, read_header
from skills_store.problems import UnusableError

# Starts with a letter, so it is no number or date in any version of YAML.
_PLAIN = re.compile(r"[^\W\d_](?:(?!: |:$| #| $|---).)*")
_KEYWORDS = {"y", "n", "yes", "no", "on", "off", "true", "false", "null"}


def line_ending(text: str) -> str:
    found = re.search(r"\r\n|\r|\n", text)
    return found[0] if found else "\n"


def with_fields(header: Header, values: Mapping[str, Value], ending: str, *, mend: bool = True) -> str:
    """The header's text with these values. `mend` also quotes what YAML could not read, and drops repeated keys."""
    lines = list(header.lines)
    wanted = dict(header.fields)
    added = {}
    for key, value in values.items():
        if entry := header.entry(key.lower()):
            del wanted[entry.key]
        wanted[key] = value
        if entry is None:
            added[key] = value
        elif (entry.key, entry.value, entry.lenient) != (key, value, False):
            _set(lines, entry.start, entry.stop, _line(key, value, ending))
    last = {entry.key: entry for entry in header.entries}
    for entry in header.entries if mend else ():
        if entry is not last[entry.key]:
            _set(lines, entry.start, entry.stop, "")
        elif entry.lenient and entry.key in wanted and entry.key not in values:
            _set(lines, entry.start, entry.stop, _line(entry.key, entry.value, ending))
    name = header.entry("name")
    at = name.stop if name else 0
    lines[at:at] = [_line(key, value, ending) for key, value in added.items()]
    fence = "---" + ending
    text = (
        fence + "".join(lines) + fence
        if mend or not header.opening
        else header.opening + "".join(lines) + header.closing
    )
    with suppress(UnusableError, yaml.YAMLError):
        if read_header(text).fields == wanted:
            if mend:
                yaml.compose("".join(lines), Loader=yaml.BaseLoader)
            return text
    # A layout that cannot be edited by the line, such as `{name: a, description: b}`.
    return fence + "".join(_line(key, value, ending) for key, value in wanted.items()) + fence


def _set(lines: list[str], start: int, stop: int, text: str) -> None:
    lines[start:stop] = [text] + [""] * (stop - start - 1)  # keeps the places of the other entries


def _line(key: str, value: Value, ending: str) -> str:
    return f"{_written(key)}: {_written(value)}{ending}"


def _written(value: Value) -> str:
    if isinstance(value, str) and value.isprintable() and _PLAIN.fullmatch(value) and value.lower() not in _KEYWORDS:
        return value
    return yaml.safe_dump(value, default_style='"', default_flow_style=True, allow_unicode=True, width=2**30).strip()
