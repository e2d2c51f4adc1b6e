"""The checks that a short run has no time to show failing, each given the evidence of one fault."""

from collections import Counter
from dataclasses import dataclass, field
from types import SimpleNamespace

import pytest

from tests.faults import disk, git_checker, run, script
from tests.faults.checker import Checker
from tests.faults.git_checker import Sides
from tests.faults.plan import FULL_DISK, KINDS, Plan
from tests.faults.script import APPROVERS, KEEP, TAKE

BOTH = "Note g1.\nNote g2.\n"
ENTRY = "Entry m00001.\n"
TAKEN = {"author": "git", "reason": "Commit abc"}


@dataclass(eq=False)
class Post:
    text: str
    buttons: tuple = ()
    body: dict = field(default_factory=dict)
    ts: str = "0"


WAITING, DECIDED = Post("Conflict: dns was changed", (TAKE, KEEP)), Post("Conflict: dns was changed")
NOTE = Post("From git (team)\nUpdated dns.\nCommit abc")


def broken(sides, posts, history, dispute=None):
    checker = Checker(None, [], set(), skills_disk_filled=False)
    git_checker.check(posts, {"dns": sides}, {"dns": [TAKEN, *history]}, {"dns": dispute}, checker)
    return set(checker.broken)


@pytest.mark.parametrize(
    ("live", "branch", "posts", "history", "promises"),
    [
        (BOTH, BOTH, [NOTE], [{"author": "git", "reason": "Commit def"}], set()),
        ("Note g1.\n", "Note g1.\n", [], [], {"no commit lost"}),
        (BOTH + "Note g2.\n", BOTH + "Note g2.\n", [], [], {"no change doubled"}),
        (BOTH, BOTH, [], [TAKEN, TAKEN], {"no change doubled"}),
        (BOTH + ENTRY, BOTH, [], [], {"both sides agree"}),
        (BOTH, BOTH, [WAITING], [], {"no needless conflict"}),
        (BOTH, BOTH, [NOTE, NOTE], [], {"one receipt"}),
    ],
)
def test_an_exchange_with_git_is_judged(live, branch, posts, history, promises):
    assert broken(Sides(live, branch, BOTH.splitlines()), posts, history) == promises


@pytest.mark.parametrize(
    ("click", "live", "branch", "cards", "promises"),
    [
        (None, ENTRY, BOTH, [WAITING], set()),
        (TAKE, BOTH, BOTH, [DECIDED], set()),
        (KEEP, ENTRY, ENTRY, [DECIDED], set()),
        (None, BOTH + ENTRY, BOTH + ENTRY, [], {"one card"}),
        (None, ENTRY, BOTH, [WAITING, WAITING], {"one card"}),
        (None, ENTRY, ENTRY, [WAITING], {"nothing unauthorised"}),
        (TAKE, BOTH, BOTH, [WAITING], {"nothing lost"}),
        (KEEP, "", "", [DECIDED], {"nothing lost"}),
    ],
)
def test_a_conflict_is_judged(click, live, branch, cards, promises):
    ask = script.aside(1, APPROVERS[0], "C1", "dns", changes=True)
    ask.clicks = [(click, APPROVERS[0])] if click else []
    made = {"author": ask.user, "reason": ask.token}

    assert broken(Sides(live, branch, BOTH.splitlines()), cards, [made], ask) == promises


@pytest.mark.parametrize("kind", KINDS)
def test_a_fault_that_was_asked_for_and_never_happened_fails_the_run(kind):
    plan = Plan()
    asked = Counter(each for each, _ in plan.deck())
    seen = Counter(run.missing(plan, asked, Counter()))

    assert run.missing(plan, asked, seen) == []
    assert run.missing(plan, asked, seen - Counter([kind])) == [kind]


def test_a_machine_that_cannot_mount_says_that_the_full_disk_is_left_out(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))

    left_out = run.left_out_of(Plan())

    assert disk.namespace() == ()
    assert left_out[FULL_DISK] == "mount: No such file or directory"
    assert f"LEFT OUT: {FULL_DISK}" in str(run.Report(Counter(), Counter(), left_out, Counter(), {}))


@pytest.mark.parametrize(
    ("told", "failed", "promises"),
    [(True, {"m2"}, set()), (False, {"m2"}, {"nothing lost"}), (True, set(), {"nothing lost"})],
)
def test_a_reply_may_go_unanswered_only_if_the_model_failed_and_its_author_was_told(told, failed, promises):
    root, answer = Post("look at dns m1", ts="1"), Post("Answer to m1. I was shown dns m1.")
    whisper = Post("The model is not available, so I did nothing with your last reply in the thread.")
    whisper.thread = root.ts
    slack = SimpleNamespace(answers=lambda _: [answer], ephemerals=lambda _: [whisper] * told, posts=[])
    common = {"user": APPROVERS[0], "skill": "dns", "changes": False, "message": root}
    thread = [SimpleNamespace(token=token, mentions=token == "m1", **common) for token in ("m1", "m2")]

    checker = Checker(slack, [thread], failed, skills_disk_filled=False)
    checker.check({}, {})

    assert set(checker.broken) == promises
