"""Whether a conversation has a guest or an outsider in it, at a bounded cost. Slack has no call that says so."""

from contextlib import suppress
from dataclasses import dataclass

from adapters.slack.directory import PAGES, SlackDirectory
from adapters.slack.web_api import WebApi
from app.chat.vocabulary import ChatRefusedError, Role

_ONE_BY_ONE = 25  # more would use up the lookups that every answer needs


@dataclass(repr=False)
class Guests:
    api: WebApi
    directory: SlackDirectory

    async def surely_none(self, channel: str) -> bool:
        with suppress(ChatRefusedError):
            people, whole = await self.api.first("conversations.members", "members", PAGES, channel=channel)
            roles = await self.directory.roles(self.api.me.team) if whole and len(people) > _ONE_BY_ONE else {}
            if whole and sum(each not in roles for each in people) <= _ONE_BY_ONE:
                found = {roles.get(each) or await self._role(each) for each in people}
                return not found & {Role.GUEST, Role.EXTERNAL}
        return False

    async def _role(self, user: str) -> Role:
        try:
            return (await self.directory.actor(user)).role
        except ChatRefusedError as error:
            if error.code != "account_deactivated":
                raise
        return Role.MEMBER
