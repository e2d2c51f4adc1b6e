"""What the page's side panel shows: the files that a conversation reads, and the catalog of its last turn."""

import asyncio
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from adapters.cli.dev.examples import ALERTS
from adapters.sandbox import ONCALL, Sandbox
from app.access.resolver import Access
from app.skills.catalog import Catalog
from skills_store.disk.folder import SkillFolder

FILES_SHOWN = 200
CHARS_SHOWN = 20_000


class Panel:
    def __init__(self, channels: Path) -> None:
        self._channels = channels
        self._folders: dict[str, SkillFolder] = {}
        self._catalogs: dict[str, str] = {}  # never on disk, where a purged skill's description would stay

    def note(self, access: Access, catalog: Catalog) -> None:
        self._catalogs[access.channel.id] = catalog.text

    async def show(self, slack: Sandbox, channel: str, user: str) -> dict[str, object]:
        keys = _within_reach(slack, channel, user)
        folders = [self._folders.setdefault(key, SkillFolder(self._channels / key)) for key in keys]
        return await asyncio.to_thread(_listing, folders) | {"catalog": self._catalogs.get(channel)}


def _within_reach(slack: Sandbox, channel: str, user: str) -> list[str]:
    """The channels whose skills are read here. #alerts also reads #oncall's, and a member's DM their channels'."""
    if slack.room(channel).kind != "im" or slack.person(user).guest:
        return [channel, ONCALL] if channel == ALERTS else [channel]
    return [room.id for room in slack.workspace.channels.values() if user in room.members]


def _listing(folders: Sequence[SkillFolder]) -> dict[str, object]:
    root, here = Path(os.path.commonpath([folder.path for folder in folders])), Path.cwd()
    paths = [skill.path for folder in folders for skill in folder.sweep().skills.values()]
    files = []
    for path in paths[:FILES_SHOWN]:
        with suppress(OSError):  # it was deleted just now
            text = path.read_text("utf-8-sig", "replace")
            shown = text[:CHARS_SHOWN] + "\n…" * (len(text) > CHARS_SHOWN)
            files.append({"path": path.relative_to(root).as_posix(), "text": shown})
    folder = root.relative_to(here) if root.is_relative_to(here) else root
    return {"folder": str(folder), "files": files, "more": len(paths[FILES_SHOWN:])}
