"""Keeps a purged skill's file out of a round, until the operator names it."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from app.git.branch import Branch
from app.git.records import Pair, Record
from app.imports.purged import check_supporting, is_named, kept_out, mark_of
from skills_store.imports.candidates import Candidate
from state.db.database import Database
from state.records import purges, tracking
from state.records.tracking import Tracked


class Purged:
    """Such a file has a record with no skill, which follows it through renames and holds each blob that it had."""

    def __init__(self, database: Database, branch: Branch, overwrite: Collection[str], *, dry_run: bool) -> None:
        self._database, self._branch, self.overwrite, self._dry_run = database, branch, overwrite, dry_run
        with database.transaction(writes=False) as connection:
            self._purges = purges.of_scope(connection, branch.remote.scope)
        self._records: list[Record] = []

    def check_supporting(self, file: Candidate) -> None:
        check_supporting(self._purges, file)

    def claim(self, pairs: Sequence[Pair], free: dict[str, Candidate], others: Collection[str]) -> list[Pair]:
        """Takes the purged files out of `free`, and gives each a record. `pairs` are those that have one."""
        self._records = [record for record, _ in pairs if record.row.purged]
        followed = {record.name for record, file in pairs if record.row.purged and file}
        found = kept_out([*free.values()], self._purges, others, followed)
        claimed: list[Pair] = []
        for path, file in [*free.items()]:
            if purge := found.get(file.origin):
                record = Record.new(self._database, self._branch.remote, None, purge.names[0])
                record.row = replace(record.row, purged=True)
                self._records.append(record)
                claimed.append((record, free.pop(path)))
        return claimed

    def release(self, pairs: Sequence[Pair]) -> dict[str, Candidate]:
        """The purged files that the operator wants back, by path."""
        wanted = [(it, file) for it, file in pairs if it.row.purged and file and self.is_wanted(it.name, file)]
        for record, file in wanted:
            self.follow(record, file)
        return {file.path.as_posix(): file for _, file in wanted}

    def name_of(self, file: Candidate) -> str | None:
        """The purged skill that this very blob was, if any."""
        blob = self._branch.blob(file)
        return next((record.name for record in self._records if blob in record.row.blobs.split()), None)

    def is_wanted(self, name: str, file: Candidate) -> bool:
        return is_named(file, name, self._purges, self.overwrite)

    def follow(self, record: Record, file: Candidate) -> None:
        blob = self._branch.blob(file)
        blobs = " ".join(dict.fromkeys([*record.row.blobs.split(), blob]))
        self._change(record, replace(record.row, path=file.path.as_posix(), blob=blob, blobs=blobs))

    def let_in(self, name: str, file: Candidate) -> None:
        """Its older blobs stay out."""
        blob, path = self._branch.blob(file), file.path.as_posix()
        for record in (each for each in self._records if each.stored):
            blobs = " ".join(each for each in record.row.blobs.split() if each != blob)
            row = replace(record.row, path=None, blob=None) if record.row.path == path else record.row
            self._change(record, replace(row, blobs=blobs))
        if not self._dry_run:
            taken = mark_of(file).digest
            with self._database.transaction() as connection:
                for purge in (each for each in self._purges if name in each.names):
                    purges.lift(connection, self._branch.remote.scope, purge, taken)

    def _change(self, record: Record, row: Tracked) -> None:
        before, record.row = record.row, row
        if record.row != before and not self._dry_run:
            with self._database.transaction() as connection:
                tracking.save(connection, record.remote, record.row, None)
            record.stored = True
