import asyncio
import threading
import time

import pytest
from sqlalchemy import select

from state.cleanup import retention
from state.db import tables
from state.db.engines import POSTGRES_THREADS
from state.errors import StoppedError, SupersededError
from state.records import inbox, usage


@pytest.fixture
def connection(database):
    with database.transaction() as connection:
        yield connection


def ask(connection, key, asker="U1"):
    return inbox.store(connection, key, "C1", "1.0", f"text of {key}", asker).id


def test_a_message_that_is_delivered_again_is_stored_once_even_after_it_was_answered(connection):
    item = ask(connection, "a")
    assert inbox.store(connection, "a", "C1", "1.0", "again") is None
    inbox.finish(connection, inbox.claim(connection, item, "me", 0, fresh=True), "answered")
    assert inbox.store(connection, "a", "C1", "1.0", "again") is None
    assert inbox.waiting(connection) == []


def test_finished_work_keeps_only_its_key(connection):
    held = inbox.claim(connection, ask(connection, "a"), "me", 0, fresh=True)
    inbox.save(connection, held, "half way")
    inbox.finish(connection, held, "answered")
    row = connection.execute(select(tables.inbox)).one()
    assert (row.key, row.payload, row.checkpoint) == ("a", None, None)
    assert inbox.claim(connection, held.id, "late", 1, fresh=True) is None


def test_a_takeover_goes_on_from_the_checkpoint_and_locks_the_old_holder_out(connection):
    item = ask(connection, "a")
    old = inbox.claim(connection, item, "old", 0, fresh=True)
    inbox.save(connection, old, "half way")
    new = inbox.claim(connection, item, "new", 1, fresh=True)
    assert (new.checkpoint, new.crashes) == ("half way", 2)
    with pytest.raises(SupersededError):
        inbox.save(connection, old, "further")
    with pytest.raises(SupersededError):
        inbox.finish(connection, old, "answered")
    assert inbox.claim(connection, item, "old", 0, fresh=False) is None


def test_stop_ends_my_running_and_waiting_turns_but_not_yours(connection):
    running, yours, mine = ask(connection, "a", "U2"), ask(connection, "b", "U1"), ask(connection, "c", "U2")
    held = inbox.claim(connection, running, "me", 0, fresh=True)
    assert inbox.stop(connection, "C1", "1.0", "U2")
    assert inbox.stopped_among(connection, [running, yours, mine]).keys() == {running, mine}
    with pytest.raises(StoppedError):
        inbox.save(connection, held, "further")


def test_deleting_a_message_erases_its_text_at_once(connection):
    item = ask(connection, "a")
    assert inbox.erase(connection, "a")
    held = inbox.claim(connection, item, "me", 0, fresh=True)
    assert (held.payload, held.stopped) == (None, inbox.ERASED)


def test_old_keys_are_pruned_but_work_that_is_owed_never_is(connection):
    inbox.finish(connection, inbox.claim(connection, ask(connection, "done"), "me", 0, fresh=True), "answered")
    ask(connection, "owed")
    retention.prune(connection, time.time() + retention.KEYS - 60)
    assert inbox.is_known(connection, "done")
    retention.prune(connection, time.time() + retention.KEYS + 60)
    assert not inbox.is_known(connection, "done")
    assert inbox.backlog(connection)[0] == 1


def test_an_unanswered_question_loses_its_text_before_its_turn_is_forgotten(connection):
    usage.record(connection, "a", "C1", usage.Usage("a", "answered", 7, 3, {}, True, "why\0?"))
    assert [question.text for question in usage.unanswered(connection, 0)] == ["why\ufffd?"]
    retention.prune(connection, time.time() + retention.TEXTS + 60)
    assert [question.text for question in usage.unanswered(connection, 0)] == [None]
    assert usage.tokens_since(connection, 0) == 10
    retention.prune(connection, time.time() + retention.USAGE + 60)
    assert usage.totals(connection, 0) == []


async def test_messages_are_stored_in_order_ahead_of_the_work_that_waits(database):
    busy, order = threading.Event(), []
    waiting = [asyncio.create_task(database.run(busy.wait)) for _ in range(POSTGRES_THREADS if database.shared else 1)]
    waiting.append(asyncio.create_task(database.run(order.append, "turn")))
    messages = [asyncio.create_task(database.write_in_order(lambda _, n=n: order.append(n))) for n in range(3)]
    await asyncio.wait(messages, timeout=None if database.shared else 0.05)
    busy.set()
    await asyncio.gather(*waiting, *messages)
    assert order == [0, 1, 2, "turn"]
