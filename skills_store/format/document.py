"""From a skill file's bytes to its description and body."""

import hashlib
import os
import re
import stat
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from skills_store.encoding import strict_text
from skills_store.format.description import made_up
from skills_store.format.header import Value, read_header
from skills_store.markdown.outline import Outline
from skills_store.markdown.reading import read
from skills_store.problems import Problem, UnusableError

FILE_NAME = "SKILL.md"
MAX_FILE_BYTES = 1024 * 1024
MAX_DESCRIPTION = 1024

_PREAMBLE = re.compile(r"(?:\s*+(?:<!--.*?-->|#[^\r\n]*+))++", re.DOTALL)  # comments and titles
_PLAIN_HEADER = re.compile(r"---\r?\n(?=name:|description:).{1,4000}?\n---\r?\n", re.DOTALL)
_FACTS = re.compile(r"(?:owner|owner_slack|review_days|review_in|last_reviewed_on|finds|title)\W{0,3}:")


@dataclass(frozen=True, slots=True)
class Document:
    description: str
    body: str
    fields: Mapping[str, Value]
    problems: tuple[Problem, ...]

    def outline(self) -> Outline:
        """Its sections and steps. Blocks for about a millisecond for each 4 kB."""
        title = self.fields.get("title")
        return read(self.body, title if isinstance(title, str) else "")


def digest(raw: bytes) -> str:
    return hashlib.sha256(raw).hexdigest()


def read_file(path: Path) -> bytes:
    """A skill file's bytes. Raises `UnusableError` sooner than wait on a pipe or read an oversized file."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise UnusableError("unreadable", "This is not a regular file.")
        check_size(status.st_size)
        return path.read_bytes()
    except OSError as error:
        raise unreadable(path, error) from error


def unreadable(path: Path, error: OSError) -> UnusableError:
    if os.path.islink(path) and not os.path.exists(path):
        return UnusableError("link", "This link points to nothing, or to itself. Mend or remove it.")
    return UnusableError("unreadable", f"This cannot be read: {error.strerror}.")


def decode(raw: bytes) -> str:
    """The text without a byte-order mark. Line endings are kept."""
    check_size(len(raw))
    return strict_text(raw)


def encodable(text: str) -> str:
    """The text with `?` for each half of a character, which JSON can carry and UTF-8 cannot."""
    try:
        text.encode()
    except UnicodeEncodeError:
        return text.encode(errors="replace").decode()
    return text


def parse(text: str) -> Document:
    header = read_header(text)
    problems = header.problems
    description = header.text_of("description")
    if not header.opening and (description := _misplaced_description(text)):
        message = "The header is not at the top of the file, so other programs will miss it. Move it there."
        problems += (Problem("warning", "header", 1, message),)
    if not description:
        description = made_up(header)
        if not description:
            raise UnusableError("empty", "The file has no description and no text to take one from.")
        message = "The header gives no description, so one is taken from the text."
        problems += (Problem("warning", "no-description", None, message),)
    return Document(description, header.body, header.fields, problems)


def parse_again(text: str, description: str) -> Document:
    """A quick `parse` of a text whose description is known. `fields` may be empty if it has no title or metadata."""
    header = _PLAIN_HEADER.match(text)
    if header and not _FACTS.search(header[0]):
        return Document(description, text[header.end() :], {}, ())
    return parse(text)


def _misplaced_description(text: str) -> str:
    preamble = _PREAMBLE.match(text)
    try:
        return read_header(text[preamble.end() :]).text_of("description") if preamble else ""
    except UnusableError:
        return ""


def check_size(size: int, limit: int = MAX_FILE_BYTES) -> None:
    if size > limit:
        raise UnusableError("size", f"The file has {size:,} bytes; the limit is {limit:,}. Split it up.")
