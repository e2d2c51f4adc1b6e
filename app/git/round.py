"""One round with one remote: fetch, take git's changes, push Slack's, and leave a note. Every call blocks."""

import json
import time
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass

from sqlalchemy import Connection

from app.git import last_push
from app.git.branch import Branch
from app.git.causes import Cause
from app.git.commits import NameOf
from app.git.incoming import Incoming
from app.git.inventory import Inventory
from app.git.origin import TroubleError
from app.git.outgoing import Outgoing
from app.git.program import Git, GitError, clone_of
from app.git.purged import PurgedFiles
from app.git.push_rule import connect
from app.git.readings import Readings
from app.git.report import Report
from app.git.steps import Steps
from app.git.tracker import Tracker
from app.git.work import SyncNote
from app.imports.applier import Applier, DryRun
from app.settings import Settings, secret_values
from app.settings.values import is_same_scope
from app.skills.ledger import Ledger
from app.skills.writer import SkillWriter
from app.work.kinds import encode
from skills_store.format.document import digest
from skills_store.guard import mask
from skills_store.phrases import listed
from skills_store.printable import escaped
from skills_store.scopes import Scope
from state.db.database import Database
from state.errors import SupersededError
from state.locks import exclusive
from state.records import handovers, revisions, tracking
from state.records.tracking import QUIET_OUTAGE_S, Remote

_PROBLEMS_TOLD = 5
_REWRITTEN = "The branch's history was rewritten, so its files were compared as they are now."
_HELD = (
    "These skills are from before the connection, and are not pushed: {}. "
    "To show them to everyone who can read the repository, run `skillbook sync {} --push-existing`."
)
_AWAY = "The repository cannot be fetched."
_ASK = "`skillbook sync` tells an operator why."
_KEPT = "Slack's changes stay live, and are pushed once that is mended"
_OVERTAKEN = "A purge or another round came in between, so this one stopped. The next goes on from here."


@dataclass(frozen=True, slots=True)
class Options:
    """What an operator can ask of one round."""

    dry_run: bool = False
    allow_deletes: bool = False
    push_existing: bool = False
    overwrite: Collection[str] = ()  # purged skills, whose files may come in again


_AS_USUAL = Options()


