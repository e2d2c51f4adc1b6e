"""The team's own facts about a skill, under `metadata` in its header: read, and written with the rest left as it is."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from textwrap import indent

from skills_store.format.document import decode, parse
from skills_store.format.edits import encode
from skills_store.format.header import Header, Value, as_text, entries_in, read_header, with_fields, written
from skills_store.lines import line_ending
from skills_store.problems import Problem, UnusableError

OWNER, REVIEW_DAYS, FINDS = "owner", "review_days", "finds"
BAD_DAYS = "review_days is a number of days, such as 90."

_DAYS = re.compile(r"(\d{1,5}(?:\.\d{1,9})?) ?(?:d|days?)?", re.IGNORECASE)


def value_in(fields: Mapping[str, Value], key: str) -> str:
    metadata = fields.get("metadata")
    return as_text(metadata.get(key, "")).strip() if isinstance(metadata, dict) else ""


def days_of(text: str) -> float | None:
    """The number of days that the text gives, or None. Zero, like no text at all, asks for no review."""
    found = _DAYS.fullmatch(text or "0")
    return float(found[1]) if found else None


def review_days(fields: Mapping[str, Value]) -> float:
    return days_of(value_in(fields, REVIEW_DAYS)) or 0


def metadata_problems(fields: Mapping[str, Value]) -> Iterator[Problem]:
    if days_of(value_in(fields, REVIEW_DAYS)) is None:
        yield Problem("warning", REVIEW_DAYS, None, f"{BAD_DAYS} As it stands, no review falls due.")


def with_metadata(raw: bytes, name: str, values: Mapping[str, str]) -> bytes:
    """The file with these values under `metadata`. An empty value removes its key."""
    if days_of(values.get(REVIEW_DAYS, "")) is None:
        raise UnusableError(REVIEW_DAYS, BAD_DAYS)
    if not values:
        return raw
    text = decode(raw)
    header, ending = read_header(text), line_ending(text)
    if not header.opening or header.is_toml:
        named: dict[str, Value] = {"name": name, "description": parse(text).description}
        header = read_header(with_fields(header, named, ending) + header.body)
    had = header.fields.get("metadata") or {}
    if not isinstance(had, dict):
        raise UnusableError("header", "This skill's `metadata` is not a list of keys. Mend that in its file first.")
    wanted = {key: value for key, value in {**had, **values}.items() if value or key not in values}
    lines = {key: _as_lines(key, value) for key, value in values.items()}
    return encode(header_with_metadata(header, wanted, lines, ending) + header.body, raw)


def header_with_metadata(header: Header, wanted: dict[str, Value], lines: Mapping[str, str], ending: str) -> str:
    """The header's text with `wanted` as its metadata. `lines` has the YAML, unindented, of each key that changes.

    The other lines stay as they are, unless the layout cannot be edited by the line.
    """
    with suppress(UnusableError):
        edited = _by_the_line(header, lines, ending, keep=bool(wanted))
        others = {key: value for key, value in header.fields.items() if key != "metadata"}
        if read_header(edited).fields == others | ({"metadata": wanted} if wanted else {}):
            return edited
    return with_fields(header, {"metadata": wanted}, ending, mend=False)


def _by_the_line(header: Header, changed: Mapping[str, str], ending: str, *, keep: bool) -> str:
    lines = list(header.lines)
    entry = next((each for each in reversed(header.entries) if each.key == "metadata"), None)
    start, stop = (entry.start, entry.stop) if entry else (len(lines), len(lines))
    first, *inner = lines[start:stop] or [f"metadata:{ending}"]
    found = {each.key: each for each in entries_in("".join(inner))}
    margin = next((inner[each.start].removesuffix(inner[each.start].lstrip()) for each in found.values()), "  ")
    for key, source in changed.items():
        text = indent(source, margin).replace("\n", ending)
        if old := found.get(key):
            inner[old.start : old.stop] = [text] + [""] * (old.stop - old.start - 1)  # the others keep their places
        else:
            inner.append(text)
    lines[start:stop] = [first, *inner] if keep else []
    return header.opening + "".join(lines) + header.closing


def _as_lines(key: str, value: str) -> str:
    if value.endswith("\n") and value.replace("\n", "").isprintable():
        return f"{key}: |\n{indent(value, '  ')}"
    return f"{key}: {written(value)}\n" if value else ""
