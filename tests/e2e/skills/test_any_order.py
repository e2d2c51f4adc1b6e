"""A seeded state machine over writes, proposals, clicks, hand edits and restarts, beside a model of what should be."""

import random
from collections import Counter
from dataclasses import dataclass

import pytest

from adapters.sandbox import APPROVER, GUEST, MEMBER, MEMBER2
from state.records import revisions
from tests.support.bot import SCOPE, skill_text
from tests.support.model import calls
from tests.support.review import press, records, reject
from tests.support.talk import ask, deletes, patches, reads, writes

NAMES = ("deploy", "rollback")
PEOPLE = (APPROVER, APPROVER, APPROVER, MEMBER, MEMBER2, GUEST)
STEPS = 100


@dataclass(frozen=True)
class Change:
    name: str
    before: str | None
    after: str | None
    author: str
    approver: str | None = None


def text_of(name, body):
    return body and skill_text(name, body, "How it is done.")


class Machine:
    """Each rule acts through Slack or the disk, and notes what must come of it. Texts are bodies."""

    def __init__(self, bot, seed):
        self.bot, self.slack, self.chance = bot, bot.slack, random.Random(seed)
        self.now = dict.fromkeys(NAMES)
        self.accepted = []
        self.waiting = []  # of (change, its message, its card, an approver's click on Approve)
        self.decided = []  # clicks on cards that are approved, rejected or stale
        self.receipts = []  # of (change, its post)
        self.seen = Counter()

    def land(self, change, post=None):
        self.now[change.name] = change.after
        self.accepted.append(change)
        self.decided += [each[3] for each in self.waiting if each[0].name == change.name]
        self.waiting = [each for each in self.waiting if each[0].name != change.name]
        self.seen["by a click" if change.approver else "by hand" if change.author == "disk" else "at once"] += 1
        if post:
            self.receipts.append((change, post))

    async def write(self, step):
        name, user = self.chance.choice(NAMES), self.chance.choice(PEOPLE)
        before = self.now[name]
        options = [(f"Text {step}.", [reads(name), writes(name, f"Text {step}.")])]
        if before:
            longer = f"{before} Then {step}."
            options += [(longer, [patches(name, before, longer)])] * 2 + [(None, [deletes(name)])]
        after, script = self.chance.choice(options)
        turn = await ask(self.bot, "change it", *script, user=user)
        change = Change(name, before, after, user)
        if user == APPROVER:
            self.land(change, turn.posts[-1])
        elif "Approve" in turn.buttons:
            card = next(post for post in turn.posts if "Approve" in post.buttons)
            self.waiting.append((change, turn.asked, card, self.slack.click_payload(card, "Approve", user=APPROVER)))
        else:
            assert "pending proposals" in turn.text or "already proposed" in turn.text

    async def click(self, step):
        if not self.waiting:
            return
        change, asked, card, again = chosen = self.chance.choice(self.waiting)
        user, label = self.chance.choice(PEOPLE), self.chance.choice(["Approve"] * 3 + ["Reject"])
        await (reject(self.bot, card) if (user, label) == (APPROVER, "Reject") else press(self.bot, card, label, user))
        if user != APPROVER:
            self.seen["refused"] += 1
            assert card.buttons
            return
        assert not card.buttons
        self.waiting.remove(chosen)
        self.decided.append(again)
        if label == "Approve":
            approved = Change(change.name, change.before, change.after, change.author, user)
            self.land(approved, await self.slack.answer(asked, button="Undo"))

    async def click_late(self, step):
        if self.decided:
            await self.slack.deliver(self.chance.choice(self.decided))
            await self.bot.idle()

    async def undo(self, step):
        if not self.receipts:
            return
        change, post = self.chance.choice(self.receipts[-3:])
        await press(self.bot, post, "Undo")
        if self.now[change.name] == change.after:
            self.seen["undone"] += 1
            self.land(Change(change.name, change.after, change.before, APPROVER))

    async def edit_by_hand(self, step):
        name = self.chance.choice(NAMES)
        self.bot.put(name, f"By hand {step}.", "How it is done.")
        self.land(Change(name, self.now[name], f"By hand {step}.", "disk"))
        await ask(self.bot, "look", calls("skill_list"))  # two edits that no turn came between would be one revision

    async def restart(self, step):
        await self.bot.restart()

    def check(self):
        for name in NAMES:
            assert self.bot.read(name) == text_of(name, self.now[name])
        with records(self.bot) as connection:
            for name in NAMES:
                history = revisions.history(connection, SCOPE, name)
                found = [(each.author, each.approver, revisions.content(connection, each)) for each in history]
                assert found == [
                    (each.author, each.approver, each.after and text_of(name, each.after).encode())
                    for each in self.accepted
                    if each.name == name
                ]
                assert all(APPROVER in (author, approver) or author == "disk" for author, approver, _ in found)


@pytest.mark.parametrize("seed", [1, 2])
async def test_in_any_order_only_rightful_changes_land_and_none_is_lost(bot, seed, monkeypatch):
    monkeypatch.setattr("app.skills.library.SWEEP_S", 0)
    await bot.start({"slack": {"allow": {"guests": True}}})
    machine = Machine(bot, seed)
    rules = {"write": 8, "click": 8, "undo": 2, "edit_by_hand": 1.5, "click_late": 3, "restart": 1}

    for step, rule in enumerate(machine.chance.choices(list(rules), list(rules.values()), k=STEPS)):
        await getattr(machine, rule)(step)
        machine.check()

    assert set(machine.seen) == {"at once", "by a click", "by hand", "undone", "refused"}
