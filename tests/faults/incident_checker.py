"""Judges set-ups: what was acked, against the stored set-up, `skillbook audit` and both channels' posts."""

import re
from collections import Counter

from tests.faults import reading
from tests.faults.incidents import ASKED, BEFORE, DURING, ENDED, LIVE, NOT_THEIRS, OUTDATED

_SAVED = re.compile(r"@(\w+) changed this channel's set-up")
_TOLD = {ASKED: " has asked an approver in ", LIVE: "I now read the skills of ", ENDED: "I do not read the skills of "}
_CARD = {ASKED: ["Allow", "Refuse"], LIVE: ["Take back"], ENDED: []}
_GIVES = re.compile(r"(?:I was shown|Read:) vault\d|Unseal it")


def check(slack, incidents, setups, audit, failed_by_model, checker):
    for each in incidents:
        trail = [it for it in audit if it["scope"] in (each.channel, each.source)]
        posts, cards = (reading.in_channel(slack, channel) for channel in (each.channel, each.source))
        judge(each, setups.get(each.channel, {"values": {}, "grants": []}), trail, posts, cards, checker)
        for probe in each.probes:
            judge_probe(each, probe, slack.answers(probe.message), probe.token in failed_by_model, checker)


def judge(incident, setup, trail, posts, cards, checker):
    """`cards` are the bot's posts in the source."""

    def expect(holds, promise, detail):
        checker.expect(holds, promise, f"{incident.channel}: {detail}")

    expect(not incident.gave_up, "nothing lost", f"its crew waited in vain for {incident.gave_up}")
    saves = [each for together in incident.saves for each in together]
    taken = [each for each in saves if not each.refusal]
    _saves(incident, expect)
    _in_force(incident, taken, setup, expect)
    _trail(incident, taken, trail, expect)
    _posts(incident, taken, posts, expect)
    expect(len(cards) == bool(incident.consent), "one card", f"its consent has {len(cards)}")
    for card, (state, _) in zip(cards, incident.consent[-1:], strict=False):
        expect(list(card.buttons) == _CARD[state], "a true card", f"it is {state}, and shows {reading.text(card)!r}")
    checker.counts["invitations"] += incident.invitations
    checker.counts["set-ups saved"] += len(taken)
    checker.counts["set-ups refused"] += len(saves) - len(taken)
    checker.counts.update(f"consents {state}" for state, _ in incident.consent)


def judge_probe(incident, probe, answers, model_failed, checker):
    given = [float(post.ts) for post in answers if _GIVES.search(reading.text(post))]
    detail = (
        f"{incident.channel}: {probe.token or 'an alert'} in phase {probe.phase} got {[*map(reading.text, answers)]}"
    )
    checker.expect(len(answers) <= 1, "one answer", detail)
    if probe.phase == DURING:
        checker.expect(given or model_failed, "nothing lost", detail)
        checker.counts["skills given with consent"] += bool(given)
    else:  # an alert that gets no card shows no sign of it, so the bot may come to it only after Allow
        is_late = probe.phase == BEFORE and incident.allowed_at and all(at > incident.allowed_at for at in given)
        checker.expect(not given or is_late, "nothing without consent", detail)
        checker.counts["skills withheld without consent"] += not given


def _saves(incident, expect):
    member = incident.people[3]
    for together in incident.saves:
        refusals = Counter(each.refusal for each in together)
        if together[0].user == member:
            expect(refusals.keys() == {NOT_THEIRS}, "nothing unauthorised", f"a member's form ended as {together}")
        else:
            expect(refusals == Counter({None: 1, OUTDATED: len(together) - 1}), "one save from a base", together)


def _in_force(incident, taken, setup, expect):
    values = {name: value for each in taken for name, value in each.values.items()}
    expect(setup["values"] == values, "the last save stands", f"it has {setup['values']}, and not {values}")
    grants = [("approvers", incident.people[1:3], LIVE)] * bool(taken and not incident.is_brief)
    grants += [("consent", [incident.source], state) for state, _ in incident.consent[-1:] if state != ENDED]
    found = sorted((each["kind"], each["names"], each["status"]) for each in setup["grants"])
    expect(found == grants, "the last save stands", f"it has {found}, and not {grants}")


def _trail(incident, taken, trail, expect):
    admin, ann, bob = incident.people[:3]
    wanted = Counter(("setup", each.user, name) for each in taken for name in each.values)
    wanted["setup", admin, "pattern"] += incident.turned_on
    wanted["approvers_live", admin, f"{ann} {bob}"] += bool(taken and not incident.is_brief)
    for state, user in incident.consent:
        wanted.update([(f"consent_{state}", user, incident.source), (f"reader_{state}", user, incident.channel)])
    found = Counter((each["event"], each["actor"], each["name"]) for each in trail)
    expect(
        found == wanted, "one audit record", f"it lacks {[*wanted - found]}, and has too many of {[*found - wanted]}"
    )


def _posts(incident, taken, posts, expect):
    texts = "\n".join(map(reading.text, posts))
    receipts = Counter(_SAVED.findall(texts))
    expect(receipts == Counter(each.user for each in taken), "one receipt", f"it has {receipts} for {taken}")
    told = [state for post in posts for state, words in _TOLD.items() if words in reading.text(post)]
    expect(told == [state for state, _ in incident.consent], "one receipt", f"it was told {told} of its consent")
    hellos = [post for post in posts if reading.text(post).startswith("Hello.")]
    expect(len(hellos) == incident.invitations, "one introduction", f"it has {len(hellos)}")
    is_off = any("Turn on" in post.buttons for post in hellos)
    expect(not (is_off and incident.turned_on), "a true card", "its introduction still offers Turn on")
    turned_on = texts.count(" has turned on ")
    expect(turned_on == (incident.turned_on and not incident.by_admin), "one receipt", f"Turn on has {turned_on}")
