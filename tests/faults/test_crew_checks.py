"""The checks of a runbook's run, each given the evidence of one fault."""

from dataclasses import replace

import pytest

from adapters.sandbox import GUEST
from tests.faults import calls, crew_checker
from tests.faults.checker import Checker
from tests.faults.crews import CHANGED, Crew
from tests.faults.test_checks import Post

WHY, NOTE, TO_DO = (f"Remark r{number}." for number in range(3))
CREW = Crew(
    0,
    started=True,
    ticks={1: {("done", "ANN")}, 2: {("failed", "ANN"), ("done", "BOB")}},
    written={WHY: "ANN", NOTE: "BOB", TO_DO: "BOB"},
    to_dos={TO_DO: True},
    owners=("BOB",),
    ran=True,
    finished=True,
)
DONE = {"text": "Look.", "state": "done", "by": "ANN", "reason": None}
FAILED = DONE | {"state": "failed", "reason": WHY}
OPEN = DONE | {"state": "open", "by": None}
NOTED = {"text": NOTE, "by": "BOB"}
LEFT = {"text": TO_DO, "by": "BOB", "ticked_by": None}
RECORD = {"status": "finished", "owner": "BOB", "steps": [DONE, FAILED, OPEN], "notes": [NOTED], "to_dos": [LEFT]}
FIRST = "1. Look. · done by @ANN"
ROWS = f"{FIRST}\n2. Drain. · failed by @ANN: {WHY}\n{NOTE}\nTo do: {TO_DO}"
CARD = f"Run of lane0\nFinished by @ANN · Owner: @BOB\n{ROWS}"
TIMELINE = f"Timeline of lane0\n1. Look. · done by @BOB (taken back)\n{ROWS}"
CALL = "@ANN asks to run restart"


def broken(crew=CREW, records=(RECORD,), posts=(CARD, TIMELINE, CALL), ran=1):
    checker = Checker(None, [], set(), skills_disk_filled=False)
    crew_checker.judge(crew, records, [Post(each) for each in posts], ran, checker)
    return set(checker.broken)


def test_a_run_that_matches_its_acks_breaks_nothing():
    assert broken() == set()
    assert broken(posts=[CARD, TIMELINE, "about your call: Outcome unknown"], ran=0) == set()


@pytest.mark.parametrize(
    ("acked", "promise"),
    [
        ({"ticks": CREW.ticks | {3: {("done", "BOB")}}}, "nothing lost"),
        ({"ticks": CREW.ticks | {1: {("done", "BOB")}}}, "one tick"),
        ({"ticks": {2: CREW.ticks[2]}}, "one tick"),  # it was taken back
        ({"written": CREW.written | {"Remark r9.": "ANN"}}, "nothing lost"),
        ({"written": CREW.written | {NOTE: "ANN"}}, "nothing lost"),
        ({"to_dos": {TO_DO: False}}, "nothing lost"),
        ({"owners": ("ANN",)}, "nothing lost"),
        ({"finished": False}, "nothing lost"),
        ({"gave_up": "step 3"}, "nothing lost"),
        ({"ran": False}, "nothing unauthorised"),
    ],
)
def test_a_record_is_held_against_what_was_acked(acked, promise):
    assert broken(replace(CREW, **acked)) == {promise}


@pytest.mark.parametrize(
    ("records", "promises"),
    [
        ([], {"nothing lost"}),
        ([RECORD, RECORD], {"one run"}),
        ([RECORD | {"notes": [NOTED, NOTED]}], {"one note"}),
        ([RECORD | {"notes": [NOTED | {"text": WHY, "by": "ANN"}, NOTED]}], {"one note"}),
        ([RECORD | {"steps": [DONE, FAILED, OPEN | {"text": CHANGED}]}], {"its own steps"}),
        ([RECORD | {"steps": [DONE | {"by": GUEST}, FAILED, OPEN]}], {"nothing unauthorised", "a true card"}),
    ],
)
def test_a_record_is_judged(records, promises):
    assert broken(records=records) == promises


@pytest.mark.parametrize(
    ("posts", "promise"),
    [
        ([TIMELINE], "one card"),
        ([CARD, CARD, TIMELINE], "one card"),
        *(([CARD.replace(each, ""), TIMELINE], "a true card") for each in (FIRST, NOTE, TO_DO, "@BOB", "Finished")),
        ([f"{CARD}\n3. Tell. · done by @BOB", TIMELINE], "a true card"),
        ([CARD], "one timeline"),
        ([CARD, TIMELINE, TIMELINE], "one timeline"),
        ([CARD, TIMELINE.replace(NOTE, "")], "a true timeline"),
        ([CARD, f"{TIMELINE}\n{FIRST}"], "a true timeline"),
        ([CARD, TIMELINE, CALL, CALL], "one tool run"),
    ],
)
def test_the_posts_are_held_against_the_record(posts, promise):
    assert broken(posts=posts) == {promise}


@pytest.mark.parametrize(("ran", "promise"), [(0, "nothing lost"), (2, "one tool run")])
def test_a_steps_command_runs_once(ran, promise):
    assert broken(ran=ran) == {promise}


@pytest.mark.parametrize(("counts", "promises"), [([1, 1], set()), ([1, 0], {"one DM"}), ([2, 1], {"one DM"})])
def test_each_approver_gets_one_dm(counts, promises):
    checker = Checker(None, [], set(), skills_disk_filled=False)

    calls.check_summons(counts, "t1", checker)

    assert set(checker.broken) == promises
