"""Carries out a plan's steps in a scope, or in a dry run only checks them. Every call blocks."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from typing import Concatenate, ParamSpec, TypeVar

from sqlalchemy import Connection

from app.imports.plan import Rename, Step
from app.imports.purged import check_supporting, mark_of
from app.settings import Settings, secret_values
from app.skills.edits import Applied, Put, Refused
from app.skills.ledger import Ledger
from app.skills.writer import SkillWriter, Source
from skills_store.disk.entries import Batch
from skills_store.disk.supporting import SupportingFile
from skills_store.imports.candidates import Brought, Candidate
from skills_store.problems import UnusableError
from skills_store.scopes import Scope
from state.db.database import Database
from state.records import purges
from state.records.purges import Purge
from state.records.revisions import Revision

_P = ParamSpec("_P")
_T = TypeVar("_T")
Done = tuple[Revision | None, tuple[str, ...]]  # the revision, if a step made one, and the warnings
Known = Callable[[str], SupportingFile | None]  # the stored copy of a supporting file, if it has not changed


class RefusedError(Exception):
    """One file cannot come in or go out. The others are not held up."""

    def __init__(self, reason: str, rule: str | None = None) -> None:
        super().__init__(reason)
        self.rule = rule


def reason_of(error: RefusedError | UnusableError) -> str:
    return str(error.problem if isinstance(error, UnusableError) else error)


class Applier:
    def __init__(
        self, settings: Settings, database: Database, ledger: Ledger, writer: SkillWriter, scope: Scope
    ) -> None:
        self._limits, self._secrets = settings.skills, secret_values(settings)
        self._database, self._ledger, self._writer, self._scope = database, ledger, writer, scope
        self._warnings: dict[tuple[str, str], tuple[str, ...]] = {}  # of the files that have passed, by origin and name
        self.names: set[str] = set()  # of the scope's skills: the caller fills it in, and each step keeps it true
        self._batch = Batch()

    @cached_property
    def purges(self) -> list[Purge]:
        with self._database.transaction(writes=False) as connection:
            return purges.of_scope(connection, self._scope.key)

    def check(self, file: Candidate, name: str) -> tuple[str, ...]:
        """The file's warnings, by its own lines. Raises `RefusedError`, and then the file is not read again."""
        if (file.origin, name) not in self._warnings:
            problems = file.examine(name, max_chars=self._limits.max_chars, secrets=self._secrets)
            if errors := [each for each in problems if each.level == "error"][:5]:
                file.problem = replace(errors[-1], message=" ".join([*map(str, errors[:-1]), errors[-1].message]))
                raise RefusedError(str(file.problem))
            self._warnings[file.origin, name] = tuple(map(str, problems))
        return self._warnings[file.origin, name]

    def check_room(self) -> None:
        if len(self.names) >= self._limits.max_skills:
            raise RefusedError(f"The scope would pass {self._limits.max_skills} skills (skills.max_skills).")

    def bring(self, file: Candidate, known: Known, *, keep: bool = True) -> Brought:
        """The file's supporting files, through the guard, and with `keep` into the store."""
        store = self._ledger.files if keep else None
        return file.bring(store, self._secrets, known, partial(check_supporting, self.purges))

    def apply(self, step: Step, file: Candidate | None, source: Callable[[], Source]) -> Done:
        """Raises `RefusedError`. `source` is a function, since it may be slow to find and a dry run needs none."""
        with self._batch.step():
            done = self._perform(step, file, source)
        self.names.discard(step.name)
        if isinstance(step, Rename):
            self.names.add(step.new_name)
        elif step.raw is not None:
            self.names.add(step.name)
        return done

    def lift(self, purge: Purge, file: Candidate) -> None:
        """Lets a purged skill's file in from now on."""
        self.store(purges.lift, self._scope.key, purge, mark_of(file).digest)

    def store(self, write: Callable[Concatenate[Connection, _P], _T], *args: _P.args, **kwargs: _P.kwargs) -> _T | None:
        """Runs `write` in a transaction."""
        with self._database.transaction() as connection:
            return write(connection, *args, **kwargs)

    def store_locked(self, write: Callable[[Connection], _T]) -> _T | None:
        """Runs `write` in a transaction during which no skill of the scope can change."""
        with self._ledger.locked(self._scope) as connection:
            return write(connection)

    def _perform(self, step: Step, file: Candidate | None, source: Callable[[], Source]) -> Done:
        if isinstance(step, Rename):
            outcome = self._writer.move(self._scope, step.name, self._scope, step.new_name, source())
        else:
            outcome = self._writer.apply(self._scope, step, source())
        if isinstance(outcome, Refused):
            raise RefusedError(outcome.reason, outcome.rule)
        return (outcome.revision, outcome.warnings) if isinstance(outcome, Applied) else (None, ())


class DryRun(Applier):
    """Changes nothing. It never asks the writer, which would record its refusals."""

    def bring(self, file: Candidate, known: Known, *, keep: bool = True) -> Brought:
        return super().bring(file, known, keep=False)

    def store(self, write: Callable[Concatenate[Connection, _P], _T], *args: _P.args, **kwargs: _P.kwargs) -> None:
        return None

    def store_locked(self, write: Callable[[Connection], _T]) -> None:
        return None

    def _perform(self, step: Step, file: Candidate | None, source: Callable[[], Source]) -> Done:
        if not (file and isinstance(step, Put) and step.given is not None):
            return None, ()
        warnings = self.check(file, step.name)
        if step.base is None:
            self.check_room()
        return None, warnings
