"""The questions and alerts that no skill answered: those that mean the same together, and only while none does."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from app.health.wordings import Wording, differ, root_of
from app.search.subjects import is_brief, subject_of
from app.skills.vector_store import VectorStore
from app.skills.view import SkillView
from skills_store.search.alerts import Firing, pasted_alert
from skills_store.search.index import Index, Meaning, match
from skills_store.search.index.exact import runbooks_of
from skills_store.search.profiles import Profile
from skills_store.search.words import stems_in
from state.background import give_way

WORDINGS = 5  # of one gap, that are compared, tried again, and offered as `finds` lines
_TRIED = 3
ALIKE_BY_WORDS = 0.75
ALIKE_BY_MEANING = 0.7
ALIKE_BY_BOTH = 0.5, 0.55
_INSTANCE = re.compile(r"(?<=\w:)\S+|(?<=\s)[a-z][\w.]*-[\w.-]*\d[\w.-]*")  # such as a host, in an alert's title


@dataclass(frozen=True, slots=True)
class Miss:
    text: str
    count: int
    at: float  # the latest time
    is_alert: bool = False


@dataclass(slots=True)
class Gap:
    misses: list[Miss] = field(default_factory=list)  # the latest first

    @property
    def count(self) -> int:
        return sum(each.count for each in self.misses)

    @property
    def wordings(self) -> list[str]:
        return list(dict.fromkeys(each.text for each in self.misses))[:WORDINGS]

    @property
    def is_alert(self) -> bool:
        return self.misses[0].is_alert

    @property
    def is_doubtful(self) -> bool:
        """Whether it may be small talk that nothing could tell from a problem."""
        return not self.is_alert and all(is_brief(text) and "?" not in text for text in self.wordings)

    @property
    def lines(self) -> list[str]:
        """The lines that would make a skill's `finds` answer it."""
        if self.is_alert:
            return [_pattern(self.wordings[0])] if self.wordings[1:] else self.wordings
        return [" ".join(re.sub(r"@[A-Z0-9]{6,}|\*", " ", each).split()) for each in self.wordings]

    @property
    def ids(self) -> list[str]:
        """The ids of its misses. Any of them finds the gap again, as it grows."""
        return [hashlib.sha256(each.text.encode()).hexdigest()[:12] for each in self.misses]


def as_miss(text: str, at: float) -> Miss:
    """The question as a miss. A pasted alert counts with the alert itself."""
    give_way()
    if alert := pasted_alert(text):
        return Miss(alert, 1, at, is_alert=True)
    return Miss(" ".join(text.split()), 1, at)


def open_gaps(
    misses: Sequence[Miss], view: SkillView, profiles: Mapping[str, Profile], vectors: VectorStore | None
) -> list[Gap]:
    """The gaps that no skill has closed since, the commonest first. It blocks."""
    if not misses:
        return []
    gaps = grouped(misses, vectors.meaning([], remembering=True) if vectors and view.skills else None)
    return _still_open(gaps, view, profiles, vectors)


def grouped(misses: Sequence[Miss], meaning: Meaning | None) -> list[Gap]:
    """The misses that mean the same, as gaps. Every alert reads like every other, so those go by name alone."""
    texts = list(dict.fromkeys(each.text for each in misses if not each.is_alert))
    likeness = meaning.among(texts) if meaning and texts[1:] else None
    topics: list[frozenset[str]] = []
    wordings: list[Wording] = []
    groups: list[list[int]] = []
    for at, text in enumerate(texts):
        give_way()
        topics.append(topic := frozenset(map(root_of, subject_of(text))))
        wordings.append(wording := Wording.of(text))
        scores = [
            max(_alike(topic, topics[other], likeness[at][other] if likeness else None) for other in group[:WORDINGS])
            for group in groups
        ]
        alike = sorted((each for each, score in enumerate(scores) if score >= 1), key=lambda each: -scores[each])
        for group in (groups[each] for each in alike):
            if not any(differ(wording, wordings[other], meaning) for other in group):
                group.append(at)
                break
        else:
            groups.append([at])
    first = {texts[at]: texts[group[0]] for group in groups for at in group}
    gaps: dict[tuple[bool, str], Gap] = {}
    for each in sorted(misses, key=lambda miss: -miss.at):
        key = _pattern(each.text).casefold() if each.is_alert else first[each.text]
        gaps.setdefault((each.is_alert, key), Gap()).misses.append(each)
    return list(gaps.values())


