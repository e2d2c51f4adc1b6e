"""Makes a skill of a plain Markdown runbook."""

import re
from pathlib import PurePath
from unicodedata import normalize

from skills_store.format.description import first_heading, is_made_up
from skills_store.format.document import decode, parse
from skills_store.format.header import Header, read_header, with_fields
from skills_store.format.sameness import normalized
from skills_store.imports.formats import HTML, format_of, stem_of
from skills_store.lines import line_ending
from skills_store.names import Spellings, keeps_letters, spellings_of_name, spellings_of_title

_GENERIC_NAMES = {"skill", "readme", "index", "runbook", "playbook", "untitled"}
# Notion and Confluence end the names of exported files with the page's id.
_PAGE_ID = re.compile(r" [0-9a-f]{32}$")
_HTML_PAGE_ID = re.compile(r"(?:^|_)\d{5,}$")


def with_header_of(previous: bytes, skill: bytes, source: bytes) -> bytes:
    """The `skill` that was made of an upload's `source`, under the previous header if that gave no description."""
    given, text = read_header(decode(source)), decode(skill)
    old, new = read_header(decode(previous)), read_header(text)
    if given.text_of("description") or not old.opening:
        return skill
    description = old.text_of("description")
    if not description or is_made_up(old):
        description = parse(text).description
    wanted = {key: value for key, value in new.fields.items() if key.lower() != "description"}
    wanted |= {} if description == old.text_of("description") else {"description": description}
    ending = line_ending(decode(previous))
    return (with_fields(old, wanted, ending) + ("" if new.opening else ending) + new.body).encode()


def runbook_names(path: PurePath, raw: bytes) -> Spellings:
    """A runbook's name, from its header or else its file. A `README` or the like goes by its folder or its title."""
    header = read_header(decode(raw))
    if given := header.text_of("name"):
        return spellings_of_name(given)
    stem = _stem(path)
    choices = (stem, without_page_id(path.parent.name) if stem else "", header.text_of("title"), first_heading(header))
    names = (spellings_of_title(choice) for choice in choices if choice)
    own = next((each for each in names if each.name not in _GENERIC_NAMES), spellings_of_title(stem or stem_of(path)))
    # A skill from `x.html.md` may be called `x-html`.
    return Spellings((*own, *spellings_of_title(path.stem))) if path.stem.lower().endswith(".html") else own


def without_page_id(title: str) -> str:
    return _PAGE_ID.sub("", title)


def as_skill(raw: bytes, name: str, path: PurePath) -> bytes:
    """The runbook under a header with a name and a description. One that has both already is left as it is."""
    text = decode(raw)
    header = read_header(text)
    if header.text_of("name") and header.text_of("description") and not header.is_toml:
        return raw
    ending, values = line_ending(text), {"name": name, "description": parse(text).description}
    if lost := _lost_title(path, header):
        values["title"] = lost
        values["description"] = header.text_of("description") or f"{lost}: {values['description']}"
    return (with_fields(header, values, ending) + ("" if header.opening else ending) + header.body).encode()


def is_made_from(earlier: bytes, source: bytes, skill: bytes) -> bool:
    """Whether the `earlier` skill is what `source` gives now, which is `skill`, but for a made-up description."""
    old, given, new = (read_header(decode(normalized(each))) for each in (earlier, source, skill))
    made = {"description": ""}
    return not given.text_of("description") and (old.body, old.fields | made) == (new.body, new.fields | made)


def _stem(path: PurePath) -> str:
    stem = without_page_id(normalize("NFC", stem_of(path)))
    return _HTML_PAGE_ID.sub("", stem) if format_of(path) in HTML else stem


def _lost_title(path: PurePath, header: Header) -> str:
    """The file's name, if a skill's name cannot hold its letters and the text does not repeat it."""
    stem = _stem(path)
    if stem.isascii() or not stem.isprintable() or header.entry("title") or keeps_letters(stem):
        return ""
    return "" if stem.casefold() in first_heading(header).casefold() else stem
