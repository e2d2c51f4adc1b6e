"""What a round knows of each skill: its record, the texts that go with that, and its own latest revision."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from secrets import token_hex

from pydantic import BaseModel
from sqlalchemy import Connection

from skills_store.format.document import decode
from skills_store.format.header import Header, Value, read_header
from skills_store.format.sameness import same_text
from skills_store.imports.candidates import Candidate
from skills_store.imports.runbooks import is_taken_from_text
from skills_store.imports.writeback import as_source
from skills_store.problems import UnusableError
from state.db.database import Database
from state.records import revisions, tracking
from state.records.revisions import Revision
from state.records.tracking import Remote, Tracked

UNKNOWN = ""  # as a blob: the file is in the branch, but was not taken from there


class Version(BaseModel):
    """A file as it is or was in git, with marks in place of its pictures. With no text, its deletion."""

    path: str
    text: str | None
    blob: str | None

    @property
    def raw(self) -> bytes | None:
        return None if self.text is None else self.text.encode()


class Sent(Version):
    """The blob is the one that was pushed. The text also has what has been taken from git since."""

    name: str
    arrived: bool = False  # the push is known to have gone through


class Offer(Version):
    """Git's side of a conflict."""

    approval: str
    files: str | None = None


class Texts(BaseModel):
    """A stored format."""

    base: Version | None = None  # the last that both sides had
    unrelated: bool = False  # they never had it: `base` shows only the file's form
    withheld: bool = False  # its skill is from before the connection, and only shares its file's name
    called: str | None = None  # the name that its file asked for when the names were last compared
    sent: list[Sent] = []  # oldest first
    offer: Offer | None = None
    files_to_delete: str | None = None  # with its deleted skill, though that never had these versions

    @property
    def ancestor(self) -> bytes:
        return b"" if self.unrelated or self.base is None else self.base.raw or b""


@dataclass
class Record:
    database: Database
    remote: Remote
    row: Tracked
    latest: Revision | None  # none if its skill is not in the scope, even as a deleted one
    stored: bool = True

    @classmethod
    def new(cls, database: Database, remote: Remote, latest: Revision | None, name: str) -> "Record":
        record = cls(database, remote, Tracked(token_hex(8), 0, name), latest, stored=False)
        record.texts = Texts()
        return record

    @property
    def live(self) -> Revision | None:
        return self.latest if self.latest and self.latest.digest else None

    @property
    def name(self) -> str:
        return self.latest.name if self.latest else self.row.name

    @property
    def paths(self) -> set[str]:
        """Its file's, and those that it has been pushed under."""
        return {*(each.path for each in self.texts.sent), *filter(None, [self.row.path])}

    @property
    def is_examined(self) -> bool:
        """Whether nothing has happened to its skill since the record was written."""
        return self.row.revision == self.latest.id if self.latest else self.row.gone

    @cached_property
    def texts(self) -> Texts:
        with self.database.transaction(writes=False) as connection:
            return Texts.model_validate_json(tracking.texts(connection, self.row) or "{}")

    def copy(self) -> "Record":
        """As it is now. A stored one's texts are read anew."""
        copied = replace(self)
        if not self.stored:
            copied.texts = self.texts.model_copy(deep=True)
        return copied

    def history(self) -> list[Revision]:
        if self.latest is None:
            return []
        with self.database.transaction(writes=False) as connection:
            return [each for each in revisions.series_of(connection, self.latest) if each.skill == self.latest.skill]

    def arrival(self) -> int:
        """The revision that made its skill, or last brought it from another scope."""
        history = self.history()
        moves = (each.id for each in reversed(history) if each.from_scope not in (None, each.scope))
        return next(moves, history[0].id if history else 0)

    def content(self, revision: Revision | None) -> bytes | None:
        with self.database.transaction(writes=False) as connection:
            return revisions.content(connection, revision)

    def ours(self) -> bytes | None:
        """Its skill as its file in git would be."""
        raw, base = self.content(self.live), self.texts.base
        return self.in_form_of(raw, base) if raw and base else raw

    def is_changed(self) -> bool:
        """Whether its skill's text differs from the last that both sides had."""
        return not same_text(self.ours(), self.texts.ancestor)

    def in_form_of(self, skill: bytes, file: Version) -> bytes:
        return as_source(skill, file.raw or b"", Path(file.path), self.row.name, self._was_generated)

    def take(self, version: Version) -> None:
        """Both sides have had this one. Of a deletion, the last text is kept, for a skill that comes back."""
        self.row = replace(self.row, blob=version.blob)
        self.texts.unrelated = False
        if version.text is not None:
            self.texts.base = Version(path=version.path, text=version.text, blob=version.blob)

    def save(self, *, ahead: bool) -> None:
        """`ahead` says that its skill has a change that the branch lacks."""
        with self.database.transaction() as connection:
            self.save_in(connection, ahead=ahead)

    def save_in(self, connection: Connection, *, ahead: bool) -> None:
        self.row = self._next(self.latest.id if self.latest else self.row.revision, ahead)
        self.row = replace(self.row, gone=self.latest is None)
        tracking.save(connection, self.remote, self.row, self.texts.model_dump_json())
        self.stored = True

    def saver(self, *, ahead: bool) -> Callable[[Connection, Revision], None]:
        """For the writer: the record counts from the moment that the revision does, and not before."""
        return partial(self._save_with, ahead)

    def _save_with(self, ahead: bool, connection: Connection, pending: Revision) -> None:
        self.row, self.stored = replace(self._next(pending.id, ahead), gone=False), True
        tracking.save(connection, self.remote, self.row, self.texts.model_dump_json(), pending=True)

    def _next(self, revision: int, ahead: bool) -> Tracked:
        """With every blob that it has had, by which a purged text is known."""
        had = [self.row.blob, *(each.blob for each in self.texts.sent)]
        blobs = " ".join(dict.fromkeys(filter(None, [*self.row.blobs.split(), *had])))
        waits = bool(self.texts.sent or self.texts.offer)
        agreed = self.row.agreed if ahead else revision
        return replace(self.row, revision=revision, ahead=ahead, agreed=agreed, blobs=blobs, waits=waits)

    def _was_generated(self, key: str, value: Value) -> bool:
        """Whether import or sync put it in the header, at any time: a change to the text does not renew it."""
        for revision in reversed(self.history()):
            header = self._header(revision)
            is_there = header is not None and header.fields.get(key) == value
            if header and is_there and (revision.origin or (key == "description" and is_taken_from_text(header))):
                return True
        return False

    def _header(self, revision: Revision) -> Header | None:
        try:
            return read_header(decode(self.content(revision) or b""))
        except UnusableError:
            return None


Pair = tuple[Record, Candidate | None]  # with its file, if the branch has one