def _still_open(
    gaps: Sequence[Gap], view: SkillView, profiles: Mapping[str, Profile], vectors: VectorStore | None
) -> list[Gap]:
    """The gaps for which lookup gives no skill that has changed since. One that was there had its chance."""
    oldest = min(gap.misses[-1].at for gap in gaps)
    newer = {name: profile for name, profile in profiles.items() if view.skills[name].modified > oldest}
    likely = _likely([text for gap in gaps for text in gap.wordings], view, newer)
    # To index a whole library, and search it for every gap, would take seconds.
    few = {name: view.skills[name] for names in likely.values() for name in names}
    (index := Index(pause=give_way)).sync(few)
    matrix = vectors.matrix(few) if vectors and few else None
    meaning = vectors.meaning([matrix], remembering=True) if vectors and matrix else None
    left = []
    for gap in gaps:
        found = [name for text in gap.wordings if likely[text] for name in _found(index, meaning, gap, text)]
        answered_at = max((view.skills[name].modified for name in found), default=0)
        if misses := [each for each in gap.misses if each.at > answered_at]:
            left.append(Gap(misses))
    return sorted(left, key=lambda gap: (-gap.count, gap.is_doubtful, -gap.misses[0].at))


def _found(index: Index, meaning: Meaning | None, gap: Gap, text: str) -> list[str]:
    give_way()
    if gap.is_alert:
        return runbooks_of([index], Firing(text, (text,), (text,), text, certain=True), lambda _position, _name: True)
    return [name for name in [match([index], text, meaning=meaning).given] if name]


def _likely(texts: Sequence[str], view: SkillView, profiles: Mapping[str, Profile]) -> dict[str, list[str]]:
    """For each text, the few skills whose name, description and `finds` have most of its words: a third or more."""
    holders: defaultdict[str, list[str]] = defaultdict(list)
    for name, profile in profiles.items():
        give_way()
        said = " ".join([name, view.skills[name].description[:400], profile.sketch.title, *profile.finds])
        for stem in set(stems_in(said)):
            holders[stem].append(name)
    starred = [name for name, profile in profiles.items() if any("*" in line for line in profile.finds)]
    likely = {}
    for text in texts:
        give_way()
        topic = subject_of(text) or set(stems_in(text))
        counts = Counter(name for stem in topic for name in holders[stem]).most_common(_TRIED)
        likely[text] = starred + [name for name, count in counts if 3 * count >= len(topic)]
    return likely


def _alike(first: frozenset[str], second: frozenset[str], likeness: float | None) -> float:
    """How alike two questions are. From 1, they are one gap."""
    shared = first & second
    if not shared and (likeness or 0) < ALIKE_BY_MEANING:
        return 0
    smaller, larger = sorted(map(len, (first, second)))
    by_words = len(shared) / max(smaller, larger / 2, 1e-9)
    if len(shared) >= max(2, larger - 1):  # all but one word each; `differ` says whether that one matters
        by_words = max(by_words, ALIKE_BY_WORDS)
    if likeness is None:
        return by_words / ALIKE_BY_WORDS
    both = min(by_words / ALIKE_BY_BOTH[0], likeness / ALIKE_BY_BOTH[1])
    return max(by_words / ALIKE_BY_WORDS, likeness / ALIKE_BY_MEANING, both)


def _pattern(title: str) -> str:
    return _INSTANCE.sub("*", title)
