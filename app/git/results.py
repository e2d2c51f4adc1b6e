"""What a round did with each file."""

from dataclasses import dataclass, field
from enum import StrEnum

GIT_SAID = " Git said: "  # what follows is not for a channel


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
class Result:
    name: str | None  # none, like the path, for what concerns the whole round
    path: str | None
    status: SyncStatus
    reason: str | None = None
    warnings: tuple[str, ...] = ()


@dataclass(slots=True)
class Report:
    results: dict[str, Result] = field(default_factory=dict)  # by a record's key, or by what else it is about
    warnings: list[str] = field(default_factory=list)
    passed_over: list[tuple[str, str]] = field(default_factory=list)  # with the reason
    held: list[str] = field(default_factory=list)  # the skills from before the connection
    let_in: bool = False  # a purged file, by the operator's word

    @property
    def refused(self) -> list[Result]:
        return [each for each in self.results.values() if each.status is SyncStatus.REFUSED]

    def refuse(self, name: str | None, path: str | None, reason: str) -> None:
        self.results[f"{name} {path}"] = Result(name, path, SyncStatus.REFUSED, reason)

    def hold(self, key: str, name: str, path: str | None) -> None:
        reason = "It is from before the connection, so only `sync --push-existing` pushes it."
        self.results[key] = Result(name, path, SyncStatus.UNCHANGED, reason)
        self.held.append(name)

    def leave_out(self, key: str, name: str, path: str | None) -> None:
        self.results[key] = Result(name, path, SyncStatus.UNCHANGED, warnings=("It is excluded, so it is not pushed.",))


class RefusedError(Exception):
    """One file cannot come in or go out. The others are not held up."""
