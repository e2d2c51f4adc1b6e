"""A skill as a form leaves it: what was typed is taken as it stands, and nothing else changes."""

import difflib
import re

from skills_store.document import decode, parse
from skills_store.edits import checked_description, checked_text, encode
from skills_store.header import line_ending, new_header, read_header, split_lines, with_fields

LEADING_BLANKS = re.compile(r"\A(?:[ \t]*+(?:\r\n|\r|\n))++")


def retype(name: str, description: str, body: str, previous: bytes | None) -> bytes:
    description, body = checked_description(description), checked_text(body)
    fields = {"name": name, "description": description}
    if previous is None:
        return encode(new_header(fields) + _replaced("", body, "\n", around=("\n", "\n")), None)
    text = decode(previous)
    header, ending = read_header(text), line_ending(text)
    core = LEADING_BLANKS.sub("", header.body)
    body = _replaced(core.rstrip(), body, ending, around=(header.body.removesuffix(core), core[len(core.rstrip()) :]))
    same_description = description == checked_description(parse(text).description)
    if same_description and (header.opening or not body.lstrip().startswith("---")):  # which would read as a header
        head = text.removesuffix(header.body)
    else:
        head = with_fields(header, {"description": description} if header.opening else fields, ending, mend=False)
    return encode(head + (ending if head and not head.endswith(("\r", "\n")) else "") + body, previous)


def _replaced(old: str, typed: str, ending: str, around: tuple[str, str]) -> str:
    """A form trims its text and has one line ending, so the lines that read the same keep their own bytes."""
    kept = split_lines(old + ending)
    was = [line.rstrip("\r\n") for line in kept]
    now = [line.rstrip("\r\n") for line in split_lines(LEADING_BLANKS.sub("", typed).rstrip())]
    if now[0] == was[0].lstrip():
        now[0] = was[0]
    lines = []
    for kind, start, stop, first, last in difflib.SequenceMatcher(None, was, now, autojunk=False).get_opcodes():
        lines += kept[start:stop] if kind == "equal" else [line + ending for line in now[first:last]]
    return around[0] + "".join(lines).rstrip("\r\n") + around[1]
