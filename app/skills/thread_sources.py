"""The link by which a skill remembers which messages of a thread it holds. It is a stored format.

It is in the skill's text, so it follows a rename and a move, goes with an Undo, and never comes of a rejected proposal.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass

from skills_store.search.profiles import SOURCE_LINK

_TS = r"\d{1,12}\.\d{1,9}"
_SPAN = re.compile(rf"#messages=({_TS})-({_TS})")
_THREAD = re.compile(rf"thread_ts=({_TS})")
_MESSAGE = re.compile(r"/p(\d{1,12})(\d{6})\b")


@dataclass(frozen=True, slots=True)
class ThreadSource:
    link: str
    thread: str | None
    span: tuple[float, ...]  # when the first and the last were written or edited; none if the link has no #messages

    @classmethod
    def of(cls, link: str) -> "ThreadSource":
        thread, span = _THREAD.search(link) or _MESSAGE.search(link), _SPAN.search(link)
        return cls(link, thread and ".".join(thread.groups()), tuple(map(float, span.groups())) if span else ())

    def holds(self, written: float) -> bool:
        return bool(self.span) and self.span[0] <= written <= self.span[1]

    def repeats(self, saved: "ThreadSource") -> bool:
        """Whether `saved` has one of its messages. Only the ends of a span are surely messages of its own."""
        return self.link == saved.link or (self.thread == saved.thread and any(map(saved.holds, self.span)))


def sources_in(raw: bytes | None) -> set[ThreadSource]:
    return {ThreadSource.of(link) for link in SOURCE_LINK.findall((raw or b"").decode(errors="replace"))}


def link_to(permalink: str, written: Collection[float]) -> str:
    return f"{permalink}#messages={min(written):.6f}-{max(written):.6f}" if written else permalink
