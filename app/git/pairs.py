"""A skill beside its file, and the texts that are stored with their record. All of these are frozen values."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from secrets import token_hex
from typing import Any, Self

from pydantic import BaseModel

from skills_store.imports.candidates import Candidate
from state.records.revisions import Revision
from state.records.tracking import Tracked


class Version(BaseModel, frozen=True):
    """A file as it is or was in git, with marks in place of its pictures. With no text, its deletion."""

    path: str
    text: str | None = None
    blob: str | None = None

    @property
    def raw(self) -> bytes | None:
        return None if self.text is None else self.text.encode()


class PushedVersion(Version, frozen=True):
    """A version that we pushed. The blob is the one that went; the text also has what was taken from git since."""

    name: str
    arrived: bool = False  # the push is known to have gone through


class ConflictVersion(Version, frozen=True):
    """Git's side of a conflict."""

    approval: str
    files: str | None = None


class Texts(BaseModel, frozen=True):
    """The large part of a record. It is stored as JSON, so its fields keep their names."""

    base: Version | None = None  # the last that both sides had
    unrelated: bool = False  # they never had it: `base` shows only the file's form
    withheld: bool = False  # its skill is from before the connection, and only shares its file's name
    called: str | None = None  # the name that its file asked for when the names were last compared
    sent: tuple[PushedVersion, ...] = ()  # oldest first
    offer: ConflictVersion | None = None
    files_to_delete: str | None = None  # with its deleted skill, though that never had these versions

    @property
    def ancestor(self) -> bytes:
        """The base for a merge, which is empty if the two sides have none."""
        return b"" if self.unrelated or self.base is None else self.base.raw or b""


@dataclass(frozen=True, slots=True)
class Pair:
    """A skill and its file, either of which may be missing, with their record."""

    row: Tracked
    latest: Revision | None = None  # none if its skill is not in the scope, even as a deleted one
    file: Candidate | None = None
    stored: bool = False
    load_texts: Callable[[], Texts] = Texts  # a function, so that a round with no change reads none

    @classmethod
    def new(cls, name: str, latest: Revision | None = None, file: Candidate | None = None) -> Self:
        return cls(Tracked(token_hex(8), 0, name), latest, file)

    @property
    def texts(self) -> Texts:
        return self.load_texts()

    @property
    def live(self) -> Revision | None:
        return self.latest if self.latest and self.latest.digest else None

    @property
    def name(self) -> str:
        return self.latest.name if self.latest else self.row.name

    @property
    def paths(self) -> set[str]:
        """Its file's path, and those that it has been pushed under."""
        return {*(each.path for each in self.texts.sent), *filter(None, [self.row.path])}

    @property
    def files(self) -> dict[str, str]:
        """The mode and the blob of each supporting file that was taken."""
        return dict(json.loads(self.row.files or "{}"))

    @property
    def is_examined(self) -> bool:
        """Whether nothing has happened to its skill since the record was written."""
        return self.row.revision == self.latest.id if self.latest else self.row.gone

    def with_row(self, **changes: Any) -> Self:
        return replace(self, row=replace(self.row, **changes))

    def with_texts(self, **changes: Any) -> Self:
        texts = self.texts.model_copy(update=changes)
        return replace(self, load_texts=lambda: texts)

    def with_base(self, version: Version) -> Self:
        """The pair once both sides have had this version. A deletion keeps the last text, for a skill that returns."""
        exists = version.text is not None
        base = Version(path=version.path, text=version.text, blob=version.blob) if exists else self.texts.base
        return self.with_row(in_branch=exists, blob=version.blob).with_texts(base=base, unrelated=False)

    def as_of(self, latest: Revision | None) -> Self:
        """The pair as it is stored with this revision of its skill."""
        row, texts = self.row, self.texts
        revision = latest.id if latest else row.revision
        blobs = [*row.blobs.split(), row.blob, *(each.blob for each in texts.sent)]  # by which a purged text is known
        return replace(self, latest=latest, stored=True).with_row(
            revision=revision,
            gone=latest is None,
            agreed=row.agreed if row.ahead else revision,
            waits=bool(texts.sent or texts.offer),
            blobs=" ".join(dict.fromkeys(filter(None, blobs))),
        )
