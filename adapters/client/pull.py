"""Makes a folder hold some channels' skills. It replaces or removes a file only if it wrote that very text itself."""

import codecs
import io
import os
import shutil
from collections.abc import Collection, Container, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from adapters.client.channel_skills import ChannelSkills
from adapters.client.connection import ClientError
from adapters.client.files import folder_lock
from adapters.client.memory import SentProposal
from adapters.client.record import RECORD, RECORDS, PulledSkill, Record, digest_among, read_record
from adapters.client.snapshots import file_store
from skills_store.disk.atomic import atomic_write
from skills_store.disk.supporting import is_safe_path
from skills_store.format.document import FILE_NAME
from skills_store.format.document import digest as digest_of
from skills_store.format.portable import POLICY_FILE
from skills_store.format.sameness import normalized, same_text

_STAGING = ".skillbook-staging"  # no CLI looks two folders deep under a dot
_FILES = (FILE_NAME, POLICY_FILE)  # in the order in which to remove them


class Content(NamedTuple):
    digest: str
    source: bytes | Path | None  # none for a script that may stay, but is not to be written
    executable: bool = False

    @property
    def digests(self) -> set[str]:
        """The digests by which a copy of it is known."""
        return {self.digest, _text_digest(self.source)} if isinstance(self.source, bytes) else {self.digest}


Wanted = dict[str, Content]  # by path within a skill's folder
Changes = dict[str, Content | None]  # likewise, with none for a file that is to go


@dataclass(slots=True)
class PullResult:
    added: list[str] = field(default_factory=list)
    updated: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    withheld: list[str] = field(default_factory=list)
    kept: dict[str, str] = field(default_factory=dict)  # left as it was, and why


def default_folders() -> list[Path]:
    """Where `pull` writes by default. Claude Code reads the first; Codex and pi read the second."""
    claude = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")
    folders = (claude / "skills", Path.home() / ".agents" / "skills")
    return list({os.path.realpath(folder): folder for folder in folders}.values())  # one is often a link to the other


def pull(
    sources: Sequence[ChannelSkills],
    root: Path,
    *,
    withheld: Container[str] = (),
    accepted: Iterable[SentProposal] = (),
) -> dict[str, PullResult]:
    """Pulls into the folder, and returns each scope's outcome. No two sources may have a name in common.

    A `withheld` skill is not added, though a copy that is there already follows the channel. A file that the channel
    has `accepted` is replaced as if `pull` had written it.
    """
    try:
        with _locked(root):
            stored = read_record(root)
            plan = _Plan(sources, root, stored, withheld, accepted)
            # Recorded first, so that the pull after an interrupted one knows both versions for its own.
            _write_record(root, plan.during, over=stored)
            for name, files in plan.changes.items():
                _apply(root, name, files)
            _write_record(root, plan.settled, over=plan.during)
            return plan.outcomes
    except OSError as error:
        cause = "it is not a folder" if isinstance(error, FileExistsError) else error.strerror
        raise ClientError(f"Cannot write to {error.filename or root}: {cause}.") from error


