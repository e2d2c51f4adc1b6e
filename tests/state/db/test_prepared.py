"""A prepared statement gives what SQLAlchemy would give, on both databases."""

import pytest
from sqlalchemy import bindparam, exc, insert, select

from state.db.prepared import Prepared
from state.db.tables import threads, turns
from state.records import threads as thread_records

TURN = {"at": 1.5, "channel": "C1", "outcome": "answered", "input_tokens": 1, "output_tokens": 2, "unanswered": True}


def test_values_are_converted_both_ways_as_their_columns_ask(database):
    row = TURN | {"asked": "C1:1", "question": "a \0 in it"}
    row = {name: value for name, value in row.items() if name in turns.c}
    found = select(turns).where(turns.c.key == bindparam("wanted"), turns.c.outcome.in_(["answered", "lookup"]))
    with database.transaction() as connection:
        Prepared(insert(turns)).rows(connection, row | {"key": "prepared"})
        connection.execute(insert(turns), row | {"key": "plain"})
        ours = Prepared(found).first(connection, {"wanted": "prepared"})
        theirs = connection.execute(found, {"wanted": "plain"}).one()
    assert [(type(each), each) for each in ours[1:]] == [(type(each), each) for each in theirs[1:]]


def test_a_broken_constraint_is_our_fault_and_no_outage(database):
    add, row = Prepared(insert(threads)), {"channel": "C1", "thread": "secret", "joined": True, "untrusted": False}
    with pytest.raises(exc.IntegrityError) as raised, database.transaction() as connection:
        add.rows(connection, row)
        add.rows(connection, row)
    assert "parameters: " not in str(raised.value)


async def test_a_transaction_that_fails_leaves_nothing_to_the_next(database):
    def fail(connection):
        thread_records.mark(connection, "C1", "1", joined=True)
        raise KeyError

    with pytest.raises(KeyError):
        await database.write(fail)
    await database.write(thread_records.mark, "C1", "2", joined=True)
    assert [(await database.read(thread_records.state_of, "C1", each)).joined for each in "12"] == [False, True]
