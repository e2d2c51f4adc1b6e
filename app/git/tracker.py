"""Reads Slack's side of a pair from the database, and stores the pair's record."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar

from sqlalchemy import Connection

from app.git.pairs import Pair, Texts, Version
from app.imports.applier import Applier
from app.skills.ledger import GIT
from skills_store.format.description import is_made_up
from skills_store.format.document import decode
from skills_store.format.header import Value, read_header
from skills_store.imports.writeback import as_source
from skills_store.problems import UnusableError
from state.db.database import Database
from state.records import revisions, tracking
from state.records.revisions import Revision
from state.records.tracking import Remote, Tracked

_P = ParamSpec("_P")
_T = TypeVar("_T")


@dataclass(frozen=True, repr=False)
class Tracker:
    database: Database
    applier: Applier
    remote: Remote

    @property
    def batch(self) -> str:
        """What the changes that the remote's next note tells of are found by."""
        return f"git:{self.remote.name}:{self.remote.scope}:{self.remote.notes}"

    def read(self, query: Callable[Concatenate[Connection, _P], _T], *args: _P.args, **kwargs: _P.kwargs) -> _T:
        with self.database.transaction(writes=False) as connection:
            return query(connection, *args, **kwargs)

    def pair(self, row: Tracked, latest: Revision | None) -> Pair:
        texts = cache(lambda: Texts.model_validate_json(self.read(tracking.texts, row) or "{}"))
        return Pair(row, latest, stored=True, load_texts=texts)

    def save(self, pair: Pair) -> Pair:
        saved = pair.as_of(pair.latest)
        self.applier.store(self.write, saved)
        return saved

    def write(self, connection: Connection, pair: Pair, *, pending: bool = False) -> None:
        tracking.save(connection, self.remote, pair.row, pair.texts.model_dump_json(), pending=pending)

    def history(self, pair: Pair) -> list[Revision]:
        latest = pair.latest
        return [each for each in self.read(revisions.series_of, latest) if each.skill == latest.skill] if latest else []

    def arrival(self, pair: Pair) -> int:
        """The revision that made its skill, or last brought it from another scope."""
        history = self.history(pair)
        moves = (each.id for each in reversed(history) if each.from_scope not in (None, each.scope))
        return next(moves, history[0].id if history else 0)

    def content(self, revision: Revision | None) -> bytes | None:
        return self.read(revisions.content, revision) if revision else None

    def ours(self, pair: Pair) -> bytes | None:
        """Its skill as its file in git would be, or None if it has no skill."""
        raw, base = self.content(pair.live), pair.texts.base
        return self.in_form_of(pair, raw, base) if raw and base else raw

    def in_form_of(self, pair: Pair, skill: bytes, file: Version) -> bytes:
        return as_source(skill, file.raw or b"", Path(file.path), pair.row.name, partial(self._was_generated, pair))

    def _was_generated(self, pair: Pair, key: str, value: Value) -> bool:
        """Whether import or sync put it in the header, at any time: a change to the text does not renew it."""
        was_there = False
        for revision in self.history(pair):
            with suppress(UnusableError):
                header = read_header(decode(self.content(revision) or b""))
                is_there = header.fields.get(key) == value
                is_gits = revision.origin or (revision.author == GIT and not was_there)  # a merge has no origin
                if is_there and (is_gits or (key == "description" and is_made_up(header))):
                    return True
                was_there = is_there
        return False
