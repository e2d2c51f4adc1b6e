"""Makes a skill of a plain Markdown runbook."""

import re
from pathlib import PurePath

from skills_store.document import FILE_NAME, decode, parse
from skills_store.header import read_header
from skills_store.header_writing import line_ending, with_fields
from skills_store.names import name_from_folder, name_from_title
from skills_store.problems import UnusableError
from skills_store.prose import title

SUFFIXES = (".md", ".markdown", ".mdx", ".txt")
_SAYS_NOTHING = {"skill", "readme", "index", "runbook", "playbook", "untitled"}
_PAGE_ID = re.compile(r" [0-9a-f]{32}$")  # Notion ends the names of exported files with one


def from_upload(filename: str, raw: bytes) -> tuple[str, bytes]:
    """The name and the skill file for a file that comes without its folder."""
    path = PurePath(PurePath(filename.replace("\\", "/")).name)
    if path.suffix.lower() not in SUFFIXES:
        raise UnusableError("kind", "Only a Markdown or text file (.md, .txt) can become a skill.")
    name = runbook_name(path, raw)
    return name, raw if path.name.lower() == FILE_NAME.lower() else as_skill(raw, name)


def runbook_name(path: PurePath, raw: bytes) -> str:
    """From its header, else its file; a file called `README` or the like goes by its folder or its title."""
    header = read_header(decode(raw))
    if given := header.text_of("name"):
        return name_from_folder(given)
    choices = (path.stem, path.parent.name, header.text_of("title"), title(header.body))
    names = (name_from_title(_PAGE_ID.sub("", choice)) for choice in choices if choice)
    return next((name for name in names if name not in _SAYS_NOTHING), name_from_title(path.stem))


def as_skill(raw: bytes, name: str) -> bytes:
    """The runbook under a header with a name and a description. One that has both already is left as it is."""
    text = decode(raw)
    header = read_header(text)
    if header.text_of("name") and header.text_of("description"):
        return raw
    ending = line_ending(text)
    head = with_fields(header, {"name": name, "description": parse(text).description}, ending)
    return (head + ("" if header.opening else ending) + header.body).encode()
