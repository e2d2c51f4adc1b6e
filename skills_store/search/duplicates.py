"""Which skills say nearly the same: by the pairs of neighbouring words that they share, with no model."""

import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from operator import add
from unicodedata import normalize
from zlib import crc32

from skills_store.format.document import Document
from skills_store.search.finds import written_in
from skills_store.search.words import ASCII_GAPS, humps, stems, words

ALIKE = 0.45  # of all their pairs, the share that both have
_KEPT = 96  # hashes of a skill's pairs: the smallest, which are a fair sample
_FEWEST = 6  # two texts that are shorter are alike by chance
_END_CHARS = 1000  # of each end of a long text
_KEYS = 16
_COMPARED = 3
_BUCKET = 12
_TITLE = re.compile(r"\s*#{1,2} +([^\r\n]{1,200})")
_ALERT = re.compile(r"\b[A-Za-z][a-z0-9]*+[A-Z][A-Za-z0-9]*+")
_AGAIN = re.compile(r"(?:copy|new|old|v?\d)$")
_MINOR = frozenset(
    stem for word in words("copy new old draft final v2 runbook alert guide how") for stem in stems(word)
)


@dataclass(frozen=True, slots=True)
class Sketch:
    pairs: "array[int]"
    title: str  # or its name
    alerts: str  # those that it is for, as far as its title and `finds` say
    said: str  # the words under its title, each between spaces


def sketch_of(name: str, document: Document) -> Sketch:
    heading = _TITLE.match(document.body)
    title = heading[1] if heading else str(document.fields.get("title") or name)
    text = document.body[heading.end() if heading else 0 :]
    if len(text) > 2 * _END_CHARS:
        text = f"{text[:_END_CHARS]} {text[-_END_CHARS:]}"
    text = normalize("NFKC", text).lower()
    raw = text.encode(errors="replace")
    # The quick way takes any other script's text between two spaces for one word, which Chinese cannot afford.
    said = (" ".join(words(text)).encode() if len(raw) > 2 * len(text) else raw.translate(ASCII_GAPS)).split()
    pairs = sorted(set(map(crc32, map(add, said, said[1:]))))[:_KEPT]
    named = " ".join(_alerts(name, title, document)).lower()
    return Sketch(array("I", pairs), title, named, f" {b' '.join(set(said)).decode()} ")


def _alerts(name: str, title: str, document: Document) -> Iterator[str]:
    """The alerts that it is for. A word with only two humps, among others, is likelier a product, such as GitHub."""
    for line in (title, *written_in(document.fields)):
        yield from (word for word in _ALERT.findall(line) if len(humps(word)) > 1 + (word != line.strip(" `*")))
    yield from (word for word in _ALERT.findall(document.description) if word.lower() == name.replace("-", ""))


def likeness(first: Sketch, second: Sketch) -> float:
    """The share of their pairs that both have, or zero if they are not near-copies."""
    if min(len(first.pairs), len(second.pairs)) < _FEWEST:
        return 0
    if first.pairs == second.pairs:
        return 0 if _for_different_things(first, second) else 1
    shared = set(first.pairs).intersection(second.pairs)
    if len(shared) < ALIKE * max(len(first.pairs), len(second.pairs)):
        return 0
    sample = sorted({*first.pairs, *second.pairs})[:_KEPT]
    share = len(shared.intersection(sample)) / len(sample)
    return share if share >= ALIKE and not _for_different_things(first, second) else 0


def copy_of(sketch: Sketch, others: Mapping[str, Sketch]) -> str | None:
    best, name = max(((likeness(sketch, other), name) for name, other in others.items()), default=(0, None))
    return name if best else None


def copies_in(sketches: Mapping[str, Sketch]) -> Iterator[tuple[str, str]]:
    """Each skill that copies an earlier one, with that one. It is compared with only the likeliest few."""
    by_pair: defaultdict[int, list[str]] = defaultdict(list)
    by_subject: defaultdict[str, list[str]] = defaultdict(list)  # among many of one template, the pairs say little
    for name, sketch in sketches.items():
        buckets = [by_pair[pair] for pair in sketch.pairs[:_KEYS]]
        subjects = [by_subject[each] for each in {sketch.title.lower(), str(crc32(sketch.pairs))}]
        likeliest = [other for other, _ in Counter(chain(*buckets)).most_common(_COMPARED)]
        likeliest += [other for each in subjects for other in each[:_COMPARED]]
        if original := copy_of(sketch, {other: sketches[other] for other in likeliest}):
            yield name, original
        for bucket in (*buckets, *subjects):
            if len(bucket) < _BUCKET:
                bucket.append(name)


def _for_different_things(first: Sketch, second: Sketch) -> bool:
    """Whether they are one template, filled in for two subjects."""
    if first.alerts and second.alerts:
        ours, theirs = set(first.alerts.split()), set(second.alerts.split())
        return not any({_AGAIN.sub("", each) for each in a} & b or a & b for a, b in ((ours, theirs), (theirs, ours)))
    return first.title != second.title and _has_own_subject(first, second) and _has_own_subject(second, first)


def _has_own_subject(sketch: Sketch, other: Sketch) -> bool:
    """Whether its text uses a word of its title that the other's text lacks."""
    whole = words(sketch.title)
    titled = {each.lower() for word in whole for each in (word, *humps(word)) if not _MINOR.issuperset(stems(each))}
    titled |= {word for word in whole if word.isdecimal()} | {"".join(whole).lower()}
    return any(f" {word} " in sketch.said and f" {word} " not in other.said for word in titled)
