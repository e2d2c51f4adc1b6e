"""Validation, guard, lock, base check, revision and atomic replace, for every change. Every call blocks.

Permission comes before this, in `policy`; the operator's commands start here.
"""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from sqlalchemy import Connection

from app.settings.sections import SkillsSettings
from app.skills import edits, purges
from app.skills.checks import check_text
from app.skills.edits import ANY, Applied, Edit, HeldChange, Put, Refused, Rename, Unchanged, WriteOutcome, digest_of
from app.skills.ledger import GIT, OPERATOR, Ledger
from app.skills.missing import missing_from, no_such_revision
from skills_store.disk.supporting import as_json
from skills_store.format.edits import rename
from skills_store.guard import mask
from skills_store.names import check_name
from skills_store.problems import Problem, UnusableError
from skills_store.scopes import Scope
from state.cleanup import erasure
from state.db.database import Database
from state.records import approvals, audit, inbox, revisions
from state.records.approval_kinds import Status
from state.records.inbox import Claim
from state.records.revisions import Revision

REASON_CHARS = 500
Plan = tuple[Revision, bytes | None, tuple[Problem, ...]]  # with the new text and its warnings


@dataclass(frozen=True, slots=True)
class Source:
    """Where a change comes from."""

    author: str
    reason: str | None = None
    approver: str | None = None
    proposal: str | None = None
    origin: str | None = None
    claim: Claim | None = None  # the work that asks for it, which must still be ours
    step: str = ""
    vouches: bool = False  # its author may bring back old text that would be refused as new
    at: float | None = None  # when it was written, if that was not just now
    batch: str | None = None  # by which changes that no work asked for are found together
    # Runs in the transaction that records the revision as pending, so what it stores survives a crash with it.
    on_begin: Callable[[Connection, Revision], None] | None = None

    @property
    def key(self) -> str | None:
        return f"{self.claim.key}/{self.step}" if self.claim else None


