"""A model that does as each message says, slowly, and now and then fails."""

import random
import re
from collections import Counter

from tests.faults.script import LAST_LINE
from tests.support.model import calls, fails, hangs_up, says
from tests.support.talk import names_in

_ASKED = re.compile(r"(add to|look at|restart) ([\w-]+) ([mt]\d+)")
_FAILURES = {"model 429": fails(429), "model 500": fails(500), "model hung up": hangs_up()}


class Model:
    def __init__(self, seed, failure_rate):
        self._chance = random.Random(seed)
        self._failure_rate = failure_rate
        self._steps = Counter()
        self.failures = Counter()
        self.failed_on = set()  # tokens
        self.replica_of = {}  # by token; each replica asks for a model of its own name
        self.on_request = lambda token, last: None  # may give something for the answer to wait for

    @property
    def repeats(self):
        """Steps that were answered more than once, because a turn was cut off and resumed."""
        return self._steps.total() - len(self._steps)

    async def __call__(self, request):
        if not (asked := _ASKED.findall(request.last_user)):  # for a draft, after a run
            return says("I would change nothing.")
        verb, skill, token = asked[-1]
        if self._chance.random() < self._failure_rate:
            failure = self._chance.choice(list(_FAILURES))
            self.failures[failure] += 1
            self.failed_on.add(token)
            return _FAILURES[failure]
        self._steps[token, bool(request.tool_results)] += 1
        self.replica_of[token] = request.model
        if awaited := self.on_request(token, last=bool(request.tool_results)):
            await awaited
        if request.tool_results:
            asked = [
                found[2] for each in request.messages if each.role == "user" for found in _ASKED.findall(each.text)
            ]
            listed = [skill] * (skill in names_in(request, "skill_catalog") + names_in(request, "skill_matches"))
            answer = says(f"Answer to {token}. I was shown {' '.join([*listed, *asked])}.")
        elif verb == "look at":
            answer = calls("skill_read", name=skill)
        elif verb == "restart":
            answer = calls("restart", token=token)
        else:  # made twice, this patch adds its line twice
            answer = calls(
                "skill_patch", name=skill, old_text=LAST_LINE, new_text=f"Entry {token}.\n{LAST_LINE}", reason=token
            )
        return answer.after(self._chance.uniform(0.01, 0.25))
