"""Where the bot is, and the token for it: from the environment, or from a private file."""

import ipaddress
import json
import os
import re
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import httpx2
from platformdirs import user_config_path

HOW = "Run /skillbook connect in the Slack channel for a token, and then `skillbook connect URL` here."


class ClientError(Exception):
    """The message is fit to show, and never holds the token."""


class SetupError(ClientError):
    """The address or the token cannot be used as given."""


@dataclass(frozen=True, slots=True)
class Connection:
    url: str
    token: str = field(repr=False)

    @classmethod
    def checked(cls, url: str, token: str) -> Self:
        address = checked_url(url)
        token = token.strip("\ufeff`'\" \t\r\n")  # as it comes when copied from a message or a file
        if not re.fullmatch(r"skb_[\w-]{1,200}", token, re.ASCII):
            raise ClientError(f"That is not a token: a token is one word that starts with skb_. {HOW}")
        return cls(address, token)

    @property
    def local(self) -> bool:
        return _is_loopback(httpx2.URL(self.url).host)

    def save(self) -> Path:
        path = _file()
        try:
            write_private(path, json.dumps({"url": self.url, "token": self.token}).encode())
        except OSError as error:
            raise ClientError(f"Cannot keep the token in {path}: {error.strerror}.") from error
        return path


def current() -> Connection | None:
    url, token = os.environ.get("SKILLBOOK_URL"), os.environ.get("SKILLBOOK_TOKEN")
    if url and token:
        return Connection.checked(url, token)
    if url or token:  # never paired with the saved half: a token goes only to the address that it was given with
        raise SetupError("Set both SKILLBOOK_URL and SKILLBOOK_TOKEN, or neither.")
    return saved()


def required() -> Connection:
    if (connection := current()) is None:
        raise SetupError(f"No channel is connected. {HOW}")
    return connection


def saved() -> Connection | None:
    path = _file()
    try:
        kept = json.loads(path.read_bytes())
        return Connection.checked(str(kept["url"]), str(kept["token"]))
    except FileNotFoundError:
        return None
    except OSError as error:
        raise SetupError(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, LookupError, TypeError):
        raise SetupError(f"{path} is damaged. {HOW}") from None


def checked_url(text: str) -> str:
    """The address, if a token can safely be sent there. An error does not repeat it: it may be a misplaced token."""
    try:
        url = httpx2.URL(text.strip())
        usable = url.scheme in ("http", "https") and url.host and 0 <= (url.port or 0) <= 65535
    except (httpx2.InvalidURL, ValueError):
        usable = False
    if not usable or url.userinfo or url.query or url.fragment:
        raise SetupError("The address should look like https://skillbook.example.com, as /skillbook connect shows it.")
    if url.scheme == "http" and not _is_loopback(url.host):
        raise SetupError(
            f"Plain HTTP would expose the token on its way to {url.host}. Use https://; "
            "http:// is only for this machine (localhost, 127.0.0.1 or [::1])."
        )
    return str(url.copy_with(query=None, fragment=None)).rstrip("/")


def write_private(path: Path, content: bytes) -> None:
    """Replaces the file whole. No one else can read it, even for a moment."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=f"{path.name}.")
    try:
        with open(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(descriptor)
        os.replace(draft, path)
    finally:
        Path(draft).unlink(missing_ok=True)


def _file() -> Path:
    return user_config_path("skillbook") / "connection.json"


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
