"""Makes a skill of a plain Markdown runbook."""

import re
from pathlib import PurePath

from skills_store.document import FILE_NAME, decode, parse
from skills_store.header import line_ending, read_header, with_fields
from skills_store.names import name_from_folder, name_from_title
from skills_store.problems import UnusableError
from skills_store.prose import summary, title

SUFFIXES = (".md", ".markdown", ".mdx", ".txt")
ONLY_TEXT = "Only a Markdown or text file (.md, .txt) can become a skill."
_GENERIC_NAMES = {"skill", "readme", "index", "runbook", "playbook", "untitled"}
_PAGE_ID = re.compile(r" [0-9a-f]{32}$")  # Notion ends the names of exported files with one


def from_upload(filename: str, raw: bytes) -> tuple[str, bytes]:
    """The name and the skill file for a file that comes without its folder."""
    path = PurePath(PurePath(filename.replace("\\", "/")).name)
    if path.suffix.lower() not in SUFFIXES:
        raise UnusableError("kind", ONLY_TEXT)
    name = runbook_name(path, raw)
    return name, raw if path.name.lower() == FILE_NAME.lower() else as_skill(raw, name)


def with_header_of(previous: bytes, skill: bytes, uploaded: bytes) -> bytes:
    """`skill` was made of `uploaded`. If that gave no description, what people had set in the old header stays."""
    given, text = read_header(decode(uploaded)), decode(skill)
    old, new = read_header(decode(previous)), read_header(text)
    if given.text_of("description") or not old.opening:
        return skill
    description = old.text_of("description")
    if description in ("", summary(old.body)):  # it was only taken from the old text
        description = parse(text).description
    wanted = {key: value for key, value in new.fields.items() if key.lower() != "description"}
    wanted |= {} if description == old.text_of("description") else {"description": description}
    ending = line_ending(decode(previous))
    return (with_fields(old, wanted, ending) + ("" if new.opening else ending) + new.body).encode()


def runbook_name(path: PurePath, raw: bytes) -> str:
    """From its header, else its file; a file called `README` or the like goes by its folder or its title."""
    header = read_header(decode(raw))
    if given := header.text_of("name"):
        return name_from_folder(given)
    choices = (path.stem, path.parent.name, header.text_of("title"), title(header.body))
    names = (name_from_title(_PAGE_ID.sub("", choice)) for choice in choices if choice)
    return next((name for name in names if name not in _GENERIC_NAMES), name_from_title(path.stem))


def as_skill(raw: bytes, name: str) -> bytes:
    """The runbook under a header with a name and a description. One that has both already is left as it is."""
    text = decode(raw)
    header = read_header(text)
    if header.text_of("name") and header.text_of("description"):
        return raw
    ending = line_ending(text)
    head = with_fields(header, {"name": name, "description": parse(text).description}, ending)
    return (head + ("" if header.opening else ending) + header.body).encode()
