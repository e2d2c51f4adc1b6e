"""The header of a skill file: read as its author meant it, and written so that every YAML reader agrees.

python-frontmatter's loader would cut ` #oncall`, make `503` a number and lose comments, so `HeaderHandler` replaces it.
"""

import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice, pairwise
from typing import TypeAlias

import frontmatter
import yaml
from frontmatter.default_handlers import YAMLHandler

from skills_store.lines import split_lines
from skills_store.problems import Problem, UnusableError

MAX_HEADER_CHARS = 32_000
_MAX_TOML_CHARS = 8000  # the reader takes seconds over a longer key with many dots
_MAX_DEPTH = 20
_MAX_WARNINGS = 10
_TOO_DEEP = f"The header is nested more than {_MAX_DEPTH} levels deep"

Value: TypeAlias = "str | list[Value] | dict[str, Value]"

# BaseLoader leaves every scalar a string, so `name: 503` and a key called `on` stay what they are.
LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_KEY = re.compile(r"""(["']?)(\w[\w.-]*+)\1[^\S\r\n]*+:(?!//)""")
OUR_KEY = re.compile(r"(?im)^[ \t]*+(?:name|description)[ \t]*:")
_BLOCK_MARK = re.compile(r"[|>][+\-\d]{0,2}")
_BRACKETS = re.compile(rf"(?:[\[{{]\s*+){{{_MAX_DEPTH + 1}}}")
_QUOTES = ('""', "''", "“”", "‘’")
_ODD_BREAKS = str.maketrans("\x85\u2028\u2029", "   ")  # YAML counts these as line ends; editors do not
# Starts with a letter, so it is no number or date in any version of YAML.
_PLAIN = re.compile(r"[^\W\d_](?:(?!: |:$| #| $|---).)*")
_TOML_FENCE = r"\+\+\+[ \t]*+(?:\r\n|\r|\n|\Z)"
_TOML = re.compile(rf"(\s*+{_TOML_FENCE})(.{{0,{MAX_HEADER_CHARS}}}?)((?<=[\r\n]){_TOML_FENCE})", re.S)
_KEYWORDS = {"y", "n", "yes", "no", "on", "off", "true", "false", "null"}


@dataclass(frozen=True, slots=True)
class HeaderEntry:
    """A top-level key, on `Header.lines[start:stop]`."""

    key: str
    value: Value
    start: int
    stop: int
    lenient: bool = False  # YAML would reject it, or read something else


@dataclass(frozen=True, slots=True)
class Header:
    """A skill file in its parts. `opening`, `lines`, `closing` and `body`, joined, are its text exactly."""

    body: str
    opening: str = ""
    lines: tuple[str, ...] = ()
    closing: str = ""
    entries: tuple[HeaderEntry, ...] = ()
    problems: tuple[Problem, ...] = ()

    @property
    def fields(self) -> dict[str, Value]:
        return {entry.key: entry.value for entry in self.entries}

    @property
    def is_toml(self) -> bool:
        return self.closing.startswith("+++")

    def entry(self, key: str) -> HeaderEntry | None:
        """The last entry with that key, as in YAML; failing that, one in another letter case."""
        found = [entry for entry in self.entries if entry.key.lower() == key]
        return max(reversed(found), key=lambda entry: entry.key == key, default=None)

    def text_of(self, key: str) -> str:
        entry = self.entry(key)
        return as_text(entry.value).strip() if entry else ""

    def line_of(self, entry: HeaderEntry | None) -> int | None:
        return len(split_lines(self.opening)) + entry.start + 1 if entry else None