@dataclass(repr=False)
class SkillWriter:
    database: Database
    ledger: Ledger
    limits: SkillsSettings
    secrets: Sequence[str]

    def apply(self, scope: Scope, edit: Edit, source: Source) -> WriteOutcome:
        def plan(connection: Connection) -> Plan | None:
            if source.proposal:
                _check_pending(connection, source.proposal)
            before = self._current(connection, scope, edit.name)
            after, problems = self._edited(connection, scope, edit, source, before, before)
            had = _files_of(connection, scope, edit.name)
            files = None if after is None else _files_after(connection, scope, edit, had, is_new=before is None)
            if (after, files) == (before, had):
                return None
            restores, skill = _restored(edit)
            action = edits.action_of(before, after, restores=restores)
            revision = self._revision(scope, edit.name, action, before, after, source)
            return replace(revision, skill=skill, files=files), after, problems

        return self._change((scope,), edit.name, source, plan)

    def move(self, scope: Scope, name: str, to_scope: Scope, to_name: str, source: Source) -> WriteOutcome:
        def plan(connection: Connection) -> Plan | None:
            raw = self._existing(connection, scope, name)
            if source.proposal:  # only now, since an edit by hand has just made it stale
                _check_pending(connection, source.proposal)
            if (scope, name) == (to_scope, to_name):
                return None
            after, problems = self._moved(connection, scope, name, raw, to_scope, to_name)
            if to_scope != scope:
                self._check_capacity(connection, to_scope)
            revision = self._revision(to_scope, to_name, "move", None, after, source)
            files = _files_of(connection, scope, name)
            return replace(revision, from_scope=scope.key, from_name=name, files=files), after, problems

        return self._change((to_scope, scope), name, source, plan)

    def hold(
        self, scope: Scope, edit: Edit, source: Source, earlier: HeldChange | None
    ) -> HeldChange | Unchanged | Refused:
        """Checks an edit as `apply` would, on top of an earlier held change if there is one, and changes nothing."""
        with self.ledger.locked(scope) as connection:
            try:
                before = earlier.before if earlier else self._current(connection, scope, edit.name)
                text = earlier.after if earlier else before
                after, problems = self._edited(connection, scope, edit, replace(source, vouches=False), text, before)
            except UnusableError as error:
                return _refuse(connection, scope, edit.name, source, error)
        if after == text:
            return Unchanged()
        restores, skill = _restored(edit)
        if earlier and earlier.after and before is None and not restores:  # it is still the deleted one that comes back
            restores, skill = earlier.restores, earlier.skill
        new_name = earlier.new_name if earlier and after else None
        warnings, reasons = tuple(map(str, problems)), self._reasons(earlier, source)
        return HeldChange(
            scope.key, edit.name, before, after, warnings, reasons, restores, skill=skill, new_name=new_name
        )

    def hold_rename(
        self, scope: Scope, edit: Rename, source: Source, earlier: HeldChange | None
    ) -> HeldChange | Unchanged | Refused:
        """Checks a rename as `move` would, adds it to an earlier held change if there is one, and changes nothing."""
        new_name = None if edit.new_name == edit.name else edit.new_name
        with self.ledger.locked(scope) as connection:
            try:
                raw = self._existing(connection, scope, edit.name)
                if new_name:
                    self._moved(connection, scope, edit.name, raw, scope, new_name)
            except UnusableError as error:
                return _refuse(connection, scope, edit.name, source, error)
        change = earlier or HeldChange(scope.key, edit.name, raw, raw)
        if new_name == change.new_name:
            return Unchanged()
        return replace(change, new_name=new_name, reasons=self._reasons(earlier, source))

    def confirm(self, scope: Scope, name: str, user: str) -> Refused | None:
        """Restarts a skill's review clock."""
        with self.ledger.locked(scope) as connection:
            try:
                self._existing(connection, scope, name)
            except UnusableError as error:
                return Refused.of(error)
            revisions.set_checked(connection, scope.key, name, time.time())
            revisions.bump(connection, scope.key)
            audit.record(connection, "confirmed", user, scope=scope.key, name=name)
        return None

    def earlier_text(self, scope: Scope, name: str, number: int) -> Put | Refused:
        """The edit that brings back a revision from the name's history."""
        with self.ledger.locked(scope) as connection:
            history = revisions.history(connection, scope.key, name)
        chosen = next((revision for revision in history if revision.number == number), None)
        return self.restoring(chosen) if chosen else Refused(no_such_revision(name, number, history), "missing")

    def restoring(self, revision: Revision) -> Put | Refused:
        """The edit that brings back this revision's text, under the skill's name of today."""
        name, number = revision.name, revision.number
        with self.ledger.locked(revision.scope) as connection:
            (_, called), raw = revisions.place_then(connection, revision), revisions.content(connection, revision)
        if raw is None:
            return Refused(f"Revision {number} is the deletion of {name}. Restore the one before it.", "missing")
        try:
            return Put(name, raw if called == name else rename(raw, name), ANY, restores=True, skill=revision.skill)
        except UnusableError as error:
            return Refused.of(error)

    def purge(self, scope: Scope, name: str, author: str) -> int | Refused:
        """Erases its files, and every revision, proposal and turn with its text. Gives the number of revisions."""
        with self.ledger.locked(scope) as connection:
            outcome = purges.erase(connection, self.ledger, scope, name, author)
        if isinstance(outcome, Refused) or self.database.shred(*erasure.HOLD_SKILLS):
            return outcome
        return Refused(
            f"{name} is erased, but a backup or another long reader keeps its old bytes in the database's files. "
            "Purge it again when that has ended.",
            "busy",
        )

    def _change(
        self, scopes: tuple[Scope, ...], name: str, source: Source, plan: Callable[[Connection], Plan | None]
    ) -> WriteOutcome:
        """Makes the plan under the lock, and carries it out. The first scope is the one that is written to."""
        folder = self.ledger.folder(scopes[0])
        with self.ledger.locked(*scopes) as connection:
            if source.key and (repeated := revisions.by_key(connection, source.key)):
                return Applied(repeated)
            if source.claim:
                inbox.check(connection, source.claim)
            try:
                if (planned := plan(connection)) is None:
                    return Unchanged()
                revision, content, problems = planned
                if content is not None:
                    folder.writable(revision.name)
                folder.discard_all_staged()  # nothing is pending, so these are left from crashes
                staged = None if content is None else folder.stage(content)
            except UnusableError as error:
                return _refuse(connection, scopes[-1], name, source, error)
            except OSError as error:
                return Refused(f"The file could not be written ({error.strerror}), so nothing was changed.", "disk")
            pending = revisions.begin(connection, replace(revision, staged=staged), content)
            if source.on_begin:
                source.on_begin(connection, pending)
        # The pending revision is committed before the file is touched, so that a crash from here on can be mended.
        if done := self.ledger.write_file(pending):
            return Applied(done, problems=problems)
        return Refused("The file could not be replaced, or was edited by hand just now. Nothing was changed.", "disk")

    def _current(self, connection: Connection, scope: Scope, name: str) -> bytes | None:
        check_name(name)
        return self.ledger.current(connection, scope, name, self.ledger.folder(scope))

    def _existing(self, connection: Connection, scope: Scope, name: str) -> bytes:
        if (raw := self._current(connection, scope, name)) is None:
            raise UnusableError("missing", missing_from(connection, scope.key, name))
        return raw

    def _edited(
        self, connection: Connection, scope: Scope, edit: Edit, source: Source, before: bytes | None, live: bytes | None
    ) -> tuple[bytes | None, tuple[Problem, ...]]:
        """What the edit makes of `before`, and the warnings about all that would then differ from `live`."""
        restores, skill = _restored(edit)
        vouched = restores or source.author in (GIT, OPERATOR)
        if before is not None and skill:
            _check_holds_name(connection, scope, edit.name, skill)
        try:
            after = edits.resolve(edit, before) if vouched else edits.resolve_as_shown(edit, before)
        except UnusableError as error:
            if error.problem.rule == "missing" and before is None:
                raise UnusableError("missing", missing_from(connection, scope.key, edit.name)) from error
            raise
        if after is None or after == before:
            return after, ()
        waives = restores and (source.vouches or source.author == OPERATOR)
        problems = check_text(edit, after, live, self.limits.max_chars, self.secrets, vouched=vouched, waives=waives)
        if before is None:
            self._check_capacity(connection, scope)
        return after, problems

    def _moved(
        self, connection: Connection, scope: Scope, name: str, raw: bytes, to_scope: Scope, to_name: str
    ) -> tuple[bytes, tuple[Problem, ...]]:
        """The text in its new place, and the warnings about it."""
        if self._current(connection, to_scope, to_name) is not None:
            raise UnusableError("exists", f"{to_name} already exists there. Choose another name.")
        after = raw if to_name == name else _renamed(connection, scope, name, raw, to_name)
        moved = Put(to_name, after, None)
        return after, check_text(moved, after, raw, self.limits.max_chars, self.secrets, vouched=False, waives=False)

    def _check_capacity(self, connection: Connection, scope: Scope) -> None:
        if revisions.count(connection, scope.key) >= (most := self.limits.max_skills):
            full = f"This scope has reached its limit of {most} skills (skills.max_skills). Delete one first."
            raise UnusableError("full", full)

    def _revision(
        self, scope: Scope, name: str, action: str, before: bytes | None, after: bytes | None, source: Source
    ) -> Revision:
        return Revision(
            scope.key,
            name,
            action,
            source.author,
            source.at or time.time(),
            digest_of(after),
            digest_of(before),
            approver=source.approver,
            reason=self._reason(source),
            key=source.key,
            work=source.claim.key if source.claim else source.batch,
            proposal=source.proposal,
            origin=source.origin,
        )

    def _reason(self, source: Source) -> str | None:
        return mask(source.reason or "", self.secrets).strip()[:REASON_CHARS] or None

    def _reasons(self, earlier: HeldChange | None, source: Source) -> tuple[str, ...]:
        return tuple(filter(None, dict.fromkeys([*(earlier.reasons if earlier else ()), self._reason(source)])))


