"""Copies a skill into a folder that is someone else's. Every call blocks."""

from contextlib import suppress
from pathlib import Path

from skills_store.disk.file_store import FileStore
from skills_store.disk.folder import SkillFolder
from skills_store.disk.supporting import Files
from skills_store.format.sameness import same_text
from skills_store.problems import UnusableError


def export_skill(
    target: SkillFolder, name: str, raw: bytes, store: FileStore, files: Files, *, overwrite: bool
) -> list[Path]:
    """Writes the skill, and returns the files left unwritten: they differ from what is there, or the write failed."""
    path = target.locate(name)
    unwritten = [] if _put(target, name, raw, overwrite) else [path]
    return unwritten + [path.parent / each for each in store.place(path.parent, {}, files, overwrite=overwrite)]


def _put(target: SkillFolder, name: str, raw: bytes, overwrite: bool) -> bool:
    with suppress(UnusableError, OSError):
        if not overwrite and (there := target.read(name)) is not None:
            return same_text(there, raw)
        staged = target.stage(raw)
        try:
            target.publish(staged, name)
        finally:
            target.discard(staged)
        return True
    return False
