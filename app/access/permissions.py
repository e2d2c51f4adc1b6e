"""Who may talk to the bot, and who may change a skill. Only identities that the chat service verified come in here."""

from collections.abc import Container
from dataclasses import dataclass, replace
from enum import Enum, StrEnum, auto

from app.access.setups import Setups
from app.chat.aliases import Aliases
from app.chat.vocabulary import Actor, Channel, ChatRefusedError, Directory, Role
from app.settings import ChannelSettings, ConfirmPolicy, People, Settings, WritePolicy
from skills_store.scopes import Scope, ScopeLevel


class DeniedError(Exception):
    """The answer is no. The message says why, to the person who asked."""


class UnverifiedError(DeniedError):
    """The answer is no, because Slack refused a lookup."""


class Route(Enum):
    APPLY = auto()
    REVIEW = auto()
    REFUSE = auto()


class Trust(StrEnum):
    """How sure we are that a change is what its author meant."""

    UNTRUSTED = auto()  # other people's text could have steered it
    TRUSTED = auto()
    CLICKED = auto()  # they pressed a button for exactly this change
    DRAFTED = auto()  # the bot or another program wrote it for them, and they may not have seen it


def default_write_policy(level: ScopeLevel, *, has_approvers: bool) -> WritePolicy:
    """The policy where none is set. Scopes that many channels share stay closed until someone opens them."""
    personal = level in (ScopeLevel.CHANNEL, ScopeLevel.USER)
    return WritePolicy.APPROVERS if has_approvers and personal else WritePolicy.OFF


def route(policy: WritePolicy, confirm: ConfirmPolicy, trust: Trust, *, approver: bool, proposals: bool) -> Route:
    if policy is WritePolicy.OFF:
        return Route.REFUSE
    if policy is WritePolicy.APPROVERS and not approver:
        return Route.REVIEW if proposals else Route.REFUSE
    if trust is Trust.DRAFTED:
        return Route.REVIEW
    if policy is WritePolicy.AUTO or trust is Trust.CLICKED or confirm is ConfirmPolicy.NEVER:
        return Route.APPLY
    return Route.REVIEW if confirm is ConfirmPolicy.ALWAYS or trust is Trust.UNTRUSTED else Route.APPLY


def union(*lists: People) -> People:
    users, groups = (user for each in lists for user in each.users), (group for each in lists for group in each.groups)
    return People.model_construct(users=tuple(users), groups=tuple(groups))


@dataclass(frozen=True, slots=True)
class Rules:
    policy: WritePolicy
    approvers: People  # admins included

    @property
    def takes_changes(self) -> bool:
        """Whether anyone at all could change a skill."""
        return self.policy is WritePolicy.AUTO or (self.policy is WritePolicy.APPROVERS and bool(self.approvers))


