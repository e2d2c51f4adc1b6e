"""Whether a message stays with the thread's skill, and which part of the skill it is about. Every call blocks."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import log

from app.turn.lookup.headings import section_said
from app.turn.lookup.pages import Page
from app.turn.lookup.reply import holder_of
from app.turn.lookup.selection import whole_page
from skills_store.markdown.outline import Outline, Part, Section, joined
from skills_store.search.index import Match, Meaning
from skills_store.search.words import stems_in, words

_LOOKED_AT = 500
_COMPARED = 16  # parts, by meaning
_ALIKE = 0.25
_WORDS_WEIGHT = 0.4  # beside meaning
_LIST_CHARS = 600  # after which a list is split between its items
_SHOWN = 3
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth")
_NUMBERS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_STEP = re.compile(
    rf"\bsteps? ?#?(\d{{1,3}}|{'|'.join(_NUMBERS)})\b|\b(\d{{1,3}}(?=st|nd|rd|th)|last|final|{'|'.join(_ORDINALS)})"
    r"(?:st|nd|rd|th)? step\b"
)
_GO_ON = re.compile(r"\b(?:next|after|what now|now what|and (?:then|now)|then what|what else|go on|continue)\b")
_REFERS_BACK = re.compile(
    r"\b(?:it|its|that|this|these|those|they|them|he|she|same|still|again|else|step|steps|command|runbook|skill"
    r"|tried|afterwards|instead)\b(?! (?:morning|afternoon|week|month))"
    r"|^(?:(?:permission|access) denied|command not found|no such file|error\b)"
)
_NEW_SUBJECT = re.compile(
    r"\b(?:unrelated|separately|off.?topic|btw|by the way|meanwhile|something else|while i.m here"
    r"|(?:different|separate|another|new|other) (?:thing|question|problem|issue|topic|subject|note|ticket|alert))\b"
    r"|^(?:got )?(?:different|separate|another|new|next|side) (?:one|question|ticket|case|customer|account|page)\b"
    r"|\b(?:a|any) (?:runbook|skill) (?:for|on|about) (?!this|that|it\b)"
)
_SUBJECT = re.compile(r"(?:(?:and|also|now|the|our|my) )*((?:[\w-]+ ){1,2}?)(?:is|are|keeps|won.t|isn.t|has|went) ")
_AMOUNT = re.compile(r"\d ?(%|[kmgt]i?b\b|ms\b|(?:second|minute|hour|day|week|month|year)(?=s?\b))")


@dataclass(frozen=True, slots=True)
class Pointer:
    """What a follow-up can point at: a step, a paragraph, a list or a table."""

    section: Section
    step: int | None
    text: str


@dataclass(frozen=True, slots=True)
class FollowUp:
    parts: Sequence[Pointer] = ()  # those that fit, which may be none
    cited: Section | None = None  # of a long page, the section that the thread is about
    steps: int = 0  # how many that has
    elsewhere: bool = False  # it asks for another section: this one, or else the one that fits it
    section: Section | None = None
    is_sure: bool = False  # it names a step or a heading, so no other skill is worth offering


def follow_up(
    asked: str, match: Match, page: Page, anchor: str, last_post: str, meaning: Meaning | None
) -> FollowUp | None:
    """The parts that fit, or None if the message changes the subject.

    `match` is what it finds by itself, and `anchor` names the section that the thread was given, if it was one.
    """
    name, outline = page.name, page.outline
    text, given = " ".join(asked[:_LOOKED_AT].lower().split()), outline.find(anchor) if anchor else None
    if match.given != name and (match.exact or match.is_alert or _NEW_SUBJECT.search(text)):
        return None
    is_long = given is not None or not whole_page(outline)
    top = holder_of(outline, given) if given else outline.opening
    rivals = [each for each in (match.given, *match.close) if each and each != name]
    named = section_said(text, name, outline, page.is_common, top, rivals) if is_long else None
    if named and named not in outline.within(top) and _STEP.search(text):
        given = top = named
    parts = list(_pointers(outline, top))
    stays = FollowUp(
        (), given or (outline.opening if is_long else None), max((it.step or 0 for it in parts), default=0)
    )
    if steps := _steps(text, parts):
        # On a long page that has many lists, any of them could be another problem's.
        is_doubtful = is_long and not given and len({each.section.number for each in steps}) > 1
        return stays if is_doubtful else replace(stays, parts=steps[:_SHOWN], is_sure=True)
    known = _terms(f"{name} {page.description} {outline.title} {outline.markdown(outline.within(top))}")
    # "Can I restart it?" stays, but "our certificate has expired, how do I renew it?" has a subject of its own.
    stands_alone = not _REFERS_BACK.search(text) or _is_foreign(text, known)
    if match.given not in (None, name) and name not in match.close and stands_alone and not named:
        return None
    if named or (is_long and match.given == name and (stands_alone or not given)):
        return replace(stays, elsewhere=True, section=named, is_sure=bool(named))
    best, likeness = _best(text, parts, meaning)
    if match.given != name and _is_elsewhere(text, known, likeness):
        return None
    if is_long and not given and best:
        return replace(stays, elsewhere=True)
    return replace(stays, parts=best or (_after(last_post, parts) if _GO_ON.search(text) else []))


def _pointers(outline: Outline, top: Section) -> Iterator[Pointer]:
    """All that is in a section and below it. A step that is a heading keeps what is under it."""
    taken = 0
    for section in outline.within(top):
        if section.number < taken:
            continue
        if section.step is not None:
            below = outline.within(section)
            taken = below[-1].number + 1
            yield Pointer(section, section.step, outline.markdown(below, first=False))
            continue
        runs: list[list[Part]] = []
        for part in section.content:
            is_bullet = part.kind == "item" and part.step is None
            last = runs[-1][-1] if runs else None
            if is_bullet and last and (last.kind, last.step) == ("item", None) and len(joined(runs[-1])) < _LIST_CHARS:
                runs[-1].append(part)
            else:
                runs.append([part])
        yield from (Pointer(section, run[0].step, joined(run)) for run in runs)


def _steps(text: str, parts: Sequence[Pointer]) -> list[Pointer]:
    """The steps that the text names by number. There can be one in each of several lists."""
    if not (found := _STEP.search(text)):
        return []
    said, steps = found[1] or found[2], [part for part in parts if part.step is not None]
    steps = [part for part in steps if _terms(part.section.heading) & (_terms(text) - {"step"})] or steps
    if said in ("last", "final"):
        return steps[-1:]
    number = int(said) if said.isdecimal() else (_ORDINALS + _NUMBERS).index(said) % 10 + 1
    following = [part for part in steps if part.step == number + 1] if _GO_ON.search(text) else []
    return following or [part for part in steps if part.step == number]


def _best(text: str, parts: Sequence[Pointer], meaning: Meaning | None) -> tuple[list[Pointer], float]:
    """The part that fits best, if any does, and the greatest likeness of any part."""
    said = _terms(_GO_ON.sub(" ", text))
    shared = [said & _terms(f"{part.section.heading} {part.text}") for part in parts]
    holders = Counter(term for terms in shared for term in terms)
    scores = [sum(log(1 + len(parts) / holders[term]) for term in terms) / log(1 + len(parts)) for terms in shared]
    compared = sorted(range(len(parts)), key=lambda at: -scores[at])[:_COMPARED]
    alike = {at: meaning.between(text, parts[at].text) if meaning and said else 0.0 for at in compared}
    fitting = [at for at in compared if scores[at] or alike[at] >= _ALIKE]
    best = max(fitting, key=lambda at: alike[at] + _WORDS_WEIGHT * scores[at], default=None)
    return [] if best is None else [parts[best]], max(alike.values(), default=0.0)


def _is_elsewhere(text: str, known: set[str], likeness: float) -> bool:
    """Whether it is about something that the skill never speaks of."""
    if _REFERS_BACK.search(text) or _GO_ON.search(text):
        return False
    if (subject := _SUBJECT.match(text)) and (terms := _terms(subject[1])) and not terms & known:
        return True
    return _is_foreign(text, known) and likeness < _ALIKE


def _is_foreign(text: str, known: set[str]) -> bool:
    """Whether the skill lacks most of the text's words."""
    said = {term for term in _terms(text) if term.isalpha()}
    return len(said - known) > max(1, 2 * len(said & known))


def _after(last_post: str, parts: Sequence[Pointer]) -> list[Pointer]:
    """The part that follows the one that was last pointed at."""
    posted = " ".join(words(last_post))
    shown = [at for at, part in enumerate(parts) if " ".join(words(part.text[:200])[1:-1] or "-") in posted]
    return list(parts[shown[-1] + 1 : shown[-1] + 2]) if shown else []


def _terms(text: str) -> set[str]:
    """The stems of a text, with the unit of each amount, so that "at 95%" finds "over 90%"."""
    units = {f"0{unit}" for unit in _AMOUNT.findall(text.lower())}
    return {*stems_in(text), *units}
