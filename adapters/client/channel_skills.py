"""A channel's skills after the filter, which is all that this machine hands to a coding agent."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

from adapters.client.connection import ClientError, Connection
from adapters.client.snapshots import Fetched, age_of, fetch_files, file_store
from skills_store.disk.supporting import MAX_FILES, Files, SupportingFile, is_document, is_loaded_by_a_cli, is_safe_path
from skills_store.format.portable import Portable, portable
from skills_store.names import MAX_NAME, is_name
from skills_store.problems import UnusableError


@dataclass(frozen=True, slots=True)
class ChannelSkills:
    """One connection's skills, each under its name on this machine."""

    connection: Connection
    names: tuple[str, ...] = ()  # in its channel, whether or not they are passed on
    trouble: str | None = None  # why it is old, partial or empty
    refused: bool = False
    renamed: dict[str, str] = field(default_factory=dict)  # the skill that each old name stands for
    skills: dict[str, Portable] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)  # each name with the cause
    supporting: dict[str, Files] = field(default_factory=dict)  # by skill: those that no CLI would load by itself
    fetched: dict[str, Files] = field(default_factory=dict)  # by skill: those of them that are to be written beside it
    links: dict[str, dict[str, str]] = field(default_factory=dict)  # by skill: the skill that each target leads to
    originals: dict[str, str] = field(default_factory=dict)  # by skill that has a prefix here: its name in the channel

    @property
    def scope(self) -> str:
        return self.connection.scope

    @property
    def channel(self) -> str:
        return self.connection.label

    @property
    def caveat(self) -> str | None:
        """What to tell whoever uses these skills in spite of their trouble, or None."""
        if self.trouble and self.skills:
            return f"The skills of {self.channel} may be out of date. {self.trouble} {age_of(self.connection)}"
        return self.trouble and f"Channel skills are left out for {self.channel}. {self.trouble}"


@dataclass(frozen=True, slots=True)
class TemporarySkill:
    name: str
    description: str
    channel: str
    path: Path  # the folder that holds its SKILL.md


def filtered(found: Fetched) -> ChannelSkills:
    names, snapshot = tuple(filter(is_name, found.names)), found.snapshot
    passed = ChannelSkills(found.connection, names, found.trouble, found.refused, snapshot.renamed if snapshot else {})
    for each in sorted(snapshot.skills if snapshot else (), key=lambda each: each.name):
        try:
            passed.skills[each.name] = portable(each.name, each.text.encode())
            passed.supporting[each.name] = {
                path: SupportingFile(file.digest, file.size, file.executable and not is_document(path))
                for path, file in islice(each.files.items(), MAX_FILES)
                if is_safe_path(path) and not is_loaded_by_a_cli(path)
            }
            passed.links[each.name] = each.links
        except UnusableError as error:
            passed.skipped[each.name if is_name(each.name) else ascii(each.name[:MAX_NAME])] = str(error.problem)
    return passed


def with_files(found: ChannelSkills, *, scripts: bool = False) -> ChannelSkills:
    """The skills with their supporting files fetched, or else without any, and with that as their trouble."""
    fetched: dict[str, Files] = {
        name: {path: file for path, file in files.items() if scripts or is_document(path)}
        for name, files in found.supporting.items()
    }
    try:
        fetch_files(found.connection, (file for files in fetched.values() for file in files.values()))
    except ClientError as error:
        return replace(found, trouble=found.trouble or f"{error} Their documents are left out.")
    return replace(found, fetched=fetched)


@contextmanager
def in_folders(sources: Sequence[ChannelSkills]) -> Iterator[Sequence[TemporarySkill]]:
    """Each skill in a temporary folder, which lasts as long as the block."""
    with tempfile.TemporaryDirectory(prefix="skillbook-") as root:
        try:
            skills = [_put(skill, each, Path(root, skill.name)) for each in sources for skill in each.skills.values()]
        except OSError as error:
            raise ClientError(f"Cannot write the channels' skills to {root}: {error.strerror}.") from error
        yield skills


def _put(skill: Portable, found: ChannelSkills, folder: Path) -> TemporarySkill:
    for file, content in skill.files.items():
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        (folder / file).write_bytes(content)
    file_store(found.connection).place(folder, {}, found.fetched.get(skill.name, {}))
    return TemporarySkill(skill.name, skill.description, found.channel, folder)
