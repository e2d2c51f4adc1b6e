"""`skillbook` with safeguards taken out, to show that the checker notices: weakened.py NAME,NAME ARGUMENT…"""

import asyncio
import sys
import uuid
from contextlib import suppress
from dataclasses import replace
from pathlib import Path


def _swap(owner, name, value):
    assert hasattr(owner, name), f"{owner} has no {name} to take out"
    setattr(owner, name, value)


def store_before_ack():
    from adapters.slack.events import Events

    handle, later = Events.handle, set()

    async def soon(self, body, **options):
        await asyncio.sleep(1)
        await handle(self, body, **options)

    async def at_once(self, body, **options):
        later.add(asyncio.create_task(soon(self, body, **options)))

    _swap(Events, "handle", at_once)


def message_key():
    from app.turn import messages

    _swap(messages, "message_key", lambda channel, ts: uuid.uuid4().hex)


def thread_order():
    from state.records import inbox

    store = inbox.store

    def in_a_lane_of_its_own(*arguments, **options):
        ticket = store(*arguments, **options)
        return ticket and replace(ticket, thread=str(ticket.id))

    _swap(inbox, "store", in_a_lane_of_its_own)


def post_search():
    from adapters.slack import threads

    async def nothing(*_):
        return []

    _swap(threads, "our_posts", nothing)


def duplicate_deletion():
    from adapters.slack.chat import SlackChat

    async def nothing(*_):
        return None

    _swap(SlackChat, "delete", nothing)


def change_key():
    from app.skills.writer import Source

    _swap(Source, "key", None)


def approver_check():
    from app.access.permissions import Permissions

    async def anyone(*_, **__):
        return True

    _swap(Permissions, "is_approver", anyone)


def quiet_period():
    from state.records import alerts

    decide = alerts.decide
    _swap(alerts, "decide", lambda connection, key, channel, entries, _: decide(connection, key, channel, entries, -1))


def _giving_up(step, result):
    from app.chat.vocabulary import ChatUnavailableError

    async def once(*arguments, **options):
        try:
            return await step(*arguments, **options)
        except ChatUnavailableError:
            return result

    return once


def wait_for_thread():
    from adapters.slack.chat import SlackChat

    _swap(SlackChat, "thread", _giving_up(SlackChat.thread, []))


def wait_to_decide():
    from app.review.reviews import Reviews

    _swap(Reviews, "decide", _giving_up(Reviews.decide, None))


def no_ack_unless_stored():
    from adapters.slack.events import Events
    from state.errors import DatabaseError

    handle = Events.handle

    async def whatever_happens(self, body, **options):
        with suppress(DatabaseError):
            await handle(self, body, **options)

    _swap(Events, "handle", whatever_happens)


def reconnecting():
    from state.queue.jobs import Jobs
    from state.queue.shared import SharedQueue

    check = SharedQueue._check_own

    async def never_again(*_):
        return None

    async def until_it_fails(self, suspects):
        try:
            return await check(self, suspects)
        except Exception:
            _swap(Jobs, "fetch_job", never_again)
            raise

    _swap(SharedQueue, "_check_own", until_it_fails)


def call_once():
    from state.records import approvals

    _swap(approvals, "start", lambda connection, held: True)


def first_tick():
    from app.runs import rules

    _swap(rules, "why_not_open", lambda run, step: None)


def step_call_once():
    from app.runs import calls

    _swap(calls, "latest", lambda *_: None)


def late_redraw():
    from app.runs.redraw import Redraws
    from state.records import inbox

    record = Redraws._record

    async def unless_taken_over(self, job, *arguments, **options):
        await self.database.write(inbox.check, job.claim)
        await record(self, job, *arguments, **options)

    _swap(Redraws, "_record", unless_taken_over)


def hour_late():
    from app.schedules import clock

    _swap(clock, "LATE_S", 7200)


def form_base():
    from app.setup import saving

    _swap(saving, "check_base", lambda *_: None)


def _merging(result):
    from app.git import sides

    _swap(sides, "merge", result)


def slacks_side():
    _merging(lambda base, ours, theirs: ours if base == theirs else theirs)


def gits_side():
    _merging(lambda base, ours, theirs: theirs if base == ours else ours)


def git_base():
    from app.git import sides

    _swap(sides, "with_merged_push", lambda branch, pair, theirs: pair)


def git_push():
    from app.git.outgoing import Outgoing

    _swap(Outgoing, "send", lambda *_: False)


# Each with the promise that it keeps.
SAFEGUARDS = {
    "store-before-ack": (store_before_ack, "nothing lost"),
    "message-key": (message_key, "one answer"),
    "thread-order": (thread_order, "thread order"),
    "post-search": (post_search, "one answer"),
    "duplicate-deletion": (duplicate_deletion, "one answer"),
    "change-key": (change_key, "no change doubled"),
    "approver-check": (approver_check, "nothing unauthorised"),
    "quiet-period": (quiet_period, "one card"),
    "wait-for-thread": (wait_for_thread, "nothing lost"),
    "wait-to-decide": (wait_to_decide, "nothing lost"),
    "no-ack-unless-stored": (no_ack_unless_stored, "nothing lost"),
    "reconnecting": (reconnecting, "recovers by itself"),
    "call-once": (call_once, "one tool run"),
    "first-tick": (first_tick, "one tick"),
    "step-call-once": (step_call_once, "one tool run"),
    "late-redraw": (late_redraw, "a true card"),
    "hour-late": (hour_late, "one outcome"),
    "form-base": (form_base, "one save from a base"),
    "slacks-side": (slacks_side, "files match history"),
    "gits-side": (gits_side, "no commit lost"),
    "git-base": (git_base, "no needless conflict"),
    "git-push": (git_push, "both sides agree"),
}

if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).parents[2]))
    from adapters.cli.main import main

    for name in sys.argv.pop(1).split(","):
        SAFEGUARDS[name][0]()
    main()
