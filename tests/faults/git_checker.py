"""Judges the exchange with git from outside: the branch, the files, their history and the channel.

`Checker` has already held Slack's lines in the files against Slack's receipts.
"""

from collections import Counter
from typing import NamedTuple

from tests.faults import reading
from tests.faults.script import KEEP, TAKE


class Sides(NamedTuple):
    live: str
    branch: str
    notes: list  # the lines that were committed to it, in order


def check(posts, sides, histories, disputes, checker):
    """`posts` are the channel's top level. The next three are by skill, and a dispute is its message in Slack."""
    for name, each in sides.items():
        taken = [revision["reason"] for revision in histories[name][1:] if revision["author"] == "git"]
        checker.counts["revisions from git"] += len(taken)
        for reason, times in Counter(taken).items():
            checker.expect(times == 1, "no change doubled", f"{name}: {reason}, {times} times")
        dispute, cards = disputes.get(name), reading.conflicts(posts, name)
        if dispute and any(revision["reason"] == dispute.token for revision in histories[name]):
            _dispute(name, each, dispute, cards, checker)
        else:
            checker.expect(not cards, "no needless conflict", f"{name}: {[card.text for card in cards]}")
            _agree(name, each, each.notes, checker)
    notes = Counter(post.text for post in posts if reading.is_from_git(post) and "\nCommit " in post.text)
    checker.counts["notes of a round"] += notes.total()
    for text, times in notes.items():
        checker.expect(times == 1, "one receipt", f"{times} times: {text}")


def _dispute(name, sides, ask, cards, checker):
    checker.expect(len(cards) == 1, "one card", f"the conflict in {name} has {[card.text for card in cards]}")
    if not cards:
        _agree(name, sides, sides.notes, checker)
        return
    chosen = next((label for label, _ in ask.clicks), None)
    detail = f"{name}, after {ask.clicks}: {cards[-1].text}"
    checker.counts["conflicts"] += 1
    checker.counts[f"conflicts: {chosen or 'left waiting'}"] += 1
    checker.expect(reading.waits(cards[-1]) == (chosen is None), "nothing lost", detail)
    checker.expect((ask.entry in sides.live) == (chosen != TAKE), "nothing lost", f"Slack's line in {detail}")
    if chosen:
        _agree(name, sides, [] if chosen == KEEP else sides.notes, checker)
    else:
        apart = not _notes(sides.live) and _notes(sides.branch) == sides.notes and ask.entry not in sides.branch
        checker.expect(apart, "nothing unauthorised", f"a side was chosen by no one in {detail}")


def _agree(name, sides, notes, checker):
    for side, text in (("Slack", sides.live), ("git", sides.branch)):
        found = _notes(text)
        checker.expect(len(found) == len(set(found)), "no change doubled", f"{name} has a note twice in {side}")
        detail = f"{name} in {side}: {set(found) ^ set(notes) or 'order'}"
        checker.expect(list(dict.fromkeys(found)) == notes, "no commit lost", detail)
    differing = set(sides.live.splitlines()) ^ set(sides.branch.splitlines())
    checker.expect(sides.live == sides.branch, "both sides agree", f"{name}: {differing or 'order'}")


def _notes(text):
    return [line for line in text.splitlines() if line.startswith("Note ")]
