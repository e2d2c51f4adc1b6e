"""Calls of a tool that needs approval, and of one that needs none. Each is a real program, which notes that it ran."""

import shlex
from collections import Counter
from dataclasses import dataclass

from tests.faults import reading
from tests.faults.aim import REPLICA, program
from tests.faults.script import APPROVERS, MEMBERS

CHANNEL = "C0TOOLS"
EVERY = 50  # messages
HELD, FREE = "restart", "reload"


@dataclass
class Call:
    token: str
    user: str
    message: object = None
    approved: bool = False  # a click was acked

    @property
    def text(self):
        return f"restart service {self.token}"


class Tool:
    def __init__(self, folder, aim):
        self.calls = []
        self._runs = folder / "tool-runs"
        self._runs.touch()
        noted = f'echo "$1" >>{shlex.quote(str(self._runs))}'
        lines = noted, aim.announcement("running a tool"), "sleep 0.2"
        self.programs = {name: program(folder / name, *lines) for name in (HELD, FREE)}

    def furnish(self, slack):
        """Gives the settings."""
        slack.add_channel(CHANNEL, members=[*APPROVERS, *MEMBERS])
        alike = {"description": "Restart a service", "env": [REPLICA]}
        alike["parameters"] = {"token": {"description": "Which", "pattern": "t[0-9]+"}}
        commands = {
            it: alike | {"argv": [path, "{token}"], "approve": it == HELD} for it, path in self.programs.items()
        }
        return {"tools": {"commands": commands}, "channels": {CHANNEL: {"tools": [HELD]}}}

    def runs(self):
        """How often either ran, by token."""
        return Counter(self._runs.read_text().split())

    def new_call(self):
        number = len(self.calls)
        self.calls.append(Call(f"t{number:05}", MEMBERS[number % len(MEMBERS)]))
        return self.calls[-1]

    def check(self, slack, failed_by_model, checker):
        runs, expect = self.runs(), checker.expect
        checker.counts["tool runs"] += runs.total()
        for call in self.calls:
            told, ran = [post.text for post in endings(slack, call)], runs[call.token]
            detail = f"{call.token} ran {ran} times, has {len(cards(slack, call))} cards, and was told {told}"
            unknown = any("outcome is unknown" in text for text in told)
            checker.counts["tool runs told as unknown"] += unknown
            expect(ran <= 1, "one tool run", detail)
            expect(call.approved or not ran, "nothing unauthorised", detail)
            if held := cards(slack, call):
                check_summons(summons(slack, held), call.token, checker)
            expect(len(told) <= 1 and len(cards(slack, call)) <= 1, "one answer", detail)
            expect(
                told and (ran or unknown if call.approved else call.token in failed_by_model), "nothing lost", detail
            )


def summons(slack, cards):
    """For each approver, how many DMs link to one of these cards."""
    links = [f"/p{card.ts.replace('.', '')}" for card in cards]
    inboxes = (reading.in_channel(slack, slack.dm(user)) for user in APPROVERS)
    return [sum(any(link in reading.source(post) for link in links) for post in inbox) for inbox in inboxes]


def check_summons(counts, token, checker):
    checker.counts["approvers called by DM"] += sum(counts)
    checker.expect(set(counts) == {1}, "one DM", f"the approvers got {counts} for {token}")


def cards(slack, call):
    return [post for post in slack.answers(call.message) if reading.is_call(post)]


def endings(slack, call):
    return [post for post in slack.answers(call.message) if not reading.is_call(post)]