class _Plan:
    """What will happen, the files that each changed folder is to hold, and the record meanwhile and afterwards."""

    def __init__(
        self,
        sources: Sequence[ChannelSkills],
        root: Path,
        stored: Record,
        withheld: Container[str],
        accepted: Iterable[SentProposal],
    ) -> None:
        self._root, self._withheld = root, withheld
        self._sources = {source.scope: source for source in sources}
        self.outcomes = {scope: PullResult() for scope in self._sources}
        self.changes: dict[str, Changes] = {}
        self.during = dict(stored)
        self._accepted: set[str] = set()
        for sent in accepted:
            self._adopt(sent)
        self.settled = dict(self.during)
        owners = {name: self._sources[it.scope] for name, it in self.during.items() if it.scope in self._sources}
        owners |= {name: source for source in sources for name in source.skills}
        for name in sorted(owners):
            self._decide(name, owners[name], self.during.get(name))

    def _adopt(self, sent: SentProposal) -> None:
        name, source = sent.folder.name, self._sources.get(sent.scope)
        digest = _text_digest(sent.text.encode())
        self._accepted.add(name)
        if written := self.during.get(name):
            self.during[name] = written.model_copy(update={"digests": [*written.digests, digest]})
        elif source and name in source.skills:  # a skill that began here is never removed on that account
            self.during[name] = PulledSkill(scope=source.scope, channel=source.channel, digests=[digest])

    def _decide(self, name: str, source: ChannelSkills, written: PulledSkill | None) -> None:
        outcome, wanted = self.outcomes[source.scope], _wanted(source, name)
        ours = written if written and written.scope in self._sources else None
        found = _on_disk(self._root / name, wanted, written)
        for path, listed in source.supporting.get(name, {}).items():
            if found and found.get(path) == listed.digest:
                wanted.setdefault(path, Content(listed.digest, None))  # from an earlier --scripts, and still current
        if found == {} and not wanted:
            self.changes[name] = {}  # an interrupted pull may have left the folder, empty
            del self.settled[name]
        elif found == {} and name in self._withheld:
            outcome.withheld.append(name)
        elif found == {path: content.digest for path, content in wanted.items()}:
            self._keep(name, source, wanted, ours=ours is not None)
        elif found is not None and set(found.values()) <= set(ours.digests if ours else ()):
            self._replace(name, source, found, wanted)
        else:
            outcome.kept[name] = _why_kept(name, source, written, ours=ours is not None)

    def _keep(self, name: str, source: ChannelSkills, wanted: Wanted, *, ours: bool) -> None:
        """Leaves a copy that has the channel's text as it was saved, but for a byte-order mark, which Codex refuses."""
        outcome, raw = self.outcomes[source.scope], (self._root / name / FILE_NAME).read_bytes()
        gives_way = ours and name in self._accepted and raw != wanted[FILE_NAME].source  # to the channel's own bytes
        (outcome.updated if gives_way else outcome.unchanged).append(name)
        if ours:  # someone else's file with the same words stays theirs
            self.settled[name] = _written(source, name, wanted)
            if gives_way or raw.startswith(codecs.BOM_UTF8):
                self.changes[name] = {FILE_NAME: wanted[FILE_NAME]}

    def _replace(self, name: str, source: ChannelSkills, found: Collection[str], wanted: Wanted) -> None:
        """Puts the wanted files, if any, in place of those that were found, all of which `pull` wrote."""
        outcome, written = self.outcomes[source.scope], self.during.get(name)
        self.changes[name] = {**dict.fromkeys(found), **wanted}
        self.during[name] = _written(source, name, wanted, also=written)
        if not wanted:
            outcome.removed.append(name)
            del self.settled[name]
            return
        self.settled[name] = _written(source, name, wanted)
        if found and written and written.scope != source.scope:  # the name passes to another channel
            self.outcomes[written.scope].removed.append(name)
            found = ()
        (outcome.updated if found else outcome.added).append(name)


def _wanted(source: ChannelSkills, name: str) -> Wanted:
    """The files that the skill's folder is to hold."""
    if name not in source.skills:
        return {}
    store, files = file_store(source.connection), source.fetched.get(name, {})
    wanted = {path: Content(file.digest, store.path(file.digest), file.executable) for path, file in files.items()}
    return wanted | {path: Content(digest_of(raw), raw) for path, raw in source.skills[name].files.items()}


def _why_kept(name: str, source: ChannelSkills, written: PulledSkill | None, *, ours: bool) -> str:
    if written is None:
        return f"pull did not write it; move it away and pull again to get the version from {source.channel}"
    if written.scope != source.scope:
        return f"a skill of that name was pulled here from {written.channel}" + ", and edited" * ours
    if name in source.skills or (written.name or name) in (*source.names, *source.renamed):
        return f"it was edited here; `skillbook propose` sends the edit to {source.channel}, or delete it and pull"
    return f"it was edited here, and no longer comes from {source.channel}; delete it if you do not need it"


