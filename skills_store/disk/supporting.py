"""A skill's supporting files: which may come with it, and which of those may go on to a laptop."""

import codecs
import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from io import BufferedIOBase
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple, cast

from skills_store.disk.pointers import check_not_pointer
from skills_store.encoding import any_text, strict_text
from skills_store.format.document import FILE_NAME, unreadable
from skills_store.guard import scan
from skills_store.markdown.pictures import without_pictures
from skills_store.phrases import listed
from skills_store.problems import UnusableError

MIB = 2**20
MAX_FILES = 1000  # of one skill
MAX_FILE_MIB = 25
MAX_FOLDER_MIB = 100
READ_BYTES = 100_000  # of one file, for a model
LISTED = 100

_CHUNK = 256 * 1024
_OVERLAP = 4096  # so that a credential across two chunks is whole in one
_PATH_BYTES = 240
_TEXT = {".md", ".markdown", ".mdx", ".txt", ".rst", ".adoc", ".csv", ".tsv", ".json", ".yaml", ".yml", ".xml", ".xsd"}
_DOCUMENTS = _TEXT | {".pdf", ".png", ".jpg", ".jpeg", ".gif", ".webp", ".docx", ".xlsx", ".pptx", ".ttf", ".otf"}
_SCRIPT_FOLDERS = {"scripts", "bin"}
# What Claude Code, Codex, pi, opencode or Gemini would load as a skill, as instructions, as settings or as hooks.
_LOADED = {
    *("skill.md", "claude.md", "claude.local.md", "agents.md", "agents.override.md", "gemini.md"),
    *("settings.json", "settings.local.json", "config.toml", "opencode.json", "opencode.jsonc"),
    *("hooks.json", "mcp.json", "plugin.json", "openai.yaml", "openai.yml"),
}


class SupportingFile(NamedTuple):
    digest: str
    size: int
    executable: bool


Files = Mapping[str, SupportingFile]  # by path within the skill's folder


def as_json(files: Files) -> str | None:
    """The files in the form that a revision keeps them in."""
    return json.dumps(files, sort_keys=True) if files else None


def from_json(stored: str | None) -> Files:
    return {path: SupportingFile(*file) for path, file in json.loads(stored).items()} if stored else {}


def is_safe_path(path: str) -> bool:
    """Whether the path is inside the skill's folder on any system, not hidden, and not the skill's own file."""
    parts = path.split("/")
    fits = path.isprintable() and len(path.encode()) <= _PATH_BYTES and not {"\\", ":"} & set(path)
    return fits and all(part and part[0] != "." and part.lower() != FILE_NAME.lower() for part in parts)


def is_loaded_by_a_cli(path: str) -> bool:
    parts = [part.rstrip(". ") for part in path.casefold().split("/")]
    return parts[0] == "hooks" or not _LOADED.isdisjoint(parts)


def is_document(path: str) -> bool:
    """Whether the file is of a kind known to be a document. Any other counts as a script."""
    lowered = PurePosixPath(path.lower())
    is_notice = lowered.name in ("license", "licence", "notice", "readme")
    return (lowered.suffix in _DOCUMENTS or is_notice) and _SCRIPT_FOLDERS.isdisjoint(lowered.parts[:-1])


def check_sizes(sizes: Sequence[int]) -> None:
    if len(sizes) > MAX_FILES:
        raise UnusableError("size", f"The skill has {len(sizes):,} other files; the limit is {MAX_FILES:,}.")
    if sum(size for size in sizes if size <= MAX_FILE_MIB * MIB) > MAX_FOLDER_MIB * MIB:
        raise UnusableError("size", f"The skill's other files pass the limit of {MAX_FOLDER_MIB} MiB in all.")


def guarded(path: str, file: IO[bytes], secrets: Sequence[str]) -> Iterator[bytes]:
    """The file in chunks, each of which has passed the guard if it is text. Raises `UnusableError`."""
    chunk, tail, line = file.read(_CHUNK), b"", 0
    named_as_text = PurePosixPath(path.lower()).suffix in _TEXT
    if chunk.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or (named_as_text and b"\0" in chunk):
        strict_text(chunk)  # refuses it: the guard would be blind to its words
    check_not_pointer(chunk)
    as_text = named_as_text or is_text(chunk)
    while chunk:
        if as_text:
            text = without_pictures(window := tail + chunk).decode("utf-8-sig", errors="replace")
            problems = scan(text, secrets, allowlist=text.splitlines())  # only git and the operator bring such files
            if error := next((each for each in problems if each.level == "error"), None):
                raise UnusableError(error.rule, error.message, line + (error.line or 1))
            tail = window[-_OVERLAP:].partition(b"\n")[2] or window[-_OVERLAP:]
            line += window.count(b"\n") - tail.count(b"\n")
        yield chunk
        chunk = file.read(_CHUNK)


def is_text(start: bytes) -> bool:
    return b"\0" not in start and not start.startswith(b"%PDF")


def digest_of_file(file: IO[bytes]) -> str:
    return hashlib.file_digest(cast(BufferedIOBase, file), "sha256").hexdigest()  # the type IO lacks readinto


def text_of(path: Path) -> str:
    """As much of a file's text as a model gets. Raises `UnusableError` if it is not text."""
    try:
        with path.open("rb") as file:
            raw = file.read(READ_BYTES + 1)
    except OSError as error:
        raise unreadable(path, error) from error
    start, cut = raw, ""
    if len(raw) > READ_BYTES:
        # Between lines, since half of a credential would no longer be known for one.
        start = raw[:READ_BYTES].rpartition(b"\n")[0] or raw[:READ_BYTES].rpartition(b" ")[0]
        cut = f"\n\n[Cut here: only the first {READ_BYTES:,} bytes can be read.]"
    if not is_text(raw) or (text := any_text(without_pictures(start))) is None:
        raise UnusableError("binary", "It is not text.")
    return text + cut


def path_within(asked: str | None) -> str | None:
    """The file that a model means, or none for the skill's own text."""
    path = (asked or "").strip().removeprefix("./")
    return None if path.lower() in ("", FILE_NAME.lower()) else path


def files_for_a_model(paths: Sequence[str]) -> str:
    return f"Its other files, which skill_read reads as `file`: {listed(sorted(paths), LISTED)}" if paths else ""
