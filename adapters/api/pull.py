"""Makes a folder hold a channel's skills. It replaces or removes a file only if it wrote those very bytes itself."""

import fcntl
import os
import shutil
from collections.abc import Container, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import BaseModel, TypeAdapter, ValidationError

from adapters.api.client import Filtered
from adapters.api.connection import ClientError, write_private
from skills_store.document import FILE_NAME, digest
from skills_store.names import is_name
from skills_store.portable import POLICY_FILE

RECORD = ".skillbook.json"
_STAGING = ".skillbook-staging"  # no CLI looks two folders deep under a dot
_FILES = (FILE_NAME, POLICY_FILE)  # in the order in which to remove them

Files = dict[str, bytes]  # by path within a skill's folder


class Written(BaseModel):
    scope: str
    channel: str
    digests: list[str]  # of its files; while a pull is under way, of both the old and the new


_RECORD = TypeAdapter(dict[str, Written])


@dataclass(slots=True)
class PullResult:
    added: list[str] = field(default_factory=list)
    updated: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    withheld: list[str] = field(default_factory=list)
    kept: dict[str, str] = field(default_factory=dict)  # left as it was, and why


def default_folders() -> list[Path]:
    """Claude Code reads the first; Codex and pi read the second."""
    claude = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")
    folders = (claude / "skills", Path.home() / ".agents" / "skills")
    return list({os.path.realpath(folder): folder for folder in folders}.values())  # one is often a link to the other


def pull(source: Filtered, root: Path, *, withheld: Container[str] = ()) -> PullResult:
    """A `withheld` skill is not added, though a copy that is there already follows the channel."""
    try:
        with _locked(root):
            record = _read_record(root)
            outcome, changes, settled = _plan(source, root, record, withheld)
            # Recorded first, so that the pull after an interrupted one knows both versions for its own.
            during = record | {
                name: _written(source, files, also=record.get(name)) for name, files in changes.items() if files
            }
            _write_record(root, during, over=record)
            for name, files in changes.items():
                _apply(root, name, files)
            _write_record(root, settled, over=during)
            return outcome
    except OSError as error:
        cause = "it is not a folder" if isinstance(error, FileExistsError) else error.strerror
        raise ClientError(f"Cannot write to {error.filename or root}: {cause}.") from error


def pulled_names(root: Path, scope: str | None = None) -> set[str]:
    """What was pulled into a folder, from that scope or from any."""
    try:
        return {name for name, written in _read_record(root).items() if scope in (None, written.scope)}
    except (OSError, ClientError):
        return set()


def _plan(
    source: Filtered, root: Path, record: dict[str, Written], withheld: Container[str]
) -> tuple[PullResult, dict[str, Files], dict[str, Written]]:
    """What will happen, the files that each changed folder is to hold, and the record afterwards."""
    outcome, settled = PullResult(), dict(record)
    changes: dict[str, Files] = {}
    ours = {name for name, written in record.items() if written.scope == source.scope}
    for name in sorted(source.skills.keys() | ours):
        wanted = source.skills[name].files if name in source.skills else {}
        found, written = _on_disk(root / name), record.get(name)
        known = written.digests if written else []
        if found and POLICY_FILE in found.keys() - wanted.keys() and digest(found[POLICY_FILE]) not in known:
            del found[POLICY_FILE]  # the user's own, and not in the way
        if found == {} and wanted and name in withheld:
            outcome.withheld.append(name)
            continue
        if found == wanted:
            if wanted:
                outcome.unchanged.append(name)
            else:
                changes[name] = {}  # an interrupted pull may have left the folder, empty
            if name not in ours:  # the same words, but someone else's file: it stays theirs
                continue
        elif found != {} and written and name not in ours:
            outcome.kept[name] = f"a skill of that name was pulled here from {written.channel}"
            continue
        elif found is None or any(digest(raw) not in known for raw in found.values()):
            outcome.kept[name] = _why_kept(source.channel, ours=name in ours, wanted=bool(wanted))
            continue
        else:
            changes[name] = wanted | {file: b"" for file in found if file not in wanted}
            (outcome.removed if not wanted else outcome.updated if found else outcome.added).append(name)
        if wanted:
            settled[name] = _written(source, wanted)
        else:
            del settled[name]
    return outcome, changes, settled


def _why_kept(channel: str, *, ours: bool, wanted: bool) -> str:
    if not wanted:
        return f"it was edited here, though {channel} no longer offers it; delete it if you do not need it"
    cause = "it was edited here" if ours else "pull did not write it"
    return f"{cause}; move it away and pull again to get the version from {channel}"


def _on_disk(folder: Path) -> Files | None:
    """The files there that a pull may write. None if a link or anything else is in the way of one."""
    found = {}
    try:
        for file in _FILES:
            path = folder / file
            if any(part.is_symlink() or (part.exists() and not part.is_dir()) for part in {folder, path.parent}):
                return None
            if path.is_symlink() or (path.exists() and not path.is_file()):
                return None
            if path.exists():
                found[file] = path.read_bytes()
    except PermissionError:
        return None
    return found


def _apply(root: Path, name: str, files: Files) -> None:
    """Puts each file in place whole, and removes those with no content. A new folder appears whole too."""
    folder, staging = root / name, root / _STAGING
    target = folder if folder.exists() else staging / name
    staging.mkdir(exist_ok=True)
    for file, content in files.items():
        if not content:
            (folder / file).unlink(missing_ok=True)
            continue
        with (staging / ".draft").open("wb") as draft:
            draft.write(content)
            draft.flush()
            os.fsync(draft.fileno())
        (target / file).parent.mkdir(parents=True, exist_ok=True)
        os.replace(draft.name, target / file)
    if files and target != folder:
        target.rename(folder)
    for emptied in ((folder / POLICY_FILE).parent, folder):
        with suppress(OSError):  # it still holds something
            emptied.rmdir()


def _written(source: Filtered, files: Files, *, also: Written | None = None) -> Written:
    digests = {digest(content) for content in files.values() if content} | set(also.digests if also else ())
    return Written(scope=source.scope, channel=source.channel, digests=sorted(digests))


def _read_record(root: Path) -> dict[str, Written]:
    try:
        record = _RECORD.validate_json((root / RECORD).read_bytes())
    except FileNotFoundError:
        return {}
    except ValidationError:
        raise ClientError(
            f"{root / RECORD} is damaged, so I cannot tell which skills are yours. "
            "Delete it and the skills that were pulled, then pull again."
        ) from None
    return {name: written for name, written in record.items() if is_name(name)}


def _write_record(root: Path, record: dict[str, Written], *, over: dict[str, Written]) -> None:
    if not record:
        (root / RECORD).unlink(missing_ok=True)
    elif record != over:
        draft = root / _STAGING / RECORD
        write_private(draft, _RECORD.dump_json(record, indent=1))
        draft.replace(root / RECORD)


@contextmanager
def _locked(root: Path) -> Iterator[None]:
    """One pull at a time in a folder, with nothing left of one that was killed."""
    root.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(root, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        if os.path.lexists(root / _STAGING):
            shutil.rmtree(root / _STAGING)  # fails on a link, which would lead the writes elsewhere
        try:
            yield
        finally:
            shutil.rmtree(root / _STAGING, ignore_errors=True)
    finally:
        os.close(descriptor)
