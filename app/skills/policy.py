"""Decides what becomes of a person's change: it is applied, drafted for review, or refused with the reason."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from prometheus_client import Counter
from sqlalchemy import Connection

from app.access.permissions import Permissions, Route, Rules, Trust, UnverifiedError, route
from app.access.resolver import Access
from app.chat.vocabulary import Role
from app.settings import WritePolicy
from app.settings.sections import SkillsSettings
from app.skills import neighbours
from app.skills.edits import (
    Applied,
    Delete,
    Edit,
    HeldChange,
    Outcome,
    Patch,
    Put,
    Refused,
    Revise,
    Unchanged,
    WriteOutcome,
)
from app.skills.library import Library
from app.skills.thread_drafts import added_by
from app.skills.thread_sources import ThreadSource
from app.skills.view import SkillView
from app.skills.writer import SkillWriter, Source
from skills_store.imports.candidates import is_converted
from skills_store.names import check_name, is_name
from skills_store.problems import UnusableError
from skills_store.scopes import Scope, ScopeLevel
from state.db.database import Database
from state.records import alerts, approvals, audit, revisions, tracking
from state.records.revisions import Revision

PENDING_FOR_A_PERSON = 10
PENDING_FOR_A_SCOPE = 50
_ONLY_APPROVERS = "Only approvers can change skills here, and you are not one."


@dataclass(frozen=True, slots=True)
class Permit:
    scope: Scope
    review: Literal["thread", "approvers", "scope"] | None  # where the card goes, if one is needed
    caveat: str | None = None


@dataclass(repr=False)
class ChangePolicy:
    _skills: SkillsSettings
    _database: Database
    _permissions: Permissions
    _library: Library
    _writer: SkillWriter
    _counter: Counter
    _remotes: Collection[str] = ()

    async def submit(
        self, access: Access, edit: Edit, trust: Trust, source: Source, drafts: dict[str, HeldChange] | None = None
    ) -> Outcome:
        """`drafts` are those that the same turn has made so far: an edit to one of them is added to it."""
        if source.key and (repeated := await self._database.read(revisions.by_key, source.key)):
            return Applied(repeated)
        permit = await self._permit_edit(access, edit, trust, drafts or {})
        if isinstance(permit, Refused):
            return await self._denied(access, edit.name, permit)
        warnings: tuple[str, ...] = ()
        if isinstance(edit, Delete) or (isinstance(edit, Put) and edit.raw is None):  # first, while its links resolve
            warnings = await neighbours.linking_to(self._library, await self._seen_by(access, permit), edit.name)
        outcome: Outcome
        if permit.review is None and edit.name not in (drafts or {}):
            outcome = await self.apply(permit.scope, edit, source)
        else:
            outcome = await self._draft(permit, edit, source, drafts or {})
        if not isinstance(outcome, Applied | HeldChange):
            return outcome
        if isinstance(outcome, HeldChange):
            before, after = outcome.before, outcome.after
        else:
            before, after = await self._database.read(neighbours.texts_of, outcome.revision)
        if after:
            view, fired = await self._seen_by(access, permit), await self._fired(access, permit)
            warnings = await neighbours.alerts_taken(view, (edit.name, before), (edit.name, after), fired)
            warnings += () if before else await neighbours.near_copy(self._library, view, edit.name, after)
        exists = before if isinstance(outcome, HeldChange) else after
        cautions = await self._library.cautions(permit.scope, edit.name) if exists else ()
        return replace(outcome, warnings=(*warnings, *cautions, *outcome.warnings))

    async def dry_run(self, access: Access, edit: Edit, trust: Trust) -> Refused | None:
        """Why a form's edit would be refused, found out while the form is still open."""
        permit = await self._permit_edit(access, edit, trust, {})
        if isinstance(permit, Refused):
            return permit
        outcome = await self._draft(permit, edit, Source(access.actor.id), {})
        return outcome if isinstance(outcome, Refused) else None

    async def apply(self, scope: Scope, edit: Edit, source: Source) -> WriteOutcome:
        """For a caller that has checked the permission itself."""
        return self._counted(await self._database.run(self._writer.apply, scope, edit, source))

    async def move(
        self, access: Access, old: tuple[Scope, str], new: tuple[Scope, str], source: Source, to: Access | None = None
    ) -> WriteOutcome:
        """A move has no diff to review, so it takes someone who may change both scopes with no review.

        `to` is their access in the channel that it goes to, if that is another.
        """
        there = access if access.own == new[0] else to
        for (scope, name), at in ((old, access), (new, there or access)):
            refusal = await self.check_direct(access, scope) or await self.check_not_reserved(at, scope, name)
            if refusal:
                return await self._denied(access, old[1], refusal)
        if old[0] == access.own and (missing := await self._missing(access, old[1])):
            return missing
        outcome = self._counted(await self._database.run(self._writer.move, *old, *new, source))
        if not isinstance(outcome, Applied):
            return outcome
        taken = [warning for _, warning in await self.alerts_taken_by(there, [outcome.revision])]
        return replace(outcome, warnings=(*taken, *outcome.warnings))

    async def alerts_taken_by(self, there: Access | None, made: Sequence[Revision]) -> list[tuple[str, str]]:
        """Each skill's name and warning, as of the channel `there`, or with none as of their one scope."""
        permit = Permit(Scope.parse(made[0].scope), None)
        view = await (self._library.view(there) if there else self._library.view_of({permit.scope: None}))
        fired = await self._fired(there, permit) if there else {}
        return await neighbours.alerts_taken_by(self._database, view, made, fired)

    def for_additions(self, access: Access) -> Access:
        """An inherited skill is read-only here, but a tie or a thread's notes may be proposed to those who own it."""
        inherited = (scope for scope in access.reads if scope not in access.changes)
        open_ones = (scope for scope in inherited if self._permissions.rules(scope).policy is not WritePolicy.OFF)
        return replace(access, joined=(*access.joined, *open_ones))

    async def check_direct(self, access: Access, scope: Scope) -> Refused | None:
        """Why this person's click could not change the scope by itself."""
        rules = self._permissions.rules(scope)
        if rules.policy is WritePolicy.OFF:
            return self._closed(scope, rules)
        if rules.policy is WritePolicy.AUTO and (scope == access.own or scope.level is ScopeLevel.CHANNEL):
            return None
        approver, caveat = await self._check_approver(access, rules, fresh=True)
        return None if approver else Refused(caveat or "Only an approver of that skill can do this.", "permission")

    async def confirm(self, access: Access, name: str) -> Refused | None:
        """It changes no file, so an approver can do it even where Slack may not write."""
        cached = (view := await self._library.view(access)).source_of(name)
        if cached is None or cached.scope is None:
            return Refused(await self._library.no_such_skill(view, name), "missing")
        if not await self.decides(access, scope := cached.scope):
            refusal = Refused("Only an approver can say that a skill is still correct.", "permission")
            return await self._denied(access, name, refusal)
        return await self._database.run(self._writer.confirm, scope, name, access.actor.id)

    async def decides(self, access: Access, scope: Scope) -> bool:
        """Whether their word on a skill counts: an approver's, or a member's who could as well edit it outright."""
        open_to_them = scope == access.own and self._permissions.rules(scope).policy is WritePolicy.AUTO
        return (open_to_them and access.actor.role is Role.MEMBER) or await self.approves(access, scope)

    async def approves(self, access: Access, scope: Scope) -> bool:
        return (await self._check_approver(access, self._permissions.rules(scope), fresh=True))[0]

    async def permit(self, access: Access, name: str | None, trust: Trust) -> Permit | Refused:
        """How a change to this skill, or with no name to a new one, would go."""
        scope = await self._target(access, name)
        if isinstance(scope, Refused):
            return scope
        rules = self._permissions.rules(scope)
        needs_no_approver = rules.policy is WritePolicy.AUTO and scope == access.own
        if rules.policy is WritePolicy.OFF or not (rules.approvers or needs_no_approver):
            return self._closed(scope, rules)
        if scope in access.joined and not (self._skills.proposals or await self.approves(access, scope)):
            return Refused(_ONLY_APPROVERS, "permission")
        if scope != access.own:
            return Permit(scope, "scope" if scope.level is ScopeLevel.CHANNEL else "approvers")
        approver, caveat = await self._check_approver(access, rules, fresh=trust is Trust.CLICKED)
        match route(rules.policy, self._skills.confirm, trust, approver=approver, proposals=self._skills.proposals):
            case Route.APPLY:
                return Permit(scope, None)
            case Route.REVIEW:
                private = access.channel.kind != "channel" or scope.level is ScopeLevel.USER
                decides = approver or (rules.policy is WritePolicy.AUTO and access.actor.role is Role.MEMBER)
                return Permit(scope, "approvers" if private and not decides else "thread", caveat)
            case Route.REFUSE:
                return Refused(caveat or _ONLY_APPROVERS, "permission")

    async def _seen_by(self, access: Access, permit: Permit) -> SkillView:
        """What its card may name. One that goes elsewhere names no skill that its readers cannot see."""
        if permit.review in (None, "thread"):
            return await self._library.view(access)
        return await self._library.view_of({permit.scope: access.reads.get(permit.scope)})

    async def _fired(self, access: Access, permit: Permit) -> dict[str, str | None]:
        """This channel's alerts, which a card that goes elsewhere must not name."""
        if permit.review not in (None, "thread") or permit.scope != access.own:
            return {}
        channel = access.own.id if access.own.level is ScopeLevel.CHANNEL else None
        return await self._database.read(alerts.last_runbooks, channel or access.channel.id)

    async def _permit_edit(
        self, access: Access, edit: Edit, trust: Trust, drafts: dict[str, HeldChange]
    ) -> Permit | Refused:
        try:
            check_name(edit.name)
        except UnusableError as error:
            return Refused.of(error)
        access = self.for_additions(access) if _is_addition(edit) else access
        permit = await self.permit(access, edit.name, trust)
        if isinstance(permit, Permit) and isinstance(edit, Patch | Revise | Delete) and edit.name not in drafts:
            return await self._missing(access, edit.name) or await self._repeated(access, edit) or permit
        return permit

    async def _repeated(self, access: Access, edit: Edit) -> Refused | None:
        """A thread's messages go into a skill once, however often their draft is opened."""
        if not (isinstance(edit, Revise) and (source := added_by(edit))):
            return None
        profile = (await self._library.profiles(await self._library.view(access))).get(edit.name)
        if not (profile and any(source.repeats(ThreadSource.of(link)) for link in profile.sources)):
            return None
        advice = "Edit that skill, or choose Save as a skill again for any newer ones."
        return Refused(f"These messages are already saved in {edit.name}. {advice}", "saved")

    async def _missing(self, access: Access, name: str) -> Refused | None:
        """Before the writer, which would offer the nearest names of the whole scope, and of no other."""
        if access.loadout is None and not access.joined:
            return None
        view = await self._library.view(access)
        if name in view.skills or (access.loadout is None and view.why_unusable(name)):
            return None
        return Refused(await self._library.no_such_skill(view, name), "missing")

    async def _target(self, access: Access, name: str | None) -> Scope | Refused:
        if name is None:
            return access.propose_to or access.own
        if access.loadout is not None and name not in access.loadout:
            return Refused(f"{name} is outside the loadout (the setting `skills`) that I carry here.", "loadout")
        cached = (await self._library.view(access)).source_of(name)
        if cached is None:
            return access.propose_to or access.own
        if cached.scope is None:
            return Refused(f"{name} is a bundled skill, which is read-only. Choose another name.", "read-only")
        if cached.scope in access.changes:
            path = await self._database.read(self._synced_path, cached.scope, name) if self._remotes else None
            if path and is_converted(path):
                return Refused(
                    f"{name} is made from {path} in git, so it is read-only here. Change that file.", "read-only"
                )
            return cached.scope
        return Refused(
            f"{name} is inherited, so it is read-only here. Change it in the channel that owns it.", "read-only"
        )

    def _synced_path(self, connection: Connection, scope: Scope, name: str) -> str | None:
        history = revisions.history(connection, scope.key, name)
        return tracking.path_of(
            connection, self._remotes, [each.id for each in history if each.skill == history[-1].skill]
        )

    async def check_not_reserved(self, access: Access, scope: Scope, name: str) -> Refused | None:
        """Why no skill of the scope can have this name."""
        if scope == access.own:
            target = await self._target(access.only_own(), name)
            return target if isinstance(target, Refused) else None
        if await self._library.is_bundled(name):
            return Refused(f"{name} is the name of a bundled skill. Choose another.", "read-only")
        return None

    async def _check_approver(self, access: Access, rules: Rules, *, fresh: bool) -> tuple[bool, str | None]:
        try:
            return await self._permissions.is_approver(access.actor, rules.approvers, fresh=fresh), None
        except UnverifiedError as error:
            return False, str(error)

    async def _draft(
        self, permit: Permit, edit: Edit, source: Source, drafts: dict[str, HeldChange]
    ) -> HeldChange | Unchanged | Refused:
        draft = await self._database.run(self._writer.draft, permit.scope, edit, source, drafts.get(edit.name))
        if not isinstance(draft, HeldChange):
            return draft
        if permit.review and edit.name not in drafts:
            counts = await self._database.read(approvals.pending_counts, permit.scope.key, source.author)
            refusal = over_cap(counts[0] + len(drafts), counts[1] + len(drafts))
            same = source.author, draft.scope, draft.name, draft.before, draft.after
            if refusal and not await self._database.read(approvals.is_proposed, *same):  # which adds none
                return refusal
        warnings = (*draft.warnings, permit.caveat) if permit.caveat else draft.warnings
        return replace(draft, shown_to=permit.review or "thread", warnings=warnings)

    def _closed(self, scope: Scope, rules: Rules) -> Refused:
        if not self._skills.enabled:
            reason = "Skills are switched off. An operator can set skills.enabled."
        elif not rules.approvers:
            also = "" if scope.id and self._skills.write_policy is not WritePolicy.OFF else " and skills.write_policy"
            why = "because no one can approve a change"
            reason = f"Skills are read-only here, {why}. An operator can set slack.approvers{also}."
        else:
            reason = "Skills are read-only here: the write policy is off. An operator can set skills.write_policy."
        return Refused(reason, "permission")

    async def _denied(self, access: Access, name: str, refusal: Refused) -> Refused:
        shown = name if is_name(name) else None  # the audit trail holds no free text
        await self._database.write(
            audit.record, "refused", access.actor.id, scope=access.own.key, name=shown, detail=f"rule {refusal.rule}"
        )
        return refusal

    def _counted(self, outcome: WriteOutcome) -> WriteOutcome:
        if isinstance(outcome, Applied):
            self._counter.labels(outcome.revision.action).inc()
        return outcome


def _is_addition(edit: Edit) -> bool:
    return isinstance(edit, Revise) and bool(edit.more_finds or added_by(edit))


def over_cap(in_scope: int, by_person: int) -> Refused | None:
    advice = "Ask an approver to decide some."
    if by_person >= PENDING_FOR_A_PERSON:
        return Refused(f"You already have {PENDING_FOR_A_PERSON} pending proposals, the limit. {advice}", "cap")
    if in_scope >= PENDING_FOR_A_SCOPE:
        return Refused(f"{PENDING_FOR_A_SCOPE} proposals are already pending here, the limit. {advice}", "cap")
    return None
