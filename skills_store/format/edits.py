"""The next bytes of a skill file: written whole, patched or renamed."""

import codecs
import difflib
import heapq
import re
from dataclasses import replace
from itertools import islice

from skills_store.format.document import MAX_FILE_BYTES, decode
from skills_store.format.header import (
    OUR_KEY,
    Header,
    Value,
    line_ending,
    read_header,
    split_lines,
    with_fields,
    written,
)
from skills_store.guard import mask
from skills_store.names import check_name
from skills_store.problems import UnusableError

_BREAK = re.compile(r"\r\n|\r|\n")
_PLACES_SHOWN = 10
_QUOTED_CHARS = 200


def compose(name: str, description: str, content: str, previous: bytes | None = None) -> bytes:
    """A whole file. The other keys, comments and line ending of `previous` are kept."""
    check_name(name)
    encode(description + content, None)
    description = checked_description(description)
    header, ending = _header_of(previous)
    brought = _own_header(content.removeprefix("\ufeff"))
    checked_text(brought.body)
    values: dict[str, Value] = {"name": name, "description": description}
    if header.text_of("description") == description and (kept := header.entry("description")):
        values["description"] = kept.value  # as it was written, folded or not
    body = _BREAK.sub(ending, brought.body).strip("\r\n")
    is_untouched = header.opening and body == header.body.strip("\r\n")
    body = header.body if is_untouched else ending + body + ending
    if header.opening:
        values |= {key: value for key, value in brought.fields.items() if key.lower() not in values}
    else:
        header = replace(brought, lines=tuple(_BREAK.sub(ending, line) for line in brought.lines))
    return encode(with_fields(header, values, ending) + body, previous)


def checked_description(description: str) -> str:
    if not description.strip():
        raise UnusableError("description", "Give a description: one line that says what the skill is for, and when.")
    return _BREAK.sub("\n", description.strip())


def checked_text(body: str) -> str:
    if not body.strip():
        raise UnusableError("empty", "Give the skill's text as content. To remove a skill, delete it.")
    return body


def patch(raw: bytes, old: str, new: str, *, replace_all: bool = False) -> bytes:
    """An exact, literal replacement. A line feed stands for the file's own line ending."""
    if not old:
        raise UnusableError("patch", "old_text is empty. Read the skill, and retry with the exact text to replace.")
    text = decode(raw)
    places = _places(text, old, overlapping=not replace_all)
    if not places:
        hint = _nearest_line(text, old)
        raise UnusableError("patch", f"old_text is not in the skill.{hint} Read the skill, and copy the text exactly.")
    if len(places) > 1 and not replace_all:
        raise UnusableError("ambiguous", _ambiguous(text, places))
    new = _BREAK.sub(line_ending(text), new)
    if len(text) + sum(len(new) - (stop - start) for start, stop in places) > MAX_FILE_BYTES:
        raise UnusableError("size", f"The file would pass the limit of {MAX_FILE_BYTES:,} bytes. Split the skill up.")
    starts = [0, *(stop for _, stop in places)]
    stops = [*(start for start, _ in places), len(text)]
    patched = new.join(text[start:stop] for start, stop in zip(starts, stops, strict=True))
    encode(patched, None)
    return encode(_with_sound_header(patched, _header_of(raw)[0]), raw)


def rename(raw: bytes, name: str) -> bytes:
    """Changes the header's name, if it gives one."""
    check_name(name)
    text = decode(raw)
    header = read_header(text)
    if (entry := header.entry("name")) is None:
        return raw
    if isinstance(entry.value, str) and entry.value and written(name) == name:  # so it needs no quotes
        # The value alone, which keeps its quotes and a comment beside it.
        key, colon, rest = "".join(header.lines[entry.start : entry.stop]).partition(":")
        lines = (
            *header.lines[: entry.start],
            key,
            colon,
            rest.replace(entry.value, name, 1),
            *header.lines[entry.stop :],
        )
        edited = "".join((header.opening, *lines, header.closing, header.body))
        if read_header(edited).fields == header.fields | {entry.key: name}:
            return encode(edited, raw)
    return encode(with_fields(header, {"name": name}, line_ending(text), mend=False) + header.body, raw)


def _header_of(raw: bytes | None) -> tuple[Header, str]:
    """A file that is broken has nothing to keep, and can be written over."""
    try:
        text = decode(raw or b"")
        return read_header(text), line_ending(text)
    except UnusableError:
        return Header(""), "\n"


