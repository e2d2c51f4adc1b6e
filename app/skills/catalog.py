"""The list of skills that the model is given: a fixed part for a provider to cache, and the matches of one turn."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, filterfalse

from skills_store.disk.listing import StoredSkill
from skills_store.format.document import MAX_DESCRIPTION
from skills_store.guard import mask
from skills_store.guard.values import looks_random
from skills_store.markdown.outline import PATH_MARK
from skills_store.printable import flattened
from skills_store.search.index import Hit

MATCHES = 10
NAMES_SHARE = 0.75  # of the budget. All names are given only if they leave the rest for the matches
MATCHES_SHARE = 0.65  # where they do not, the rest is for the names of the next best
_DESCRIPTION_CHARS = (MAX_DESCRIPTION, 500, 300, 200, 140)  # the most with which all the matches fit
_HEADING_CHARS = 160

_CATALOG = "<skill_catalog>\n{}</skill_catalog>"
_MATCHES = "<skill_matches>\n{}</skill_matches>"
_NEXT_BEST = "Others, the likeliest first:\n"
_MORE = "Not shown: {:,} more. Search with skill_list before you say that none fits.\n"
_ASCII_WORD = "".join(map(chr, range(0x21, 0x7F)))
_RESHAPED = re.compile(r"[<>]|\n\s*+\S")
_NO_TAGS = dict(zip("<>＜＞", "‹›‹›", strict=True))
_TAG_MARKS = re.compile(f"[{''.join(_NO_TAGS)}]")


@dataclass(frozen=True, slots=True)
class Catalog:
    fixed: str = ""  # the same bytes for the same skills
    matches: str = ""  # goes after the thread

    @property
    def text(self) -> str:
        return "\n\n".join(filter(None, (self.fixed, self.matches)))


def with_descriptions(skills: Mapping[str, StoredSkill], budget: int) -> str | None:
    """Every skill with its description, or None if they do not fit."""
    entries = (_entry(name, _one_line(skill.description), MAX_DESCRIPTION) for name, skill in skills.items())
    return _all(entries, len(skills), budget)


def only_names(skills: Mapping[str, StoredSkill], budget: int) -> str | None:
    """Every name, or None if they leave no room for the matches."""
    return _all((f"{name}\n" for name in skills), len(skills), int(budget * NAMES_SHARE))


def best_sections(hits: Sequence[Hit], room: int) -> str:
    """The headings that fit in long pages, for a model that has every description. They save it reading an outline."""
    entries = (f"- {hit.name}\n{_headings(hit)}" for hit in hits if hit.is_long and (hit.path or hit.other_paths))
    listed = _within(entries, room - len(_MATCHES))
    return _MATCHES.format("".join(listed)) if listed else ""


def best_matches(skills: Mapping[str, StoredSkill], hits: Sequence[Hit], room: int) -> str:
    """The hits with their descriptions and headings, for a model that has been given every name."""
    listed = _described(skills, hits, room - len(_MATCHES))
    return _MATCHES.format("".join(listed)) if listed else ""


def matches_and_names(
    skills: Mapping[str, StoredSkill], hits: Sequence[Hit], next_best: Iterable[str], budget: int
) -> str:
    """The hits as in `best_matches`, the names of the next best, and then others, since a match need share no word."""
    room = budget - len(_MATCHES) - len(_NEXT_BEST) - len(_MORE.format(len(skills)))
    if room < 0:
        return note if len(note := f"skill_list finds {len(skills):,} skills.") <= budget else ""
    listed = _described(skills, hits, int(room * MATCHES_SHARE))
    found = dict.fromkeys(chain((hit.name for hit in hits), next_best))
    others = chain(list(found)[len(listed) :], filterfalse(found.__contains__, skills))
    names = _within(others, room - sum(map(len, listed)), between=1)
    omitted = len(skills) - len(listed) - len(names)
    named = _NEXT_BEST + "\n".join([*names, ""]) if names else ""
    return _MATCHES.format("".join([*listed, named, _MORE.format(omitted) * bool(omitted)]))


def shortened(description: str, chars: int) -> str:
    """The description on one line, cut so that masking still knows any credential that is left in it."""
    return _cut(_one_line(description), chars)


def _all(lines: Iterable[str], count: int, budget: int) -> str | None:
    if len(kept := _within(lines, budget - len(_CATALOG.format("")))) < count:
        return None
    return _CATALOG.format("".join(sorted(kept))) if kept else ""


def _within(lines: Iterable[str], room: int, *, between: int = 0) -> list[str]:
    kept = []
    for line in lines:
        if (room := room - len(line) - between) < 0:
            break
        kept.append(line)
    return kept


def _described(skills: Mapping[str, StoredSkill], hits: Sequence[Hit], room: int) -> list[str]:
    """An entry for each hit. Descriptions are cut before any entry is dropped, but never to a stub."""
    found = [(hit.name, _one_line(skills[hit.name].description), _headings(hit)) for hit in hits]
    for chars in _DESCRIPTION_CHARS:
        entries = [_entry(name, line, chars) + headings for name, line, headings in found]
        if sum(map(len, entries)) <= room:
            break
    return _within(entries, room)


def _entry(name: str, line: str, chars: int) -> str:
    return f"- {name}: {_cut(line, chars)}\n"


def _headings(hit: Hit) -> str:
    paths = [_heading(path) for path in (hit.path, *hit.other_paths) if path]
    return f"  Sections: {' | '.join(paths)}\n" if paths else ""


@lru_cache(maxsize=2048)
def _heading(path: tuple[str, ...]) -> str:
    return shortened(PATH_MARK.join(path[-2:]), _HEADING_CHARS)


@lru_cache(maxsize=4096)
def _one_line(description: str) -> str:
    """The description without line breaks, tags or controls, so that it cannot pose as an entry or end the catalog."""
    text = _cut(description, 4 * MAX_DESCRIPTION)
    if _RESHAPED.search(text):  # an XML element or a table tells a password by the shape that it is about to lose
        text = mask(text)
    line = _TAG_MARKS.sub(lambda mark: _NO_TAGS[mark[0]], flattened(text))
    return description if line == description else line  # so that the cache keeps no copy


def _cut(text: str, chars: int) -> str:
    if len(text) <= chars:
        return text
    # Half of a credential is not known for one, and neither is a whole one that ends in an ellipsis.
    space = text.rfind(" ", chars // 2, chars)
    kept = (text[:space] if space > 0 else text[: chars - 1].rstrip(_ASCII_WORD)).rstrip(",;:. ")
    last = kept.rpartition(" ")[2]
    return kept + ("…" if last.isalpha() and not looks_random(last) else " …" if len(kept) < chars - 1 else "")
