"""Applies one skill's plan. Each step is stored together with the pair's record, so a kill leaves both or neither."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from sqlalchemy import Connection

from app.git import conflicts
from app.git.branch import Branch, as_stored
from app.git.pairs import Pair, Version
from app.git.plan import Plan, Sides
from app.git.readings import Reading, Readings
from app.git.report import Report, SyncStatus
from app.git.tracker import Tracker
from app.imports.applier import Applier, RefusedError
from app.imports.merge import resolve
from app.imports.plan import Rename, Step
from app.skills.edits import Put
from app.skills.ledger import GIT
from app.skills.writer import Source
from skills_store.disk.supporting import Files, from_json
from skills_store.format.sameness import same_text
from skills_store.imports.candidates import Candidate, skill_of
from state.records import revisions
from state.records.approval_kinds import Status
from state.records.revisions import Revision

_OVERTAKEN = ("stale", "exists", "missing", "taken")  # the writer's rules for a skill that has changed meanwhile


@dataclass(repr=False)
class Steps:
    """Each method gives the pair as it is then stored, or raises `RefusedError` or `UnusableError`."""

    _branch: Branch
    _tracker: Tracker
    _applier: Applier
    _readings: Readings
    _report: Report

    def apply(self, sides: Sides, plan: Plan) -> Pair:
        before, after, file = sides.pair, plan.after, plan.after.file
        if file and (plan.checks_file or (plan.text is not None and file.others)):
            self._applier.check(file, file.name)  # before any of its supporting files is stored
        if before.texts.offer and not after.texts.offer:
            self._applier.store(conflicts.withdraw, before.texts.offer)
        if plan.renamed:
            after = replace(after, latest=self._step(plan.renamed, Rename(before.name, after.name))[0].latest)
        if file and plan.text is not None:
            return self._take_file(after, file, plan.text, plan)
        if plan.status is SyncStatus.CONFLICT:
            after = self._ask(sides, after)
        elif plan.status is SyncStatus.DELETED:
            after, _ = self._step(after, _put(after, None))
        else:
            after = self._tracker.save(after)
        self._report.add(after, plan.status)
        return after

    def follow_decision(self, pair: Pair) -> Pair:
        """Makes git's side the base once its card is decided. If that side was taken, the click changed the skill."""
        offer, card = pair.texts.offer, conflicts.card_of(self._tracker, pair)
        if not (offer and card and card.status in conflicts.DECIDED):
            return pair
        after = pair.with_base(offer).with_texts(offer=None, sent=(), files_to_delete=offer.files).with_row(ahead=True)
        if card.status == Status.REJECTED and offer.raw and (ours := self._tracker.ours(pair)):
            kept = resolve(pair.texts.ancestor, ours, offer.raw, "ours")  # with git's other changes
            if kept and not same_text(kept, ours):
                return self._step(after, _put(after, skill_of(Path(offer.path), kept, pair.name)))[0]
        return self._tracker.save(after)

    def date_by_commits(self, pairs: Iterable[Pair]) -> None:
        """Makes each skill that has its file's text as old as that text is in git."""
        dates = [
            (pair.live, self._branch.log.written_at(pair.row.path, pair.row.blob))
            for pair in pairs
            if pair.live and pair.row.path and pair.row.blob and pair.is_examined and not pair.row.ahead
        ]

        def backdate(connection: Connection) -> None:
            for live, at in dates:
                revisions.backdate(connection, live, at)

        if dates:
            self._applier.store_locked(backdate)

    def leave_behind(self, pair: Pair, file: Candidate, reasons: dict[str, str]) -> None:
        """Reports the supporting files that were refused."""
        for path, reason in reasons.items():
            self._report.refuse(pair.name, (file.path.parent / path).as_posix(), reason)
        if reasons:
            self._readings.note(file, Reading(spellings=file.spellings, left_behind=reasons, kept=pair.row.files))

    def _take_file(self, pair: Pair, file: Candidate, text: bytes, plan: Plan) -> Pair:
        now, last, live = self._branch.supporting(file), pair.files, pair.live
        changed = {each for each in now.keys() | last.keys() if now.get(each) != last.get(each)}
        had = files = from_json(live.files if live else None)
        if changed or had.keys() != last.keys():
            brought = self._applier.bring(file, lambda path: None if path in changed else had.get(path))
            kept = {path: last[path] for path in brought.refused if path in last and path in had}
            pair = pair.with_row(files=as_stored(kept | {path: now[path] for path in brought.files}))
            files = brought.over(had)
            self.leave_behind(pair, file, {path: str(cause) for path, cause in brought.causes.items()})
        if not live:
            self._applier.check_room()
        warnings: tuple[str, ...] = ()
        if plan.writes_text or files != had:
            raw = skill_of(file.path, text, pair.name) if plan.writes_text else self._tracker.content(live)
            others = tuple((file.path.parent / each).as_posix() for each in changed if live)
            origin = file.origin if plan.is_theirs else None
            pair, warnings = self._step(pair, _put(pair, raw, files, text), others, origin)
        else:
            pair = self._tracker.save(pair)
        is_only_files = plan.status is SyncStatus.UNCHANGED and files != had
        if plan.backdates or is_only_files:
            self.date_by_commits([pair])
        self._report.add(pair, SyncStatus.UPDATED if is_only_files else plan.status, warnings=warnings)
        return pair

    def _step(
        self, after: Pair, step: Step, others: tuple[str, ...] = (), origin: str | None = None
    ) -> tuple[Pair, tuple[str, ...]]:
        """Also gives the warnings. `others` are the supporting files that changed, and `origin` is as in `Source`."""
        path, live = after.row.path or "", after.live

        def on_begin(connection: Connection, pending: Revision) -> None:
            self._tracker.write(connection, after.as_of(pending), pending=True)

        def source() -> Source:
            commit, at = self._branch.log.commit_of([path, *others]), None
            if isinstance(step, Put) and step.raw:
                at = commit.at if others else self._branch.written_at(path)
                # A text that has Slack's changes too is as new as the newer of the two.
                at = max(at, live.at) if live and not origin else at
            return Source(GIT, commit.reason, origin=origin, at=at, batch=self._tracker.batch, on_begin=on_begin)

        try:
            revision, warnings = self._applier.apply(step, after.file, source)
        except RefusedError as error:
            if error.rule in _OVERTAKEN:
                raise RefusedError("Its skill was changed just now. The next round goes on from there.") from None
            raise
        return (after.as_of(revision), warnings) if revision else (self._tracker.save(after), ())

    def _ask(self, sides: Sides, pair: Pair) -> Pair:
        theirs = sides.theirs or Version(path=pair.row.path or "")
        text = theirs.raw
        if text is not None and sides.ours is not None:
            text = resolve(pair.texts.ancestor, sides.ours, text, "theirs")
        after = None if text is None else skill_of(Path(theirs.path), text, pair.name)
        reason = self._branch.log.commit_of([theirs.path]).reason
        return conflicts.ask(self._tracker, pair, theirs, after, reason, None if pair.live else sides.supporting)


def _put(pair: Pair, raw: bytes | None, files: Files | None = None, given: bytes | None = None) -> Put:
    """The step that gives the pair's skill this text, or brings its deleted skill back with it."""
    if pair.live:
        return Put(pair.name, raw, pair.live.digest, files=files, given=given)
    return Put(pair.name, raw, None, pair.latest is not None, pair.latest.skill if pair.latest else None, files, given)