class Sync:
    def __init__(
        self,
        settings: Settings,
        name: str,
        scope: Scope,
        database: Database,
        ledger: Ledger,
        writer: SkillWriter,
        name_of: NameOf,
    ) -> None:
        self.name, self.scope = name, scope
        self._settings, self._own = settings, settings.git[name]
        self._database, self._ledger, self._writer = database, ledger, writer
        self._secrets = secret_values(settings)
        self._name_of = name_of
        self._of_scope = [key for key, each in settings.git.items() if is_same_scope(each.scope, self._own.scope)]
        clone, url = clone_of(settings.data_dir, name), self._own.url.get_secret_value()
        self._git = Git(clone, url, settings.base_dir, self._secrets, self._own.committer)

    def run(self, options: Options = _AS_USUAL, *, when_due: bool = False) -> Report | None:
        """The round's report. None if another is running, or `when_due` and the last began under `every_s` ago."""
        with exclusive(self._database, f"git {self.name}", self._git.folder.with_suffix(".lock")) as held:
            with self._database.transaction(writes=False) as connection:
                remote = tracking.remote(connection, self.name, self.scope.key)
            if not held or (when_due and 0 <= time.time() - remote.started_at < self._own.every_s):
                return None
            kind = DryRun if options.dry_run else Applier
            applier = kind(self._settings, self._database, self._ledger, self._writer, self.scope)
            remote = applier.store(tracking.begin_round, self.name, self.scope.key, time.time()) or remote
            tracker, report = Tracker(self._database, applier, remote), Report()
            try:
                self._exchange(tracker, report, options)
            except SupersededError:
                report.refuse(None, None, _OVERTAKEN)
                return report
            except Exception as error:
                if not self._git.stopped:
                    since = remote.failing_since or remote.started_at
                    with suppress(SupersededError):
                        applier.store(tracking.amend, remote, failures=remote.failures + 1, failing_since=since)
                if not isinstance(error, GitError):
                    raise
                if isinstance(error, TroubleError):
                    report.refuse(None, None, "Nothing was synced." if report.fetched else _AWAY, error.trouble)
                else:
                    report.refuse(None, None, str(error))
                self._git.discard_if_damaged()
            finally:
                self._git.close()
            if not self._git.stopped and (report.fetched or time.time() - remote.ended_at >= QUIET_OUTAGE_S):
                with suppress(SupersededError):
                    applier.store(self._leave_note, remote, tracker.batch, report)
            return report

    def stop(self) -> None:
        """Ends the round. Any thread may call it."""
        self._git.stop()

    def _exchange(self, tracker: Tracker, report: Report, options: Options) -> None:
        remote, applier = tracker.remote, tracker.applier
        # New skills go to the scope's first remote that has `push_to`.
        takes_new = self.name == next((name for name in self._of_scope if self._settings.git[name].push_to), None)
        address = self._git.address.url if takes_new else None
        rule = connect(tracker, self._ledger, address, existing=options.push_existing)
        branch, report.fetched = Branch(self._git, self._own, remote), True
        if self._own.path and not branch.tree.files and not (self._own.push_to or remote.tip):
            raise branch.origin.error(Cause.NO_FOLDER)
        if branch.log.is_rewritten:
            report.warnings.append(_REWRITTEN)

        self._ledger.record_since(self.scope, remote.ended_at)
        readings = Readings(branch, self._settings.skills.max_chars, self._secrets)
        purged = PurgedFiles(branch, applier, options.overwrite)
        inventory = Inventory(branch, tracker, rule, purged, readings, report)
        pairs, applier.names = inventory.take(set(self._of_scope) - {self.name})

        steps = Steps(branch, tracker, applier, readings, report)
        if remote.branch is None:  # an earlier release may have dated its skills by their sync
            steps.date_by_commits(pairs)
        incoming = Incoming(branch, tracker, applier, steps, purged, readings, report)
        is_whole = incoming.run(pairs, allow_deletes=options.allow_deletes)
        applier.store(self._record, branch, incoming, is_whole=is_whole)
        if not options.dry_run:
            readings.save()

        if self._own.push_to and is_whole:
            outgoing = Outgoing(branch, tracker, self._ledger.files, self._secrets, report)
            commits = outgoing.plan(incoming.settled.values(), push_existing=options.push_existing)
            if commits is None:
                outgoing.forget_replaced(incoming.settled.values())
            elif options.dry_run or outgoing.send(commits, self._name_of):
                outgoing.report(commits)
            if not options.dry_run:
                last_push.note(self._git.folder, self._own, report.trouble)
        if report.held:
            report.warnings.append(_HELD.format(listed(sorted(report.held), 100), self.name))

    def _record(self, connection: Connection, branch: Branch, incoming: Incoming, *, is_whole: bool) -> None:
        remote, now = branch.remote, time.time()
        tracking.amend(connection, remote, failures=0, failing_since=None, branch=branch.name)
        tracking.set_lags(connection, remote, incoming.lags, now)
        if is_whole:
            tracking.amend(connection, remote, tip=branch.tip, pushed=remote.pushed, ended_at=now)
        if incoming.paths_changed:  # links go by the records' paths
            revisions.bump(connection, self.scope.key)

    def _leave_note(self, connection: Connection, remote: Remote, batch: str, report: Report) -> None:
        """Queues a note of every change since the last one, a killed round's too, and of problems if they are new."""
        trouble = report.trouble
        # A host that is down one minute and slow the next is no news.
        cause = [trouble.cause] if trouble and trouble.cause.lasts else []
        subjects = sorted((each.path or "", each.name or "") for each in report.refused)
        problems = digest(json.dumps([*subjects, *cause]).encode())
        news = _for_chat(report) if problems != remote.problems else []
        told = tuple(escaped(mask(each, self._secrets))[:400] for each in news[:_PROBLEMS_TOLD])
        tracking.amend(connection, remote, problems=problems)
        if told or revisions.of_work(connection, batch):
            fix = trouble.fix if trouble and told else ""
            note = SyncNote(self.name, self.scope.key, batch, told, len(news) - len(told), fix)
            handovers.add(connection, batch, self.scope.id or "", "git", encode(note))
            tracking.amend(connection, remote, notes=remote.notes + 1)


def _for_chat(report: Report) -> list[str]:
    """A line for the trouble with the remote, however many skills it holds up, and one for each other problem."""
    lines = []
    if trouble := report.trouble:
        held_up = [each for each in report.refused if each.trouble]
        names = listed([each.name for each in held_up if each.name], 3)
        lines.append(f"{held_up[0].reason} {trouble.problem}" + (f" {_KEPT}: {names}." if names else ""))
    for each in (each for each in report.refused if not each.trouble):
        subject, reason = each.path or each.name, each.reason or ""
        lines.append(f"{_AWAY} {_ASK}" if not report.fetched else f"{subject}: {reason}" if subject else reason)
    return lines
