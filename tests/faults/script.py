"""What the people will say and click. It follows from the seed alone."""

import random
from dataclasses import dataclass, field

from adapters.sandbox import GUEST

APPROVERS = ("U0BOSS1", "U0BOSS2")
GROUP = "S0BOSSES"  # the second approver is one only through it
MEMBERS = tuple(f"U0STAFF{number}" for number in range(12))
SHARED = "handover"  # approvers all write to it at once
REVIEWED = ("deploys", "rollbacks")
SKILLS = (SHARED, *REVIEWED)
LAST_LINE = "That is all."
REASON = "We tried that last year."
NEWCOMER_EVERY = 200  # messages
DISPUTE_EVERY = 300
TAKE, KEEP, WAIT = CHOICES = "Take git's", "Keep Slack's", "wait"  # what the approvers do about a conflict

# What happens to a change's card, and how often.
VERDICTS = {"approve": 8, "approve twice": 4, "member, then approver": 3, "member": 2, "reject": 2, "both": 2}


@dataclass
class Ask:
    """One message. Its token is in its text, in its answer, and in the line and reason of its change."""

    token: str
    user: str
    channel: str | None  # none for a DM
    skill: str
    changes: bool
    mentions: bool
    trusted: bool  # only approvers have spoken in its thread
    verdict: str
    undo: bool
    newcomer: bool = False  # their first message
    dispute: str | None = None  # one of the choices, if a commit will change the same place
    message: object = None  # once it is said
    clicks: list = field(default_factory=list)  # of (label, user), once each is acked

    @property
    def text(self):
        return f"{'add to' if self.changes else 'look at'} {self.skill} {self.token}"

    @property
    def entry(self):
        return f"Entry {self.token}."


def channels(count):
    return [f"C0TEAM{number}" for number in range(count)]


def conversations(seed, messages, rooms, spread):
    """Threads of one to five messages. One in fifty is a guest's, who is not allowed in.

    The first room is synced with git. `spread` sets the newcomers and the disputes that many times further apart.
    """
    chance, threads, said, newcomers, disputes = random.Random(seed), [], 0, 0, 0
    while said < messages:
        if said >= (disputes + 0.05) * DISPUTE_EVERY * spread:
            said, disputes = said + 1, disputes + 1
            choice = CHOICES[(seed + disputes) % len(CHOICES)]
            threads.append([aside(said, APPROVERS[0], rooms[0], f"dispute{disputes}", changes=True, dispute=choice)])
            continue
        if said >= (newcomers + 0.25) * NEWCOMER_EVERY * spread and said + 3 <= messages:
            threads += _first_day(newcomers, said)
            said, newcomers = said + 3, newcomers + 1
            continue
        channel, kind, thread = chance.choice(rooms), chance.random(), []
        speakers = (GUEST,) if kind < 0.02 else APPROVERS if kind < 0.35 else MEMBERS + APPROVERS
        for _ in range(min(1 if GUEST in speakers else chance.randint(1, 5), messages - said)):
            said += 1
            user = chance.choice(speakers)
            trusted = user in APPROVERS and all(each.trusted for each in thread)
            ask = Ask(
                token=f"m{said:05}",
                user=user,
                channel=channel,
                skill=SHARED if trusted else chance.choice(REVIEWED),
                changes=user == GUEST or chance.random() < (0.5 if trusted else 0.2),
                mentions=not thread or chance.random() < 0.5,
                trusted=trusted,
                verdict=chance.choices(list(VERDICTS), list(VERDICTS.values()))[0],
                undo=chance.random() < 0.25,
            )
            thread.append(ask)
        threads.append(thread)
    return threads


def aside(number, user, channel, skill, **more):
    """A message that is a thread of its own."""
    plain = {"mentions": True, "trusted": user in APPROVERS, "verdict": "approve", "undo": False}
    return Ask(f"m{number:05}", user, channel, skill, **plain, **more)


def _first_day(number, said):
    """Someone new asks in a new channel, proposes a change in that thread, and asks in a DM. It takes every lookup."""
    user, channel = f"U0NEW{number}", f"C0NEW{number}"
    alike = {"user": user, "skill": REVIEWED[0], "trusted": False, "verdict": "member, then approver", "undo": False}
    question = Ask(f"m{said + 1:05}", channel=channel, changes=False, mentions=True, newcomer=True, **alike)
    change = Ask(f"m{said + 2:05}", channel=channel, changes=True, mentions=True, **alike)
    return [[question, change], [Ask(f"m{said + 3:05}", channel=None, changes=False, mentions=False, **alike)]]
