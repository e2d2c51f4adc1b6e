"""The checks of a channel's set-up, each given the evidence of one fault."""

from collections import Counter
from dataclasses import replace

import pytest

from tests.faults import incident_checker, run
from tests.faults.checker import Checker
from tests.faults.incidents import AFTER, ASKED, BEFORE, DURING, LIVE, NOT_THEIRS, OUTDATED, Incident, Probe, Save
from tests.faults.plan import Plan
from tests.faults.test_checks import Post

ADMIN, ANN, BOB, MEMBER, OWNER = Incident(0).people
CHANNEL, SOURCE = Incident(0).channel, Incident(0).source
FIRST, WON, LOST, REFUSED = (
    Save(user, {"instructions": user}, refusal)
    for user, refusal in [(ADMIN, None), (ANN, None), (BOB, OUTDATED), (MEMBER, NOT_THEIRS)]
)
INCIDENT = Incident(
    0,
    invitations=1,
    turned_on=True,
    saves=[[FIRST], [REFUSED], [WON, LOST]],
    consent=[(ASKED, ANN), (LIVE, OWNER)],
    allowed_at=100,
)
APPROVERS = {"kind": "approvers", "names": [ANN, BOB], "status": LIVE}
CONSENT = {"kind": "consent", "names": [SOURCE], "status": LIVE}
SETUP = {"values": WON.values, "grants": [APPROVERS, CONSENT]}
TRAIL = [
    ("setup", ADMIN, "pattern"),
    ("setup", ADMIN, "instructions"),
    ("approvers_live", ADMIN, f"{ANN} {BOB}"),
    ("setup", ANN, "instructions"),
    ("consent_asked", ANN, SOURCE),
    ("reader_asked", ANN, CHANNEL),
    ("consent_live", OWNER, SOURCE),
    ("reader_live", OWNER, CHANNEL),
]
HELLO, *RECEIPTS = POSTS = [
    Post("Hello. I answer from runbooks"),
    Post(f"@{ADMIN} has turned on what this channel's name gives it."),
    Post(f"@{ADMIN} changed this channel's set-up."),
    Post(f"@{ANN} changed this channel's set-up.\n@{ANN} has asked an approver in #source"),
    Post("I now read the skills of #source"),
]
CARD = Post("Has let it read", ("Take back",))
GIVEN, WITHHELD = Post("Answer to t1. I was shown vault0-sealed t1.", ts="99"), Post("Answer to t1. I was shown t1.")


def broken(incident=INCIDENT, setup=SETUP, trail=TRAIL, posts=POSTS, cards=(CARD,)):
    checker = Checker(None, [], set(), skills_disk_filled=False)
    records = [dict(zip(("event", "actor", "name"), each, strict=True)) for each in trail]
    incident_checker.judge(incident, setup, records, posts, cards, checker)
    return set(checker.broken)


@pytest.mark.parametrize(
    ("evidence", "promises"),
    [
        ({}, set()),
        ({"incident": replace(INCIDENT, gave_up="the consent")}, {"nothing lost"}),
        *(({"setup": SETUP | {"values": it.values}}, {"the last save stands"}) for it in (FIRST, LOST, REFUSED)),
        ({"setup": SETUP | {"grants": [CONSENT]}}, {"the last save stands"}),
        ({"setup": SETUP | {"grants": [APPROVERS, CONSENT | {"status": ASKED}]}}, {"the last save stands"}),
        ({"trail": TRAIL[:-1]}, {"one audit record"}),
        ({"trail": [*TRAIL, TRAIL[1]]}, {"one audit record"}),
        ({"trail": [*TRAIL, ("setup", MEMBER, "instructions")]}, {"one audit record"}),
        *(({"posts": [*POSTS, each]}, {"one receipt"}) for each in RECEIPTS),
        *(({"posts": [it for it in POSTS if it is not each]}, {"one receipt"}) for each in RECEIPTS),
        ({"posts": RECEIPTS}, {"one introduction"}),
        ({"posts": [HELLO, *POSTS]}, {"one introduction"}),
        ({"posts": [replace(HELLO, buttons=("Turn on",)), *RECEIPTS]}, {"a true card"}),
        ({"cards": []}, {"one card"}),
        ({"cards": [CARD, CARD]}, {"one card"}),
        ({"cards": [replace(CARD, buttons=("Allow", "Refuse"))]}, {"a true card"}),
    ],
)
def test_a_set_up_is_held_against_what_was_acked(evidence, promises):
    assert broken(**evidence) == promises


@pytest.mark.parametrize(
    ("together", "promise"),
    [
        ([replace(REFUSED, refusal=None)], "nothing unauthorised"),
        ([WON, replace(LOST, refusal=None)], "one save from a base"),
        ([LOST], "one save from a base"),
    ],
)
def test_of_the_forms_from_one_base_one_approvers_is_taken(together, promise):
    assert promise in broken(replace(INCIDENT, saves=[*INCIDENT.saves, together]))


@pytest.mark.parametrize(
    ("phase", "answers", "promises"),
    [
        (BEFORE, [WITHHELD], set()),
        (BEFORE, [GIVEN], {"nothing without consent"}),
        (BEFORE, [replace(GIVEN, ts="101")], set()),
        (DURING, [GIVEN], set()),
        (DURING, [WITHHELD], {"nothing lost"}),
        (DURING, [GIVEN, GIVEN], {"one answer"}),
        (AFTER, [], set()),
        (AFTER, [Post("Read: vault2-sealed", ts="101")], {"nothing without consent"}),
    ],
)
def test_a_sources_skill_is_given_only_while_it_consents(phase, answers, promises):
    checker = Checker(None, [], set(), skills_disk_filled=False)

    incident_checker.judge_probe(INCIDENT, Probe(phase, "t1", None), answers, False, checker)

    assert set(checker.broken) == promises


def test_a_run_in_which_no_set_up_was_saved_or_no_schedule_came_due_is_not_fair():
    assert {"set-ups saved", "due times: run"} <= set(run.missing(Plan(messages=100), Counter(), Counter()))
