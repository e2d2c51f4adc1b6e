"""The checks of a schedule, each given the evidence of one fault."""

from dataclasses import replace

import pytest

from tests.faults import routine_checker
from tests.faults.checker import Checker
from tests.faults.routines import CHECK, MISSED, RUN, SKIPPED, Routine
from tests.faults.test_checks import Post

ROUTINE = Routine(0, "left open", made=True, due={60: {MISSED}, 120: {RUN}, 180: {SKIPPED}})
OUTCOMES = {60: MISSED, 120: RUN, 180: SKIPPED}
MADE, ENDED = Post("@ANN scheduled a run of drill0"), Post("@ANN ended the scheduled run of drill0", ts="110")
CARD, SKIP = Post("Run of drill0", ts="121"), Post("I skipped the scheduled run of drill0", ts="181")
FOUND = Post(f"Scheduled check of drill0\nAnswer to {ROUTINE.token}.", ts="61")
UNFINISHED = replace(FOUND, text="Scheduled check of drill0\nThis check was not completed.")


def broken(routine=ROUTINE, outcomes=OUTCOMES, runs=1, posts=(MADE, CARD, SKIP), states=("live",), model_failed=False):
    checker = Checker(None, [], set(), skills_disk_filled=False)
    rows = [
        {"id": number, "state": state, "at": at, "outcome": outcome}
        for number, state in enumerate(states)
        for at, outcome in (outcomes or {None: None}).items()
    ]
    routine_checker.judge(routine, rows, runs, posts, model_failed, checker)
    return set(checker.broken)


@pytest.mark.parametrize(
    ("evidence", "promises"),
    [
        ({}, set()),
        ({"routine": replace(ROUTINE, gave_up="its run")}, {"nothing lost"}),
        ({"outcomes": {120: RUN, 180: SKIPPED}}, {"nothing lost"}),
        ({"outcomes": OUTCOMES | {240: MISSED}}, {"one outcome"}),
        ({"outcomes": OUTCOMES | {180: MISSED}, "posts": [MADE, CARD]}, {"one outcome"}),
        ({"runs": 0}, {"one run"}),
        ({"runs": 2}, {"one run"}),
        ({"posts": [MADE, SKIP]}, {"one card"}),
        ({"posts": [MADE, CARD]}, {"one card"}),
        ({"posts": [MADE, CARD, CARD, SKIP]}, {"one card"}),
        ({"posts": [MADE, replace(CARD, ts="119"), SKIP]}, {"none early"}),
        ({"posts": [MADE, MADE, CARD, SKIP]}, {"one receipt"}),
        ({"states": ["live", "live"]}, {"one schedule"}),
        ({"states": ["stopped"]}, {"one schedule"}),
    ],
)
def test_each_due_time_is_held_against_the_records_and_the_posts(evidence, promises):
    assert broken(**evidence) == promises


@pytest.mark.parametrize(
    ("outcomes", "posts", "state", "promises"),
    [
        ({}, [ENDED], "ended", set()),
        ({120: RUN}, [CARD, replace(ENDED, ts="122")], "ended", set()),
        ({120: RUN}, [ENDED, CARD], "ended", {"none after its end"}),
        ({}, [ENDED], "live", {"one schedule"}),
        ({}, [ENDED, ENDED], "ended", {"one receipt"}),
    ],
)
def test_nothing_is_due_after_its_end(outcomes, posts, state, promises):
    ended = replace(ROUTINE, due={120: {RUN, None}}, ended=True)

    assert broken(ended, outcomes, len(outcomes), [MADE, *posts], [state]) == promises


@pytest.mark.parametrize(
    ("outcome", "posts", "model_failed", "promises"),
    [
        (CHECK, [FOUND], False, set()),
        (MISSED, [UNFINISHED], True, set()),
        (MISSED, [], True, {"one card"}),
        (CHECK, [FOUND, FOUND], False, {"one card"}),
        (CHECK, [UNFINISHED], False, {"nothing lost"}),
        (MISSED, [], False, {"one outcome"}),
    ],
)
def test_a_check_posts_once_and_only_the_models_failure_excuses_it(outcome, posts, model_failed, promises):
    checked = replace(ROUTINE, due={60: {CHECK}})

    assert broken(checked, {60: outcome}, 0, [MADE, *posts], model_failed=model_failed) == promises
