import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from threading import Barrier

import pytest
from sqlalchemy import event

from state.cleanup import erasure, restored, retention, stops
from state.db import tables
from state.records import approval_kinds, approvals, audit, flags, posts
from state.records.approval_kinds import Approval, HeldCall, Proposal, Status

ASKED = {"key": "C1:1.0/it", "work": "C1:1.0", "author": "U1", "channel": "C1", "thread": "1.0"}


@dataclass(frozen=True, slots=True, kw_only=True)
class Schedule(Approval):
    """A kind that no table, migration or cleanup has heard of."""

    kind, added = "schedule", "schedule_asked"

    scope: str = "agent"
    name: str = "backups"
    days: list[str]
    why: str | None = "marmalade"

    @property
    def about(self):
        return {"scope": self.scope, "name": self.name}

    @property
    def erased(self):
        return self.why is None

    def blanked(self):
        return replace(self, why=None)

    def restored(self):
        return replace(self, status=Status.UNKNOWN) if self.status == Status.PENDING else self


def new(kind, **own):
    return kind(**ASKED | {"at": time.time(), "expires_at": time.time() + 60} | own)


def events(connection):
    return [each.event for each in audit.trail(connection)]


@pytest.fixture
def connection(database):
    with database.transaction() as connection:
        yield connection


@pytest.fixture
def schedule(connection, monkeypatch):
    monkeypatch.setitem(approval_kinds.KINDS, Schedule.kind, Schedule)
    approvals.add(connection, made := new(Schedule, days=["monday"]))
    return made


def test_a_new_kind_is_stored_settled_announced_and_pruned(connection, schedule):
    assert approvals.get(connection, schedule.id) == schedule
    assert approvals.settle(connection, schedule, Status.APPROVED, "U2", days=["friday"])
    assert not approvals.settle(connection, schedule, Status.REJECTED, "U3")
    assert [(each.decider, each.days) for each in approvals.take_unannounced(connection)] == [("U2", ["friday"])]
    assert events(connection) == ["schedule_asked", "approved"]
    retention.prune(connection, time.time() + retention.TEXTS + 60)
    assert approvals.get(connection, schedule.id) is None


@pytest.mark.parametrize("gone", [(erasure.erase_message, "C1:1.0"), (erasure.erase_skill, "agent", "backups")])
def test_a_new_kind_is_erased_with_its_message_or_its_skill(connection, schedule, gone):
    gone[0](connection, *gone[1:])
    assert approvals.get(connection, schedule.id).status == Status.WITHDRAWN
    assert "marmalade" not in str(connection.execute(tables.approvals.select()).all())


def test_a_new_kind_says_what_a_restore_makes_of_it(connection, schedule):
    restored.make_safe(connection, "operator", keep_tokens=False)
    assert approvals.get(connection, schedule.id).status == Status.UNKNOWN
    assert events(connection) == ["schedule_asked", "unknown"]


def test_the_kind_is_not_guessed_from_who_asked(connection):
    change = {"scope": "agent", "name": "a", "action": "create", "before": None, "after": b"\xff\0"}
    proposal = new(Proposal, author="git", inherited=False, reason=None, warnings="", from_terminal=True, **change)
    approvals.add(connection, proposal)
    assert approvals.get(connection, proposal.id) == proposal
    assert approvals.pending_proposals(connection) == [replace(proposal, after=None)]


def test_a_piece_of_work_finds_what_it_made_and_nothing_of_another(connection):
    keys = ["C1:1.0/call", "C1:1.0/ü/x", "C1:1.0", "C1:1.00/call", "C1:1.0-/call", "c1:1.0/call", "C1:10/call"]
    for key in keys:
        approvals.add(connection, new(HeldCall, key=key, tool="restart", shown="restart web", paused="{}"))
    assert {each.key for each in approvals.made_by(connection, "C1:1.0")} == set(keys[:2])


def test_what_a_turn_or_a_tick_looks_up_is_found_by_an_index(connection):
    sent = []
    event.listen(connection, "before_cursor_execute", lambda *call: sent.append(call[2:4]))
    stops.stop(connection, "C1", "1.0", "U1")
    approvals.made_by(connection, "C1:1.0")
    approvals.same_call(connection, "U1", "C1", "restart", "restart web")
    approvals.calls_in(connection, "C1")
    approvals.pending_counts(connection, "agent", "U1")
    approvals.mark_stale(connection, "agent", "a")
    approvals.unannounced(connection)
    approvals.expire(connection)
    flags.count(connection, "agent", "a")
    flags.on_card(connection, "1f")
    posts.skills_given(connection, "1.0", [("1.0", False), ("2.0", True)])
    queries, explain = list(sent), "EXPLAIN QUERY PLAN"
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql("SET LOCAL enable_seqscan = off")  # which it would choose for an empty table
        explain = "EXPLAIN"
    plans = [str(connection.exec_driver_sql(f"{explain} {query}", values).all()) for query, values in queries]
    assert len(plans) > 10
    assert [plan for plan in plans if "SCAN" in plan or "Seq Scan" in plan] == []


def test_of_many_at_once_one_settles_a_call_and_one_starts_it_or_calls_it_off(database):
    call = new(HeldCall, tool="restart", shown="restart web", paused="{}")

    def at_once(*steps):
        barrier = Barrier(len(steps))

        def take(step):
            barrier.wait()
            with database.transaction() as connection:
                return step(connection)

        with ThreadPoolExecutor(len(steps)) as threads:
            return list(threads.map(take, steps))

    at_once(lambda it: approvals.add(it, call))
    assert sum(at_once(*[lambda it: approvals.settle(it, call, Status.APPROVED, "U2")] * 6)) == 1
    assert sum(at_once(*[lambda it: approvals.start(it, call), lambda it: stops.stop(it, "C1", "1.0", "U1")] * 3)) == 1
    at_once(*[lambda it: approvals.close(it, call.id)] * 6)
    assert len(at_once(events)[0]) == 3