def _restored(edit: Edit) -> tuple[bool, int | None]:
    """Whether the edit brings back an old text, and which skill's."""
    return (edit.restores, edit.skill) if isinstance(edit, Put) else (False, None)


def _renamed(connection: Connection, scope: Scope, name: str, raw: bytes, to_name: str) -> bytes:
    """The text under its new name. A rename that is taken back gives the very bytes that the text had."""
    for each in reversed(revisions.history(connection, scope.key, name)):
        if (each.from_name, each.digest) == (to_name, digest_of(raw)):
            return revisions.content_before(connection, each) or raw
    return rename(raw, to_name)


def _files_of(connection: Connection, scope: Scope, name: str) -> str | None:
    head = revisions.head(connection, scope.key, name)
    return head.files if head else None


def _files_after(connection: Connection, scope: Scope, edit: Edit, had: str | None, *, is_new: bool) -> str | None:
    """The supporting files after the edit. Chat cannot change them; a deleted skill comes back with its last."""
    if isinstance(edit, Put) and edit.files is not None:
        return as_json(edit.files)
    restores, skill = _restored(edit)
    if not (is_new and restores):
        return had
    past = [each for each in revisions.under_name(connection, scope.key, edit.name) if each.digest]
    return next((each.files for each in reversed(past) if skill in (None, each.skill)), None)


def _check_holds_name(connection: Connection, scope: Scope, name: str, skill: int) -> None:
    if all(each.skill != skill for each in revisions.history(connection, scope.key, name)):
        raise UnusableError("taken", f"Another skill is called {name} now. Rename that one first.")


def _check_pending(connection: Connection, proposal_id: str) -> None:
    proposal = approvals.get(connection, proposal_id)
    if proposal is None or proposal.status != Status.PENDING:
        raise UnusableError("decided", "This proposal no longer waits for a decision.")


def _refuse(connection: Connection, scope: Scope, name: str, source: Source, error: UnusableError) -> Refused:
    rule = f"rule {error.problem.rule}"
    audit.record(connection, "refused", source.author, scope=scope.key, name=mask(name)[:64], detail=rule)
    return Refused.of(error)
