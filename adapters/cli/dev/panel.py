"""What the page's side panel shows: a conversation's files on disk, and the catalog of its last turn."""

import asyncio
from contextlib import suppress
from itertools import islice
from pathlib import Path

from app.catalog import Catalog
from app.rooms import Room
from skills_store.folder import SkillFolder

FILES_SHOWN = 200
CHARS_SHOWN = 20_000


class Panel:
    def __init__(self, channels: Path) -> None:
        self._channels = channels
        self._folders: dict[str, SkillFolder] = {}
        self._catalogs: dict[str, str] = {}

    def note(self, room: Room, catalog: Catalog) -> None:
        self._catalogs[room.channel.id] = catalog.text

    async def show(self, channel: str, user: str) -> dict[str, object]:
        if not channel.isalnum():
            return {"folder": "", "files": [], "catalog": ""}
        folder = self._folders.setdefault(channel, SkillFolder(self._channels / channel))
        files = await asyncio.to_thread(_files, folder)
        here = Path.cwd()
        shown = folder.path.relative_to(here) if folder.path.is_relative_to(here) else folder.path
        return {"folder": str(shown), "files": files, "catalog": self._catalogs.get(channel, "")}


def _files(folder: SkillFolder) -> list[dict[str, str]]:
    files = []
    for skill in islice(folder.sweep().skills.values(), FILES_SHOWN):
        with suppress(OSError):  # it was deleted just now
            text = skill.path.read_text("utf-8-sig", "replace")[:CHARS_SHOWN]
            files.append({"path": skill.path.relative_to(folder.path).as_posix(), "text": text})
    return files
