"""This machine's copy of a channel's skills, brought up to date with one conditional request."""

import hashlib
import io
import shutil
import tarfile
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import IO

import httpx2
from platformdirs import user_cache_path
from pydantic import BaseModel, Field, ValidationError

from adapters.api.connection import HOW, ClientError, Connection, write_private
from skills_store.file_store import FileStore
from skills_store.supporting import MAX_FILE_MIB, MIB, SupportingFile

MOST_MIB = 512  # a scope of 5,000 skills of 100,000 characters fits
TIMEOUT = httpx2.Timeout(20, connect=5)

_FILES_AT_ONCE = 10_000
_REFUSED = {
    401: f"The token is wrong, expired or revoked. {HOW}",
    403: "The token no longer works: you have left its channel, or the bot's settings no longer allow it.",
}


class OfflineError(ClientError):
    """The bot gave no usable answer, and may later."""


class ListedFile(BaseModel):
    digest: str = Field(pattern=r"^[0-9a-f]{64}$")
    size: int = Field(ge=0, le=MAX_FILE_MIB * MIB)
    executable: bool = False


class Text(BaseModel):
    name: str
    text: str
    files: dict[str, ListedFile] = {}
    links: dict[str, str] = {}


class Copy(BaseModel):
    """The body of `GET /api/skills`. Nothing in it is trusted until it has passed the filter."""

    scope: str
    channel: str
    skills: list[Text]
    version: str = Field(pattern=r"^[0-9A-Za-z]{1,128}$")


def fetch(connection: Connection) -> Copy:
    """The skills as they are now."""
    path = _file(connection)
    last = _load(path)
    answer = io.BytesIO()
    status = _request(connection, "/api/skills", answer, version=last.version if last else None)
    body = answer.getvalue()
    if status in _REFUSED:
        forget(connection)
        raise ClientError(_REFUSED[status])
    if status == 304 and last:
        with suppress(OSError):
            path.touch()
        return last
    try:
        copy = Copy.model_validate_json(body)
    except ValidationError:
        raise OfflineError(f"The answer from {connection.url} is cut short, or is not Skillbook's.") from None
    with suppress(OSError):  # with no cache to write to, the next request is only larger
        write_private(path, body)
        listed = {file.digest for skill in copy.skills for file in skill.files.values()}
        file_store(connection).keep_only(listed)
    return copy


def file_store(connection: Connection) -> FileStore:
    return FileStore(_file(connection).with_suffix(""))


def fetch_files(connection: Connection, files: Iterable[SupportingFile]) -> None:
    """Into the connection's `file_store`, but for those that it has."""
    store = file_store(connection)
    lacking = {file.digest: file.size for file in files if not store.path(file.digest).exists()}
    try:
        for batch in _batches(lacking):
            with tempfile.TemporaryFile() as archive:
                asked = "\n".join(batch).encode()
                if (status := _request(connection, "/api/files", archive, content=asked)) in _REFUSED:
                    raise ClientError(_REFUSED[status])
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


def fetch_or_last(connection: Connection) -> tuple[Copy, str | None]:
    """The skills as they are now, or else the last copy with a sentence that says so."""
    try:
        return fetch(connection), None
    except OfflineError as error:
        path = _file(connection)
        if (last := _load(path)) is None:
            raise
        checked = datetime.fromtimestamp(path.stat().st_mtime, UTC)
        return last, f"{error} This is the copy from {checked:%Y-%m-%d %H:%M} UTC."


def forget(connection: Connection) -> None:
    with suppress(OSError):
        _file(connection).unlink()
    shutil.rmtree(_file(connection).with_suffix(""), ignore_errors=True)


def _batches(sizes: Mapping[str, int]) -> Iterator[list[str]]:
    """Each well within the limit of an answer, and of a request."""
    batch, total = [], 0
    for digest, size in sizes.items():
        batch.append(digest)
        total += size
        if len(batch) == _FILES_AT_ONCE or total > MOST_MIB * MIB // 2:
            yield batch
            batch, total = [], 0
    if batch:
        yield batch


def _request(
    connection: Connection, path: str, into: IO[bytes], *, version: str | None = None, content: bytes | None = None
) -> int:
    headers = {"Authorization": f"Bearer {connection.token}"}
    if version:
        headers["If-None-Match"] = f'W/"{version}"'
    # Plain HTTP must not leave the machine through a proxy. With a transport given, the environment names none.
    direct = httpx2.HTTPTransport() if connection.local else None
    try:
        with (
            httpx2.Client(transport=direct, timeout=TIMEOUT, follow_redirects=False) as client,
            client.stream(
                "POST" if content else "GET", connection.url + path, headers=headers, content=content
            ) as response,
        ):
            _read_body(connection.url, response, into)
            return response.status_code
    except (httpx2.HTTPError, httpx2.InvalidURL, OSError) as error:
        cause = str(error).replace(connection.token, "the token").rstrip(".") or type(error).__name__
        raise OfflineError(f"Cannot reach {connection.url}: {cause}.") from None


def _read_body(url: str, response: httpx2.Response, into: IO[bytes]) -> None:
    status = response.status_code
    if status in (304, *_REFUSED):
        return
    if status == 429:
        wait = response.headers.get("Retry-After", "")
        raise OfflineError(f"{url} has had too many requests. Try again in {wait if wait.isdigit() else 60} s.")
    if status >= 500:
        raise OfflineError(f"{url} cannot answer just now (HTTP {status}).")
    if 300 <= status < 400:
        raise OfflineError(f"{url} redirects elsewhere, and the token does not follow. Connect to the final address.")
    if status != 200:
        raise OfflineError(f"There is no Skillbook at {url} (HTTP {status}). Check the address.")
    for chunk in response.iter_bytes():
        into.write(chunk)
        if into.tell() > MOST_MIB * 2**20:
            raise ClientError(f"The answer from {url} is over {MOST_MIB} MiB.")


def _load(path: Path) -> Copy | None:
    try:
        return Copy.model_validate_json(path.read_bytes())
    except (OSError, ValidationError):
        return None


def _file(connection: Connection) -> Path:
    key = hashlib.sha256(f"{connection.url} {connection.token}".encode()).hexdigest()[:32]
    return user_cache_path("skillbook") / f"skills-{key}.json"
