"""Makes a folder hold a channel's skills. It replaces or removes a file only if it wrote those very bytes itself."""

import fcntl
import io
import os
import shutil
from collections.abc import Container, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel, TypeAdapter, ValidationError

from adapters.api.client import Filtered
from adapters.api.connection import ClientError, write_private
from skills_store.document import FILE_NAME
from skills_store.document import digest as digest_of
from skills_store.names import is_name
from skills_store.portable import POLICY_FILE
from skills_store.supporting import digest_of_file, is_safe_path

RECORD = ".skillbook.json"
_STAGING = ".skillbook-staging"  # no CLI looks two folders deep under a dot
_FILES = (FILE_NAME, POLICY_FILE)  # in the order in which to remove them


class Content(NamedTuple):
    digest: str
    source: bytes | Path | None  # none for a script that may stay, but is not to be written
    executable: bool = False


Files = dict[str, Content | None]  # by path within a skill's folder; none for a file that is to go


class Written(BaseModel):
    scope: str
    channel: str
    digests: list[str]  # of its files; while a pull is under way, of both the old and the new
    paths: list[str] = []  # of its supporting files, likewise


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
        written, wanted = record.get(name), _wanted(source, name)
        known, brought = (written.digests, filter(is_safe_path, written.paths)) if written else ([], ())
        found = _on_disk(root / name, [*_FILES, *wanted, *brought])
        for path, digest in list(found.items()) if found else ():
            listed = source.supporting.get(name, {}).get(path)
            if found and path not in wanted and path != FILE_NAME and digest not in known:
                del found[path]  # the user's own, and not in the way
            elif path not in wanted and listed and listed.digest == digest:
                wanted[path] = Content(digest, None)  # from an earlier --scripts, and still current
        if found == {} and wanted and name in withheld:
            outcome.withheld.append(name)
            continue
        if found == {path: content.digest for path, content in wanted.items()}:
            if wanted:
                outcome.unchanged.append(name)
            else:
                changes[name] = {}  # an interrupted pull may have left the folder, empty
            if name not in ours:  # the same words, but someone else's file: it stays theirs
                continue
        elif found != {} and written and name not in ours:
            outcome.kept[name] = f"a skill of that name was pulled here from {written.channel}"
            continue
        elif found is None or not set(found.values()) <= set(known):
            outcome.kept[name] = _why_kept(source.channel, ours=name in ours, wanted=bool(wanted))
            continue
        else:
            changes[name] = {**dict.fromkeys(found), **wanted}
            (outcome.removed if not wanted else outcome.updated if found else outcome.added).append(name)
        if wanted:
            settled[name] = _written(source, wanted)
        else:
            del settled[name]
    return outcome, changes, settled


def _wanted(source: Filtered, name: str) -> dict[str, Content]:
    """The skill's own file comes last, so that it never speaks of a file that is not there yet."""
    if name not in source.skills:
        return {}
    store, files = source.store, source.files_of(name).items()
    wanted = {path: Content(it.digest, store.path(it.digest), it.executable) for path, it in files if store}
    return wanted | {path: Content(digest_of(raw), raw) for path, raw in source.skills[name].files.items()}


def _why_kept(channel: str, *, ours: bool, wanted: bool) -> str:
    if not wanted:
        return f"it was edited here, though {channel} no longer offers it; delete it if you do not need it"
    cause = "it was edited here" if ours else "pull did not write it"
    return f"{cause}; move it away and pull again to get the version from {channel}"


def _on_disk(folder: Path, paths: list[str]) -> dict[str, str] | None:
    """The digests of those files. None if a link or anything else that is not among them is in the way of one."""
    found, ours = {}, {folder / path for path in paths}
    folders = {folder / parent for path in paths for parent in Path(path).parents}
    try:
        if any(each.is_symlink() for each in ours | folders):
            return None
        if any(each.exists() and not each.is_dir() for each in folders - ours):
            return None
        for path in paths:
            if (folder / path).is_file():
                with (folder / path).open("rb") as file:
                    found[path] = digest_of_file(file)
            elif (folder / path).exists() and folder / path not in folders:
                return None
    except PermissionError:
        return None
    return found


def _apply(root: Path, name: str, files: Files) -> None:
    """Puts each file in place whole, and removes those with no content. A new folder appears whole too."""
    folder, staging = root / name, root / _STAGING
    target = folder if folder.exists() else staging / name
    staging.mkdir(exist_ok=True)
    # The policy outlasts the text that asked for it, and other files make way for what replaces them.
    gone = [path for path, content in files.items() if content is None]
    _remove(folder, [path for path in gone if path != POLICY_FILE])
    for path, content in sorted(files.items(), key=lambda each: each[0] == FILE_NAME):
        if content is None or content.source is None:
            continue
        source = io.BytesIO(content.source) if isinstance(content.source, bytes) else content.source.open("rb")
        with source, (staging / ".draft").open("wb") as draft:
            shutil.copyfileobj(source, draft)
            draft.flush()
            os.fsync(draft.fileno())
        if content.executable:
            os.chmod(draft.name, os.stat(draft.name).st_mode | 0o111)
        (target / path).parent.mkdir(parents=True, exist_ok=True)
        os.replace(draft.name, target / path)
    if files and target != folder:
        target.rename(folder)
    _remove(folder, [path for path in gone if path == POLICY_FILE])
    for emptied in ((folder / POLICY_FILE).parent, folder):
        with suppress(OSError):  # it still holds something
            emptied.rmdir()


def _remove(folder: Path, paths: list[str]) -> None:
    for path in paths:
        (folder / path).unlink(missing_ok=True)
        with suppress(OSError):
            for parent in Path(path).parents[:-1]:
                (folder / parent).rmdir()


def _written(source: Filtered, files: Mapping[str, Content | None], *, also: Written | None = None) -> Written:
    digests = {content.digest for content in files.values() if content} | set(also.digests if also else ())
    paths = {path for path, content in files.items() if content and path not in _FILES} | set(
        also.paths if also else ()
    )
    return Written(scope=source.scope, channel=source.channel, digests=sorted(digests), paths=sorted(paths))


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
