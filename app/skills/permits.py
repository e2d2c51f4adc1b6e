"""Who may change which skill, and whether the change needs a review. It changes nothing."""

from dataclasses import dataclass, replace
from typing import Literal

from sqlalchemy import Connection

from app.access.permissions import Permissions, Route, Rules, Trust, UnverifiedError, route
from app.access.resolver import Access
from app.chat.vocabulary import Role
from app.settings import WritePolicy
from app.settings.sections import SkillsSettings
from app.skills.edits import Refused, Wait
from app.skills.library import Library
from skills_store.imports.formats import is_converted
from skills_store.scopes import Scope, ScopeLevel
from state.db.database import Database
from state.records import revisions, tracking

_ONLY_APPROVERS = "Only approvers can change skills here, and you are not one."
_WAITS = {Trust.UNTRUSTED: Wait.UNTRUSTED, Trust.DRAFTED: Wait.DRAFTED}


@dataclass(frozen=True, slots=True)
class Permit:
    """Permission to change a scope, perhaps only after a review."""

    scope: Scope
    review: Literal["thread", "approvers", "scope"] | None  # where the card goes, if one is needed
    caveat: str | None = None  # why it could not be checked whether they are an approver
    why: Wait | None = None  # it needs a card

    @property
    def stays_here(self) -> bool:
        """Whether only those who can read the thread will see its receipt or card."""
        return self.review in (None, "thread")


@dataclass(repr=False)
class Permits:
    skills: SkillsSettings
    database: Database
    permissions: Permissions
    library: Library

    async def permit(self, access: Access, name: str | None, trust: Trust) -> Permit | Refused:
        """How a change to this skill, or with no name to a new one, would go."""
        scope = await self._target(access, name)
        if isinstance(scope, Refused):
            return scope
        rules = self.permissions.rules(scope)
        needs_no_approver = rules.policy is WritePolicy.AUTO and scope == access.own
        if rules.policy is WritePolicy.OFF or not (rules.approvers or needs_no_approver):
            return self._closed(scope, rules)
        if scope in access.joined and not (self.skills.proposals or await self.approves(access, scope)):
            return Refused(_ONLY_APPROVERS, "permission")
        if scope != access.own:
            return Permit(scope, "scope" if scope.level is ScopeLevel.CHANNEL else "approvers", why=Wait.ELSEWHERE)
        approver, caveat = await self._check_approver(access, rules, fresh=trust is Trust.CLICKED)
        match route(rules.policy, self.skills.confirm, trust, approver=approver, proposals=self.skills.proposals):
            case Route.APPLY:
                return Permit(scope, None)
            case Route.REVIEW:
                private = access.channel.kind != "channel" or scope.level is ScopeLevel.USER
                decides = approver or (rules.policy is WritePolicy.AUTO and access.actor.role is Role.MEMBER)
                why = _WAITS.get(trust, Wait.ALWAYS) if decides else Wait.NO_APPROVER
                return Permit(scope, "approvers" if private and not decides else "thread", caveat, why)
            case Route.REFUSE:
                return Refused(caveat or _ONLY_APPROVERS, "permission")

    def for_additions(self, access: Access) -> Access:
        """Their access for a tie, a thread's notes or a run's fix, which may be proposed for an inherited skill."""
        inherited = (scope for scope in access.reads if scope not in access.changes)
        open_ones = (scope for scope in inherited if self.permissions.rules(scope).policy is not WritePolicy.OFF)
        return replace(access, joined=(*access.joined, *open_ones))

    async def check_direct(self, access: Access, scope: Scope) -> Refused | None:
        """Why this person's click could not change the scope by itself."""
        rules = self.permissions.rules(scope)
        if rules.policy is WritePolicy.OFF:
            return self._closed(scope, rules)
        if rules.policy is WritePolicy.AUTO and (scope == access.own or scope.level is ScopeLevel.CHANNEL):
            return None
        approver, caveat = await self._check_approver(access, rules, fresh=True)
        return None if approver else Refused(caveat or "Only an approver of that skill can do this.", "permission")

    async def decides(self, access: Access, scope: Scope) -> bool:
        """Whether their word on a skill counts: an approver's, or a member's who could as well edit it outright."""
        open_to_them = scope == access.own and self.permissions.rules(scope).policy is WritePolicy.AUTO
        return (open_to_them and access.actor.role is Role.MEMBER) or await self.approves(access, scope)

    async def approves(self, access: Access, scope: Scope) -> bool:
        return (await self._check_approver(access, self.permissions.rules(scope), fresh=True))[0]

    async def _check_not_reserved(self, access: Access, scope: Scope, name: str) -> Refused | None:
        """Why no skill of the scope can have this name."""
        if scope == access.own:
            target = await self._target(access.only_own(), name)
            return target if isinstance(target, Refused) else None
        if name in (await self.library.fresh(None)).skills:
            return Refused(f"{name} is the name of a bundled skill. Choose another.", "read-only")
        return None

    async def _target(self, access: Access, name: str | None) -> Scope | Refused:
        """The scope that a change to this skill, or with no name a new skill, would go to."""
        if name is None:
            return access.propose_to or access.own
        if access.loadout is not None and name not in access.loadout:
            return Refused(f"{name} is outside the loadout (the setting `skills`) that I carry here.", "loadout")
        cached = (await self.library.view(access)).source_of(name)
        if cached is None:
            return access.propose_to or access.own
        if cached.scope is None:
            return Refused(f"{name} is a bundled skill, which is read-only. Choose another name.", "read-only")
        if cached.scope not in access.changes:
            inherited = f"{name} is inherited, so it is read-only here. Change it in the channel that owns it."
            return Refused(inherited, "read-only")
        path = await self.database.read(self._synced_path, cached.scope, name) if self.library.remotes else None
        if path and is_converted(path):
            return Refused(
                f"{name} is made from {path} in git, so it is read-only here. Change that file.", "read-only"
            )
        return cached.scope

    def _synced_path(self, connection: Connection, scope: Scope, name: str) -> str | None:
        history = revisions.history(connection, scope.key, name)
        own = [each.id for each in history if each.skill == history[-1].skill]
        return tracking.path_of(connection, self.library.remotes, own)

    async def _check_approver(self, access: Access, rules: Rules, *, fresh: bool) -> tuple[bool, str | None]:
        """Whether they are an approver, and why that could not be checked if it could not."""
        try:
            return await self.permissions.is_approver(access.actor, rules.approvers, fresh=fresh), None
        except UnverifiedError as error:
            return False, str(error)

    def _closed(self, scope: Scope, rules: Rules) -> Refused:
        if not self.skills.enabled:
            reason = "Skills are switched off. An operator can set skills.enabled."
        elif not rules.approvers:
            also = "" if scope.id and self.skills.write_policy is not WritePolicy.OFF else " and skills.write_policy"
            why = "because no one can approve a change"
            reason = f"Skills are read-only here, {why}. An operator can set slack.approvers{also}."
        else:
            reason = "Skills are read-only here: the write policy is off. An operator can set skills.write_policy."
        return Refused(reason, "permission")