def _own_header(content: str) -> Header:
    """Content may as well open with a rule or a YAML document, which is text like any other."""
    if not OUR_KEY.search(content) or "\n---" not in content.lstrip():
        return Header(content)
    header = read_header(content)
    return header if header.entry("name") or header.entry("description") else Header(content)


def _places(text: str, old: str, *, overlapping: bool) -> list[tuple[int, int]]:
    """Where `old` stands in the text, whichever way its lines end."""
    flat, old = _BREAK.sub("\n", text), _BREAK.sub("\n", old)
    offsets = (
        [*(found.start() for found in re.finditer(r"(?s)\r\n|.", text)), len(text)]
        if "\r" in text
        else range(len(text) + 1)
    )
    places = []
    at = flat.find(old)
    while at >= 0:
        places.append((offsets[at], offsets[at + len(old)]))
        # One overlap is enough to show that the place is ambiguous.
        at = flat.find(old, at + (1 if overlapping and len(places) == 1 else len(old)))
    return places


def _ambiguous(text: str, places: list[tuple[int, int]]) -> str:
    numbers = dict.fromkeys(len(_BREAK.findall(text, 0, start)) + 1 for start, _ in places[:_PLACES_SHOWN])
    lines = ", ".join(map(str, numbers)) + (", …" if len(places) > _PLACES_SHOWN else "")
    return (
        f"old_text occurs {len(places):,} times (line{'s' * (len(numbers) > 1)} {lines}). "
        "Include more of the text around it, or set replace_all."
    )


def _nearest_line(text: str, old: str) -> str:
    """Shows the file's line that is most like the first line of `old` that the file lacks."""
    wanted = [line for line in _BREAK.split(old) if line.strip()]
    missing = next((line for line in islice(wanted, 200) if line not in text), None)
    if missing is None:
        return " Its lines are there, but with other spacing or in another order." if wanted else ""
    missing = missing.strip()[:_QUOTED_CHARS]
    lines = [line.rstrip("\r\n") for line in split_lines(text)]
    triples = {missing[at : at + 3].lower() for at in range(0, len(missing), 1 + len(missing) // 30)}
    first_at = {line: at for at, line in reversed(list(enumerate(lines)))}
    shortlist = heapq.nlargest(20, first_at, key=lambda line: sum(map(line.lower().__contains__, triples)))

    def likeness(line: str) -> tuple[int, int]:
        blocks = difflib.SequenceMatcher(None, missing, line[:1000], autojunk=False).get_matching_blocks()
        return sum(block.size for block in blocks if block.size > 1), -len(line)

    best = max(shortlist, key=likeness, default="")
    if likeness(best)[0] < len(missing) / 2:
        return ""
    return f" The nearest text is on line {first_at[best] + 1}: “{mask(best[:1000])[: 2 * _QUOTED_CHARS]}”."


def _with_sound_header(text: str, before: Header) -> str:
    after = read_header(text)
    # With its closing line gone, a header would run on to the first rule in the text.
    runs_on = after.lines != before.lines and before.body.endswith(
        "".join(after.lines[-2:]) + after.closing + after.body
    )
    if before.opening and (runs_on or not after.opening):
        raise UnusableError("header", "The patch would break the header. Leave its --- lines as they are.")
    if before.text_of("name") != after.text_of("name"):
        raise UnusableError(
            "name", "A patch cannot change the skill's name. Include more text, so that the name line is left alone."
        )
    if before.text_of("description") and not after.text_of("description"):
        raise UnusableError("description", "The patch would remove the description. Replace it with another instead.")
    was_lenient = {entry.key: entry.value for entry in before.entries if entry.lenient}
    spoilt = {
        entry.key: entry.value for entry in after.entries if entry.lenient and was_lenient.get(entry.key) != entry.value
    }
    # We never write a value that another reader would reject or cut.
    return with_fields(after, spoilt, line_ending(text), mend=False) + after.body if spoilt else text


def encode(text: str, previous: bytes | None) -> bytes:
    mark = codecs.BOM_UTF8 if previous and previous.startswith(codecs.BOM_UTF8) else b""
    try:
        return mark + text.encode()
    except UnicodeEncodeError as error:
        raise UnusableError("encoding", "The text holds half of a Unicode character. Write it again.") from error