class HeaderHandler(YAMLHandler):
    """Our YAML reader and writer. It is called directly: `frontmatter.loads` strips text and changes line endings."""

    # The library's own boundary swallows blank lines, and knows neither `...` nor a lone carriage return.
    FM_BOUNDARY = re.compile(r"(?:\A\s*+---|(?<=[\r\n])(?:-{3,}+|\.\.\.))[^\S\r\n]*+(?:\r\n|\r|\n|\Z)")

    def load(self, fm: str, **kwargs: object) -> list[HeaderEntry]:  # type: ignore[override]
        """The entries, with their lines, which an edit needs. `#oncall` and `503` stay text."""
        lines = [line.rstrip("\r\n").translate(_ODD_BREAKS) for line in split_lines(fm)]
        anchors: set[str] = set()
        if (whole := _strict(lines, 0, len(lines), anchors)) is not None:
            return whole
        # Key by key, so that one bad value does not spoil the others.
        indent = next((len(line) - len(line.lstrip()) for line in lines if _KEY.match(line.lstrip())), 0)
        lines = [line[min(indent, len(line) - len(line.lstrip())) :] for line in lines]
        spans = pairwise([*(at for at, line in enumerate(lines) if _KEY.match(line)), len(lines)])
        return [entry for span in spans for entry in _strict(lines, *span, anchors) or [_as_written(lines, *span)]]

    def export(self, metadata: dict[str, object], **kwargs: object) -> str:
        """The YAML, a line a key, in order. The library would sort, fold, and leave `1e3` or `y` bare to be misread."""
        return "\n".join(f"{written(key)}: {written(value)}" for key, value in metadata.items())


_HANDLER = HeaderHandler()


def entries_in(source: str) -> list[HeaderEntry]:
    """The entries on the indented lines under one key."""
    return _HANDLER.load(source)


def read_header(text: str) -> Header:
    if toml := _TOML.match(text):
        return _toml_header(text, toml)
    found = _HANDLER.FM_BOUNDARY.match(text)
    if not found or not (opening := found[0]).endswith(("\r", "\n")):
        return Header(text)
    try:
        source, body = _HANDLER.split(text)
    except ValueError:
        source, body = text[len(opening) :], ""
    closing = text[len(opening) + len(source) : len(text) - len(body)]
    first = next((line.strip() for line in split_lines(source[:MAX_HEADER_CHARS]) if not _is_blank(line)), None)
    if first is not None and not (_KEY.match(first.lstrip("{ ")) or (closing and OUR_KEY.search(source))):
        return Header(text)  # a Markdown rule
    if not closing:
        raise UnusableError("header", "The header is never closed. Add a line with only --- after its last key.", 1)
    if len(source) > MAX_HEADER_CHARS:
        raise UnusableError("header", f"The header is longer than {MAX_HEADER_CHARS:,} characters.", 1)
    if _BRACKETS.search(source):  # libyaml would give up on these before we could count them
        raise UnusableError("header", f"{_TOO_DEEP}.", 1)
    header = Header(body, opening, tuple(split_lines(source)), closing, tuple(_HANDLER.load(source)))
    return replace(header, problems=tuple(islice(_problems(header), _MAX_WARNINGS)))


def new_header(values: Mapping[str, object], ending: str = "\n") -> str:
    """A header with these values, between its fences. The caller adds the body, which the library would strip."""
    post = frontmatter.Post("", _HANDLER)
    post.metadata.update(values)  # as arguments, keys called `content` or `handler` would clash
    return (frontmatter.dumps(post) + "\n").replace("\n", ending)


