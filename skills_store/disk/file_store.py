"""Supporting files by their digest. What is served comes from here, and a skill's folder holds a copy.

So a file that someone else has put beside a skill is never served, replaced or removed. Every call blocks.
"""

import hashlib
import os
import re
import secrets
import shutil
from collections.abc import Iterable, Set
from contextlib import suppress
from pathlib import Path

from skills_store.disk.atomic import atomic_write, new_file, sync_folder
from skills_store.disk.supporting import Files, SupportingFile, digest_of_file, is_safe_path
from skills_store.problems import UnusableError

_DIGEST = re.compile(r"[0-9a-f]{64}")


class FileStore:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def path(self, digest: str) -> Path:
        if not _DIGEST.fullmatch(digest):
            raise UnusableError("disk", "This is not the digest of a file.")
        return self._folder / digest

    def add(self, chunks: Iterable[bytes], *, executable: bool) -> SupportingFile:
        """Stores a file under its digest. Nothing is kept if `chunks` raises."""
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        made = hashlib.sha256()
        staged = self._folder / f".staged-{secrets.token_hex(8)}"
        try:
            with new_file(staged, mode=0o600) as file:
                for chunk in chunks:
                    made.update(chunk)
                    file.write(chunk)
                size = file.tell()
            staged.replace(self.path(made.hexdigest()))  # its name is known only now
        finally:
            staged.unlink(missing_ok=True)
        sync_folder(self._folder)
        return SupportingFile(made.hexdigest(), size, executable)

    def erase(self, digests: Iterable[str]) -> None:
        for digest in digests:
            self.path(digest).unlink(missing_ok=True)

    def keep_only(self, digests: Set[str]) -> None:
        with suppress(FileNotFoundError):
            self.erase(set(filter(_DIGEST.fullmatch, os.listdir(self._folder))) - digests)

    def place(self, folder: Path, before: Files, after: Files, *, overwrite: bool = False) -> list[str]:
        """Changes a skill's folder from one set of files to the other. Gives the paths that it could not write."""
        for path, old in before.items():
            if after.get(path) != old and _holds(folder, path, old.digest):
                remove(folder, [path])
        return [path for path, new in after.items() if not self._copy(folder, path, new, overwrite)]

    def _copy(self, folder: Path, path: str, file: SupportingFile, overwrite: bool) -> bool:
        target, staged = folder / path, folder / ".staged-file"
        if not _is_direct(folder, path):
            return False
        if os.path.lexists(target) and not overwrite:
            return _holds(folder, path, file.digest)
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            with self.path(file.digest).open("rb") as kept, atomic_write(target, temporary=staged, sync=False) as copy:
                shutil.copyfileobj(kept, copy)
                staged.chmod(0o755 if file.executable else 0o644)
        except OSError:
            return False
        return True


def remove(folder: Path, paths: Iterable[str]) -> None:
    """Removes these files of a skill, and the folders that this leaves empty, the skill's own included."""
    for path in paths:
        if _is_direct(folder, path) and (folder / path).is_file():
            (folder / path).unlink()
            with suppress(OSError):
                for parent in Path(path).parents:
                    (folder / parent).rmdir()


def _is_direct(folder: Path, path: str) -> bool:
    """Whether the path is safe and passes through no link. Nothing is written or removed through one."""
    return is_safe_path(path) and not any((folder / each).is_symlink() for each in (Path(path), *Path(path).parents))


def _holds(folder: Path, path: str, digest: str) -> bool:
    if not (_is_direct(folder, path) and (folder / path).is_file()):
        return False
    with suppress(OSError), (folder / path).open("rb") as file:
        return digest_of_file(file) == digest
    return False
