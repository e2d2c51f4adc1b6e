"""One round with one remote: fetch, take git's changes, push Slack's, and leave a note. Every call blocks."""

import json
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace

from app.git.applying import Applier
from app.git.branch import Branch
from app.git.changes import NameOf
from app.git.incoming import Incoming
from app.git.inventory import Inventory
from app.git.outgoing import Outgoing
from app.git.program import Git, GitError
from app.git.publishing import Publishing, connect
from app.git.purged import Purged
from app.git.readings import Readings
from app.git.results import GIT_SAID, Report, Result
from app.git.taking import Taking
from app.git.work import SyncNote
from app.settings import Settings, secret_values
from app.settings.values import is_same_scope
from app.skills.ledger import Ledger
from app.skills.writer import SkillWriter
from app.work.kinds import encode
from skills_store.disk.supporting import listed
from skills_store.format.document import digest
from skills_store.guard import mask
from skills_store.printable import one_line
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
        clone = settings.data_dir / "git" / f"{name}.git"
        url = self._own.url.get_secret_value()
        self._git = Git(clone, url, settings.base_dir, self._secrets, self._own.committer)

    def run(self, options: Options = _AS_USUAL, *, when_due: bool = False) -> Report | None:
        """None if another round is running, or `when_due` and the last one was less than `every_s` ago."""
        with exclusive(self._database, f"git {self.name}", self._git.folder.with_suffix(".lock")) as held:
            with self._database.transaction(writes=False) as connection:
                remote = tracking.remote(connection, self.name, self.scope.key)
            if not held or (when_due and 0 <= time.time() - remote.started_at < self._own.every_s):
                return None
            if not options.dry_run:
                with self._database.transaction() as connection:
                    remote = tracking.begin_round(connection, self.name, self.scope.key, time.time())
            report, reached = Report(), False
            try:
                with closing(self._git), self._counting_failure(remote, options):
                    publishing = self._connect(remote, options)
                    branch, reached = Branch(self._git, self._own, remote), True
                    self._exchange(branch, publishing, report, options)
            except GitError as error:
                report.refuse(None, None, str(error))
                self._git.discard_if_damaged()
            except SupersededError:
                report.refuse(None, None, _OVERTAKEN)
                return report
            if not options.dry_run and not self._git.stopped:
                self._leave_note(remote, report, reached)
            return report

    def stop(self) -> None:
        """From any thread."""
        self._git.stop()

    @contextmanager
    def _counting_failure(self, remote: Remote, options: Options) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if not (options.dry_run or self._git.stopped or isinstance(error, SupersededError)):
                with self._database.transaction() as connection:
                    since = remote.failing_since or remote.started_at
                    tracking.amend(connection, remote, failures=remote.failures + 1, failing_since=since)
            raise

    def _connect(self, remote: Remote, options: Options) -> Publishing:
        """New skills go to the scope's first remote that has `push_to`."""
        takes_new = self.name == next((name for name in self._of_scope if self._settings.git[name].push_to), None)
        address = self._git.address.url if takes_new else None
        return connect(
            self._database, self._ledger, remote, address, existing=options.push_existing, dry_run=options.dry_run
        )

    def _exchange(self, branch: Branch, publishing: Publishing, report: Report, options: Options) -> None:
        remote, database, ledger, dry_run = branch.remote, self._database, self._ledger, options.dry_run
        if self._own.path and not branch.tree.files and not (self._own.push_to or remote.tip):
            raise GitError(f"The branch {branch.name} has no folder {self._own.path}. Set git.{self.name}.path.")
        ledger.record_since(self.scope, remote.ended_at)
        if branch.history.is_rewritten:
            report.warnings.append(_REWRITTEN)
            # `push_to` has to be made again, or it would bring back what was dropped.
            branch.remote = replace(remote, pushed=remote.pushed and "outdated")
        limits, secrets, others = self._settings.skills, self._secrets, set(self._of_scope) - {self.name}
        readings = Readings(branch, limits, secrets)
        purged = Purged(database, branch, options.overwrite, dry_run=dry_run)
        inventory = Inventory(database, branch, others, publishing, purged, readings, report)
        parts = (ledger, self._writer, limits, secrets, report, readings, purged)
        applier = Applier(branch, self.scope, *parts, _batch(remote), inventory.names, dry_run)
        incoming = Incoming(branch, self.scope, ledger, applier, readings)
        taking = Taking(branch, incoming, applier, purged, readings, report)
        settled = taking.run(inventory.pairs, allow_deletes=options.allow_deletes)
        if not dry_run:
            self._record(branch, taking, is_whole=settled is not None)
            readings.save()
        if self._own.push_to and settled is not None:
            asked = (dry_run, options.push_existing)
            Outgoing(branch, database, ledger.files, secrets, self._name_of, report, *asked).run(settled)
        if report.held:
            report.warnings.append(_HELD.format(listed(report.held), self.name))

    def _record(self, branch: Branch, taking: Taking, *, is_whole: bool) -> None:
        remote, now = branch.remote, time.time()
        with self._database.transaction() as connection:
            tracking.amend(connection, remote, failures=0, failing_since=None)
            tracking.set_lags(connection, remote, taking.lags, now)
            if is_whole:
                tracking.amend(connection, remote, tip=branch.tip, pushed=remote.pushed, ended_at=now)
            if taking.touched:  # links go by the records' paths
                revisions.bump(connection, self.scope.key)

    def _leave_note(self, remote: Remote, report: Report, reached: bool) -> None:
        """Of every change since the last note, a killed round's too, and of problems only when they are new."""
        if not reached and time.time() - remote.ended_at < QUIET_OUTAGE_S:
            return
        refused = report.refused
        problems = digest(json.dumps(sorted((each.path or "", each.name or "") for each in refused)).encode())
        is_news = bool(refused) and problems != remote.problems
        told = [_for_chat(each, reached, self._secrets) for each in refused[:_PROBLEMS_TOLD]] if is_news else []
        with suppress(SupersededError), self._database.transaction() as connection:
            tracking.amend(connection, remote, problems=problems)
            if told or revisions.of_work(connection, _batch(remote)):
                note = SyncNote(
                    self.name, self.scope.key, _batch(remote), tuple(told), len(refused) - len(told) if told else 0
                )
                handovers.add(connection, note.batch, self.scope.id or "", "git", encode(note))
                tracking.amend(connection, remote, notes=remote.notes + 1)


def _batch(remote: Remote) -> str:
    return f"git:{remote.name}:{remote.scope}:{remote.notes}"


def _for_chat(refused: Result, reached: bool, secrets: Sequence[str]) -> str:
    """Git's own words are for the operator."""
    if not reached:
        return "The repository cannot be fetched. `skillbook sync` tells an operator why."
    reason = (refused.reason or "").partition(GIT_SAID)[0]
    subject = refused.path or refused.name
    return one_line(mask(f"{subject}: {reason}" if subject else reason, secrets))[:400]
