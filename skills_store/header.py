"""The YAML header of a skill file: read as a strict reader would, and as its author meant where YAML fails."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice, pairwise
from typing import TypeAlias

import yaml

from skills_store.problems import Problem, UnusableError

MAX_HEADER_CHARS = 32_000
_MAX_DEPTH = 20
_MAX_WARNINGS = 10
_TOO_DEEP = f"The header is nested more than {_MAX_DEPTH} levels deep."

Value: TypeAlias = "str | list[Value] | dict[str, Value]"

# BaseLoader leaves every scalar a string, so `name: 503` and a key called `on` stay what they are.
LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_OPENING = re.compile(r"\s*+---[^\S\r\n]*+(?:\r\n|\r|\n)")
_CLOSING = re.compile(r"(?<=[\r\n])(?:-{3,}+|\.\.\.)[^\S\r\n]*+(?:\r\n|\r|\n|\Z)")
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_KEY = re.compile(r"""(["']?)(\w[\w.-]*+)\1[^\S\r\n]*+:(?!//)""")
_OUR_KEY = re.compile(r"(?im)^[ \t]*+(?:name|description)[ \t]*:")
_BLOCK_MARK = re.compile(r"[|>][+\-\d]{0,2}")
_BRACKETS = re.compile(rf"(?:[\[{{]\s*+){{{_MAX_DEPTH + 1}}}")
_QUOTES = ('""', "''", "“”", "‘’")
_ODD_BREAKS = str.maketrans("\x85\u2028\u2029", "   ")  # YAML counts these as line ends; editors do not


@dataclass(frozen=True, slots=True)
class Entry:
    """A top-level key, on `Header.lines[start:stop]`."""

    key: str
    value: Value
    start: int
    stop: int
    lenient: bool = False  # YAML would reject it, or read something else


@dataclass(frozen=True, slots=True)
class Header:
    """`opening`, `lines`, `closing` and `body`, joined, are the text exactly. With no header, it is all `body`."""

    body: str
    opening: str = ""
    lines: tuple[str, ...] = ()
    closing: str = ""
    entries: tuple[Entry, ...] = ()
    problems: tuple[Problem, ...] = ()

    @property
    def fields(self) -> dict[str, Value]:
        return {entry.key: entry.value for entry in self.entries}

    def entry(self, key: str) -> Entry | None:
        """The last of that key, as in YAML; failing that, one in another letter case."""
        found = [entry for entry in self.entries if entry.key.lower() == key]
        return max(reversed(found), key=lambda entry: entry.key == key, default=None)

    def text_of(self, key: str) -> str:
        entry = self.entry(key)
        return as_text(entry.value).strip() if entry else ""

    def line_of(self, entry: Entry | None) -> int | None:
        return len(split_lines(self.opening)) + entry.start + 1 if entry else None


def split_lines(text: str) -> list[str]:
    """Lines with their endings, as an editor counts them."""
    return _LINE.findall(text)


def read_header(text: str) -> Header:
    opening = _OPENING.match(text)
    if not opening:
        return Header(text)
    closing = _CLOSING.search(text, opening.end())
    source = text[opening.end() : closing.start() if closing else None]
    first = next((line.strip() for line in split_lines(source[:MAX_HEADER_CHARS]) if not _is_blank(line)), None)
    if first is not None and not (_KEY.match(first.lstrip("{ ")) or (closing and _OUR_KEY.search(source))):
        return Header(text)  # a Markdown rule
    if not closing:
        raise UnusableError("header", "The header is never closed. Add a line with only --- after its last key.", 1)
    if len(source) > MAX_HEADER_CHARS:
        raise UnusableError("header", f"The header is longer than {MAX_HEADER_CHARS:,} characters.", 1)
    if _BRACKETS.search(source):  # libyaml would give up on these before we could count them
        raise UnusableError("header", _TOO_DEEP, 1)
    lines = split_lines(source)
    header = Header(text[closing.end() :], opening[0], tuple(lines), closing[0])
    header = replace(header, entries=tuple(_entries([line.rstrip("\r\n").translate(_ODD_BREAKS) for line in lines])))
    return replace(header, problems=tuple(islice(_problems(header), _MAX_WARNINGS)))


def _entries(lines: list[str]) -> Iterator[Entry]:
    anchors: set[str] = set()
    if (whole := _strict(lines, 0, len(lines), anchors)) is not None:
        yield from whole
        return
    # Key by key, so that one bad value does not spoil the others.
    indent = next((len(line) - len(line.lstrip()) for line in lines if _KEY.match(line.lstrip())), 0)
    lines = [line[min(indent, len(line) - len(line.lstrip())) :] for line in lines]
    starts = [at for at, line in enumerate(lines) if _KEY.match(line)]
    for start, stop in pairwise([*starts, len(lines)]):
        yield from _strict(lines, start, stop, anchors) or [_as_written(lines, start, stop)]


def _strict(lines: list[str], start: int, stop: int, anchors: set[str]) -> list[Entry] | None:
    """The entries on those lines, or none if they are not a YAML mapping."""
    try:
        events = list(_events("".join(line + "\n" for line in lines[start:stop]), anchors))
    except yaml.YAMLError:
        return None
    if not events:
        return []
    if not isinstance(events[0], yaml.MappingStartEvent):
        return None
    entries, at = [], 1
    while not isinstance(key := events[at], yaml.MappingEndEvent):
        name, value_at = _value(events, at)
        value, at = _value(events, value_at)
        last_line, column = max(_end(event) for event in events[value_at - 1 : at])
        first_line, last_line = start + (key.start_mark.line if key.start_mark else 0), start + last_line
        entry = Entry(as_text(name), value, first_line, last_line + bool(column))
        rest = lines[last_line][column:] if column else ""
        if _KEY.match(lines[first_line].lstrip()) and _is_misread(entry, events[value_at], rest):
            entry = _as_written(lines, entry.start, entry.stop)
        entries.append(entry)
    return entries if at == len(events) - 1 else None


def _events(source: str, anchors: set[str]) -> Iterator[yaml.Event]:
    depth = 0
    for event in yaml.parse(source, Loader=LOADER):
        if isinstance(event, yaml.AliasEvent):
            if event.anchor in anchors:
                raise UnusableError("header", "The header uses a YAML alias (*name). Write the value out in full.", 1)
            raise yaml.YAMLError  # `*bold* text`
        if isinstance(event, yaml.NodeEvent) and event.anchor:
            anchors.add(event.anchor)
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > _MAX_DEPTH:
            raise UnusableError("header", _TOO_DEEP, 1)
        if isinstance(event, yaml.NodeEvent | yaml.CollectionEndEvent):
            yield event


def _value(events: list[yaml.Event], at: int) -> tuple[Value, int]:
    """The value that starts at an event, and the event after it."""
    first = events[at]
    at += 1
    if isinstance(first, yaml.ScalarEvent):
        return first.value, at
    items = []
    while not isinstance(events[at], yaml.CollectionEndEvent):
        item, at = _value(events, at)
        items.append(item)
    if isinstance(first, yaml.SequenceStartEvent):
        return items, at + 1
    return {as_text(key): item for key, item in zip(items[::2], items[1::2], strict=True)}, at + 1


def _end(event: yaml.Event) -> tuple[int, int]:
    start, end = event.start_mark, event.end_mark
    # An indented block ends where the next key starts, past the comments that belong to that key.
    if not start or not end or (isinstance(event, yaml.CollectionEndEvent) and start.index == end.index):
        return 0, 0
    return end.line, end.column


def _is_misread(entry: Entry, event: yaml.Event, rest: str) -> bool:
    """Whether YAML took part of the text for a comment, a tag, an anchor or a list."""
    is_prose = entry.key.lower() == "description"
    if not isinstance(event, yaml.ScalarEvent):
        return is_prose
    if event.style:
        return False
    if is_prose and (event.anchor or (event.tag and not event.tag.startswith("tag:"))):
        return True
    comment = rest.strip()
    return comment.startswith("#") and (comment[1:2].isalnum() or (is_prose and bool(event.value)))


def _as_written(lines: list[str], start: int, stop: int) -> Entry:
    while stop > start + 1 and _is_blank(lines[stop - 1]):
        stop -= 1
    key, _, first = lines[start].partition(":")
    first = first.strip()
    rest = [line.strip() for line in lines[start + 1 : stop] if line.strip()]
    if _BLOCK_MARK.fullmatch(first):
        text = ("\n" if first[0] == "|" else " ").join(rest)
    else:
        text = " ".join([first, *rest]).strip()
        if len(text) > 1 and text[0] + text[-1] in _QUOTES:
            text = text[1:-1]
    return Entry(key.strip().strip("\"'"), text, start, stop, lenient=True)


def _problems(header: Header) -> Iterator[Problem]:
    seen = set()
    for entry in header.entries:
        key = entry.key[:40]
        if entry.lenient:
            message = f"YAML would reject or cut the value of `{key}`, so it is read as text. Put it in quotes."
            yield Problem("warning", "yaml", header.line_of(entry), message)
        if entry.key in seen:
            yield Problem("warning", "yaml", header.line_of(entry), f"`{key}` is given twice; the last one counts.")
        seen.add(entry.key)


def _is_blank(line: str) -> bool:
    return not line.strip() or line.lstrip().startswith("#")


def as_text(value: Value) -> str:
    if isinstance(value, dict):
        return " ".join(f"{key}: {as_text(item)}" for key, item in value.items())
    return value if isinstance(value, str) else " ".join(map(as_text, value))
