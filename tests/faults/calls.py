"""Calls of a tool that needs approval. The tool is a real program, which writes down each time that it is run."""

import shlex
from collections import Counter
from dataclasses import dataclass

from tests.faults import reading
from tests.faults.aim import REPLICA, program
from tests.faults.script import APPROVERS, MEMBERS

CHANNEL = "C0TOOLS"
EVERY = 50  # messages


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
        self._program = program(folder / "restart", noted, aim.announcement("running a tool"), "sleep 0.2")

    def furnish(self, slack):
        """Gives the settings."""
        slack.add_channel(CHANNEL, members=[*APPROVERS, *MEMBERS])
        command = {"description": "Restart a service", "argv": [self._program, "{token}"], "env": [REPLICA]}
        command["parameters"] = {"token": {"description": "Which", "pattern": "t[0-9]+"}}
        return {"tools": {"commands": {"restart": command}}, "channels": {CHANNEL: {"tools": ["restart"]}}}

    def new_call(self):
        number = len(self.calls)
        self.calls.append(Call(f"t{number:05}", MEMBERS[number % len(MEMBERS)]))
        return self.calls[-1]

    def check(self, slack, failed_by_model, checker):
        runs, expect = Counter(self._runs.read_text().split()), checker.expect
        checker.counts["tool runs"] += runs.total()
        for call in self.calls:
            told, ran = [post.text for post in endings(slack, call)], runs[call.token]
            detail = f"{call.token} ran {ran} times, has {len(cards(slack, call))} cards, and was told {told}"
            unknown = any("outcome is unknown" in text for text in told)
            checker.counts["tool runs told as unknown"] += unknown
            expect(ran <= 1, "one tool run", detail)
            expect(call.approved or not ran, "nothing unauthorised", detail)
            expect(len(told) <= 1 and len(cards(slack, call)) <= 1, "one answer", detail)
            expect(
                told and (ran or unknown if call.approved else call.token in failed_by_model), "nothing lost", detail
            )


def cards(slack, call):
    return [post for post in slack.answers(call.message) if reading.is_call(post)]


def endings(slack, call):
    return [post for post in slack.answers(call.message) if not reading.is_call(post)]