class Permissions:
    def __init__(self, settings: Settings, directory: Directory, aliases: Aliases, setups: Setups) -> None:
        self.setups = setups
        self._settings = settings
        self._allow = settings.slack.allow
        self._directory = directory
        self._aliases = aliases

    def channel_settings(self, channel: str) -> ChannelSettings:
        return self.setups.in_force(channel)

    def starts_at_any_message(self, channel: str) -> bool:
        return (self.channel_settings(channel).trigger or self._settings.slack.trigger) == "message"

    def follows_threads(self, channel: str) -> bool:
        return (self.channel_settings(channel).thread_trigger or self._settings.slack.thread_trigger) == "message"

    def posts_alerts(self, channel: str, bot_ids: tuple[str, ...]) -> bool:
        alerts = self.channel_settings(channel).alerts if bot_ids else None
        return alerts is not None and any(each in alerts.bots for each in bot_ids)

    def approvers(self, channel: str | None) -> People:
        general = self._settings.slack
        local = self.channel_settings(channel or "")
        return union(general.approvers if local.approvers is None else local.approvers, general.admins, local.admins)

    def admins(self, channel: str) -> People:
        return union(self._settings.slack.admins, self.setups.fixed(channel).admins)

    def rules(self, scope: Scope) -> Rules:
        approvers = self.approvers(scope.channel_id)
        if not self._settings.skills.enabled:
            return Rules(WritePolicy.OFF, approvers)
        chosen = self.channel_settings(scope.channel_id or "").write_policy or self._settings.skills.write_policy
        return Rules(chosen or default_write_policy(scope.level, has_approvers=bool(approvers)), approvers)

    def allows_channel(self, channel: str) -> bool:
        return not self._allow.channels or any(each in self._allow.channels for each in self._aliases.ids(channel))

    def allows_bot(self, ids: tuple[str, ...]) -> bool:
        return any(each in self._allow.bots for each in ids)

    async def admit(self, user: str, *, bot_ids: tuple[str, ...] = (), fresh: bool = False) -> Actor:
        """The person behind an id, if `allow` lets them in."""
        is_bot = bool(bot_ids) and (user == bot_ids[0] or self.allows_bot(bot_ids))  # or an app may post for a person
        try:
            actor = Actor(user, "bot", Role.BOT) if is_bot else await self._directory.actor(user, fresh=fresh)
        except ChatRefusedError as error:
            raise UnverifiedError(
                f"I could not look you up in Slack ({error}), so I did nothing. Please try again."
            ) from error
        if actor.role is Role.BOT:
            if not self.allows_bot((user, *bot_ids)):
                raise DeniedError("I only answer the bots in slack.allow.bots.")
        elif actor.role is Role.GUEST and not self._allow.guests:
            raise DeniedError("Guests are not allowed to use me here. An operator can set slack.allow.guests.")
        elif actor.role is Role.EXTERNAL and not self._allow.external:
            raise DeniedError(
                "People from other organisations are not allowed to use me. An operator can set slack.allow.external."
            )
        elif self._allow.users or self._allow.groups:
            listed = People.model_construct(users=self._allow.users, groups=self._allow.groups)
            if not await self._is_among(user, listed, fresh):
                raise DeniedError("You are not allowed to use me. An operator can add you to slack.allow.users.")
        return replace(actor, via_app=True) if bot_ids else actor

    def admit_channel(self, channel: Channel) -> None:
        if channel.kind != "channel" and not self._allow.dms:
            raise DeniedError("I am not allowed to work in direct messages. An operator can set slack.allow.dms.")
        if channel.kind == "channel" and not self.allows_channel(channel.id):
            raise DeniedError(
                "I am not allowed to work in this channel. An operator can add it to slack.allow.channels."
            )

    async def is_approver(self, actor: Actor, approvers: People, *, fresh: bool = False) -> bool:
        in_person = actor.role is Role.MEMBER and not actor.via_app
        return in_person and await self._is_among(actor.id, approvers, fresh)

    async def surely_approves(self, user: str, approvers: People) -> bool:
        try:
            if not await self._is_among(user, approvers, fresh=False):
                return False
            return (await self._directory.actor(user)).role is Role.MEMBER
        except (UnverifiedError, ChatRefusedError):
            return False

    async def reachable(self, approvers: People, limit: int = 20, among: Container[str] | None = None) -> list[str]:
        """The first few approvers, to be told of something."""
        users = dict.fromkeys(approvers.users)
        for group in approvers.groups:
            try:
                users |= dict.fromkeys(sorted(await self._directory.group(group)))
            except ChatRefusedError:
                continue
        found: list[str] = []
        for user in users:
            if len(found) < limit and (among is None or user in among) and await self.surely_approves(user, approvers):
                found.append(user)
        return found

    async def _is_among(self, user: str, people: People, fresh: bool) -> bool:
        if user in people.users:
            return True
        failed = None
        for group in people.groups:
            try:
                if user in await self._directory.group(group, fresh=fresh):
                    return True
            except ChatRefusedError as error:
                failed = group, error
        if failed:
            group, cause = failed
            raise UnverifiedError(
                f"I could not look up the user group {group} in Slack ({cause}), so the answer is no for now."
            ) from cause
        return False
