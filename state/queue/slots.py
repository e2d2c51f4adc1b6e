"""How a process shares its slots, so that no channel, person or model holds the others up."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple


class Sender(NamedTuple):
    channel: str
    asker: str | None  # none for a click or other work that needs no model


class Slots:
    """The slots in use. There are `count` for turns, and as many again for other work."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._for_a_channel = max(1, count - max(1, count // 4))
        self._for_a_person = max(1, count // 2)
        self._taken: Counter[tuple[object, ...]] = Counter()

    def acquire(self, sender: Sender) -> None:
        self._taken += Counter(self._shares(sender).keys())

    def release(self, sender: Sender) -> None:
        self._taken -= Counter(self._shares(sender).keys())

    def next_up(self, waiting: Iterable[Sender]) -> list[list[Sender]]:
        """Those who may start, in two ranks: a channel with nothing running goes first. No rank is empty."""
        allowed = [each for each in waiting if all(self._taken[key] < most for key, most in self._shares(each).items())]
        idle = [each for each in allowed if not self._taken[bool(each.asker), each.channel]]
        return [rank for rank in (idle, allowed if allowed != idle else []) if rank]

    def _shares(self, sender: Sender) -> dict[tuple[object, ...], int]:
        turn = bool(sender.asker)
        shares: dict[tuple[object, ...], int] = {(turn,): self._count, (turn, sender.channel): self._for_a_channel}
        return shares | {("person", sender.asker): self._for_a_person} if turn else shares
