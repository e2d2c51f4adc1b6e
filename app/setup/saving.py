"""Checks and saves the set-up form. A refusal comes back while the form is open, so what was typed stays."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

from sqlalchemy import Connection

from app.access.permissions import DeniedError
from app.access.resolver import Access, AccessResolver
from app.access.setups import Setups
from app.chat.layout import FIELD_CHARS, fits_field
from app.chat.vocabulary import Chat, ChatRefusedError, ChatUnavailableError, Role, Submission
from app.feature import FieldErrors
from app.settings import Settings
from app.settings.weekly import weekly
from app.setup.buttons import SetupForm
from app.setup.cards import LABELS, TRIGGERS
from app.setup.changes import Changes
from app.setup.form import SetupForms, bots_seen, check_base, check_place, readers_shown
from skills_store.guard import scan
from state.records import setups
from state.records.run_types import id_from
from state.records.setups import Grant, Kind, Setup, Status

MOST_SOURCES = 20
MOST_APPROVERS = 20
_CHECKS_S = 2.3  # Slack waits 3 s
_SLOW = "Slack is slow to answer my checks, so nothing was saved yet. Please press Save again."


@dataclass
class Draft:
    """The change that a form asks for, as far as it has been checked."""

    key: str
    access: Access
    old: Setup
    values: dict[str, str] = field(default_factory=dict)  # an empty one goes back to the default
    said: list[str] = field(default_factory=list)
    grants: list[Grant] = field(default_factory=list)
    taken_back: dict[str, Grant] = field(default_factory=dict)  # by the channel that reads

    def set(self, name: str, value: str, said: str) -> None:
        if value != self.old.values.get(name, ""):
            self.values[name] = value
            self.said.append(f"{LABELS[name]}: {said}")

    def grant(self, kind: Kind, names: tuple[str, ...], status: Status = Status.LIVE) -> None:
        user, grant = self.access.actor.id, id_from(f"{self.key} {kind} {names}")
        channel = self.access.channel
        self.grants.append(Grant(grant, kind, names, user, status, user, channel.private, called=channel.name))

    def end(self, grant: Grant) -> None:
        self.grants.append(grant.turned(Status.ENDED, self.access.actor.id))

    def applied(self, setup: Setup) -> Setup:
        values = {name: value for name, value in {**setup.values, **self.values}.items() if value}
        changed = replace(setup, values=values).with_grants(*self.grants)
        return setup if changed == setup else replace(changed, by=self.access.actor.id)


@dataclass(repr=False)
class Saving:
    settings: Settings
    chat: Chat
    resolver: AccessResolver
    setups: Setups
    changes: Changes
    forms: SetupForms
    secrets: Sequence[str]

    async def submit(self, submission: Submission, form: SetupForm) -> FieldErrors:
        typed, errors = submission.typed, {}
        try:
            async with asyncio.timeout(_CHECKS_S):
                draft = await self.draft(submission.key, submission.user, form.channel)
                check_base(self.setups, form.channel, form.base)
                for name, text in typed.items():
                    try:
                        await self.read(draft, name, text.strip())
                    except DeniedError as denial:
                        errors[name] = str(denial)
            if not errors:
                await self.save(draft, form.base)
        except (DeniedError, TimeoutError, ChatUnavailableError) as error:
            # Under the first field and the last, since Slack does not scroll to it.
            why = str(error) if isinstance(error, DeniedError) else _SLOW
            errors = dict.fromkeys([*typed][:1] + [*typed][-1:], why)
        return errors

    async def draft(self, key: str, user: str, channel: str) -> Draft:
        """An empty change. Raises `DeniedError` unless they may set the channel up."""
        await self.resolver.channel(channel, fresh=True)
        access = await self.resolver.resolve_named(user, channel, vouched=False, fresh=True)
        check_place(access)
        await self.changes.check_approver(access.actor, channel)
        return Draft(key, access, self.setups.of(channel))

    async def read(self, draft: Draft, name: str, text: str) -> None:
        """Adds one field to the change. Raises `DeniedError` if it cannot be set so."""
        channel, chosen = draft.access.channel_key, tuple(dict.fromkeys(text.split()))
        if not self.setups.can_set(channel, name):
            raise DeniedError("This is fixed in skillbook.toml, where only an operator can change it.")
        match name:
            case "alerts" if set(chosen) != set(draft.old.values.get(name, "").split()):
                bots = await bots_seen(self.chat, draft.access.channel.id)
                if not set(chosen) <= {*bots, *draft.old.values.get(name, "").split()}:
                    raise DeniedError("Choose among the bots that have posted here lately.")
                names = ", ".join(bots[each].name[:80] if each in bots else each for each in chosen)
                draft.set(name, " ".join(chosen), names or "none")
            case "trigger" | "thread_trigger" if text in TRIGGERS:
                if text != (draft.old.values.get(name) or getattr(self.settings.slack, name)):
                    draft.set(name, text, TRIGGERS[text].lower())
            case "instructions":
                if not fits_field(text):
                    raise DeniedError(f"Instructions can have at most {FIELD_CHARS:,} characters.")
                problems = await asyncio.to_thread(scan, text, self.secrets)
                if errors := [str(each) for each in problems if each.level == "error"]:
                    raise DeniedError(errors[0])
                draft.set(name, text, "changed" if text else "none")
            case "digest":
                try:
                    when = text and str(await asyncio.to_thread(weekly, text, draft.access.actor.zone))
                except ValueError as error:
                    raise DeniedError(str(error)) from error
                draft.set(name, when, when or "none")
            case "also_read":
                await self._sources(draft, chosen)
            case "approvers" | "tools":
                await self._for_admins(draft, Kind(name), chosen)
            case "readers":
                readers = readers_shown(self.setups, channel)
                draft.taken_back = {reader: each for reader, each in readers.items() if each.id not in chosen}

    async def save(self, draft: Draft, base: str) -> None:
        """Raises `DeniedError` if the set-up is no longer the one that `base` marks."""
        channel, user = draft.access.channel_key, draft.access.actor.id

        def change(connection: Connection) -> tuple[str, ...]:
            check_base(self.setups, channel, base)
            setups.change(connection, channel, draft.applied)
            for reader, grant in draft.taken_back.items():
                setups.change(connection, reader, partial(_ended, grant, user))
            return tuple(draft.said)

        await self.changes.make(draft.key, channel, user, change)
        await self.changes.announce()

    async def _sources(self, draft: Draft, chosen: tuple[str, ...]) -> None:
        """`chosen` has the id of each consent that is to stay, and the key of each channel that is to be asked."""
        access, grants = draft.access, {each.id: each for each in draft.old.of(Kind.CONSENT)}
        for each in grants.keys() - chosen:
            draft.end(grants[each])
        kept = {grants[each].names[0] for each in chosen if each in grants}
        if not (new := [each for each in chosen if each not in grants and each not in kept]):
            return
        if len(kept) + len(new) > MOST_SOURCES:
            raise DeniedError(f"A channel can read the skills of at most {MOST_SOURCES} others.")
        if access.channel.shared:
            raise DeniedError(
                "This channel is shared with another organisation, so it reads no other channel's skills."
            )
        candidates = (await self.forms.visible(access.actor.id)).keys() & await self.resolver.all_with_skills()
        if not candidates - {access.channel_key} >= set(new):
            raise DeniedError("Choose among the channels that have skills, that I am in, and that you can see.")
        for source in new:
            is_theirs = await self.changes.can_consent(access.actor, source)
            draft.grant(Kind.CONSENT, (source,), Status.LIVE if is_theirs else Status.ASKED)

    async def _for_admins(self, draft: Draft, kind: Kind, chosen: tuple[str, ...]) -> None:
        if set(chosen) == set(draft.old.live(kind)):
            return
        if not await self.changes.is_admin(draft.access.actor, draft.access.channel_key):
            raise DeniedError(f"Only an admin can change a channel's {kind}.")
        if kind is Kind.TOOLS and not set(chosen) <= set(self.settings.tools.offered):
            raise DeniedError("Choose among the tools that the operator offers.")
        if kind is Kind.APPROVERS:
            if len(chosen) > MOST_APPROVERS:
                raise DeniedError(f"A channel can have at most {MOST_APPROVERS} approvers of its own.")
            if not all(await asyncio.gather(*map(self._is_member, chosen))):
                raise DeniedError("Only full members can approve. Take out any guest, outsider, bot or closed account.")
        for each in draft.old.of(kind):
            draft.end(each)
        if chosen:
            draft.grant(kind, chosen)

    async def _is_member(self, user: str) -> bool:
        with suppress(ChatRefusedError):
            return (await self.resolver.directory.actor(user)).role is Role.MEMBER
        return False


def _ended(grant: Grant, by: str, setup: Setup) -> Setup:
    return setup.with_grants(grant.turned(Status.ENDED, by))
