"""The next bytes of a skill file: written whole, patched or renamed."""

import codecs
import re
from dataclasses import replace
from itertools import islice

from skills_store.format.document import MAX_FILE_BYTES, decode
from skills_store.format.header import OUR_KEY, Header, Value, read_header, with_fields, written
from skills_store.guard import mask
from skills_store.lines import LINE_END, line_ending
from skills_store.names import check_name
from skills_store.phrases import plural
from skills_store.problems import UnusableError

_PLACES_SHOWN = 10
_QUOTED_CHARS = 200
_NEAR = 55  # per cent of its characters that a line shares with the text that was looked for


class PatchError(UnusableError):
    """The text to replace is empty, missing or ambiguous. The message names it as the model's tool does."""

    def __init__(self, rule: str, fault: str) -> None:
        self._fault, self._ambiguous = fault, rule == "ambiguous"
        super().__init__(rule, self.worded("old_text", "set replace_all"))

    def worded(self, old_text: str, replace_all: str | None = None) -> str:
        """The message in a caller's own words for the text, and for replacing it everywhere if it offers that."""
        return f"{old_text} {self._fault}{f', or {replace_all}' if replace_all and self._ambiguous else ''}."


def compose(name: str, description: str, content: str, previous: bytes | None = None) -> bytes:
    """A whole skill file with this name, description and content. The other keys and comments of `previous` stay."""
    check_name(name)
    encode(description + content, None)  # refuses half a character before YAML meets it
    description = checked_description(description)
    header, ending = _header_of(previous)
    brought = _own_header(content.removeprefix("\ufeff"))
    checked_text(brought.body)
    values: dict[str, Value] = {"name": name, "description": description}
    if header.text_of("description") == description and (kept := header.entry("description")):
        values["description"] = kept.value  # as it was written, folded or not
    body = LINE_END.sub(ending, brought.body).strip("\r\n")
    is_untouched = header.opening and body == header.body.strip("\r\n")
    body = header.body if is_untouched else ending + body + ending
    if header.opening:
        values |= {key: value for key, value in brought.fields.items() if key.lower() not in values}
    else:
        header = replace(brought, lines=tuple(LINE_END.sub(ending, line) for line in brought.lines))
    return encode(with_fields(header, values, ending) + body, previous)


def checked_description(description: str) -> str:
    if not description.strip():
        raise UnusableError("description", "Give a description: one line that says what the skill is for, and when.")
    return LINE_END.sub("\n", description.strip())


def checked_text(body: str) -> str:
    if not body.strip():
        raise UnusableError("empty", "Give the skill's text as content. To remove a skill, delete it.")
    return body


def patch(raw: bytes, old: str, new: str, *, replace_all: bool = False) -> bytes:
    """The file with `old` replaced by `new`, literally. A line feed stands for the file's own line ending."""
    if not old:
        raise PatchError("patch", "is empty. Read the skill, and retry with the exact text to replace")
    text = decode(raw)
    places = _places(text, old, overlapping=not replace_all)
    if not places:
        hint = _nearest_line(text, old)
        raise PatchError("patch", f"is not in the skill.{hint} Read the skill, and copy the text exactly")
    if len(places) > 1 and not replace_all:
        raise PatchError("ambiguous", _ambiguous(text, places))
    new = LINE_END.sub(line_ending(text), new)
    if len(text) + sum(len(new) - (stop - start) for start, stop in places) > MAX_FILE_BYTES:
        raise UnusableError("size", f"The file would pass the limit of {MAX_FILE_BYTES:,} bytes. Split the skill up.")
    starts = [0, *(stop for _, stop in places)]
    stops = [*(start for start, _ in places), len(text)]
    patched = new.join(text[start:stop] for start, stop in zip(starts, stops, strict=True))
    encode(patched, None)  # refuses half a character before YAML meets it
    return encode(_with_sound_header(patched, _header_of(raw)[0]), raw)


def rename(raw: bytes, name: str) -> bytes:
    """The file with this name in its header, if its header gives a name."""
    check_name(name)
    text = decode(raw)
    header = read_header(text)
    if (entry := header.entry("name")) is None:
        return raw
    if isinstance(entry.value, str) and entry.value and written(name) == name:  # so it needs no quotes
        # The value alone, which keeps its quotes and a comment beside it.
        key, colon, rest = "".join(header.lines[entry.start : entry.stop]).partition(":")
        above, below = header.lines[: entry.start], header.lines[entry.stop :]
        line = key + colon + rest.replace(entry.value, name, 1)
        edited = "".join((header.opening, *above, line, *below, header.closing, header.body))
        if read_header(edited).fields == header.fields | {entry.key: name}:
            return encode(edited, raw)
    return encode(with_fields(header, {"name": name}, line_ending(text), mend=False) + header.body, raw)


def _header_of(raw: bytes | None) -> tuple[Header, str]:
    """The file's header and line ending. A broken file has an empty header, so that it can be written over."""
    try:
        text = decode(raw or b"")
        return read_header(text), line_ending(text)
    except UnusableError:
        return Header(""), "\n"


def _own_header(content: str) -> Header:
    """The header that the content brings, if it has a name or a description. Any other `---` is a part of the text."""
    if not OUR_KEY.search(content) or "\n---" not in content.lstrip():
        return Header(content)
    header = read_header(content)
    return header if header.entry("name") or header.entry("description") else Header(content)


def _places(text: str, old: str, *, overlapping: bool) -> list[tuple[int, int]]:
    """Where `old` stands in the text, whichever way its lines end."""
    flat, old = LINE_END.sub("\n", text), LINE_END.sub("\n", old)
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
    numbers = dict.fromkeys(len(LINE_END.findall(text, 0, start)) + 1 for start, _ in places[:_PLACES_SHOWN])
    lines = ", ".join(map(str, numbers)) + (", …" if len(places) > _PLACES_SHOWN else "")
    return f"occurs {len(places):,} times ({plural(len(numbers), 'line')} {lines}). Include more of the text around it"


def _nearest_line(text: str, old: str) -> str:
    """A sentence that quotes the file's line that is most like the first line of `old` that the file lacks."""
    from rapidfuzz import fuzz, process  # slow to load, and most commands never need it

    wanted = [line for line in LINE_END.split(old) if line.strip()]
    missing = next((line for line in islice(wanted, 200) if line not in text), None)
    if missing is None:
        return " Its lines are there, but with other spacing or in another order." if wanted else ""
    missing = missing.strip()[:_QUOTED_CHARS]
    lines = [line[:1000] for line in LINE_END.split(text)]
    # Padded, or a short line that is a part of `missing` would match in full.
    padded = {at: line.ljust(len(missing), "\0") for at, line in enumerate(lines) if 3 * len(line) > len(missing)}
    if not (best := process.extractOne(missing, padded, scorer=fuzz.partial_ratio, score_cutoff=_NEAR)):
        return ""
    return f" The nearest text is on line {best[2] + 1}: “{mask(lines[best[2]])[: 2 * _QUOTED_CHARS]}”."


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
