"""The kinds of value that settings hold. No message here repeats a value, since it may be a misplaced secret."""

import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, TypeVar
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, PlainSerializer, PlainValidator, SecretStr

from skills_store.scopes import Scope, ScopeLevel

T = TypeVar("T")

_NOT_A_URL = "must be an http:// or https:// address"


def _as_list(value: object) -> object:
    """The items of a list that a variable gives with no brackets, as in `U1,U2`."""
    if not isinstance(value, str):
        return value
    if parts := [part.strip() for part in value.split(",") if part.strip()]:
        return parts
    # An empty allow list admits everyone, so one must never come about by accident.
    raise ValueError("names nothing. For an empty list, write []")


def _lower(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def not_a_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("must be a number")
    return value


def _matching(pattern: str, spell: Callable[[str], str], otherwise: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text := spell(text.strip())):
            raise ValueError(otherwise)
        return text

    return AfterValidator(check)


def is_id(text: str, letters: str) -> bool:
    """Whether this is a Slack id that starts with one of `letters`. `c0123` is one; `general` is a name."""
    shaped = re.fullmatch(rf"[{letters}][A-Z0-9_]+", text.upper())
    return bool(shaped) and (text.isupper() or any(map(str.isdigit, text)))


def _slack_id(letters: str, wanted: str) -> AfterValidator:
    def check(text: str) -> str:
        if not is_id(text := text.strip(), letters):
            raise ValueError(f"must be {wanted}")
        return text.upper()

    return AfterValidator(check)


def http_url(text: str) -> str:
    with suppress(ValueError):  # as for a port that is not a number
        parts = urlsplit(text)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return text
    raise ValueError(_NOT_A_URL)


def _url(text: str) -> str:
    if " " in (text := text.strip()):
        raise ValueError(_NOT_A_URL)
    return http_url(text)


def _database_url(url: SecretStr) -> SecretStr:
    text = url.get_secret_value().strip()
    if not re.match(r"postgres(ql)?(\+\w+)?://", text):
        raise ValueError("must start with postgresql://. For SQLite, leave it out: the database is then in data_dir")
    return SecretStr(text)


def _folder(value: object) -> Path:
    if not isinstance(value, str | Path) or not str(value).strip() or not str(value).isprintable():
        raise ValueError("must be the path of a folder (put a path with backslashes in single quotes)")
    try:
        return Path(value).expanduser()
    except RuntimeError:
        raise ValueError("starts with ~, but there is no such home folder") from None


def channel_of(scope: Scope | str) -> str | None:
    """The channel's id, if a setting names a channel's scope, whether in full or by that id alone."""
    if isinstance(scope, str):
        return scope
    return scope.channel_id


def is_same_scope(first: Scope | str, second: Scope | str) -> bool:
    if isinstance(first, Scope) and isinstance(second, Scope):
        return first == second
    return channel_of(first) == channel_of(second)


def _scope(value: object) -> Scope | str:
    if is_id(text := str(value).strip(), "CGD"):
        return text.upper()
    try:
        return Scope.parse(text)
    except ValueError:
        raise ValueError("must be a scope: a channel's id like C012AB3CD, adapter/slack or agent") from None


def _shared_scope(scope: Scope | str) -> Scope | str:
    if (isinstance(scope, Scope) and scope.level is ScopeLevel.USER) or (channel_of(scope) or "").startswith("D"):
        raise ValueError("cannot be the scope of a person or of a direct message, which is private")
    return scope


def _channel_scope(scope: Scope | str) -> Scope | str:
    if channel_of(scope) is None:
        raise ValueError("must be a channel's scope, since a proposal is decided in a channel")
    return scope


Many = Annotated[tuple[T, ...], BeforeValidator(_as_list)]
Choice = Annotated[T, BeforeValidator(_lower)]
Count = Annotated[int, BeforeValidator(not_a_boolean), Field(ge=0)]
Positive = Annotated[int, BeforeValidator(not_a_boolean), Field(ge=1)]
Seconds = Annotated[float, BeforeValidator(not_a_boolean), Field(gt=0, le=86_400)]
Text = Annotated[str, _matching(r"[^\x00-\x1f]+", str, "must be one line of text, and not empty")]
Url = Annotated[str, AfterValidator(_url)]
DatabaseUrl = Annotated[SecretStr, AfterValidator(_database_url)]
Folder = Annotated[Path, BeforeValidator(_folder)]

UserId = Annotated[str, _slack_id("UW", "a member id like U012AB3CD, not a name (profile > ⋮ > Copy member ID)")]
GroupId = Annotated[str, _slack_id("S", "a user group id like S012AB3CD, not a handle (group > ⋯ > Copy group ID)")]
ChannelId = Annotated[str, _slack_id("CGD", "a channel id like C012AB3CD, not a name (see the channel's details)")]
BotId = Annotated[str, _slack_id("BUWA", "a bot's id (B…), its member id (U…) or its app id (A…)")]
SkillName = Annotated[str, _matching(r"[a-z0-9._-]{1,64}", str.lower, "must be a skill's name: a-z, 0-9, . _ or -")]
Command = Annotated[str, _matching(r"/[\w.-]{1,31}", str.lower, "must be / and one word of up to 31 characters")]
AnyScope = Annotated[Scope | str, PlainValidator(_scope), PlainSerializer(str)]  # as text, a channel's id
SharedScope = Annotated[AnyScope, AfterValidator(_shared_scope)]
ChannelScope = Annotated[SharedScope, AfterValidator(_channel_scope)]


def local_origin(host: str, port: int) -> str:
    """The URL at which this machine reaches a server that listens there."""
    host = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://{f'[{host}]' if ':' in host else host}:{port}"


def is_loopback(url: str) -> bool:
    return bool(re.fullmatch(r"localhost|127(\.\d+){3}|::1|0\.0\.0\.0", urlsplit(url).hostname or ""))


def with_loopback_at(url: str, host: str) -> str:
    """The URL with `host` in place of a name for this machine."""
    parts = urlsplit(url)
    if not is_loopback(url):
        return url
    login, at, _ = parts.netloc.rpartition("@")
    return parts._replace(netloc=f"{login}{at}{host}" + (f":{parts.port}" if parts.port else "")).geturl()
