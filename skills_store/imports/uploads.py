"""Makes a skill of a file that comes without its folder."""

from collections.abc import Container
from pathlib import Path
from typing import NamedTuple

from skills_store.imports.candidates import skill_of, source_of
from skills_store.imports.formats import UPLOADS, format_of
from skills_store.imports.runbooks import runbook_names
from skills_store.problems import UnusableError

ONLY_TEXT = "Only a Markdown, reStructuredText or text file (.md, .rst, .txt), or a canvas, can become a skill."


class Upload(NamedTuple):
    name: str
    skill: bytes
    source: bytes  # as Markdown, before it gets a header


def from_upload(filename: str, raw: bytes, existing: Container[str] = ()) -> Upload:
    """The skill that the file would be, which may be one of the `existing`. Blocks, and raises `UnusableError`."""
    path = Path(Path(filename.replace("\\", "/")).name)
    if format_of(path) not in UPLOADS:
        raise UnusableError("kind", ONLY_TEXT)
    source = source_of(path, raw)
    name = runbook_names(path, source).among(existing)
    return Upload(name, skill_of(path, source, name), source)
