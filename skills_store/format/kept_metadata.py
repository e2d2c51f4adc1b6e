"""A file that replaces a skill keeps the metadata that it does not set, which people may have added in a form."""

from collections.abc import Collection
from contextlib import suppress
from textwrap import dedent, indent

from skills_store.format.document import decode
from skills_store.format.edits import encode
from skills_store.format.header import Header, entries_in, read_header, with_fields
from skills_store.lines import line_ending
from skills_store.problems import UnusableError


def with_metadata_of(previous: bytes | None, raw: bytes, *, besides: bytes = b"") -> bytes:
    """`raw`, with the keys under `metadata` that only `previous` has, and not the file `besides`.

    A key with an empty value counts as set.
    """
    try:
        old, new = read_header(decode(previous or b"")), read_header(text := decode(raw))
        other = read_header(decode(besides)).fields.get("metadata")
    except UnusableError:  # a broken skill has nothing to keep, and a broken file is refused later
        return raw
    had, given = old.fields.get("metadata"), new.fields.get("metadata") or {}
    if not (isinstance(had, dict) and isinstance(given, dict)):
        return raw
    if not (kept := had.keys() - given.keys() - set(other if isinstance(other, dict) else ())):
        return raw
    wanted, ending = {key: had[key] for key in had if key in kept or key in given} | given, line_ending(text)
    with suppress(UnusableError):
        copied = _with_lines(new, _lines_of(old, kept), ending)
        if read_header(copied).fields == new.fields | {"metadata": wanted}:
            return encode(copied + new.body, raw)
    return encode(with_fields(new, {"metadata": wanted}, ending, mend=False) + new.body, raw)


def _under_metadata(header: Header) -> tuple[str, ...]:
    entry = header.entry("metadata")
    return header.lines[entry.start + 1 : entry.stop] if entry else ()


def _lines_of(header: Header, keys: Collection[str]) -> str:
    """The lines of those keys under `metadata`, as they were written but without their indentation."""
    lines = [line.rstrip("\r\n") + "\n" for line in _under_metadata(header)]
    found = (each for each in entries_in("".join(lines)) if each.key in keys)
    return dedent("".join(line for each in found for line in lines[each.start : each.stop]))


def _with_lines(header: Header, lines: str, ending: str) -> str:
    margins = (line.removesuffix(line.lstrip()) for line in _under_metadata(header) if line.strip())
    entry, added = header.entry("metadata"), indent(lines, next(margins, "  "))
    at, added = (entry.stop, added) if entry else (len(header.lines), f"metadata:\n{added}")
    return "".join(
        [header.opening, *header.lines[:at], added.replace("\n", ending), *header.lines[at:], header.closing]
    )
