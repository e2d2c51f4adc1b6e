"""A skill as the file that it came from would now be: without the header that we made, and otherwise as it was."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from skills_store.format.document import decode
from skills_store.format.edits import encode
from skills_store.format.form_edits import LEADING_BLANKS
from skills_store.format.header import Header, Value, new_header, read_header
from skills_store.format.sameness import same_text, saved_like
from skills_store.imports.candidates import skill_of
from skills_store.lines import line_ending
from skills_store.problems import UnusableError


def as_source(skill: bytes, source: bytes, path: Path, name: str, was_generated: Callable[[str, Value], bool]) -> bytes:
    """The file at `path` with the skill's changes. `source` is its earlier version, which became the skill `name`."""
    try:
        made, ending = skill_of(path, source, name), line_ending(decode(source))
        if same_text(made, skill):
            return source
        if line_ending(decode(skill)) != ending:  # as after an import from a Windows checkout
            skill = saved_like(skill, source)
        if made == source:
            return encode(decode(skill), source)
        theirs, generated, ours = (read_header(decode(each)) for each in (source, made, skill))
    except UnusableError:  # broken by hand, which the guard reports before anything is pushed
        return skill
    values = {key: value for key, value in theirs.fields.items() if key in ours.fields or key not in generated.fields}
    for key, value in ours.fields.items():
        own = theirs.entry(key) if key in ("name", "title", "description") else None
        is_ours = not (own and own.value) and key in ("name", "title", "description")
        if value != generated.fields.get(key) and not (is_ours and (key == "name" or was_generated(key, value))):
            values[own.key if own else key] = value
    head = _head(theirs, ours, values, ending)
    head += ending if head and not (theirs.opening and head.endswith(("\r", "\n"))) else ""
    before, _, after = _margins(theirs.body)
    return encode(head + before + _margins(ours.body)[1] + after, source)


def head_and_text(raw: bytes) -> tuple[bytes, bytes]:
    """The file cut in two: its header with the blank lines under it, and the rest."""
    try:
        body = read_header(decode(raw)).body
    except UnusableError:
        return b"", raw
    text = body[len(_margins(body)[0]) :].encode()
    return raw[: len(raw) - len(text)], text


def _margins(body: str) -> tuple[str, str, str]:
    blanks = LEADING_BLANKS.match(body)
    start = blanks.end() if blanks else 0
    text = body[start:].rstrip("\r\n")
    return body[:start], text, body[start + len(text) :]


def _head(theirs: Header, ours: Header, values: Mapping[str, Value], ending: str) -> str:
    """The file's header with these values. A key that changes takes its lines from the skill, as they were typed."""
    if values == theirs.fields:
        return theirs.opening + "".join(theirs.lines) + theirs.closing
    if theirs.is_toml:
        return theirs.opening + _toml(theirs, values, ending) + theirs.closing
    typed = {entry.key: "".join(ours.lines[entry.start : entry.stop]) for entry in ours.entries}
    lines = list(theirs.lines)
    for entry in reversed(theirs.entries):
        if values.get(entry.key) != entry.value:
            lines[entry.start : entry.stop] = [typed.get(entry.key) or typed.get(entry.key.lower(), "")]
    lines += [typed[key] for key in values if key not in theirs.fields]
    head = (theirs.opening or f"---{ending}") + "".join(lines) + (theirs.closing or f"---{ending}")
    with suppress(UnusableError):
        if read_header(head).fields == values:
            return head
    return new_header(values, ending)


def _toml(theirs: Header, values: Mapping[str, Value], ending: str) -> str:
    import tomlkit

    document = tomlkit.parse("".join(theirs.lines))
    for key in theirs.fields.keys() - values.keys():
        del document[key]
    document.update({key: value for key, value in values.items() if value != theirs.fields.get(key)})
    return re.sub(r"\r?\n", ending, tomlkit.dumps(document))
