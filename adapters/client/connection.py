"""Where a bot is, and the token for one of its channels."""

import ipaddress
import re
from dataclasses import dataclass, field
from typing import Self

import httpx2

HOW = "Run /skillbook connect in the Slack channel for a token, and then `skillbook connect URL` here."


class ClientError(Exception):
    """A failure whose message is fit to show, and never holds the token."""


class SetupError(ClientError):
    """The address or the token cannot be used as given."""


@dataclass(frozen=True, slots=True)
class Connection:
    url: str
    token: str = field(repr=False)
    # Both are empty until the bot has said. A second bot's scope of the same name is followed by " at URL".
    scope: str = field(default="", compare=False)
    channel: str = field(default="", compare=False)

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

    @property
    def label(self) -> str:
        return self.channel or self.url

    @property
    def scope_at_the_bot(self) -> str:
        return self.scope.partition(" ")[0]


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


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
