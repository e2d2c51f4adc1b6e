"""Reads Slack's side of a pair from the database, and stores the pair's record."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from sqlalchemy import Connection

from app.git.pairs import Pair, Texts, Version
from app.imports.applier import Applier
from skills_store.format.document import decode
from skills_store.format.header import Value, read_header
from skills_store.imports.runbooks import is_taken_from_text
from skills_store.imports.writeback import as_source
from skills_store.problems import UnusableError
from state.db.database import Database
from state.records import revisions, tracking
from state.records.revisions import Revision
from state.records.tracking import Remote, Tracked


@dataclass(frozen=True, repr=False)
class Tracker:
    database: Database
    applier: Applier
    remote: Remote

    def pair(self, row: Tracked, latest: Revision | None) -> Pair:
        return Pair(row, latest, stored=True, load_texts=cache(partial(self._texts, row)))

    def save(self, pair: Pair) -> Pair:
        saved = pair.as_of(pair.latest)
        self.applier.store(self.write, saved)
        return saved

    def write(self, connection: Connection, pair: Pair, *, pending: bool = False) -> None:
        tracking.save(connection, self.remote, pair.row, pair.texts.model_dump_json(), pending=pending)

    def history(self, pair: Pair) -> list[Revision]:
        if pair.latest is None:
            return []
        with self.database.transaction(writes=False) as connection:
            return [each for each in revisions.series_of(connection, pair.latest) if each.skill == pair.latest.skill]

    def arrival(self, pair: Pair) -> int:
        """The revision that made its skill, or last brought it from another scope."""
        history = self.history(pair)
        moves = (each.id for each in reversed(history) if each.from_scope not in (None, each.scope))
        return next(moves, history[0].id if history else 0)

    def content(self, revision: Revision | None) -> bytes | None:
        if revision is None:
            return None
        with self.database.transaction(writes=False) as connection:
            return revisions.content(connection, revision)

    def ours(self, pair: Pair) -> bytes | None:
        """Its skill as its file in git would be, or None if it has no skill."""
        raw, base = self.content(pair.live), pair.texts.base
        return self.in_form_of(pair, raw, base) if raw and base else raw

    def in_form_of(self, pair: Pair, skill: bytes, file: Version) -> bytes:
        return as_source(skill, file.raw or b"", Path(file.path), pair.row.name, partial(self._was_generated, pair))

    def _was_generated(self, pair: Pair, key: str, value: Value) -> bool:
        """Whether import or sync put it in the header, at any time: a change to the text does not renew it."""
        for revision in reversed(self.history(pair)):
            with suppress(UnusableError):
                header = read_header(decode(self.content(revision) or b""))
                is_there = header.fields.get(key) == value
                if is_there and (revision.origin or (key == "description" and is_taken_from_text(header))):
                    return True
        return False

    def _texts(self, row: Tracked) -> Texts:
        with self.database.transaction(writes=False) as connection:
            return Texts.model_validate_json(tracking.texts(connection, row) or "{}")
