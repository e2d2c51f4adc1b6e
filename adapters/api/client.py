"""A channel's skills on an engineer's machine. Nothing here imports the bot."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from adapters.api.connection import ClientError as ClientError
from adapters.api.connection import Connection, current
from adapters.api.copy import Copy, OfflineError, fetch_files, fetch_or_last, file_store
from skills_store.file_store import FileStore
from skills_store.names import MAX_NAME, is_name
from skills_store.portable import Portable, portable
from skills_store.problems import UnusableError
from skills_store.supporting import MAX_FILES, Files, SupportingFile, is_document, is_loaded_by_a_cli, is_safe_path


@dataclass(frozen=True, slots=True)
class Filtered:
    """A copy of a channel's skills, after the filter."""

    scope: str
    channel: str
    skills: dict[str, Portable]
    skipped: dict[str, str]  # each name with the cause
    supporting: dict[str, Files]  # by skill: the files that a CLI would not load by itself
    links: dict[str, dict[str, str]]  # by skill: the skill that each target leads to
    store: FileStore | None = None  # once it has the documents
    scripts: bool = False  # whether it has those too

    def files_of(self, name: str) -> Files:
        """Those that are to be written beside the skill."""
        files = self.supporting.get(name, {}) if self.store else {}
        return {path: _as_written(path, file) for path, file in files.items() if self.scripts or is_document(path)}


@dataclass(frozen=True, slots=True)
class ChannelSkill:
    name: str
    description: str
    channel: str
    path: Path  # the folder that holds its SKILL.md


def filtered(copy: Copy) -> Filtered:
    skills, skipped = {}, {}
    supporting: dict[str, Files] = {}
    links = {}
    for each in sorted(copy.skills, key=lambda each: each.name):
        try:
            skills[each.name] = portable(each.name, each.text.encode())
            supporting[each.name] = {
                path: SupportingFile(file.digest, file.size, file.executable)
                for path, file in islice(each.files.items(), MAX_FILES)
                if is_safe_path(path) and not is_loaded_by_a_cli(path)
            }
            links[each.name] = each.links
        except UnusableError as error:
            skipped[each.name if is_name(each.name) else ascii(each.name[:MAX_NAME])] = str(error.problem)
    channel = "".join(filter(str.isprintable, copy.channel[:100]))
    return Filtered(copy.scope, channel, skills, skipped, supporting, links)


def with_files(connection: Connection, found: Filtered, *, scripts: bool = False) -> Filtered:
    """Fetches the supporting files that this machine lacks."""
    found = replace(found, store=file_store(connection), scripts=scripts)
    fetch_files(connection, (file for name in found.skills for file in found.files_of(name).values()))
    return found


def connected() -> tuple[Filtered, str | None] | None:
    """The connected channel's skills. Offline they are the last copy, with a sentence that says so."""
    if (connection := current()) is None:
        return None
    copy, stale = fetch_or_last(connection)
    try:
        return with_files(connection, found := filtered(copy)), stale
    except OfflineError as error:
        return found, stale or f"{error} Their documents are left out."


@contextmanager
def in_folders(found: Filtered) -> Iterator[Sequence[ChannelSkill]]:
    """The folders last as long as the block."""
    with tempfile.TemporaryDirectory(prefix="skillbook-") as root:
        try:
            skills = [_put(skill, found, Path(root, skill.name)) for skill in found.skills.values()]
        except OSError as error:
            raise ClientError(f"Cannot write the skills of {found.channel} to {root}: {error.strerror}.") from error
        yield skills


def _put(skill: Portable, found: Filtered, folder: Path) -> ChannelSkill:
    for file, content in skill.files.items():
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        (folder / file).write_bytes(content)
    if found.store:
        found.store.place(folder, {}, found.files_of(skill.name))
    return ChannelSkill(skill.name, skill.description, found.channel, folder)


def _as_written(path: str, file: SupportingFile) -> SupportingFile:
    return file._replace(executable=file.executable and not is_document(path))
