"""This machine's copy of a channel's skills, brought up to date with one conditional request."""

import hashlib
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import httpx2
from platformdirs import user_cache_path
from pydantic import BaseModel, Field, ValidationError

from adapters.api.connection import HOW, ClientError, Connection, write_private

MOST_MIB = 512  # a scope of 5,000 skills of 100,000 characters fits
TIMEOUT = httpx2.Timeout(20, connect=5)

_REFUSED = {
    401: f"The token is wrong, expired or revoked. {HOW}",
    403: "The token no longer works: you have left its channel, or the bot's settings no longer allow it.",
}


class OfflineError(ClientError):
    """The bot gave no usable answer, and may later."""


class Text(BaseModel):
    name: str
    text: str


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
    status, body = _get(connection, last)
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
    return copy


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


def _get(connection: Connection, last: Copy | None) -> tuple[int, bytes]:
    headers = {"Authorization": f"Bearer {connection.token}"}
    if last:
        headers["If-None-Match"] = f'W/"{last.version}"'
    # Plain HTTP must not leave the machine through a proxy. With a transport given, the environment names none.
    direct = httpx2.HTTPTransport() if connection.local else None
    try:
        with (
            httpx2.Client(transport=direct, timeout=TIMEOUT, follow_redirects=False) as client,
            client.stream("GET", f"{connection.url}/api/skills", headers=headers) as response,
        ):
            return response.status_code, _body(connection.url, response)
    except (httpx2.HTTPError, httpx2.InvalidURL, OSError) as error:
        cause = str(error).replace(connection.token, "the token").rstrip(".") or type(error).__name__
        raise OfflineError(f"Cannot reach {connection.url}: {cause}.") from None


def _body(url: str, response: httpx2.Response) -> bytes:
    status = response.status_code
    if status in (304, *_REFUSED):
        return b""
    if status == 429:
        wait = response.headers.get("Retry-After", "")
        raise OfflineError(f"{url} has had too many requests. Try again in {wait if wait.isdigit() else 60} s.")
    if status >= 500:
        raise OfflineError(f"{url} cannot answer just now (HTTP {status}).")
    if 300 <= status < 400:
        raise OfflineError(f"{url} redirects elsewhere, and the token does not follow. Connect to the final address.")
    if status != 200:
        raise OfflineError(f"There is no Skillbook at {url} (HTTP {status}). Check the address.")
    body = bytearray()
    for chunk in response.iter_bytes():
        body += chunk
        if len(body) > MOST_MIB * 2**20:
            raise ClientError(f"The answer from {url} is over {MOST_MIB} MiB.")
    return bytes(body)


def _load(path: Path) -> Copy | None:
    try:
        return Copy.model_validate_json(path.read_bytes())
    except (OSError, ValidationError):
        return None


def _file(connection: Connection) -> Path:
    key = hashlib.sha256(f"{connection.url} {connection.token}".encode()).hexdigest()[:32]
    return user_cache_path("skillbook") / f"skills-{key}.json"
