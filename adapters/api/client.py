"""A channel's skills on an engineer's machine. Nothing here imports the bot."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from adapters.api.connection import ClientError as ClientError
from adapters.api.connection import current
from adapters.api.copy import Copy, fetch_or_last
from skills_store.names import MAX_NAME, is_name
from skills_store.portable import Portable, portable
from skills_store.problems import UnusableError


@dataclass(frozen=True, slots=True)
class Filtered:
    """A copy of a channel's skills, after the filter."""

    scope: str
    channel: str
    skills: dict[str, Portable]
    skipped: dict[str, str]  # each name with the cause


@dataclass(frozen=True, slots=True)
class ChannelSkill:
    name: str
    description: str
    channel: str
    path: Path  # the folder that holds its SKILL.md


def filtered(copy: Copy) -> Filtered:
    skills, skipped = {}, {}
    for each in sorted(copy.skills, key=lambda each: each.name):
        try:
            skills[each.name] = portable(each.name, each.text.encode())
        except UnusableError as error:
            skipped[each.name if is_name(each.name) else ascii(each.name[:MAX_NAME])] = str(error.problem)
    channel = "".join(filter(str.isprintable, copy.channel[:100]))
    return Filtered(copy.scope, channel, skills, skipped)


def connected() -> tuple[Filtered, str | None] | None:
    """The connected channel's skills. Offline they are the last copy, with a sentence that says so."""
    if (connection := current()) is None:
        return None
    copy, stale = fetch_or_last(connection)
    return filtered(copy), stale


@contextmanager
def in_folders(found: Filtered) -> Iterator[Sequence[ChannelSkill]]:
    """The folders last as long as the block."""
    with tempfile.TemporaryDirectory(prefix="skillbook-") as root:
        try:
            skills = [_put(skill, found.channel, Path(root, skill.name)) for skill in found.skills.values()]
        except OSError as error:
            raise ClientError(f"Cannot write the skills of {found.channel} to {root}: {error.strerror}.") from error
        yield skills


def _put(skill: Portable, channel: str, folder: Path) -> ChannelSkill:
    for file, content in skill.files.items():
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        (folder / file).write_bytes(content)
    return ChannelSkill(skill.name, skill.description, channel, folder)
