"""Notes where a skill came from and what it looked like, just before a purge erases all else."""

from contextlib import suppress
from dataclasses import dataclass
from textwrap import wrap

from sqlalchemy import Connection

from skills_store.format.document import decode, digest
from skills_store.format.header import read_header
from skills_store.format.sameness import normalized
from skills_store.problems import UnusableError
from state.records import purges, revisions, tracking
from state.records.purges import Purge

_LINE_DIGITS = 4  # too few to give a line back


@dataclass(frozen=True, slots=True)
class Mark:
    """By which a text is known again without being kept. The header is left out, since import makes that."""

    digest: str | None  # none for an empty text
    lines: frozenset[str]

    @classmethod
    def of(cls, raw: bytes) -> "Mark":
        """Raises `UnusableError`."""
        body = read_header(decode(normalized(raw))).body.strip().encode()
        lines = frozenset(digest(line)[:_LINE_DIGITS] for line in map(bytes.strip, body.splitlines()) if line)
        return cls(digest(body) if body else None, lines)

    @classmethod
    def all_of(cls, purge: Purge) -> list["Mark"]:
        return [cls(its_digest, frozenset(wrap(lines, _LINE_DIGITS))) for its_digest, lines in purge.marks]

    def likeness(self, other: "Mark") -> float:
        """The share of lines that both have."""
        return len(self.lines & other.lines) / max(len(self.lines), len(other.lines), 1)


def remember(connection: Connection, scope: str, name: str) -> None:
    """For each scope that the skill has been in."""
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
