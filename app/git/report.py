"""What a round did with each file, or in a dry run would do."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Self

from app.git.pairs import Pair

_BOTH = "It was changed in Slack and in git, in the same place. The live text stays, and an approver chooses."
_DELETED = "It was deleted in {} and changed in {}. An approver chooses."


class SyncStatus(StrEnum):
    CREATED = "created"
    UPDATED = "updated"
    MERGED = "merged"
    MOVED = "moved"
    DELETED = "deleted"
    PUSHED = "pushed"
    UNCHANGED = "unchanged"
    CONFLICT = "conflict"
    REFUSED = "refused"


@dataclass(frozen=True, slots=True)
class SyncResult:
    name: str | None  # none, like the path, for what concerns the whole round
    path: str | None
    status: SyncStatus
    reason: str | None = None
    warnings: tuple[str, ...] = ()
    git_said: str | None = None  # for the operator, never for a channel

    @classmethod
    def of_conflict(cls, pair: Pair) -> Self:
        sides = ("git", "Slack") if pair.live else ("Slack", "git")
        reason = _BOTH if pair.live and pair.file else _DELETED.format(*sides)
        return cls(pair.name, pair.file.path.as_posix() if pair.file else pair.row.path, SyncStatus.CONFLICT, reason)

    @property
    def full_reason(self) -> str | None:
        return f"{self.reason} Git said: {self.git_said}" if self.git_said else self.reason


@dataclass(slots=True)
class Report:
    results: dict[str, SyncResult] = field(default_factory=dict)  # by a record's key, or by what else it is about
    warnings: list[str] = field(default_factory=list)
    passed_over: list[tuple[str, str]] = field(default_factory=list)  # with the reason
    held: list[str] = field(default_factory=list)  # the skills from before the connection
    let_in: bool = False  # a purged file, by the operator's word
    fetched: bool = False

    @property
    def refused(self) -> list[SyncResult]:
        return [each for each in self.results.values() if each.status is SyncStatus.REFUSED]

    def refuse(self, name: str | None, path: str | None, reason: str, git_said: str | None = None) -> None:
        self.results[f"{name} {path}"] = SyncResult(name, path, SyncStatus.REFUSED, reason, git_said=git_said)

    def hold(self, pair: Pair) -> None:
        reason = "It is from before the connection, so only `sync --push-existing` pushes it."
        self.results[pair.row.key] = SyncResult(pair.name, pair.row.path, SyncStatus.UNCHANGED, reason)
        self.held.append(pair.name)

    def leave_out(self, pair: Pair) -> None:
        warnings = ("It is excluded, so it is not pushed.",)
        self.results[pair.row.key] = SyncResult(pair.name, pair.row.path, SyncStatus.UNCHANGED, warnings=warnings)
