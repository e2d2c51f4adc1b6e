from contextlib import closing
from dataclasses import asdict, replace
from itertools import product

import pytest
from sqlalchemy import MetaData, Table, create_engine, text

from state.cleanup import erasure
from state.db import schema
from state.db.database import Database
from state.db.engines import postgres_engine, sqlite_engine
from state.records import approvals, posts, revisions
from state.records.approval_kinds import Conflict, Flag, HeldCall, Preview, Proposal, Status
from state.records.posts import GivenSkills

ADD = text("""
    INSERT INTO revisions (scope, name, number, action, author, at, digest, skill, series)
    VALUES ('agent', :name, :number, :action, 'U1', 0, 'x', :skill, :skill)
""")


def test_revisions_that_a_replica_of_the_first_release_wrote_get_their_skill():
    written = [("a", 1, "create", 1), ("a", 2, "delete", None), ("a", 3, "create", None), ("a", 4, "update", None)]
    with create_engine("sqlite://").begin() as connection:
        schema.migrate(connection, "0008")
        for row in [*written, ("b", 1, "create", None), ("b", 1, "update", None)]:
            connection.execute(ADD, dict(zip(("name", "number", "action", "skill"), row, strict=True)))
        schema.migrate(connection)

        def placed(name):
            return [(each.number, each.skill) for each in revisions.history(connection, "agent", name)]

        assert placed("a") == [(1, 1), (2, 1), (3, 3), (4, 3)]
        assert placed("b") == [(1, 5), (2, 5)]


@pytest.fixture
def old(database_url, tmp_path):
    """A connection to a database of schema 0009."""
    engine = postgres_engine(database_url, 30) if database_url else sqlite_engine(tmp_path)
    with engine.begin() as connection:
        schema.migrate(connection, "0009")
        yield connection
    engine.dispose()


def store(connection, name, rows):
    table = Table(name, MetaData(), autoload_with=connection)
    connection.execute(table.insert(), [{key: row[key] for key in row if key in table.c} for row in rows])


ASKED = {"key": "", "work": "C1:1.0", "author": "U1", "channel": "C1", "thread": "1.0", "at": 1.5, "expires_at": 2.5}
CHANGE = ASKED | {"scope": "agent", "name": "a", "action": "update", "inherited": True, "reason": "Ünïcode \\u0000"}
CHANGE |= {"warnings": "one\ntwo", "before": b"\xff\0", "after": b"new", "revision": 2**41, "skill": 3}
CALL = HeldCall(**ASKED, tool="restart", shown='restart "web"', paused='{"holds":["agent/a"]}', description="Restarts.")
FLAG = Flag(**ASKED, scope="agent", name="b", called="a", reason="Old.", link="https://x", quoted="Hi", card="1f")
EVERY_SHAPE = {
    "proposals": [
        Proposal(**CHANGE),
        Proposal(**CHANGE | {"work": "terminal:1f", "thread": None}, from_terminal=True),
        Conflict(**CHANGE | {"work": "git", "author": "git", "after": None}),
        Preview(**CHANGE, send_to="scope"),
    ],
    "calls": [CALL, replace(CALL, paused=None, outcome="call_failed")],
    "flags": [FLAG, replace(FLAG, card="channel/T1/C1 1f", card_scope="channel/T1/C1", news="2e", reopened=True)],
}


def test_approvals_of_every_kind_and_in_every_state_come_through_whole(old):
    expected = []
    for table, shapes in EVERY_SHAPE.items():
        states = product([*shapes, *(each.blanked() for each in shapes)], Status, (False, True))
        made = [
            replace(
                each, id=f"{table}{at}", key=f"{table}/{at}", status=status, announced=told, decider="U2", note="No"
            )
            for at, (each, status, told) in enumerate(states)
        ]
        store(old, table, map(asdict, made))
        expected += made

    schema.migrate(old)

    assert set(approvals.matching(old)) == set(expected)


def test_an_earlier_post_keeps_the_skills_that_its_turn_read_in_their_order(old):
    store(old, "calls", [asdict(replace(CALL, id="1f"))])
    read = [("C1:1.0", "zebra"), ("C1:1.0", "apple"), ("alert", "disk-full")]
    store(old, "reads", [{"turn": it[0], "name": it[1], "scope": "agent", "at": at} for at, it in enumerate(read)])
    keys = ["C1:1.0/answer", "call:1f/answer", "alert/card", "C1:1.0/answer/1", "C1:1.0/call", "C1:2.0/answer"]
    store(old, "posts", [{"key": key, "channel": "C1", "thread": "1.0", "ts": key, "at": 1} for key in keys])

    schema.migrate(old)

    assert posts.skills_given(old, "1.0") == {
        ("C1", "C1:1.0/answer"): GivenSkills(("zebra", "apple")),
        ("C1", "call:1f/answer"): GivenSkills(("zebra", "apple")),
        ("C1", "alert/card"): GivenSkills(("disk-full",), is_card=True),
    }


def test_an_answer_whose_post_was_pruned_keeps_its_skills_too(old):
    turns = [
        ("C1:1.0", "card", "disk-full"),
        ("C1:1.2", "ignored", "unsaid"),
        ("C1:1.3", "answered", "zebra"),
        ("chosen:C1:1.4:apple:U1", "lookup", "apple"),
        ("C1:1.6", "answered", "recent"),
        ("C1:1.35", "answered", "of-another-thread"),
        ("form:1f", "answered", "of-no-message"),
    ]
    shared = {"channel": "C1", "scope": "agent", "input_tokens": 0, "output_tokens": 0, "unanswered": False}
    rows = [
        shared | {"key": key, "turn": key, "outcome": outcome, "name": name, "at": at}
        for at, (key, outcome, name) in enumerate(turns)
    ]
    store(old, "turns", rows)
    store(old, "reads", rows)
    store(old, "posts", [{"key": "C1:1.6/answer", "channel": "C1", "thread": "1.0", "ts": "1.7", "at": 9}])

    schema.migrate(old)

    thread = [(f"1.{at}", at in (1, 4, 5, 7)) for at in range(8)]
    assert posts.skills_given(old, "1.0", thread) == {
        ("C1", "1.1"): GivenSkills(("disk-full",), is_card=True),
        ("C1", "1.4"): GivenSkills(("zebra",)),
        ("C1", "1.5"): GivenSkills(("apple",)),
        ("C1", "1.7"): GivenSkills(("recent",)),
    }
    assert posts.find(old, "C1:1.0/card") is None  # or work that is still owed would take it for posted


def test_a_text_that_is_erased_after_the_upgrade_is_not_left_in_the_old_tables_pages(tmp_path):
    with closing(Database(sqlite_engine(tmp_path))) as earlier, earlier.transaction() as connection:
        schema.migrate(connection, "0009")
        store(connection, "proposals", [asdict(Proposal(**CHANGE | {"after": b"marmalade " * 5000}))])
    with closing(Database.open(None, tmp_path)) as database:
        assert any(b"marmalade" in file.read_bytes() for file in tmp_path.iterdir())
        with database.transaction() as connection:
            erasure.erase_skill(connection, "agent", "a")
        assert database.shred(*erasure.HOLD_SKILLS)
        assert not any(b"marmalade" in file.read_bytes() for file in tmp_path.iterdir())
