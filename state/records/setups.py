"""What each channel has set up in Slack: its plain settings, and the rights that were granted to it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Self

from pydantic import TypeAdapter
from sqlalchemy import Connection, bindparam, func, select, text

from state.db.database import upsert
from state.db.prepared import Prepared
from state.db.tables import setups
from state.records import audit, runs

LANE = "setup"  # the thread of a channel's set-up work, in the inbox


class Kind(StrEnum):
    CONSENT = "consent"  # to read the skills of the channel that it names
    APPROVERS = "approvers"
    TOOLS = "tools"
    PATTERN_TOOLS = "pattern_tools"  # for as long as the channel has the name that it names


class Status(StrEnum):
    ASKED = "asked"
    LIVE = "live"
    SUSPENDED = "suspended"  # by a restore
    ENDED = "ended"  # by a person
    LAPSED = "lapsed"  # by a change to the channel


@dataclass(frozen=True, slots=True)
class Grant:
    id: str
    kind: Kind
    names: tuple[str, ...]
    asker: str
    status: Status
    by: str | None  # who gave it that status
    private: bool = False  # the channel was, when consent was asked for
    announced: bool = False
    called: str = ""  # the channel's name, when it was granted

    @property
    def is_over(self) -> bool:
        return self.status in (Status.ENDED, Status.LAPSED)

    def turned(self, status: Status, by: str | None = None) -> Self:
        return replace(self, status=status, by=by, announced=False)

    def lapses(self, *, public: bool = False, shared: bool = False, name: str | None = None) -> bool:
        """Whether it ends once its channel is so."""
        if self.kind is Kind.CONSENT:
            return shared or (public and self.private)
        return self.kind is Kind.PATTERN_TOOLS and name is not None and (name,) != self.names


@dataclass(frozen=True, slots=True)
class Setup:
    values: Mapping[str, str] = field(default_factory=dict)  # by the name of the setting, as text
    grants: tuple[Grant, ...] = ()  # one that is over stays until that has been announced
    by: str | None = None  # who changed it last

    def of(self, kind: Kind | None = None) -> list[Grant]:
        """The grants that are not over."""
        return [each for each in self.grants if kind in (None, each.kind) and not each.is_over]

    def live(self, kind: Kind) -> tuple[str, ...]:
        return tuple(name for each in self.of(kind) if each.status is Status.LIVE for name in each.names)

    @property
    def granted(self) -> frozenset[str]:
        """A mark of each source and tool that is live."""
        return frozenset(f"{kind} {name}" for kind in Kind if kind is not Kind.APPROVERS for name in self.live(kind))

    def with_grants(self, *grants: Grant) -> Self:
        """With these added, each in the place of any that has its id."""
        return replace(self, grants=tuple({each.id: each for each in (*self.grants, *grants)}.values()))


_STORED = TypeAdapter(Setup)
_SINCE = Prepared(
    select(setups.c.channel, setups.c.version, setups.c.body)
    .where(setups.c.version > bindparam("version"))
    .order_by(setups.c.version)
)


def since(connection: Connection, version: int = 0) -> dict[str, tuple[int, Setup]]:
    """The version and the set-up of each channel that has changed after this version, oldest first."""
    rows = _SINCE.rows(connection, {"version": version})
    return {channel: (its_version, _STORED.validate_json(body)) for channel, its_version, body in rows}


def lock(connection: Connection) -> None:
    """Lets one transaction at a time change set-ups, so that versions appear in their order."""
    if connection.dialect.name == "postgresql":
        connection.execute(text("LOCK TABLE setups IN EXCLUSIVE MODE"))


def change(connection: Connection, channel: str, changed: Callable[[Setup], Setup]) -> Setup:
    """Stores the changed set-up, audits what differs, and gives the set-up as it was."""
    lock(connection)
    body = connection.scalar(select(setups.c.body).where(setups.c.channel == channel))
    old = _STORED.validate_json(body) if body else Setup()
    if (new := changed(old)) == old:
        return old
    version = (connection.scalar(select(func.max(setups.c.version))) or 0) + 1
    row = {"version": version, "body": _STORED.dump_json(new).decode()}
    statement = upsert(connection, setups).on_conflict_do_update(index_elements=["channel"], set_=row)
    connection.execute(statement, {"channel": channel, **row})
    if old.granted != new.granted:  # their cards show steps and tools by it
        runs.touch_open(connection, channel)

    for key in sorted({key for key, _ in old.values.items() ^ new.values.items()}):
        detail = None if key == "instructions" else new.values.get(key)  # the trail holds no one's text
        audit.record(connection, "setup", new.by, scope=channel, name=key, detail=detail)
    known = {(each.id, each.status) for each in old.grants}
    for it in (each for each in new.grants if (each.id, each.status) not in known):
        names, event = " ".join(it.names), f"{it.kind}_{it.status}"
        audit.record(connection, event, it.by, scope=channel, name=names)
        if it.kind is Kind.CONSENT:  # for whoever reads the trail of the skills' own channel
            audit.record(connection, f"reader_{it.status}", it.by, scope=names, name=channel)
    return old


def take_unannounced(connection: Connection, channel: str) -> tuple[Grant, ...]:
    """The channel's grants that have news, which the caller is to queue in this transaction."""

    def announced(setup: Setup) -> Setup:
        return replace(setup, grants=tuple(replace(each, announced=True) for each in setup.of()))

    return tuple(each for each in change(connection, channel, announced).grants if not each.announced)


def suspend_all(connection: Connection, by: str) -> int:
    """Suspends every live grant, and says how many are suspended. The cards of the others are drawn again."""

    def suspended(setup: Setup) -> Setup:
        each = (it.turned(Status.SUSPENDED, by) if it.status is Status.LIVE else it for it in setup.grants)
        return replace(setup, grants=tuple(replace(it, announced=False) for it in each))

    before = [change(connection, channel, suspended) for channel in since(connection)]
    return sum(each.status is not Status.ASKED for setup in before for each in setup.of())
