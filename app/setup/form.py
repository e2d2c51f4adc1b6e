"""The form of `/skillbook setup`, as this person may see it."""

import hashlib
import json
from contextlib import suppress
from dataclasses import dataclass
from itertools import zip_longest

from app.access.permissions import DeniedError
from app.access.resolver import Access, AccessResolver
from app.access.setups import Setups
from app.chat.layout import (
    MOST_OPTIONS,
    Bold,
    Button,
    Choice,
    Choices,
    Field,
    Form,
    Line,
    Part,
    PeoplePicker,
    Person,
    Span,
    line,
)
from app.chat.vocabulary import Channel, Chat, ChatRefusedError, PostingBot, Role
from app.review.cards import shortened
from app.settings import ChannelSettings, Settings
from app.settings.values import channel_of
from app.setup import cards
from app.setup.buttons import AllowGrant, SetupForm
from app.setup.cards import LABELS, TRIGGERS
from app.setup.changes import Changes
from app.setup.invitations import Invitations
from skills_store.scopes import Scope
from state.records.setups import Grant, Kind, Status

_UNNAMED = "A private or archived channel"
_WAITING = {Status.ASKED: " (waits for consent)", Status.SUSPENDED: " (suspended)"}


def base_of(setups: Setups, channel: str) -> str:
    """A mark of what the form shows as ticked or typed in each field."""
    setup = setups.of(channel)
    shown = {it: [each.id for each in setup.of() if each.kind == it and each.status is Status.LIVE] for it in LABELS}
    shown["also_read"] = [each.id for each in setup.of(Kind.CONSENT)]
    shown["readers"] = [each.id for each in readers_shown(setups, channel).values()]
    fields = (json.dumps([setup.values.get(it), sorted(shown[it])]) for it in LABELS)
    return "-".join(hashlib.sha256(each.encode()).hexdigest()[:10] for each in fields)


def check_base(setups: Setups, channel: str, base: str) -> None:
    """Raises `DeniedError` if the set-up is no longer the one that `base` marks."""
    marks = zip_longest(LABELS.values(), base.split("-"), base_of(setups, channel).split("-"))
    if changed := [f"“{label}”" for label, then, now in marks if then != now]:
        raise DeniedError(
            f"Someone has changed {', '.join(changed)} since you opened the form, so nothing was saved. "
            "The channel has the receipt. Copy what you typed, and open the set-up again."
        )


def readers_shown(setups: Setups, channel: str) -> dict[str, Grant]:
    """The readers that the form has a box for. One that is only asking has a card instead."""
    readers = sorted(setups.readers_of(channel).items())
    return dict([(key, each) for key, each in readers if each.status is not Status.ASKED][:MOST_OPTIONS])


def check_place(access: Access) -> None:
    if access.channel.kind != "channel":
        raise DeniedError("Only a channel has a set-up. Run this in the channel.")
    if access.actor.role is not Role.MEMBER:
        raise DeniedError("Only an approver of this channel can change its set-up, and a guest never is one.")
    access.check_joined()


async def bots_seen(chat: Chat, channel: str) -> dict[str, PostingBot]:
    try:
        return {each.ids[0]: each for each in await chat.bots_in(channel)}
    except ChatRefusedError as error:
        raise DeniedError(f"I could not read this channel ({error}). If I am not in it, invite me.") from error


