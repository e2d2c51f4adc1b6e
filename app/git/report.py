"""What a round did with each file, or in a dry run would do."""

from dataclasses import dataclass, field
from enum import StrEnum

from app.git.pairs import Pair
from app.git.trouble import Trouble

_BOTH = "It was changed in Slack and in git, in the same place. The live text stays, and an approver chooses."
_HELD = "It is from before the connection, so only `sync --push-existing` pushes it."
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
    trouble: Trouble | None = None  # with the remote, which ends the round or its push

    @property
    def full_reason(self) -> str | None:
        """For the operator, never for a channel."""
        if not (trouble := self.trouble):
            return self.reason
        return " ".join(filter(None, (self.reason, trouble.problem, trouble.operators_fix, trouble.detail)))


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

    @property
    def trouble(self) -> Trouble | None:
        return next((each.trouble for each in self.results.values() if each.trouble), None)

    def refuse(self, name: str | None, path: str | None, reason: str, trouble: Trouble | None = None) -> None:
        self.results[f"{name} {path}"] = SyncResult(name, path, SyncStatus.REFUSED, reason, trouble=trouble)

    def add(
        self,
        pair: Pair,
        status: SyncStatus,
        reason: str | None = None,
        warnings: tuple[str, ...] = (),
        trouble: Trouble | None = None,
    ) -> None:
        """Sets the pair's result, unless it has neither a skill nor a file and nothing has happened to it."""
        if status is SyncStatus.CONFLICT:
            sides = ("git", "Slack") if pair.live else ("Slack", "git")
            reason = _BOTH if pair.live and pair.file else _DELETED.format(*sides)
        if pair.file or pair.live or status is not SyncStatus.UNCHANGED:
            path = pair.file.path.as_posix() if pair.file else pair.row.path
            self.results[pair.row.key] = SyncResult(pair.name, path, status, reason, warnings, trouble)

    def holds_back(self, pair: Pair, *, is_excluded: bool, is_from_before: bool) -> bool:
        """Whether either reason keeps a skill from being pushed, which is then its result."""
        if is_excluded:
            self.add(pair, SyncStatus.UNCHANGED, warnings=("It is excluded, so it is not pushed.",))
        elif is_from_before:
            self.add(pair, SyncStatus.UNCHANGED, _HELD)
            self.held.append(pair.name)
        return is_excluded or is_from_before
