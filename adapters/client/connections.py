"""This machine's connections, earliest first: those in a private file, or the one that the environment names."""

import json
import os
import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path

from platformdirs import user_config_path

from adapters.client import snapshots
from adapters.client.connection import HOW, ClientError, Connection, SetupError
from adapters.client.files import locked, write_private
from adapters.client.transport import OfflineError


class _DamagedError(SetupError):
    """The file cannot be parsed, so `connect` starts a new one."""


def file() -> Path:
    return user_config_path("skillbook") / "connection.json"


def from_environment() -> Connection | None:
    url, token = os.environ.get("SKILLBOOK_URL"), os.environ.get("SKILLBOOK_TOKEN")
    if bool(url) != bool(token):  # never paired with a saved half: a token goes only to the address that it came with
        raise SetupError("Set both SKILLBOOK_URL and SKILLBOOK_TOKEN, or neither.")
    return Connection.checked(url, token) if url and token else None


def current() -> list[Connection]:
    return [given] if (given := from_environment()) else saved()


def required() -> list[Connection]:
    if not (found := current()):
        raise SetupError(f"No channel is connected. {HOW}")
    return found


def saved() -> list[Connection]:
    try:
        kept = json.loads(file().read_bytes())
        # An older file has its first connection at the top, and any others under "later".
        listed = kept["connections"] if "connections" in kept else (kept, *kept.get("later", ()))
        found = [_stored(each) for each in listed]
    except FileNotFoundError:
        return []
    except OSError as error:
        raise SetupError(f"Cannot read {file()}: {error.strerror}.") from error
    except (ValueError, LookupError, TypeError, AttributeError, ClientError):
        raise _DamagedError(f"{file()} is damaged. {HOW}") from None
    # The oldest shape names no scope or channel.
    return [each if each.scope else snapshots.last_known(each).connection for each in found]


def add(new: Connection, found: snapshots.ChannelSnapshot) -> Connection | None:
    """Saves the connection. Returns the one that it replaces, if the channel had another token."""
    with locked(file()):
        try:
            kept = saved()
        except _DamagedError:
            kept = []
        old = next((each for each in kept if _is_replaced(each, new, found.scope)), None)
        scope = found.scope if all(each.scope != found.scope for each in kept) else f"{found.scope} at {new.url}"
        new = replace(new, scope=(old and old.scope) or scope, channel=found.channel)
        _write([new if each is old else each for each in kept] if old else [*kept, new])
    if old is None or old == new:
        return None
    snapshots.forget(old)
    return old


def remove(gone: Connection) -> None:
    with locked(file()):
        _write([each for each in saved() if each != gone])
    snapshots.forget(gone)


def chosen(word: str, among: Sequence[Connection]) -> Connection | None:
    """The connection that the user means by this word, or None."""
    found = [each for each in among if each.scope == word] or [each for each in among if _goes_by(each, word)]
    if len(found) > 1:
        each_one = "; ".join(f"{shlex.quote(each.scope)} for {each.channel} at {each.url}" for each in found)
        raise SetupError(f"Several connections go by that name. Give one of these: {each_one}.")
    return next(iter(found), None)


def labels(connections: Iterable[Connection]) -> str:
    return ", ".join(each.label for each in connections)


def _goes_by(connection: Connection, word: str) -> bool:
    """Whether the word is its channel's name (with or without the #) or id, its scope, or its address."""
    names = (connection.channel.lstrip("#@"), connection.scope, connection.scope_at_the_bot.rpartition("/")[2])
    named = word.strip().lstrip("#@").casefold() in {name.casefold() for name in names if name}
    return named or word.rstrip("/") == connection.url


def _is_replaced(old: Connection, new: Connection, scope: str) -> bool:
    """Whether `new` replaces `old`. The same scope at another address does, unless the old address still answers."""
    known = old.scope_at_the_bot
    if old == new:
        return True
    if known and (known != scope or old.url == new.url):
        return known == scope
    try:
        return snapshots.fetch(old).scope == scope and old.url == new.url
    except OfflineError:
        return bool(known)
    except ClientError:  # a token that is refused, and whose channel is forgotten, is of no more use
        return bool(known) or old.url == new.url


def _stored(fields: Mapping[str, object]) -> Connection:
    connection = Connection.checked(str(fields["url"]), str(fields["token"]))
    return replace(connection, scope=str(fields.get("scope", "")), channel=str(fields.get("channel", "")))


def _write(connections: Sequence[Connection]) -> None:
    try:
        if connections:
            write_private(file(), json.dumps({"connections": list(map(asdict, connections))}, indent=1).encode())
        else:
            file().unlink(missing_ok=True)
    except OSError as error:
        raise ClientError(f"Cannot keep the tokens in {file()}: {error.strerror}.") from error
