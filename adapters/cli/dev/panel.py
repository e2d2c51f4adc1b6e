"""What the page's side panel shows: the files that a conversation reads, and the catalog of its last turn."""

import asyncio
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from app.access.permissions import DeniedError
from app.access.resolver import Access, AccessResolver
from app.skills.catalog import Catalog
from skills_store.disk.folder import SkillFolder

FILES_SHOWN = 200
CHARS_SHOWN = 20_000


class Panel:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._folders: dict[str, SkillFolder] = {}
        self._catalogs: dict[str, str] = {}  # never on disk, where a purged skill's description would stay

    def note(self, access: Access, catalog: Catalog) -> None:
        self._catalogs[access.channel.id] = catalog.text

    async def show(self, resolver: AccessResolver, channel: str, user: str) -> dict[str, object]:
        scopes = [resolver.scope_of(user, channel)]
        with suppress(DeniedError):  # a private channel that the bot is not in
            scopes = list((await resolver.resolve(user, channel)).reads)
        folders = [self._folders.setdefault(each.key, SkillFolder(self._root / each.key)) for each in scopes]
        return await asyncio.to_thread(_listing, folders) | {"catalog": self._catalogs.get(channel)}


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
