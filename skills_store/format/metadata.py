"""The team's own facts about a skill, under `metadata` in its header: read, and written with the rest left as it is.

A site's own keys for the owner and the review count where `metadata` does not have ours.
"""

import re
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from textwrap import indent

from skills_store.format.document import decode, parse
from skills_store.format.edits import encode
from skills_store.format.header import Header, Value, as_text, entries_in, read_header, with_fields, written
from skills_store.guard import mask
from skills_store.lines import line_ending
from skills_store.problems import Problem, UnusableError

OWNER, REVIEW_DAYS, FINDS = "owner", "review_days", "finds"
BAD_DAYS = "review_days is a number of days, such as 90."
LAST_REVIEWED_ON, REVIEW_IN, OWNER_SLACK = "last_reviewed_on", "review_in", "owner_slack"

_DAYS = re.compile(r"(\d{1,5}(?:\.\d{1,9})?) ?(?:d|days?)?", re.IGNORECASE)
_UNITS = {"day": 1, "week": 7, "month": 365 / 12, "year": 365}
_PERIOD = re.compile(rf"(\d{{1,3}}(?:\.\d{{1,3}})?)\s*({'|'.join(_UNITS)})s?", re.IGNORECASE | re.ASCII)
_DATE = re.compile(r"(\d{4})[-/](\d\d?)[-/](\d\d?)(?:[T ]\d.*)?")
_AHEAD_S = 86_400  # of UTC, that someone's today may be


def value_in(fields: Mapping[str, Value], key: str) -> str:
    """The value under `metadata`, even an empty one, or else what the site's key for it says."""
    metadata = fields.get("metadata")
    return as_text(metadata[key]).strip() if isinstance(metadata, dict) and key in metadata else _sites(fields, key)


def _sites(fields: Mapping[str, Value], key: str) -> str:
    if key == REVIEW_DAYS and (period := _PERIOD.fullmatch(_text(fields, REVIEW_IN))):
        return str(round(float(period[1]) * _UNITS[period[2].lower()]))
    return _text(fields, OWNER_SLACK) if key == OWNER else ""


def _text(fields: Mapping[str, Value], key: str) -> str:
    return " ".join(as_text(fields.get(key, "")).split())


def reviewed_at(fields: Mapping[str, Value]) -> float | None:
    """When the header says that the page was last reviewed, or None. A day that is still to come is a slip."""
    with suppress(ValueError):
        if found := _DATE.fullmatch(_text(fields, LAST_REVIEWED_ON)):
            at = datetime(int(found[1]), int(found[2]), int(found[3]), tzinfo=UTC).timestamp()
            return at if at < time.time() + _AHEAD_S else None
    return None


def days_of(text: str) -> float | None:
    """The number of days that the text gives, or None. Zero, like no text at all, asks for no review."""
    found = _DAYS.fullmatch(text or "0")
    return float(found[1]) if found else None


def review_days(fields: Mapping[str, Value]) -> float:
    return days_of(value_in(fields, REVIEW_DAYS)) or 0


def metadata_problems(fields: Mapping[str, Value]) -> Iterator[Problem]:
    if days_of(value_in(fields, REVIEW_DAYS)) is None:
        yield Problem("warning", REVIEW_DAYS, None, f"{BAD_DAYS} As it stands, no review falls due.")
    for key, is_read, wanted in (
        (REVIEW_IN, _sites(fields, REVIEW_DAYS), "a number of days, weeks, months or years, such as 6 months"),
        (LAST_REVIEWED_ON, reviewed_at(fields) is not None, "a day that has come, such as 2025-07-31"),
    ):
        if not is_read and (value := _text(fields, key)):
            yield Problem("warning", key, None, f"{key} is {wanted}. “{mask(value)[:60]}” is not, so it is ignored.")


def with_metadata(raw: bytes, name: str, values: Mapping[str, str]) -> bytes:
    """The file with these values under `metadata`. An empty value removes its key, unless a site's would then count."""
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
    removed = {key for key, value in values.items() if not (value or _sites(header.fields, key))}
    wanted = {key: value for key, value in {**had, **values}.items() if key not in removed}
    lines = {key: "" if key in removed else _as_lines(key, value) for key, value in values.items()}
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
    return f"{key}: {written(value)}\n"
