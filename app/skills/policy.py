"""Decides what becomes of a person's change: it is applied, held for review, or refused with the reason."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from prometheus_client import Counter

from app.access.permissions import Trust
from app.access.resolver import Access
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
    Rename,
    Revise,
    WriteOutcome,
)
from app.skills.permits import Permit, Permits
from app.skills.thread_drafts import added_by
from app.skills.thread_sources import ThreadSource
from app.skills.view import SkillView
from app.skills.writer import SkillWriter, Source
from skills_store.names import check_name, is_name
from skills_store.problems import UnusableError
from skills_store.scopes import Scope
from state.records import alerts, approvals, audit, revisions
from state.records.revisions import Revision

PENDING_FOR_A_PERSON = 10
PENDING_FOR_A_SCOPE = 50


@dataclass(repr=False)
class ChangePolicy(Permits):
    """Acts on what `Permits` allows."""

    writer: SkillWriter
    counter: Counter

    async def submit(
        self, access: Access, edit: Edit, trust: Trust, source: Source, held: Mapping[str, HeldChange] | None = None
    ) -> Outcome:
        """Applies, holds or refuses an edit. One to a skill that the same turn has `held` is added to that change."""
        held = held or {}
        if source.key and (repeated := await self.database.read(revisions.by_key, source.key)):
            return Applied(repeated)
        permit = await self._permit_edit(access, edit, trust, held)
        if isinstance(permit, Refused):
            return await self._denied(access, edit.name, permit)
        effects: tuple[str, ...] = ()
        if isinstance(edit, Delete) or (isinstance(edit, Put) and edit.raw is None):  # first, while its links resolve
            effects = await neighbours.linking_to(self.library, await self._seen_by(access, permit), edit.name)
        at_once = permit.review is None and edit.name not in held
        match await (self.apply(permit.scope, edit, source) if at_once else self._hold(permit, edit, source, held)):
            case Applied() as applied:
                before, after = await self.database.read(neighbours.texts_of, applied.revision)
                effects += await self._effects(access, permit, edit.name, before, after, exists=bool(after))
                return replace(applied, effects=effects)
            case HeldChange(before=before, after=after) as change:
                effects += await self._effects(access, permit, edit.name, before, after, exists=bool(before))
                return replace(change, warnings=(*effects, *change.warnings))
            case outcome:
                return outcome

    async def dry_run(self, access: Access, edit: Edit, trust: Trust) -> Refused | None:
        """Why a form's edit would be refused, found out while the form is still open."""
        permit = await self._permit_edit(access, edit, trust, {})
        outcome = permit if isinstance(permit, Refused) else await self._hold(permit, edit, Source(access.actor.id), {})
        return outcome if isinstance(outcome, Refused) else None

    async def apply(self, scope: Scope, edit: Edit, source: Source) -> WriteOutcome:
        """Applies an edit for a caller that has checked the permission itself."""
        return self._counted(await self.database.run(self.writer.apply, scope, edit, source))

    async def move(
        self, access: Access, old: tuple[Scope, str], new: tuple[Scope, str], source: Source, to: Access | None = None
    ) -> WriteOutcome:
        """Moves or renames a skill. With no diff to review, it takes someone who may change both scopes outright.

        `to` is their access in the channel that it goes to, if that is another.
        """
        there = access if access.own == new[0] else to
        outcome = await self._check_move(access, old, new, there) or await self.apply_move(old, new, source)
        if not isinstance(outcome, Applied):
            return outcome
        taken = await self.alerts_taken_by(there, [outcome.revision])
        return replace(outcome, effects=tuple(warning for _, warning in taken))

    async def apply_move(self, old: tuple[Scope, str], new: tuple[Scope, str], source: Source) -> WriteOutcome:
        """Moves a skill for a caller that has checked the permission itself."""
        return self._counted(await self.database.run(self.writer.move, *old, *new, source))

    async def rename(
        self, access: Access, edit: Rename, trust: Trust, source: Source, held: Mapping[str, HeldChange]
    ) -> Outcome:
        """Renames a skill for someone who could `move` it, but waits for a click wherever their edit would."""
        if source.key and (repeated := await self.database.read(revisions.by_key, source.key)):
            return Applied(repeated)
        old, new, earlier = (access.own, edit.name), (access.own, edit.new_name), held.get(edit.name)
        permit = await self.permit(access.only_own(), edit.name, trust)
        if isinstance(permit, Permit) and permit.review is None and not earlier:
            return await self.move(access, old, new, source)
        if refusal := await self._check_move(access, old, new, access):
            return refusal
        if isinstance(permit, Refused):
            return await self._denied(access, edit.name, permit)
        if earlier and not (earlier.before and earlier.after):
            return Refused(f"Your proposal adds or deletes {edit.name}. Rename it once that is decided.", "held")
        others = (each for each in held.values() if each is not earlier and each.is_change)
        if any(edit.new_name in (each.name, each.new_name) for each in others):
            return Refused(f"Another of your proposals has the name {edit.new_name}. Choose another.", "exists")
        return await self._hold(permit, edit, source, held)

    async def _check_move(
        self, access: Access, old: tuple[Scope, str], new: tuple[Scope, str], there: Access | None
    ) -> Refused | None:
        for (scope, name), at in ((old, access), (new, there or access)):
            refusal = await self.check_direct(access, scope) or await self._check_not_reserved(at, scope, name)
            if refusal:
                return await self._denied(access, old[1], refusal)
        return await self._missing(access, old[1]) if old[0] == access.own else None

    async def alerts_taken_by(self, there: Access | None, made: Sequence[Revision]) -> list[tuple[str, str]]:
        """Each skill's name and warning, as of the channel `there`, or with none as of their one scope."""
        permit = Permit(Scope.parse(made[0].scope), None)
        view = await (self.library.view(there) if there else self.library.view_of({permit.scope: None}))
        fired = await self._fired(there, permit) if there else {}
        return await neighbours.alerts_taken_by(self.database, view, made, fired)

    async def confirm(self, access: Access, name: str) -> Refused | None:
        """Notes that a skill is still correct. No file changes, so it works even where Slack may not write."""
        cached = (view := await self.library.view(access)).source_of(name)
        if cached is None or cached.scope is None:
            return Refused(await self.library.no_such_skill(view, name), "missing")
        if not await self.decides(access, scope := cached.scope):
            refusal = Refused("Only an approver can say that a skill is still correct.", "permission")
            return await self._denied(access, name, refusal)
        return await self.database.run(self.writer.confirm, scope, name, access.actor.id)

    async def _effects(
        self, access: Access, permit: Permit, name: str, before: bytes | None, after: bytes | None, *, exists: bool
    ) -> tuple[str, ...]:
        """The alerts that a change takes, the skill that it copies, and the cautions of a skill that `exists` now."""
        found: tuple[str, ...] = ()
        if after:
            view, fired = await self._seen_by(access, permit), await self._fired(access, permit)
            found = await neighbours.alerts_taken(view, (name, before), (name, after), fired)
            found += () if before else await neighbours.near_copy(self.library, view, name, after)
        return (*found, *await self.library.cautions(permit.scope, name)) if exists else found

    async def _seen_by(self, access: Access, permit: Permit) -> SkillView:
        """The skills that a change's card may name. One that goes elsewhere names none that its readers cannot see."""
        if permit.stays_here:
            return await self.library.view(access)
        return await self.library.view_of({permit.scope: access.reads.get(permit.scope)})

    async def _fired(self, access: Access, permit: Permit) -> dict[str, str | None]:
        """This channel's alerts, which a card that goes elsewhere must not name."""
        if not permit.stays_here or permit.scope != access.own:
            return {}
        channel = access.own.channel_id
        return await self.database.read(alerts.last_runbooks, channel or access.channel.id)

    async def _permit_edit(
        self, access: Access, edit: Edit, trust: Trust, held: Mapping[str, HeldChange]
    ) -> Permit | Refused:
        try:
            check_name(edit.name)
        except UnusableError as error:
            return Refused.of(error)
        ties = isinstance(edit, Patch) and edit.only_ties
        if ties or (isinstance(edit, Revise) and (edit.more_finds or edit.from_run or added_by(edit))):
            access = self.for_additions(access)
        permit = await self.permit(access, edit.name, trust)
        if isinstance(permit, Permit) and isinstance(edit, Patch | Revise | Delete) and edit.name not in held:
            return await self._missing(access, edit.name) or await self._repeated(access, edit) or permit
        return permit

    async def _repeated(self, access: Access, edit: Edit) -> Refused | None:
        """Refuses a thread's messages that are in the skill already, as when their draft is opened twice."""
        if not (isinstance(edit, Revise) and (source := added_by(edit))):
            return None
        profile = (await self.library.profiles(await self.library.view(access))).get(edit.name)
        if not (profile and any(source.repeats(ThreadSource.of(link)) for link in profile.sources)):
            return None
        advice = "Edit that skill, or choose Save as a skill again for any newer ones."
        return Refused(f"These messages are already saved in {edit.name}. {advice}", "saved")

    async def _missing(self, access: Access, name: str) -> Refused | None:
        """Refuses a name that is not in view. The writer would offer the nearest names of its whole scope instead."""
        if access.loadout is None and not access.joined:
            return None
        view = await self.library.view(access)
        if name in view.skills or (access.loadout is None and view.why_unusable(name)):
            return None
        return Refused(await self.library.no_such_skill(view, name), "missing")

    async def _hold(
        self, permit: Permit, edit: Edit | Rename, source: Source, held: Mapping[str, HeldChange]
    ) -> Outcome:
        if isinstance(edit, Rename):
            change = await self.database.run(self.writer.hold_rename, permit.scope, edit, source, held.get(edit.name))
        else:
            change = await self.database.run(self.writer.hold, permit.scope, edit, source, held.get(edit.name))
        if not isinstance(change, HeldChange):
            return change
        if permit.review and edit.name not in held:
            in_scope, by_person = await self.database.read(approvals.pending_counts, permit.scope.key, source.author)
            refusal = over_cap(in_scope + len(held), by_person + len(held))
            same = source.author, change.scope, change.name, change.before, change.after
            if refusal and not await self.database.read(approvals.is_proposed, *same):  # which adds none
                return refusal
        warnings = (*change.warnings, permit.caveat) if permit.caveat else change.warnings
        return replace(change, shown_to=permit.review or "thread", warnings=warnings, why=permit.why)

    async def _denied(self, access: Access, name: str, refusal: Refused) -> Refused:
        shown = name if is_name(name) else None  # the audit trail holds no free text
        await self.database.write(
            audit.record, "refused", access.actor.id, scope=access.own.key, name=shown, detail=f"rule {refusal.rule}"
        )
        return refusal

    def _counted(self, outcome: WriteOutcome) -> WriteOutcome:
        if isinstance(outcome, Applied):
            self.counter.labels(outcome.revision.action).inc()
        return outcome


def over_cap(in_scope: int, by_person: int) -> Refused | None:
    """Why no more can be proposed, given how many proposals are pending."""
    advice = "Ask an approver to decide some."
    if by_person >= PENDING_FOR_A_PERSON:
        return Refused(f"You already have {PENDING_FOR_A_PERSON} pending proposals, the limit. {advice}", "cap")
    if in_scope >= PENDING_FOR_A_SCOPE:
        return Refused(f"{PENDING_FOR_A_SCOPE} proposals are already pending here, the limit. {advice}", "cap")
    return None
