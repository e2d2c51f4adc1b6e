"""Makes a skill of a plain Markdown runbook."""

import re
from collections.abc import Container
from pathlib import PurePath
from unicodedata import normalize

from skills_store.disk.pointers import check_not_pointer
from skills_store.format.document import FILE_NAME, decode, parse
from skills_store.format.header import Header, read_header, with_fields
from skills_store.format.prose import summary, title
from skills_store.lines import line_ending
from skills_store.markdown.pictures import without_pictures
from skills_store.names import Spellings, keeps_letters, spellings_of_name, spellings_of_title
from skills_store.problems import UnusableError

SUFFIXES = (".md", ".markdown", ".mdx", ".txt")
HTML_SUFFIXES = (".html", ".htm")
ONLY_TEXT = "Only a Markdown or text file (.md, .txt) can become a skill."
_GENERIC_NAMES = {"skill", "readme", "index", "runbook", "playbook", "untitled"}
# Notion and Confluence end the names of exported files with the page's id.
_PAGE_ID = re.compile(r" [0-9a-f]{32}$")
_HTML_PAGE_ID = re.compile(r"(?:^|_)\d{5,}$")


def from_upload(filename: str, raw: bytes, existing: Container[str] = ()) -> tuple[str, bytes]:
    """The name and the skill file for a file that comes without its folder. It may be one of the `existing`."""
    path = PurePath(PurePath(filename.replace("\\", "/")).name)
    if path.suffix.lower() not in SUFFIXES:
        raise UnusableError("kind", ONLY_TEXT)
    check_not_pointer(raw)
    is_skill = path.name.lower() == FILE_NAME.lower()
    raw = raw if is_skill else without_pictures(raw)
    name = runbook_names(path, raw).among(existing)
    return name, raw if is_skill else as_skill(raw, name, path)


def with_header_of(previous: bytes, skill: bytes, uploaded: bytes) -> bytes:
    """The `skill` that was made of `uploaded`, under the previous header if the upload gave no description."""
    given, text = read_header(decode(without_pictures(uploaded))), decode(skill)
    old, new = read_header(decode(previous)), read_header(text)
    if given.text_of("description") or not old.opening:
        return skill
    description = old.text_of("description")
    if not description or is_taken_from_text(old):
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
    choices = (stem, without_page_id(path.parent.name) if stem else "", header.text_of("title"), title(header.body))
    names = (spellings_of_title(choice) for choice in choices if choice)
    return next((each for each in names if each.name not in _GENERIC_NAMES), spellings_of_title(stem or path.stem))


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


def is_taken_from_text(header: Header) -> bool:
    """Whether its description is what `as_skill` would make of its text, and so no one's own words."""
    made, given = summary(header.body) or header.text_of("title"), header.text_of("title")
    return header.text_of("description") in (made, f"{given}: {made}")


def _stem(path: PurePath) -> str:
    stem = without_page_id(normalize("NFC", path.stem))
    return _HTML_PAGE_ID.sub("", stem) if path.suffix.lower() in HTML_SUFFIXES else stem


def _lost_title(path: PurePath, header: Header) -> str:
    """The file's name, if a skill's name cannot hold its letters and the text does not repeat it."""
    stem = _stem(path)
    if stem.isascii() or not stem.isprintable() or header.entry("title") or keeps_letters(stem):
        return ""
    return "" if stem.casefold() in title(header.body).casefold() else stem
