"""The alerts whose runbook a change to one skill would alter, found by matching them before and after it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from skills_store.format.document import decode, parse
from skills_store.problems import UnusableError
from skills_store.search import finds
from skills_store.search.alerts import Firing, firing_in, pasted_alert
from skills_store.search.index.exact import Keep, runbooks_of
from skills_store.search.index.names import FieldBoost, indexed_names, squash
from skills_store.search.index.postings import Index
from skills_store.search.words import humps, words


@dataclass(frozen=True, slots=True)
class Claims:
    """What one text of a skill answers to."""

    name: str
    text: str = ""
    names: Mapping[str, FieldBoost] = field(default_factory=dict)
    finds: Sequence[str] = ()

    @classmethod
    def of(cls, name: str, raw: bytes | None) -> "Claims":
        with suppress(UnusableError):
            document = parse(text := decode(raw or b""))
            names = indexed_names(name, document.description, text.removesuffix(document.body), document.outline())
            return cls(name, text, names, finds.written_in(document.fields))
        return cls(name)

    def adds_to(self, earlier: "Claims") -> bool:
        stronger = any(boost > earlier.names.get(name, 0) for name, boost in self.names.items())
        return stronger or not set(self.finds) <= set(earlier.finds)

    def index(self) -> Index:
        return Index.of_names(self.name, self.names, tuple(map(finds.pattern, self.finds)))


@dataclass(frozen=True, slots=True)
class Takeover:
    alert: str
    others: tuple[str, ...]  # its runbooks before the change
    runbooks: tuple[str, ...]  # after it: none, if two skills only mention it


def takeovers(
    before: Claims, after: Claims, indexes: Sequence[Index], keep: Keep, known: Mapping[str, str | None]
) -> list[Takeover]:
    """The alerts that the change takes or shares. `known` has real alerts with their last runbooks. Blocks."""
    old, new, found = before.index(), after.index(), {}

    def runbooks(changed: Index, firing: Firing) -> list[str]:
        def shown(position: int, name: str) -> bool:
            return position == 0 or (name not in (before.name, after.name) and keep(position - 1, name))

        return runbooks_of([changed, *indexes], firing, shown)

    for firing, is_real in _alerts(before, after, indexes, known):
        if squash(firing.name) in found or not runbooks_of([new], firing, lambda *_: True):
            continue
        was = runbooks(old, firing)
        if (last := known.get(firing.name)) and last not in was:  # so its link chose that one
            firing = _named(firing.name, f"runbook: https://runbooks.invalid/{last}")
            was = runbooks(old, firing)
        now, others = runbooks(new, firing), tuple(name for name in was if name != before.name)
        is_news = not set(others) <= set(now) or (after.name in now and before.name not in was)
        if others and is_news and (is_real or now == [after.name]):
            found[squash(firing.name)] = Takeover(firing.name, others, tuple(now))
    return list(found.values())


def _alerts(
    before: Claims, after: Claims, indexes: Sequence[Index], known: Mapping[str, str | None]
) -> Iterator[tuple[Firing, bool]]:
    """Each alert that may be at stake, and whether it is real, and not only a word that looks like one."""
    had = set(before.text.splitlines())
    added = "\n".join(line for line in after.text.splitlines() if line not in had)
    for paragraph in dict.fromkeys(added.split("\n\n")):  # a saved thread quotes its alert, with that one's link
        yield from ((firing, True) for firing in (firing_in(paragraph) if pasted_alert(paragraph) else ()))
    lines = [line for line in after.finds if line not in before.finds]
    yield from ((_named(name), True) for name in (*known, *lines))
    if any("*" in line for line in lines):
        for snapshot in (index.snapshot for index in indexes):
            patterns = (line.strip() for each in snapshot.finds.values() for line in each)
            yield from ((_named(name), True) for name in (*patterns, *snapshot.names.values()))
    camel = [word for word in dict.fromkeys(words(added)) if squash(word) in after.names and len(humps(word)) > 1]
    # `KubePodCrashLooping` looks like an alert, but `PostgreSQL` only if a skill is named for it.
    titled = {name for name, boost in after.names.items() if boost >= FieldBoost.TITLE}
    yield from ((_named(word), False) for word in camel if len(humps(word)) > 2 or squash(word) in titled)
    yield from [(_named(after.name), False)] if len(words(after.name)) > 1 or len(after.name) > 12 else []


def _named(name: str, text: str = "") -> Firing:
    return Firing(name, (name,), (name, squash(name)), text, certain=True)
