"""One request to the bot. The token goes to its own address and nowhere else, and never into a message."""

import io
from collections.abc import Container
from typing import IO, TypeVar

import httpx2
from pydantic import BaseModel, ValidationError

from adapters.client.connection import HOW, ClientError, Connection

M = TypeVar("M", bound=BaseModel)

MOST_MIB = 512  # a scope of 5,000 skills of 100,000 characters fits
TIMEOUT = httpx2.Timeout(20, connect=5)


class OfflineError(ClientError):
    """The bot gave no usable answer, and may later."""


class TokenRefusedError(ClientError):
    """The bot refuses the token."""


class _Refusal(BaseModel):
    error: str


def ask(connection: Connection, path: str, content: bytes | None = None) -> bytes:
    """The body of a short answer. A refusal is raised in the bot's own words."""
    answer = io.BytesIO()
    status = request(connection, path, answer, content=content, expected=(204, 400, 403, 404, 405, 413, 422))
    if status < 300:
        return answer.getvalue()
    try:
        cause = _Refusal.model_validate_json(answer.getvalue()).error
    except ValidationError:
        cause = f"{connection.url} does not take this (HTTP {status}). A proxy in front of the bot may refuse it."
    raise ClientError(cause.replace(connection.token, "the token")[:2000])


def parsed(connection: Connection, kind: type[M], body: bytes) -> M:
    try:
        return kind.model_validate_json(body)
    except ValidationError:
        raise OfflineError(f"The answer from {connection.url} is cut short, or is not Skillbook's.") from None


def request(
    connection: Connection,
    path: str,
    into: IO[bytes],
    *,
    version: str | None = None,
    content: bytes | None = None,
    expected: Container[int] = (304,),
) -> int:
    """Copies the body, and returns 200 or an `expected` status. Any other is raised."""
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
            status = response.status_code
            if status != 200 and status not in expected:
                raise _failure(connection.url, response)
            for chunk in response.iter_bytes():
                into.write(chunk)
                if into.tell() > MOST_MIB * 2**20:
                    raise ClientError(f"The answer from {connection.url} is over {MOST_MIB} MiB.")
            return status
    except (httpx2.HTTPError, httpx2.InvalidURL, OSError) as error:
        cause = str(error).replace(connection.token, "the token").rstrip(".") or type(error).__name__
        raise OfflineError(f"Cannot reach {connection.url}: {cause}.") from None


def _failure(url: str, response: httpx2.Response) -> ClientError:
    status = response.status_code
    if status == 401:
        return TokenRefusedError(f"The token is wrong, expired or revoked. {HOW}")
    if status == 403:
        causes = "you have left its channel, it is archived, or the bot's settings forbid it"
        return TokenRefusedError(f"The token no longer works: {causes}.")
    if status == 429:
        wait = response.headers.get("Retry-After", "")
        return OfflineError(f"{url} has had too many requests. Try again in {wait if wait.isdigit() else 60} s.")
    if status >= 500:
        return OfflineError(f"{url} cannot answer just now (HTTP {status}).")
    if 300 <= status < 400:
        return OfflineError(f"{url} redirects elsewhere, and the token does not follow. Connect to the final address.")
    return OfflineError(f"There is no Skillbook at {url} (HTTP {status}). Check the address.")
