"""A skill as a form leaves it: what was typed is taken as it stands, and nothing else changes."""

import re
from collections.abc import Iterable

from skills_store.format.document import decode, parse
from skills_store.format.edits import checked_description, checked_text, encode
from skills_store.format.header import new_header, read_header, with_fields
from skills_store.lines import line_ending, same_lines, split_lines
from skills_store.problems import UnusableError

LEADING_BLANKS = re.compile(r"\A(?:[ \t]*+(?:\r\n|\r|\n))++")
Passage = tuple[int, int, str]  # where a part of the body starts and stops, and what was typed in its place
END = 2**30  # a passage that starts here is added as a last paragraph


def from_form(name: str, description: str, body: str, previous: bytes | None) -> bytes:
    """The skill file with the description and the whole text that a form holds."""
    description, body = checked_description(description), checked_text(body)
    if previous is None:
        header, body = new_header({"name": name, "description": description}), _replaced("", body, "\n")
        return encode(f"{header}\n{body}\n", None)
    text = decode(previous)
    body = _replaced(read_header(text).body, body, line_ending(text))
    return encode(_head(name, description, text, body) + body, previous)


def with_passages(raw: bytes, passages: Iterable[Passage]) -> bytes:
    text = decode(raw)
    header = read_header(text)
    head, ending = text.removesuffix(header.body), line_ending(text)
    body = checked_text(spliced(header.body, passages, ending))
    if not head and body.lstrip().startswith("---") and not text.lstrip().startswith("---"):
        raise UnusableError("header", "A text that starts with --- would be read as a header. Start it otherwise.")
    return encode(head + (ending if head and not head.endswith(("\r", "\n")) else "") + body, raw)


def spliced(body: str, passages: Iterable[Passage], ending: str = "\n") -> str:
    for start, stop, typed in sorted(passages, reverse=True):
        old, before = body[start:stop], body[:start]
        new = _replaced(old, typed, ending) if typed.strip() else ""
        if new and not old:  # a paragraph of its own
            new = ending * max(0, 2 - before[len(before.rstrip()) :].count(ending)) + new + ending
        body = before + new + body[stop:]
    return body


def with_description(name: str, description: str, raw: bytes) -> bytes:
    text = decode(raw)
    return encode(_head(name, description, text, "") + read_header(text).body, raw)


def _head(name: str, description: str, text: str, body: str) -> str:
    header, ending, description = read_header(text), line_ending(text), checked_description(description)
    same_description = description == checked_description(parse(text).description)
    if same_description and (header.opening or not body.lstrip().startswith("---")):  # which would read as a header
        head = text.removesuffix(header.body)
    else:
        fields = {} if header.opening else {"name": name}
        head = with_fields(header, fields | {"description": description}, ending, mend=False)
    return head + (ending if head and not head.endswith(("\r", "\n")) else "")


def _replaced(old: str, typed: str, ending: str) -> str:
    """The typed text, in place of `old`. A form trims text and has one line ending, so same lines keep their bytes."""
    core = LEADING_BLANKS.sub("", old)
    kept = split_lines(core.rstrip() + ending)
    was = [line.rstrip("\r\n") for line in kept]
    now = [line.rstrip("\r\n") for line in split_lines(LEADING_BLANKS.sub("", typed).rstrip())]
    if now[0] == was[0].lstrip():
        now[0] = was[0]
    lines = [line + ending for line in now]
    for before, after in same_lines(was, now):
        lines[after] = kept[before]
    return old.removesuffix(core) + "".join(lines).rstrip("\r\n") + core[len(core.rstrip()) :]