def _on_disk(folder: Path, wanted: Wanted, written: PulledSkill | None) -> dict[str, str] | None:
    """The digests of the files that a pull would touch, or None if a link or anything else is in the way of one."""
    known, brought = (written.digests, written.paths) if written else ([], [])
    paths = [*_FILES, *wanted, *filter(is_safe_path, brought)]
    found, files = {}, {folder / path for path in paths}
    folders = {folder / parent for path in paths for parent in Path(path).parents}
    try:
        if any(each.is_symlink() for each in files | folders):
            return None
        if any(each.exists() and not each.is_dir() for each in folders - files):
            return None
        for path in paths:
            if (folder / path).is_file():
                found[path] = _digest_on_disk(folder / path, wanted.get(path), known)
            elif (folder / path).exists() and folder / path not in folders:
                return None
    except PermissionError:
        return None
    # Any other is the user's own, and not in the way.
    return {path: digest for path, digest in found.items() if path in wanted or path == FILE_NAME or digest in known}


def _digest_on_disk(path: Path, wanted: Content | None, known: Sequence[str]) -> str:
    """The digest of what is wanted or was written, if the file has the same text, or else its own."""
    # Not for a supporting file: new line endings from its channel may be what mends a script.
    if wanted and isinstance(wanted.source, bytes) and same_text(path.read_bytes(), wanted.source):
        return wanted.digest
    return digest_among(known, path)


def _text_digest(raw: bytes) -> str:
    return digest_of(normalized(raw))


def _apply(root: Path, name: str, files: Changes) -> None:
    """Puts each file in place whole, and removes those with no content. A new folder appears whole too."""
    folder, staging = root / name, root / _STAGING
    target = folder if folder.exists() else staging / name
    staging.mkdir(exist_ok=True)
    # The policy outlasts the text that asked for it, and other files make way for what replaces them.
    gone = [path for path, content in files.items() if content is None]
    _remove(folder, [path for path in gone if path != POLICY_FILE])
    # The skill's own file comes last, so that it never speaks of a file that is not there yet.
    for path, content in sorted(files.items(), key=lambda each: each[0] == FILE_NAME):
        if content is None or content.source is None:
            continue
        source = io.BytesIO(content.source) if isinstance(content.source, bytes) else content.source.open("rb")
        mode = 0o777 if content.executable else 0o666
        with source, atomic_write(target / path, mode=mode, temporary=staging / ".file") as file:
            shutil.copyfileobj(source, file)
            (target / path).parent.mkdir(parents=True, exist_ok=True)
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


def _written(source: ChannelSkills, name: str, files: Wanted, *, also: PulledSkill | None = None) -> PulledSkill:
    digests = set(also.digests if also else ()).union(*(content.digests for content in files.values()))
    paths = {*(also.paths if also else ()), *files} - set(_FILES)
    scope, channel, original = source.scope, source.channel, source.originals.get(name)
    return PulledSkill(scope=scope, channel=channel, digests=sorted(digests), paths=sorted(paths), name=original)


def _write_record(root: Path, record: Record, *, over: Record) -> None:
    if not record:
        (root / RECORD).unlink(missing_ok=True)
    elif record != over:
        (root / _STAGING).mkdir(mode=0o700, exist_ok=True)
        with atomic_write(root / RECORD, mode=0o600, temporary=root / _STAGING / RECORD) as file:
            file.write(RECORDS.dump_json(record, indent=1, exclude_none=True))


@contextmanager
def _locked(root: Path) -> Iterator[None]:
    """One pull at a time in a folder, with nothing left of one that was killed."""
    root.mkdir(parents=True, exist_ok=True)
    with folder_lock(root):
        if os.path.lexists(root / _STAGING):
            shutil.rmtree(root / _STAGING)  # fails on a link, which would lead the writes elsewhere
        try:
            yield
        finally:
            shutil.rmtree(root / _STAGING, ignore_errors=True)
