"""Validation, guard, lock, base check, revision and atomic replace, for every change. Every call blocks.

Permission comes before this, in `policy`; the operator's commands start here.
"""

import os
import shutil
import time
from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass, replace

from sqlalchemy import Connection

from app.settings.sections import SkillsSettings
from app.skills import purges
from app.skills.edits import (
    ANY,
    Applied,
    Edit,
    HeldChange,
    Put,
    Refused,
    Unchanged,
    WriteOutcome,
    action_of,
    digest_of,
    resolve,
    resolve_as_shown,
)
from app.skills.ledger import GIT, OPERATOR, Ledger
from skills_store.disk.file_store import remove
from skills_store.disk.supporting import as_json, from_json
from skills_store.format import edits
from skills_store.format.validation import validate
from skills_store.guard import mask
from skills_store.imports.line_numbers import by_lines_of
from skills_store.names import check_name, nearest
from skills_store.problems import UnusableError
from skills_store.scopes import Scope
from state.cleanup import erasure
from state.db.database import Database
from state.records import approvals, audit, inbox, revisions
from state.records.inbox import Claim
from state.records.revisions import Revision

REASON_CHARS = 500
_WAIVABLE = frozenset({"size", "drop-rules", "fake-role", "hidden-text", "conflict"})
_CREDENTIALS = frozenset({"credential", "private-key", "own-secret"})
Planned = tuple[Revision, bytes | None, tuple[str, ...]]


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
    _database: Database
    _ledger: Ledger
    _limits: SkillsSettings
    _secrets: Sequence[str]

    def apply(self, scope: Scope, edit: Edit, source: Source) -> WriteOutcome:
        def plan(connection: Connection) -> Planned | Unchanged:
            if source.proposal:
                _still_pending(connection, source.proposal)
            before = self._current(connection, scope, edit.name)
            after, warnings = self._check(connection, scope, edit, source, before, before)
            had = _files_of(connection, scope, edit.name)
            files = None if after is None else _files_after(connection, scope, edit, had, is_new=before is None)
            if (after, files) == (before, had):
                return Unchanged()
            restores, skill = _restored(edit)
            action = action_of(before, after, restores=restores)
            revision = self._revision(scope, edit.name, action, before, after, source)
            return replace(revision, skill=skill, files=files), after, warnings

        return self._change((scope,), edit.name, source, plan)

    def move(self, scope: Scope, name: str, to_scope: Scope, to_name: str, source: Source) -> WriteOutcome:
        def plan(connection: Connection) -> Planned | Unchanged:
            raw = self._current(connection, scope, name)
            if raw is None:
                raise self._missing(connection, scope, name)
            if (scope, name) == (to_scope, to_name):
                return Unchanged()
            if self._current(connection, to_scope, to_name) is not None:
                raise UnusableError("exists", f"{to_name} already exists there. Choose another name.")
            after = raw if to_name == name else _renamed(connection, scope, name, raw, to_name)
            warnings = self._validate(after, to_name, raw, imported=True)
            if to_scope != scope:
                self._check_capacity(connection, to_scope)
            revision = self._revision(to_scope, to_name, "move", None, after, source)
            files = _files_of(connection, scope, name)
            return replace(revision, from_scope=scope.key, from_name=name, files=files), after, warnings

        return self._change((to_scope, scope), name, source, plan)

    def draft(
        self, scope: Scope, edit: Edit, source: Source, earlier: HeldChange | None
    ) -> HeldChange | Unchanged | Refused:
        """Checks an edit as `apply` would, on top of an earlier draft if there is one, and changes nothing."""
        with self._ledger.locked(scope) as connection:
            try:
                before = earlier.before if earlier else self._current(connection, scope, edit.name)
                text = earlier.after if earlier else before
                after, warnings = self._check(connection, scope, edit, replace(source, vouches=False), text, before)
            except UnusableError as error:
                return _refuse(connection, scope, edit.name, source, error)
        if after == text:
            return Unchanged()
        reasons = dict.fromkeys([*(earlier.reasons if earlier else ()), self._reason(source)])
        restores, skill = _restored(edit)
        return HeldChange(
            scope.key, edit.name, before, after, warnings, tuple(filter(None, reasons)), restores, skill=skill
        )

    def confirm(self, scope: Scope, name: str, user: str) -> Refused | None:
        """Restarts a skill's review clock."""
        with self._ledger.locked(scope) as connection:
            try:
                if self._current(connection, scope, name) is None:
                    raise self._missing(connection, scope, name)
            except UnusableError as error:
                return Refused.of(error)
            revisions.set_checked(connection, scope.key, name, time.time())
            revisions.bump(connection, scope.key)
            audit.record(connection, "confirmed", user, scope=scope.key, name=name)
        return None

    def earlier_text(self, scope: Scope, name: str, number: int) -> Put | Refused:
        """The edit that brings back a revision from the name's history."""
        with self._ledger.locked(scope) as connection:
            history = revisions.history(connection, scope.key, name)
        chosen = next((revision for revision in history if revision.number == number), None)
        return self.restoring(chosen) if chosen else Refused(no_such_revision(name, number, history), "missing")

    def restoring(self, revision: Revision) -> Put | Refused:
        name = revision.name
        with self._ledger.locked(revision.scope) as connection:
            (_, called), raw = revisions.place_then(connection, revision), revisions.content(connection, revision)
        if raw is None:
            return Refused(
                f"Revision {revision.number} is the deletion of {name}. Restore the one before it.", "missing"
            )
        if called != name:
            try:
                raw = edits.rename(raw, name)
            except UnusableError as error:
                return Refused.of(error)
        return Put(name, raw, ANY, restores=True, skill=revision.skill)

    def purge(self, scope: Scope, name: str, author: str) -> int | Refused:
        """Erases its files, and every revision, proposal and turn with its text. Gives the number of revisions."""
        folder = self._ledger.folder(scope)
        with self._ledger.locked(scope) as connection:
            try:
                check_name(name)
                on_disk = os.path.lexists(path := folder.locate(name))
                brought = [from_json(each.files) for each in revisions.under_name(connection, scope.key, name)]
                remove(path.parent, {each for files in brought for each in files})
                if on_disk:
                    folder.remove(name)
                folder.discard_all_staged()
                if self._ledger.cache.exists():  # all of it, since the skill may have been in other scopes
                    shutil.rmtree(self._ledger.cache)
            except (UnusableError, OSError) as error:
                return Refused(str(error), "disk")
            purges.remember(connection, scope.key, name)
            proposals = erasure.erase_skill(connection, scope.key, name)
            count = revisions.purge(connection, scope.key, name)
            digests = {file.digest for files in brought for file in files.values()}
            self._ledger.files.erase(each for each in digests if not revisions.has_file(connection, each))
            if on_disk or proposals or count:
                audit.record(connection, "purge", author, scope=scope.key, name=name, detail=f"{count} revisions")
            elif not audit.happened(connection, "purge", scope.key, name):  # a repeat finishes what was held up
                return Refused(str(self._missing(connection, scope, name)), "missing")
        if not self._database.shred(*erasure.HOLD_SKILLS):
            return Refused(
                f"{name} is erased, but a backup or another long reader keeps its old bytes in the database's files. "
                "Purge it again when that has ended.",
                "busy",
            )
        return count

    def _change(
        self, scopes: tuple[Scope, ...], name: str, source: Source, plan: Callable[[Connection], Planned | Unchanged]
    ) -> WriteOutcome:
        folder = self._ledger.folder(scopes[0])
        with self._ledger.locked(*scopes) as connection:
            if source.key and (repeated := revisions.by_key(connection, source.key)):
                return Applied(repeated)
            if source.claim:
                inbox.check(connection, source.claim)
            try:
                planned = plan(connection)
                if isinstance(planned, Unchanged):
                    return planned
                revision, content, warnings = planned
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
        done = self._ledger.write_file(pending)
        if done is None:
            return Refused(
                "The file could not be replaced, or was edited by hand just now. Nothing was changed.", "disk"
            )
        return Applied(done, warnings)

    def _current(self, connection: Connection, scope: Scope, name: str) -> bytes | None:
        check_name(name)
        return self._ledger.current(connection, scope, name, self._ledger.folder(scope))

    def _check(
        self, connection: Connection, scope: Scope, edit: Edit, source: Source, before: bytes | None, live: bytes | None
    ) -> tuple[bytes | None, tuple[str, ...]]:
        """`before` is the text to edit. The warnings are of all that would then differ from `live`."""
        vouched = source.author in (GIT, OPERATOR) or _restored(edit)[0]
        if before is not None and (skill := _restored(edit)[1]):
            _check_holds_name(connection, scope, edit.name, skill)
        try:
            after = resolve(edit, before) if vouched else resolve_as_shown(edit, before)
        except UnusableError as error:
            if error.problem.rule == "missing" and before is None:
                raise self._missing(connection, scope, edit.name) from error
            raise
        if after is None or after == before:
            return after, ()
        imported, given = (True, edit.given) if isinstance(edit, Put) else (False, None)
        waived = _waived(edit, source)
        warnings = self._validate(
            after, edit.name, live, imported=imported, vouched=vouched, waived=waived, given=given
        )
        if before is None:
            self._check_capacity(connection, scope)
        return after, warnings

    def _validate(
        self,
        raw: bytes,
        name: str,
        previous: bytes | None,
        *,
        imported: bool,
        vouched: bool = False,
        waived: Set[str] = frozenset(),
        given: bytes | None = None,
    ) -> tuple[str, ...]:
        # Past the limit, the guard would not be run.
        limit = len(raw) if "size" in waived else self._limits.max_chars
        problems = validate(
            raw, name, max_chars=limit, secrets=self._secrets, previous=previous, imported=imported, vouched=vouched
        )
        problems = by_lines_of(given, raw, problems) if given else problems
        if errors := [problem for problem in problems if problem.level == "error" and problem.rule not in waived]:
            raise UnusableError(errors[0].rule, " ".join(str(error) for error in errors[:5]))
        return tuple(str(problem) for problem in problems)

    def _check_capacity(self, connection: Connection, scope: Scope) -> None:
        if revisions.count(connection, scope.key) >= (most := self._limits.max_skills):
            full = f"This scope has reached its limit of {most} skills (skills.max_skills). Delete one first."
            raise UnusableError("full", full)

    def _missing(self, connection: Connection, scope: Scope, name: str) -> UnusableError:
        return UnusableError("missing", missing_from(connection, scope.key, name))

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
        return mask(source.reason or "", self._secrets).strip()[:REASON_CHARS] or None


