"""A file that replaces a skill keeps the metadata that it does not set, which people may have added in a form."""

from collections.abc import Collection
from textwrap import dedent

from skills_store.format.document import decode
from skills_store.format.edits import encode
from skills_store.format.header import Header, entries_in, read_header
from skills_store.format.metadata import header_with_metadata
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
    wanted = {key: had[key] for key in had if key in kept or key in given} | given
    return encode(header_with_metadata(new, wanted, _lines_of(old, kept), line_ending(text)) + new.body, raw)


def _lines_of(header: Header, keys: Collection[str]) -> dict[str, str]:
    """The lines of each of those keys under `metadata`, as they were written but without their indentation."""
    entry = header.entry("metadata")
    lines = [line.rstrip("\r\n") + "\n" for line in header.lines[entry.start + 1 : entry.stop]] if entry else []
    found = (each for each in entries_in("".join(lines)) if each.key in keys)
    return {each.key: dedent("".join(lines[each.start : each.stop])) for each in found}
