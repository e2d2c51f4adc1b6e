"""What a run is to do: its setup, its size and its faults."""

import random
from dataclasses import dataclass

FULL_DISK = "full disk"
CUTS = {"cut off, packets held": "hold", "cut off, connections reset": "reset", "cut off, packets dropped": "drop"}
_HELD, _RESET, _DROPPED = CUTS

# Each with the moment that it is aimed at. A short run gets the first few that its setup can have.
USUAL = (
    ("kill -9", "changing"),
    (_HELD, "turned away for long"),
    ("database restart", "immediate"),
    (FULL_DISK, None),
    ("SIGSTOP", "turned away"),
    ("dropped sockets", None),
    ("kill -9", "pushing"),
    (_RESET, "running a tool"),
    ("kill -9", "posting"),
    ("kill -9", "redrawing"),
    ("SIGSTOP", "changing"),
    ("kill -9", "firing a schedule"),
    ("kill -9", "taking a commit"),
    (_DROPPED, "changing"),
    ("refreshed sockets", None),
    ("SIGSTOP", "redrawing late"),
    ("SIGTERM", "any"),
    ("SIGSTOP", "redrawing a consent late"),
    ("database restart", "fast"),
    ("SIGSTOP", "posting"),
    ("SIGSTOP", "firing a schedule"),
    ("kill -9", "running a tool"),
    (FULL_DISK, None),
    (_RESET, "thinking long"),
    ("kill -9", "posting for a run"),
    ("kill -9", "thinking"),
    ("kill -9", "posting for a set-up"),
    ("SIGSTOP", "pushing"),
    ("dropped sockets", None),
    (_HELD, "pushing"),
    ("database restart", "immediate"),
    ("kill -9", "posting for a schedule"),
    ("kill -9", "any"),
    ("SIGSTOP", "checking a form"),
    ("SIGSTOP", "thinking"),
)
KINDS = tuple(dict.fromkeys(kind for kind, _ in USUAL))

_DENSE_UP_TO = 4000  # messages


@dataclass(frozen=True)
class Plan:
    replicas: int = 3  # one runs on SQLite, and more on PostgreSQL
    mode: str = "socket"
    messages: int = 2000
    seed: int = 1
    without: tuple = ()  # safeguards
    faults: tuple = ()  # of (kind, moment), in place of the usual ones
    kinds: tuple = KINDS  # of the usual ones
    every: int = 40  # messages, for each fault

    def __str__(self):
        setup = "one process on SQLite" if self.replicas == 1 else f"{self.replicas} replicas on PostgreSQL"
        weakened = f", without {', '.join(self.without)}" if self.without else ""
        return f"{self.messages} messages, {setup}, {self.mode} mode, seed {self.seed}{weakened}"

    @property
    def troubled(self):
        """The size by which trouble is dealt. It takes seconds on any machine, so a long run spreads it out."""
        return min(self.messages, _DENSE_UP_TO)

    @property
    def spread(self):
        return self.messages / self.troubled

    def usual(self):
        return [(kind, moment) for kind, moment in USUAL if kind in self.kinds and self._can_have(kind)]

    def deck(self):
        """The faults, in an order that the seed shuffles."""
        usual, count = self.usual(), max(4, self.troubled // self.every)
        deck = list(self.faults) or [usual[number % len(usual)] for number in range(count)]
        if self.mode == "socket" and "dropped sockets" in self.kinds and len(deck) >= 50:
            deck.append(("silent sockets", None))  # it takes half a minute to notice
        random.Random(self.seed).shuffle(deck)
        return deck

    def _can_have(self, kind):
        if kind in CUTS or kind == "database restart":
            return self.replicas > 1
        return "sockets" not in kind or self.mode == "socket"