def no_such_skill(name: str, names: Sequence[str]) -> str:
    close = nearest(name[:100], names)
    return f"There is no skill named {name[:100]}." + (f" Nearest: {', '.join(close)}." if close else "")


def was_moved(name: str, to: str | None) -> str:
    return f"{name} is now called {to}." if to else f"{name} was moved to another channel's skills."


def missing_from(connection: Connection, scope: str, name: str) -> str:
    if moved := revisions.moved_from(connection, scope).get(name):
        return was_moved(name, moved[1] if moved[0] == scope else None)
    return no_such_skill(name, [each for each, digest in revisions.digests(connection, scope).items() if digest])


def no_such_revision(name: str, number: int, history: Sequence[Revision]) -> str:
    have = f"Its latest is {history[-1].number}." if history else "It has no history here."
    return f"{name[:100]} has no revision {number}. {have}"


def _restored(edit: Edit) -> tuple[bool, int | None]:
    """Whether the edit brings back an old text, and which skill's."""
    return (edit.restores, edit.skill) if isinstance(edit, Put) else (False, None)


def _renamed(connection: Connection, scope: Scope, name: str, raw: bytes, to_name: str) -> bytes:
    """A text that is as a rename left it goes back to its old name with the very bytes that it had."""
    for each in reversed(revisions.history(connection, scope.key, name)):
        if (each.from_name, each.digest) == (to_name, digest_of(raw)):
            return revisions.content_before(connection, each) or raw
    return edits.rename(raw, to_name)


