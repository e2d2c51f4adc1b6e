"""Whether a conversation has a guest or an outsider in it, at a bounded cost. Slack has no call that says so."""

import asyncio
from contextlib import suppress

from cachetools import TTLCache

from adapters.slack.directory import KEPT_S, SlackDirectory, role_of
from adapters.slack.web_api import WebApi
from app.chat.vocabulary import ChatRefusedError, Role

_PAGES = 10  # of a thousand people
_ONE_BY_ONE = 25  # more would use up the lookups that every answer needs


class Guests:
    def __init__(self, api: WebApi, directory: SlackDirectory) -> None:
        self._api = api
        self._directory = directory
        self._listed: TTLCache[str, dict[str, Role]] = TTLCache(1, KEPT_S)
        self._listing = asyncio.Lock()

    async def surely_none(self, channel: str) -> bool:
        with suppress(ChatRefusedError):
            people, whole = await self._api.first("conversations.members", "members", _PAGES, channel=channel)
            roles = await self._roles() if whole and len(people) > _ONE_BY_ONE else {}
            if whole and sum(each not in roles for each in people) <= _ONE_BY_ONE:
                found = {roles.get(each) or await self._role(each) for each in people}
                return not found & {Role.GUEST, Role.EXTERNAL}
        return False

    async def _roles(self) -> dict[str, Role]:
        async with self._listing:
            if (roles := self._listed.get("")) is None:
                users, _ = await self._api.first("users.list", "members", _PAGES)
                # Someone who has left the workspace reads nothing.
                roles = {it["id"]: Role.MEMBER if it.get("deleted") else role_of(it, self._api.me) for it in users}
                self._listed[""] = roles
        return roles

    async def _role(self, user: str) -> Role:
        try:
            return (await self._directory.actor(user)).role
        except ChatRefusedError as error:
            if error.code != "account_deactivated":
                raise
        return Role.MEMBER