@dataclass(repr=False)
class SetupForms:
    settings: Settings
    chat: Chat
    resolver: AccessResolver
    setups: Setups
    changes: Changes
    invitations: Invitations

    async def open(self, access: Access) -> Form:
        check_place(access)
        key, visible = access.channel_key, await self.visible(access.actor.id)
        bots, with_skills = await bots_seen(self.chat, access.channel.id), await self.resolver.all_with_skills()
        is_admin, lead = await self.changes.is_admin(access.actor, key), await self.invitations.offer(access.channel)
        try:
            await self.changes.check_approver(access.actor, key)
        except DeniedError:
            lead.insert(0, line("⚠️ Only an approver of this channel can save this form."))

        setup, now, general = self.setups.of(key), self.setups.in_force(key), self.settings.slack
        for each in (each for each in setup.of() if each.status is Status.SUSPENDED and each.kind is not Kind.CONSENT):
            lead.append(Line(cards.news(each).spans, button=Button("Resume", AllowGrant(key, each.id))))
        offered = self.settings.tools.offered[:MOST_OPTIONS]
        triggers = tuple(TRIGGERS.items())
        when = "Such as monday 09:00. The time zone is yours, unless you add one. Empty for none."
        fields: dict[str, Part] = {
            "alerts": _bots(bots, now),
            "also_read": self._sources(access, visible, with_skills),
            "trigger": Choice("trigger", LABELS["trigger"], triggers, now.trigger or general.trigger),
            "thread_trigger": Choice(
                "thread_trigger", LABELS["thread_trigger"], triggers, now.thread_trigger or general.thread_trigger
            ),
            "instructions": Field(
                "instructions",
                LABELS["instructions"],
                now.instructions,
                "For the model, in every turn here.",
                True,
                True,
            ),
            "digest": Field("digest", LABELS["digest"], str(now.digest or ""), when, optional=True),
            "approvers": PeoplePicker(
                "approvers",
                LABELS["approvers"],
                setup.live(Kind.APPROVERS),
                "Empty for the general approvers.",
            ),
            "tools": _choices("tools", {it: it for it in offered}, now.tools, "", "The operator offers none."),
        }
        parts, by_admin = [], "an admin sets this"
        by_admin += "" if self.resolver.permissions.admins(key) else ", once slack.admins names one"
        for name, part in fields.items():
            if name in self.setups.fixed(key).model_fields_set:
                parts.append(_shown(name, self._value(name, now, bots, visible), "fixed in skillbook.toml"))
            elif name in ("approvers", "tools") and not is_admin:
                parts.append(_shown(name, self._value(name, now, bots, visible), by_admin))
            elif self.setups.can_set(key, name):
                parts.append(part)
        if readers := {
            each.id: _name(visible, it) + _waits(each) for it, each in readers_shown(self.setups, key).items()
        }:
            label, hint = LABELS["readers"], "Untick one to take the consent back."
            parts.append(Choices("readers", label, tuple(readers.items()), tuple(readers), hint))
        return Form("Set up this channel", (*lead, *parts), "Save", SetupForm(key, base_of(self.setups, key)))

    async def visible(self, user: str) -> dict[str, Channel]:
        """The bot's channels whose names this full member may know, by their keys, their own first."""
        found, directory = {}, self.resolver.directory
        with suppress(ChatRefusedError):
            theirs = await directory.channels_of(user, fresh=True)
            for each in sorted(await directory.own_channels(), key=lambda it: (it.id not in theirs, it.name)):
                if each.id in theirs or not each.private:
                    found[self.resolver.aliases.first(each.id)] = each
        return found

    def _sources(self, access: Access, visible: dict[str, Channel], with_skills: set[str]) -> Part:
        if access.channel.shared:
            return _shown("also_read", ["None"], "this channel is shared with another organisation")
        grants = self.setups.of(access.channel_key).of(Kind.CONSENT)
        options = {each.id: _name(visible, each.names[0]) + _waits(each) for each in grants}
        given, asked = {each.channel_id for each in access.reads}, {each.names[0] for each in grants}
        options |= {key: _name(visible, key) for key in visible if key in with_skills - given - asked}
        reach = cards.audience(private=access.channel.private)
        hint = f"An approver who is there must consent, if you are not one. This channel{reach} can then read them."
        nothing = "No other channel that I am in has skills for this one."
        return _choices("also_read", options, tuple(each.id for each in grants), hint, nothing)

    def _value(
        self, name: str, now: ChannelSettings, bots: dict[str, PostingBot], visible: dict[str, Channel]
    ) -> list[Span]:
        """A setting that this person cannot change, in words."""
        match name:
            case "alerts":
                return cards.listed(
                    bots[it].name if it in bots else it for it in (now.alerts.bots if now.alerts else ())
                )
            case "also_read":
                return cards.listed(_name(visible, self.resolver.aliases.scope(each)) for each in now.also_read)
            case "approvers":
                people = self.settings.slack.approvers if now.approvers is None else now.approvers
                return cards.listed([*map(Person, people.users[:30]), *(f"the group {it}" for it in people.groups)])
            case "tools":
                return cards.listed(now.tools)
        value = str(getattr(now, name) or "")
        return [shortened(TRIGGERS.get(value, value) if "trigger" in name else value, 300)] if value else []


def _bots(bots: dict[str, PostingBot], now: ChannelSettings) -> Part:
    chosen = now.alerts.bots if now.alerts else ()
    options = {each: f"{each} (no recent post)" for each in chosen} | {key: it.name for key, it in bots.items()}
    nothing = "No bot has posted here lately. Send a test alert, and open this again."
    return _choices("alerts", options, chosen, "I put the runbook under their alerts.", nothing)


def _choices(name: str, options: dict[str, str], chosen: tuple[str, ...], hint: str, if_none: str) -> Part:
    if not options:
        return line(Bold(LABELS[name]), f"\n{if_none}")
    shown = dict(list(options.items())[:MOST_OPTIONS])
    hint += f" Only the first {MOST_OPTIONS} are listed." if len(options) > len(shown) else ""
    return Choices(name, LABELS[name], tuple(shown.items()), tuple(it for it in chosen if it in shown), hint)


def _shown(name: str, value: list[Span], why: str) -> Part:
    return line(Bold(LABELS[name]), f" · {why}\n", *(value or ["None"]))


def _name(visible: dict[str, Channel], source: Scope | str) -> str:
    if (channel := channel_of(source)) is None:
        return str(source)
    found = visible.get(channel)
    return f"#{found.name}{' (private)' * found.private}" if found else _UNNAMED


def _waits(grant: Grant) -> str:
    return _WAITING.get(grant.status, "")
