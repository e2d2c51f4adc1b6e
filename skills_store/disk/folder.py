"""One scope's folder: what is in it, and how a file in it is replaced whole or not at all. Every call blocks."""

import os
import re
import secrets
import shutil
from contextlib import suppress
from pathlib import Path

from skills_store.disk.atomic import new_file, sync_folder
from skills_store.disk.cache import Cache
from skills_store.disk.entries import SPELLINGS, folders_named, nearest_existing, odd_entries, skill_file
from skills_store.disk.listing import Lister, Listing
from skills_store.format.document import FILE_NAME, read_file
from skills_store.names import check_name, name_from_folder
from skills_store.problems import UnusableError

_STAGED = re.compile(r"\.staged-[0-9a-f]{16}")


class SkillFolder:
    def __init__(self, path: Path, cache: Path | None = None) -> None:
        self.path = path
        self.cache = Cache(cache)
        self._lister = Lister(path, self.cache)
        self._existing = nearest_existing(path)  # never made again, if it vanishes

    def sweep(self) -> Listing:
        """The folder's skills. Only changed files are read. If none has, it is the same object as last time."""
        return self._lister.sweep()

    def changed_at(self) -> dict[str, float]:
        """When each skill's file was last touched, by the skill's name. No file is read."""
        found = {}
        with suppress(FileNotFoundError):
            for entry in (each for each in os.listdir(self.path) if not each.startswith(".")):
                for spelling in SPELLINGS:
                    with suppress(OSError):
                        found[name_from_folder(entry)] = os.stat(f"{self.path}/{entry}/{spelling}").st_ctime
                        break
        return found

    def locate(self, name: str) -> Path:
        """Where the skill's file is, or would be."""
        check_name(name)
        found = (skill_file(self.path / folder) for folder in folders_named(self.path, name))
        return next(filter(None, found), self.path / name / FILE_NAME)

    def read(self, name: str) -> bytes | None:
        path = self.locate(name)
        try:
            return read_file(path)
        except UnusableError as error:
            if isinstance(error.__cause__, FileNotFoundError | NotADirectoryError) and not os.path.islink(path):
                return None
            raise

    def stage(self, content: bytes) -> str:
        """Puts the content safely on disk, unseen. Gives the name to publish it by."""
        self._make_folder(self.path)
        staged = f".staged-{secrets.token_hex(8)}"
        try:
            with new_file(self.path / staged) as file:
                file.write(content)
            sync_folder(self.path)
        except OSError:
            self.discard(staged)
            raise
        return staged

    def writable(self, name: str) -> Path:
        """Where the skill's file may be written. Nothing is written through a link."""
        target = self.locate(name)
        if target.parent.is_symlink():
            raise UnusableError("link", f"The folder of {name} is a link. Edit the file that it points to by hand.")
        return target

    def publish(self, staged: str, name: str) -> None:
        source, target = self._staged(staged), self.writable(name)
        self._make_folder(target.parent)
        with suppress(FileNotFoundError):
            shutil.copymode(target, source)
        os.replace(source, target)
        sync_folder(target.parent)
        sync_folder(self.path)

    def is_staged(self, staged: str) -> bool:
        return self._staged(staged).exists()

    def discard(self, staged: str) -> None:
        self._staged(staged).unlink(missing_ok=True)

    def discard_all_staged(self) -> None:
        with suppress(FileNotFoundError):
            for staged in filter(_STAGED.fullmatch, odd_entries(self.path)):
                self.discard(staged)

    def remove(self, name: str) -> None:
        """Removes the file, and its folder if that is then empty. Of a linked folder, only the link goes."""
        path = self.locate(name)
        if not os.path.lexists(path):
            return
        if path.parent.is_symlink():
            path.parent.unlink()
        else:
            path.unlink()
            sync_folder(path.parent)
            with suppress(OSError):
                path.parent.rmdir()
        sync_folder(self.path)

    def _staged(self, staged: str) -> Path:
        if not _STAGED.fullmatch(staged):
            raise UnusableError("disk", "This is not the name of a staged file.")
        return self.path / staged

    def _make_folder(self, path: Path) -> None:
        """Makes the folder and its parents, but not one that has vanished: it would block a volume that comes back."""
        if path != self._existing and not path.is_dir():
            self._make_folder(path.parent)
            path.mkdir(exist_ok=True)
            sync_folder(path.parent)