def _files_of(connection: Connection, scope: Scope, name: str) -> str | None:
    head = revisions.head(connection, scope.key, name)
    return head.files if head else None


def _files_after(connection: Connection, scope: Scope, edit: Edit, had: str | None, *, is_new: bool) -> str | None:
    """Chat cannot change them. A deleted skill comes back with those that it had last."""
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


def _waived(edit: Edit, source: Source) -> Set[str]:
    """The rules that only warn of a text from the history, as they do of a file that was put on disk by hand."""
    return _WAIVABLE if _restored(edit)[0] and (source.vouches or source.author == OPERATOR) else frozenset()


def who_can_restore(rule: str) -> str | None:
    if rule in _CREDENTIALS:
        return "An operator can copy the rest of its text from `skillbook skills history`."
    return "An approver or an operator can bring it back as it was." if rule in _WAIVABLE else None


def _still_pending(connection: Connection, proposal_id: str) -> None:
    proposal = approvals.get(connection, proposal_id)
    if proposal is None or proposal.status != approvals.Status.PENDING:
        raise UnusableError("decided", "This proposal no longer waits for a decision.")


def _refuse(connection: Connection, scope: Scope, name: str, source: Source, error: UnusableError) -> Refused:
    rule = f"rule {error.problem.rule}"
    audit.record(connection, "refused", source.author, scope=scope.key, name=mask(name)[:64], detail=rule)
    return Refused.of(error)
