"""Applies one skill's plan. Each step is stored together with the pair's record, so a kill leaves both or neither."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from sqlalchemy import Connection

from app.git import conflicts
from app.git.branch import Branch, as_stored
from app.git.pairs import Pair, Version
from app.git.plan import Plan, Sides
from app.git.readings import Readings
from app.git.report import Report, SyncResult, SyncStatus
from app.git.tracker import Tracker
from app.imports.applier import Applier, RefusedError
from app.imports.merge import resolve
from app.imports.plan import Rename, Step
from app.skills.edits import Applied, Put
from app.skills.ledger import GIT
from app.skills.writer import Source
from skills_store.disk.supporting import Files, from_json
from skills_store.format.sameness import same_text
from skills_store.imports.candidates import Candidate, skill_of
from state.records import revisions
from state.records.approval_kinds import Status
from state.records.revisions import Revision
from state.records.tracking import Remote

_OVERTAKEN = ("stale", "exists", "missing", "taken")  # the writer's rules for a skill that has changed meanwhile


@dataclass(repr=False)
class Steps:
    """Each method gives the pair as it is then stored, or raises `RefusedError` or `UnusableError`."""

    _branch: Branch
    _tracker: Tracker
    _applier: Applier
    _readings: Readings
    _report: Report

    def apply(self, sides: Sides, plan: Plan) -> tuple[Pair, SyncResult]:
        before, after, file = sides.pair, plan.after, plan.after.file
        # The writer checks the file too, but only after its commit has been sought and its other files stored.
        if file and (plan.checks_file or (plan.text is not None and (file.others or self._was_refused(file)))):
            self._applier.check(file, file.name)
        if plan.status is SyncStatus.CONFLICT:
            return self._ask(sides, after), SyncResult.of_conflict(after)
        if before.texts.offer:
            self._applier.store(conflicts.withdraw, before.texts.offer)
        if plan.renamed:
            after = replace(after, latest=self.rename(before.name, plan.renamed).latest)
        if file and plan.text is not None:
            return self._take_file(after, file, plan, is_theirs=bool(sides.theirs and sides.theirs.raw == plan.text))
        after = self._put(after, None)[0] if plan.status is SyncStatus.DELETED else self._tracker.save(after)
        return after, SyncResult(after.name, after.row.path, plan.status)

    def follow_decision(self, pair: Pair) -> Pair:
        """Makes git's side the base once its card is decided. If that side was taken, the click changed the skill."""
        offer, card = pair.texts.offer, conflicts.card_of(self._tracker, pair)
        if not (offer and card and card.status in conflicts.DECIDED):
            return pair
        after = pair.with_base(offer).with_texts(offer=None, sent=(), files_to_delete=offer.files).with_row(ahead=True)
        if card.status == Status.REJECTED and offer.raw and (ours := self._tracker.ours(pair)):
            kept = resolve(pair.texts.ancestor, ours, offer.raw, "ours")  # with git's other changes
            if kept and not same_text(kept, ours):
                return self._put(after, skill_of(Path(offer.path), kept, pair.name), paths=[offer.path])[0]
        return self._tracker.save(after)

    def rename(self, name: str, after: Pair) -> Pair:
        def source() -> Source:
            return Source(GIT, self._branch.log.commit_of([after.row.path or ""]).reason)

        return self._step(after, Rename(name, after.name), None, source)[0]

    def leave_behind(self, pair: Pair, file: Candidate, reasons: dict[str, str]) -> None:
        """Reports the supporting files that were refused."""
        for path, reason in reasons.items():
            self._report.refuse(pair.name, (file.path.parent / path).as_posix(), reason)
        if reasons:
            self._readings.note(file, reasons, pair.row.files)

    def _take_file(self, after: Pair, file: Candidate, plan: Plan, *, is_theirs: bool) -> tuple[Pair, SyncResult]:
        path, live, status = file.path.as_posix(), after.live, plan.status
        now, last = self._branch.supporting(file), json.loads(after.row.files or "{}")
        changed = {each for each in now.keys() | last.keys() if now.get(each) != last.get(each)}
        after, files = self._bring(after, file, changed)
        if not plan.writes_text and files is None:
            after = self._tracker.save(after)
            if plan.backdates and live:
                at = self._branch.written_at(path)
                self._applier.store_locked(lambda connection: revisions.backdate(connection, live, at))
            return after, SyncResult(after.name, path, status)
        if not live:
            self._applier.check_room()
        raw = skill_of(file.path, plan.text or b"", after.name) if plan.writes_text else self._tracker.content(live)
        paths = [path, *((file.path.parent / each).as_posix() for each in changed if live)]
        after, warnings = self._put(
            after, raw, files, paths, given=plan.text, origin=file.origin if is_theirs else None
        )
        is_only_files = status is SyncStatus.UNCHANGED and files is not None
        return after, SyncResult(after.name, path, SyncStatus.UPDATED if is_only_files else status, warnings=warnings)

    def _bring(self, pair: Pair, file: Candidate, changed: set[str]) -> tuple[Pair, Files | None]:
        """The pair with git's supporting files, and those files, or None if its skill has them already."""
        had, last = from_json(pair.live.files if pair.live else None), json.loads(pair.row.files or "{}")
        if not changed and had.keys() == last.keys():
            return pair, None if pair.live else {}
        brought = self._applier.bring(file, lambda path: None if path in changed else had.get(path))
        kept = {path: last[path] for path in brought.refused if path in last and path in had}
        taken = {path: entry for path, entry in self._branch.supporting(file).items() if path in brought.files}
        pair, files = pair.with_row(files=as_stored(kept | taken)), brought.over(had)
        self.leave_behind(pair, file, {path: str(cause) for path, cause in brought.causes.items()})
        return pair, None if pair.live and files == had else files

    def _put(
        self,
        after: Pair,
        raw: bytes | None,
        files: Files | None = None,
        paths: Sequence[str] = (),
        *,
        given: bytes | None = None,
        origin: str | None = None,
    ) -> tuple[Pair, tuple[str, ...]]:
        """Also gives the warnings, by the lines of `given`. `origin` says that the text is the file's and no more."""
        live, paths = after.live, paths or [after.row.path or ""]  # those that changed, its own file first
        revived = None if live else after.latest

        def source() -> Source:
            commit = self._branch.log.commit_of(paths)
            at = commit.at if paths[1:] or not raw else self._branch.written_at(paths[0])
            # A text that has Slack's changes too is as new as the newer of the two.
            at = max(at, live.at) if live and not origin else at
            return Source(GIT, commit.reason, origin=origin, at=at if raw else None)

        base, skill = live.digest if live else None, revived.skill if revived else None
        put = Put(after.name, raw, base, revived is not None, skill, files, given)
        return self._step(after, put, None if given is None else after.file, source)

    def _step(
        self, after: Pair, step: Step, file: Candidate | None, source: Callable[[], Source]
    ) -> tuple[Pair, tuple[str, ...]]:
        def on_begin(connection: Connection, pending: Revision) -> None:
            self._tracker.write(connection, after.as_of(pending), pending=True)

        batch = batch_of(self._branch.remote)
        try:
            outcome = self._applier.apply(step, file, lambda: replace(source(), batch=batch, on_begin=on_begin))
        except RefusedError as error:
            if error.rule in _OVERTAKEN:
                raise RefusedError("Its skill was changed just now. The next round goes on from there.") from None
            raise
        if isinstance(outcome, Applied):
            return after.as_of(outcome.revision), outcome.warnings
        return self._tracker.save(after), ()

    def _ask(self, sides: Sides, pair: Pair) -> Pair:
        theirs = sides.theirs or Version(path=pair.row.path or "")
        text = theirs.raw
        if text is not None and sides.ours is not None:
            text = resolve(pair.texts.ancestor, sides.ours, text, "theirs")
        after = None if text is None else skill_of(Path(theirs.path), text, pair.name)
        reason = self._branch.log.commit_of([theirs.path]).reason
        return conflicts.ask(self._tracker, pair, theirs, after, reason, None if pair.live else sides.supporting)

    def _was_refused(self, file: Candidate) -> bool:
        """Whether an earlier round most likely refused the file, since it is neither new nor taken."""
        return not self._branch.log.is_first and file.path.as_posix() not in self._branch.log.recent


def batch_of(remote: Remote) -> str:
    """What the changes that the remote's next note tells of are found by."""
    return f"git:{remote.name}:{remote.scope}:{remote.notes}"
