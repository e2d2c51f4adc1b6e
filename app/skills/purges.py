"""Erases a skill for good, and notes just enough of it that an import or a sync does not bring it back."""

import os
import shutil
from contextlib import suppress
from dataclasses import dataclass
from textwrap import wrap

from sqlalchemy import Connection

from app.skills.edits import Refused
from app.skills.ledger import Ledger
from app.skills.missing import missing_from
from skills_store.disk.file_store import remove
from skills_store.disk.supporting import from_json
from skills_store.format.document import decode, digest
from skills_store.format.header import read_header
from skills_store.format.sameness import normalized
from skills_store.names import check_name
from skills_store.problems import UnusableError
from skills_store.scopes import Scope
from state.cleanup import erasure
from state.records import audit, purges, revisions, tracking
from state.records.purges import Purge

_LINE_DIGITS = 4  # too few to give a line back


@dataclass(frozen=True, slots=True)
class Mark:
    """Hashes by which a text is known again without being kept. The header is left out, since import makes that."""

    digest: str | None  # none for an empty text
    lines: frozenset[str]

    @classmethod
    def of(cls, raw: bytes) -> "Mark":
        """The mark of a skill file. Raises `UnusableError`."""
        body = read_header(decode(normalized(raw))).body.strip().encode()
        lines = frozenset(digest(line)[:_LINE_DIGITS] for line in map(bytes.strip, body.splitlines()) if line)
        return cls(digest(body) if body else None, lines)

    @classmethod
    def all_of(cls, purge: Purge) -> list["Mark"]:
        return [cls(its_digest, frozenset(wrap(lines, _LINE_DIGITS))) for its_digest, lines in purge.marks]

    def likeness(self, other: "Mark") -> float:
        """The share of lines that both have."""
        return len(self.lines & other.lines) / max(len(self.lines), len(other.lines), 1)


def erase(connection: Connection, ledger: Ledger, scope: Scope, name: str, author: str) -> int | Refused:
    """Erases a skill's files and records, and gives the number of its revisions. The scope must be locked."""
    folder = ledger.folder(scope)
    try:
        check_name(name)
        on_disk = os.path.lexists(path := folder.locate(name))
        brought = [from_json(each.files) for each in revisions.under_name(connection, scope.key, name)]
        remove(path.parent, {each for files in brought for each in files})
        if on_disk:
            folder.remove(name)
        folder.discard_all_staged()
        if ledger.cache.exists():  # all of it, since the skill may have been in other scopes
            shutil.rmtree(ledger.cache)
    except (UnusableError, OSError) as error:
        return Refused(str(error), "disk")
    _remember(connection, scope.key, name)
    proposals = erasure.erase_skill(connection, scope.key, name)
    count = revisions.purge(connection, scope.key, name)
    digests = {file.digest for files in brought for file in files.values()}
    ledger.files.erase(each for each in digests if not revisions.has_file(connection, each))
    if on_disk or proposals or count:
        audit.record(connection, "purge", author, scope=scope.key, name=name, detail=f"{count} revisions")
    elif not audit.happened(connection, "purge", scope.key, name):  # a repeat finishes what was held up
        return Refused(missing_from(connection, scope.key, name), "missing")
    return count


def _remember(connection: Connection, scope: str, name: str) -> None:
    """Notes the skill's names, origins and marks in each scope that it has been in."""
    history = revisions.under_name(connection, scope, name)[::-1]
    texts = [each for each in history if each.digest]
    imported = [each for each in texts if each.origin]
    marks: dict[str, str] = {}
    for revision in texts:
        with suppress(UnusableError):
            if (mark := Mark.of(revisions.content(connection, revision) or b"")).digest:
                lines = "".join(sorted(mark.lines)) if revision in (*texts[:1], *imported[:1]) else ""
                marks[mark.digest] = marks.get(mark.digest) or lines
    synced = tracking.origins(connection, [each.id for each in history])
    origins = sorted({*synced, *filter(None, (each.origin for each in imported))})
    names = list(dict.fromkeys([name, *(each.from_name for each in history if each.from_name)]))
    for each in {each.from_scope or scope for each in history}:
        purges.add(connection, each, Purge(names, origins, list(marks.items())))
