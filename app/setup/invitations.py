"""The bot introduces itself where it is invited, and an approver turns on the pattern that the channel's name fits."""

from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Literal

from sqlalchemy import Connection

from app.access.permissions import DeniedError, Permissions, union
from app.access.resolver import AccessResolver
from app.chat.layout import Button, Card, Mono, Part, Person, Span, buttons, line
from app.chat.vocabulary import Channel, Place
from app.review.cards import where
from app.settings import People, Settings
from app.setup.buttons import OpenSetup, TurnOnPattern
from app.setup.cards import PEOPLE_NAMED, listed
from app.skills.library import Library
from app.work.intake import Intake
from app.work.job import Job
from app.work.outbox import Outbox
from skills_store.phrases import counted
from state.db.database import Database
from state.records import audit, channels, inbox, setups
from state.records.posts import Post
from state.records.run_types import id_from
from state.records.setups import Grant, Kind, Setup, Status

_TURNED_ON = "turned on"  # the checkpoint of the work that did it


@dataclass(frozen=True, slots=True)
class Invitation:
    channel: str
    inviter: str  # empty if Slack names no one
    kind: Literal["invitation"] = "invitation"


@dataclass(repr=False)
class Invitations:
    settings: Settings
    database: Database
    permissions: Permissions
    resolver: AccessResolver
    library: Library
    intake: Intake
    outbox: Outbox

    async def store(self, event: str, channel: str, inviter: str) -> None:
        await self.intake.add(f"invited:{event}", Place(channel, setups.LANE), Invitation(channel, inviter))

    async def perform(self, job: Job, invitation: Invitation) -> None:
        with suppress(DeniedError):  # the settings keep the bot out of this channel, or it has been removed again
            channel = await self.resolver.channel(invitation.channel, fresh=True)
            if channel.kind == "channel":
                with suppress(DeniedError):  # the introduction says what is missing
                    if invitation.inviter:
                        await self._turn_on(job, invitation.inviter, channel)
                await self.outbox.post(job, "greeting", Place(channel.id), await self._introduction(channel))

    async def clicked(self, job: Job, user: str, channel_id: str, card: Post | None) -> None:
        channel = await self.resolver.channel(channel_id, fresh=True)
        is_new = await self._turn_on(job, user, channel) or job.claim.checkpoint == _TURNED_ON
        introduction = await self._introduction(channel)
        if card:
            await self.outbox.update(card, introduction)
        if is_new:
            said = line(Person(user), " has turned on what this channel's name gives it.")
            rest = () if card else introduction.parts
            await self.outbox.post(job, "receipt", Place(channel.id), Card("This channel's set-up", (said, *rest)))

    async def offer(self, channel: Channel) -> list[Part]:
        """Says that the name fits a pattern which is not on, with the button that turns it on."""
        if (pattern := await self._fitting(channel)) is None or await self._is_on(channel, pattern):
            return []
        chosen = self.settings.patterns[pattern]
        gives = ["the team's skills"] * bool(chosen.also_read or chosen.propose_to) + ["tools"] * bool(chosen.tools)
        why = f", which gives it {' and '.join(gives)}. That is off until an approver invites me or turns it on."
        button = Button("Turn on", TurnOnPattern(channel.id), "primary")
        here, all_who = self.permissions.approvers(channel.id), self._approvers(channel, pattern)
        others = await self._named(all_who) if {*all_who.users, *all_who.groups} != {*here.users, *here.groups} else []
        said = line("This channel's name fits ", Mono(pattern), why, *((" Ask ", *others, ".") if others else ()))
        return [said, buttons(button)] if gives else []

    async def check_approver(self, user: str, channel: Channel) -> str:
        """The pattern that the name fits. Raises `DeniedError` unless they may turn it on."""
        self.permissions.admit_channel(channel)
        if (pattern := await self._fitting(channel)) is None:
            raise DeniedError("This channel's name no longer fits the pattern, so nothing was changed.")
        actor = await self.permissions.admit(user, fresh=True)
        if not await self.permissions.is_approver(actor, self._approvers(channel, pattern), fresh=True):
            raise DeniedError(
                f"Only an approver for {pattern} can turn this on, and you are not one. Nothing was changed."
            )
        return pattern

    async def _turn_on(self, job: Job, user: str, channel: Channel) -> bool:
        """Turns the pattern on, and says whether it was off."""
        pattern, key = await self.check_approver(user, channel), self.resolver.aliases.first(channel.id)
        if await self._is_on(await self.resolver.checked(channel), pattern):
            return False
        grant = Grant(id_from(job.key), Kind.PATTERN_TOOLS, (channel.name,), user, Status.LIVE, user, announced=True)

        def granted(setup: Setup) -> Setup:
            suspended = [each.turned(Status.LIVE, user) for each in setup.of(Kind.PATTERN_TOOLS)]
            return setup.with_grants(*suspended or [grant])

        def turn_on(connection: Connection) -> None:
            inbox.save(connection, job.claim, _TURNED_ON)
            if self.settings.patterns[pattern].tools:
                setups.change(connection, key, granted)
            channels.set_pattern(connection, key, pattern)
            audit.record(connection, "setup", user, scope=key, name="pattern", detail=pattern)

        await self.database.write(turn_on)
        await self.database.read(self.permissions.setups.load)
        return True

    async def _fitting(self, channel: Channel) -> str | None:
        """The first pattern that the name fits. A channel that has one keeps it, so a rename cannot give it another."""
        had, patterns = await self._pattern_of(channel), self.settings.patterns
        candidates = [had] if had and had in patterns else patterns
        return next((it for it in candidates if _fits(channel.name, it)), None)

    async def _is_on(self, channel: Channel, pattern: str) -> bool:
        has_tools = channel.name in self.permissions.setups.of(channel.id).live(Kind.PATTERN_TOOLS)
        return await self._pattern_of(channel) == pattern and (has_tools or not self.settings.patterns[pattern].tools)

    async def _pattern_of(self, channel: Channel) -> str | None:
        return await self.database.read(channels.pattern_of, self.resolver.aliases.first(channel.id))

    def _approvers(self, channel: Channel, pattern: str) -> People:
        lists, owner = [self.permissions.approvers(channel.id)], self.settings.patterns[pattern].propose_to
        # Or whoever was made an approver of some other team's channel could rename it, and get skills and tools.
        if any(not _fits(each.called, pattern) for each in self.permissions.setups.of(channel.id).of(Kind.APPROVERS)):
            lists = [self.permissions.admins(channel.id)]
        return union(*lists, *([self.permissions.rules(self.resolver.aliases.scope(owner)).approvers] if owner else []))

    async def _named(self, approvers: People) -> list[Span]:
        found = await self.permissions.reachable(approvers, PEOPLE_NAMED + 1)
        return listed([*map(Person, found[:PEOPLE_NAMED]), *["and others"] * (len(found) > PEOPLE_NAMED)])

    async def _introduction(self, channel: Channel) -> Card:
        access = await self.resolver.resolve_unasked("invitation", channel.id, shared=False)
        count = len((await self.library.view(access)).skills)
        said: list[Span] = [f"I can read {counted(count, 'skill')} here." if count else "I have no skills here yet."]
        if inherited := [where(scope.key) for scope in access.reads if scope != access.own]:
            said += [" I read the skills of ", *listed(inherited), " too."]
        if access.propose_to:
            said += [" Changes are proposed back to ", where(access.propose_to.key), "."]
        if channel.shared:
            said += [" This channel is shared with another organisation, so I read no other channel's."]
        parts: list[Part] = [line("Hello. I answer from runbooks: mention me to ask, or to teach me one."), line(*said)]
        if tools := await self.resolver.tools_in(channel):
            parts.append(line("My tools here: ", *listed(map(Mono, tools)), "."))
        if self.permissions.setups.of(channel.id).live(Kind.PATTERN_TOOLS):
            parts.append(line("This channel's name gives me tools only while it has no guest, and until a rename."))
        parts += await self.offer(channel)
        approvers = await self._named(self.permissions.approvers(channel.id))
        no_one = "No one can approve a change here yet. An operator can set slack.approvers."
        parts.append(line("Changes here are approved by ", *approvers, ".") if approvers else line(no_one))
        rest = line("Alerts, other channels' skills and more:", button=Button("Set up", OpenSetup(channel.id)))
        return Card("Hello from Skillbook", (*parts, rest))


def _fits(name: str, pattern: str) -> bool:
    return fnmatchcase(name.lower(), pattern.lstrip("#").lower())