def with_fields(header: Header, values: Mapping[str, Value], ending: str, *, mend: bool = True) -> str:
    """The header's text with these values. `mend` also quotes what YAML could not read, and drops repeated keys."""
    if not header.opening:
        return new_header(values, ending)
    if header.is_toml:  # no coding CLI reads one
        others = {key: value for key, value in header.fields.items() if key.lower() not in values}
        return new_header({**values, **others}, ending)
    lines, wanted, added = list(header.lines), header.fields, {}

    def put(entry: HeaderEntry, text: str) -> None:
        lines[entry.start : entry.stop] = [text] + [""] * (entry.stop - entry.start - 1)  # the others keep their places

    for key, value in values.items():
        if entry := header.entry(key.lower()):
            del wanted[entry.key]
        wanted[key] = value
        if entry is None:
            added[key] = value
        elif (entry.key, entry.value, entry.lenient) != (key, value, False):
            put(entry, _HANDLER.export({key: value}) + ending)
    last = {entry.key: entry for entry in header.entries}
    for entry in header.entries if mend else ():
        if entry is not last[entry.key]:
            put(entry, "")
        elif entry.lenient and entry.key in wanted and entry.key not in values:
            put(entry, _HANDLER.export({entry.key: entry.value}) + ending)
    at = name.stop if (name := header.entry("name")) else 0
    lines[at:at] = [_HANDLER.export({key: value}) + ending for key, value in added.items()]
    source = "".join(lines)
    text = f"---{ending}{source}---{ending}" if mend else header.opening + source + header.closing
    with suppress(UnusableError, yaml.YAMLError):
        if read_header(text).fields == wanted:
            if mend:
                yaml.compose(source, Loader=yaml.BaseLoader)
            return text
    return new_header(wanted, ending)  # a layout that cannot be edited by the line, such as `{name: a, description: b}`


def _toml_header(text: str, found: re.Match[str]) -> Header:
    """A header between `+++`, as Hugo writes it. Its entries have no lines of their own."""
    opening, source, closing = found.groups()
    if len(source) > _MAX_TOML_CHARS:
        raise UnusableError("header", f"The header between +++ is longer than {_MAX_TOML_CHARS:,} characters.", 1)
    try:
        values = {key: _from_toml(value, 1) for key, value in tomllib.loads(re.sub(r"\r\n?", "\n", source)).items()}
    except (ValueError, RecursionError) as error:
        message = f"The header between +++ is not valid TOML, so it is read as text: {str(error)[:200]}."
        return Header(text, problems=(Problem("warning", "header", 1, message),))
    entries = tuple(HeaderEntry(key, value, 0, 0) for key, value in values.items())
    return Header(text[found.end() :], opening, tuple(split_lines(source)), closing, entries)


def _from_toml(value: object, depth: int) -> Value:
    if depth > _MAX_DEPTH:
        raise ValueError(_TOO_DEEP)
    if isinstance(value, dict):
        return {key: _from_toml(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list):
        return [_from_toml(item, depth + 1) for item in value]
    return str(value).lower() if isinstance(value, bool) else str(value)


def written(value: object) -> str:
    if value is True:
        return "true"
    if isinstance(value, str) and value.isprintable() and _PLAIN.fullmatch(value) and value.lower() not in _KEYWORDS:
        return value
    return yaml.safe_dump(value, default_style='"', default_flow_style=True, allow_unicode=True, width=2**30).strip()


def _strict(lines: list[str], start: int, stop: int, anchors: set[str]) -> list[HeaderEntry] | None:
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
        entry = HeaderEntry(as_text(name), value, first_line, last_line + bool(column))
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
            raise UnusableError("header", f"{_TOO_DEEP}.", 1)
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


def _is_misread(entry: HeaderEntry, event: yaml.Event, rest: str) -> bool:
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


def _as_written(lines: list[str], start: int, stop: int) -> HeaderEntry:
    while stop > start + 1 and _is_blank(lines[stop - 1]):
        stop -= 1
    key, _, first = lines[start].partition(":")
    first = first.strip()
    rest = [line.strip() for line in lines[start + 1 : stop] if line.strip()]
    inner = "\n".join(lines[start + 1 : stop])
    if key == "metadata" and not first and inner[:1].isspace() and inner.count("metadata:") < _MAX_DEPTH:
        # `owner: @payments` is not YAML, and must not cost the skill its other metadata.
        facts: Value = {entry.key: entry.value for entry in entries_in(inner)}
        return HeaderEntry(key, facts or " ".join(rest), start, stop, lenient=True)
    if _BLOCK_MARK.fullmatch(first):
        text = ("\n" if first[0] == "|" else " ").join(rest)
    else:
        text = " ".join([first, *rest]).strip()
        if len(text) > 1 and text[0] + text[-1] in _QUOTES:
            text = text[1:-1]
    return HeaderEntry(key.strip().strip("\"'"), text, start, stop, lenient=True)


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
