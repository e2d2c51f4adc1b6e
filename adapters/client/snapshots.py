"""This machine's cached snapshot of a channel's skills, brought up to date with one conditional request."""

import hashlib
import io
import shutil
import tarfile
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from platformdirs import user_cache_path
from pydantic import BaseModel, Field, ValidationError

from adapters.client.connection import ClientError, Connection
from adapters.client.files import write_private
from adapters.client.transport import MOST_MIB, OfflineError, TokenRefusedError, parsed, request
from skills_store.disk.file_store import FileStore
from skills_store.disk.supporting import MAX_FILE_MIB, MIB, SupportingFile

_FILES_AT_ONCE = 10_000
_CONNECTIONS_AT_ONCE = 16


class ListedFile(BaseModel):
    digest: str = Field(pattern=r"^[0-9a-f]{64}$")
    size: int = Field(ge=0, le=MAX_FILE_MIB * MIB)
    executable: bool = False


class ListedSkill(BaseModel):
    name: str
    text: str
    files: dict[str, ListedFile] = {}
    links: dict[str, str] = {}


class ChannelSnapshot(BaseModel):
    """The body of `GET /api/skills`. Nothing in it is trusted until it has passed the filter."""

    scope: str
    channel: str
    skills: list[ListedSkill]
    version: str = Field(pattern=r"^[0-9A-Za-z]{1,128}$")
    proposes: bool = False
    renamed: dict[str, str] = {}  # the skill that each old name stands for


@dataclass(frozen=True, slots=True)
class Fetched:
    """What asking one connection gave."""

    connection: Connection  # with its scope and channel, as far as they are known
    snapshot: ChannelSnapshot | None
    names: tuple[str, ...]  # of its skills, or with no snapshot, of those that it had last
    trouble: str | None = None  # why the snapshot is old or missing
    refused: bool = False

    @classmethod
    def of(cls, connection: Connection, snapshot: ChannelSnapshot) -> "Fetched":
        channel = "".join(filter(str.isprintable, snapshot.channel[:100]))
        known = replace(connection, scope=connection.scope or snapshot.scope, channel=channel)
        return cls(known, snapshot, tuple(sorted(skill.name for skill in snapshot.skills)))


def fetch_all(connections: Sequence[Connection]) -> list[Fetched]:
    """Each connection's snapshot, or offline its last one. All are asked at once, so that a hang holds up no other."""
    with ThreadPoolExecutor(_CONNECTIONS_AT_ONCE) as pool:
        return list(pool.map(_fetch_or_last, connections))


def identified(connection: Connection) -> Connection:
    """The connection with its scope and its channel's latest name. The bot is asked only if none is cached."""
    known = last_known(connection).connection
    return known if known.scope else _fetch_or_last(connection).connection


def last_known(connection: Connection) -> Fetched:
    """What is cached: the last snapshot, or only its names if the token has been refused since."""
    if last := _load(_file(connection)):
        return Fetched.of(connection, last)
    if names := _load(_file(connection).with_suffix(".names")):
        return replace(Fetched.of(connection, names), snapshot=None)
    return Fetched(connection, None, ())


def fetch(connection: Connection) -> ChannelSnapshot:
    """The skills as they are now, which it also caches."""
    path = _file(connection)
    last = _load(path)
    answer = io.BytesIO()
    try:
        status = request(connection, "/api/skills", answer, version=last.version if last else None)
    except TokenRefusedError:
        if last:
            forget(connection)
            # Its names stay its own. Otherwise each would quietly come to mean another channel's skill.
            bare = [ListedSkill(name=skill.name, text="") for skill in last.skills]
            names = ChannelSnapshot(scope=last.scope, channel=last.channel, skills=bare, version=last.version)
            with suppress(OSError):
                write_private(path.with_suffix(".names"), names.model_dump_json().encode())
        raise
    if status == 304 and last:
        with suppress(OSError):
            path.touch()
        return last
    snapshot = parsed(connection, ChannelSnapshot, body := answer.getvalue())
    with suppress(OSError):  # with no cache to write to, the next request is only larger
        write_private(path, body)
        listed = {file.digest for skill in snapshot.skills for file in skill.files.values()}
        file_store(connection).keep_only(listed)
    return snapshot


def file_store(connection: Connection) -> FileStore:
    return FileStore(_file(connection).with_suffix(""))


def fetch_files(connection: Connection, files: Iterable[SupportingFile]) -> None:
    """Puts the files that it lacks into the connection's `file_store`."""
    store = file_store(connection)
    lacking = {file.digest: file.size for file in files if not store.path(file.digest).exists()}
    try:
        for batch in _batches(lacking):
            with tempfile.TemporaryFile() as archive:
                request(connection, "/api/files", archive, content="\n".join(batch).encode())
                archive.seek(0)
                with tarfile.open(fileobj=archive, mode="r:") as tar:
                    for file in (tar.extractfile(member) for member in tar if member.type == tarfile.REGTYPE):
                        # It is kept under the digest of what came, so no name in the answer is trusted.
                        store.add(iter(partial(file.read, MIB), b"") if file else (), executable=False)
    except tarfile.TarError:
        raise OfflineError(f"The files from {connection.url} are cut short.") from None
    except OSError as error:
        raise ClientError(f"Cannot keep the skills' files in {error.filename}: {error.strerror}.") from error
    if not all(store.path(digest).exists() for digest in lacking):
        raise OfflineError(f"{connection.url} did not send every file. Try again.")


def forget(connection: Connection) -> None:
    for suffix in (".json", ".names"):
        with suppress(OSError):
            _file(connection).with_suffix(suffix).unlink()
    shutil.rmtree(_file(connection).with_suffix(""), ignore_errors=True)


def age_of(connection: Connection) -> str:
    """A sentence that says how old the cached snapshot is."""
    with suppress(OSError):
        checked = datetime.fromtimestamp(_file(connection).stat().st_mtime, UTC)
        return f"This is the copy from {checked:%Y-%m-%d %H:%M} UTC."
    return "This is an earlier copy."


def _fetch_or_last(connection: Connection) -> Fetched:
    try:
        return Fetched.of(connection, fetch(connection))
    except TokenRefusedError as error:
        return replace(last_known(connection), snapshot=None, trouble=str(error), refused=True)
    except ClientError as error:
        return replace(last_known(connection), trouble=str(error))


def _batches(sizes: Mapping[str, int]) -> Iterator[list[str]]:
    """The digests in batches, each well within the limits of a request and an answer."""
    batch, total = [], 0
    for digest, size in sizes.items():
        batch.append(digest)
        total += size
        if len(batch) == _FILES_AT_ONCE or total > MOST_MIB * MIB // 2:
            yield batch
            batch, total = [], 0
    if batch:
        yield batch


def _load(path: Path) -> ChannelSnapshot | None:
    try:
        return ChannelSnapshot.model_validate_json(path.read_bytes())
    except (OSError, ValidationError):
        return None


def _file(connection: Connection) -> Path:
    key = hashlib.sha256(f"{connection.url} {connection.token}".encode()).hexdigest()[:32]
    return user_cache_path("skillbook") / f"skills-{key}.json"
