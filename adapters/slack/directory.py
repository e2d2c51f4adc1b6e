"""People, groups and channels, as Slack says they are. Answers are kept for a minute, or until an event ends them."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Generic, TypeVar

from cachetools import TTLCache

from adapters.slack.web_api import Identity, Json, WebApi
from app.chat.vocabulary import Actor, Channel, ChatRefusedError, Role

T = TypeVar("T")

KEPT_S = 60
MEMBERS_KEPT_S = 45  # so that a token ends within a minute of its owner's leaving, even if the event is lost
PAGES = 10  # of a thousand people
_NAMES_IN_A_TEXT = 20
_ID = re.compile(r"(?<!\w)(@[UW]|#[CG])[A-Z0-9]{2,20}\b")


class _Lookup(Generic[T]):
    """One kind of lookup, with its cache. Those who ask at the same time share one call."""

    def __init__(self, fetch: Callable[[str], Awaitable[T]], size: int, kept_s: float = KEPT_S) -> None:
        self._fetch = fetch
        self._kept: TTLCache[str, asyncio.Future[T]] = TTLCache(size, kept_s)

    async def __call__(self, key: str, *, fresh: bool = False) -> T:
        found = None if fresh else self._kept.get(key)
        if found is None or (found.done() and (found.cancelled() or found.exception())):
            found = self._kept[key] = asyncio.ensure_future(self._fetch(key))
        return found.result() if found.done() else await asyncio.shield(found)

    def forget(self, key: str) -> None:
        self._kept.pop(key, None)

    def clear(self) -> None:
        self._kept.clear()


class SlackDirectory:
    def __init__(self, api: WebApi) -> None:
        self._api = api
        self.actor = _Lookup(self._actor, 5000)
        self.group = _Lookup(self._group, 500)
        self.channel = _Lookup(self._channel, 5000)
        self.channels_of = _Lookup(self._channels_of, 500)
        self.members = _Lookup(self._members, 500, MEMBERS_KEPT_S)
        self.dm_with = _Lookup(self._dm_with, 5000, 86_400)
        self.roles = _Lookup(self._roles, 1)
        self._handles = _Lookup(self._list_handles, 2, 3600)

    @property
    def team(self) -> str:
        return self._api.me.team

    async def id_of(self, handle: str) -> str | None:
        with suppress(ChatRefusedError):  # a free workspace has no groups
            if group := (await self._handles("usergroups")).get(handle.casefold()):
                return group
        return (await self._handles("users")).get(handle.casefold())

    async def with_names(self, text: str) -> str:
        names = {}
        for token in list(dict.fromkeys(found[0] for found in _ID.finditer(text)))[:_NAMES_IN_A_TEXT]:
            with suppress(ChatRefusedError):
                if token[0] == "@":
                    names[token] = f"@{(await self.actor(token[1:])).name}"
                elif not (channel := await self.channel(token[1:])).private:  # its name is for its members
                    names[token] = f"#{channel.name}"
        return _ID.sub(lambda found: names.get(found[0], found[0]), text) if names else text

    async def _actor(self, user: str) -> Actor:
        found = (await self._api.call("users.info", user=user))["user"]
        if found.get("deleted"):
            raise ChatRefusedError("account_deactivated")
        return Actor(user, _name_of(found) or user, role_of(found, self._api.me), zone=found.get("tz") or "UTC")

    async def _group(self, group: str) -> frozenset[str]:
        return frozenset((await self._api.call("usergroups.users.list", usergroup=group)).get("users") or ())

    async def own_channels(self) -> list[Channel]:
        types = "public_channel,private_channel"
        pages = self._api.pages("users.conversations", "channels", types=types, exclude_archived=True)
        return [_channel_of(each["id"], each) async for page in pages for each in page]

    async def _channel(self, channel: str) -> Channel:
        return _channel_of(channel, (await self._api.call("conversations.info", channel=channel))["channel"])

    async def _channels_of(self, user: str) -> frozenset[str]:
        types = "public_channel,private_channel,mpim"
        pages = self._api.pages("users.conversations", "channels", user=user, types=types, exclude_archived=True)
        return frozenset([channel["id"] async for page in pages for channel in page])

    async def _members(self, channel: str) -> frozenset[str]:
        pages = self._api.pages("conversations.members", "members", limit=1000, channel=channel)
        return frozenset([user async for page in pages for user in page])

    async def _roles(self, _team: str) -> dict[str, Role]:
        """The role of each of the workspace's first people. Someone who has left reads nothing, so is no guest."""
        users, _ = await self._api.first("users.list", "members", PAGES)
        return {each["id"]: Role.MEMBER if each.get("deleted") else role_of(each, self._api.me) for each in users}

    async def _list_handles(self, kind: str) -> dict[str, str | None]:
        """The id of every handle, since Slack has no lookup by one. A name that two people have names neither."""
        if kind == "usergroups":
            groups = (await self._api.call("usergroups.list")).get("usergroups") or []
            return {str(each.get("handle")).casefold(): each["id"] for each in groups}
        handles: dict[str, str | None] = {}
        async for page in self._api.pages("users.list", "members"):
            for user in (each for each in page if not each.get("deleted")):
                names = filter(None, (user.get("name"), _name_of(user)))
                for name in {str(each).casefold() for each in names}:
                    handles[name] = None if name in handles else user["id"]
        return handles

    async def _dm_with(self, user: str) -> str:
        return str((await self._api.call("conversations.open", users=user))["channel"]["id"])


def _channel_of(channel: str, found: Json) -> Channel:
    direct = bool(found.get("is_im") or found.get("is_mpim"))
    return Channel(
        channel,
        found.get("name") or "",
        "dm" if found.get("is_im") else "group_dm" if direct else "channel",
        shared=bool(found.get("is_ext_shared") or found.get("is_pending_ext_shared")),
        joined=direct or found.get("is_member") is not False,
        private=direct or bool(found.get("is_private")),
        archived=bool(found.get("is_archived")),
    )


def _name_of(user: Json) -> str:
    """The name that Slack shows for them."""
    profile = user.get("profile") or {}
    name = profile.get("display_name") or profile.get("real_name") or user.get("real_name") or user.get("name")
    return " ".join(str(name or "").split())


def role_of(user: Json, me: Identity) -> Role:
    if user.get("is_bot") or user.get("id") in ("USLACKBOT", "USLACK"):
        return Role.BOT
    # On Enterprise Grid a colleague can belong to a sibling workspace.
    colleague = me.enterprise is not None and (user.get("enterprise_user") or {}).get("enterprise_id") == me.enterprise
    if user.get("is_stranger") or not (user.get("team_id") == me.team or colleague):
        return Role.EXTERNAL
    return Role.GUEST if user.get("is_restricted") or user.get("is_ultra_restricted") else Role.MEMBER
