"""Which skill an imported file already is, when its tree may have been cloned, moved or rearranged since.

It is that skill if its text is the same, or it has the same place in a copy of the tree, or the old file is gone and
half the lines match. In doubt, `--replace` skips the file and says how to settle it.
"""

import os
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import PurePath

from skills_store.format.document import decode
from skills_store.format.header import read_header
from skills_store.format.sameness import normalized
from skills_store.imports.candidates import Candidate
from skills_store.problems import UnusableError


@dataclass(frozen=True, slots=True)
class ImportedText:
    """A file's body, and where the file was."""

    parts: tuple[str, ...]
    body: str
    lines: frozenset[str]

    @classmethod
    def of(cls, origin: str, raw: bytes) -> "ImportedText":
        body = read_header(decode(normalized(raw))).body
        return cls(PurePath(origin).parts, body.strip(), frozenset(filter(None, map(str.strip, body.splitlines()))))

    def is_like(self, other: "ImportedText") -> bool:
        return 2 * len(self.lines & other.lines) >= max(len(self.lines), len(other.lines), 1)


@dataclass(slots=True)
class Pairing:
    """The skill that each file is, by the file's origin."""

    names: dict[str, str]
    doubts: dict[str, str] = field(default_factory=dict)  # a skill that it may or may not be the new text of


def pair(
    candidates: Sequence[Candidate],
    known: Mapping[str, str],
    earlier: Mapping[str, ImportedText],
    *,
    replace: bool,
    overwrite: Collection[str],
) -> Pairing:
    """Pairs the files with skills. `known` has those that are paired already, and `earlier` the other skills' files."""
    pairing, taken = Pairing(dict(known)), set(known.values())
    pairs = sorted(_pairs(candidates, known, earlier), key=lambda each: -_shared_tail(each[1], earlier[each[2]]))
    if not pairs:
        return pairing

    def claim(candidate: Candidate, name: str) -> None:
        if candidate.origin not in pairing.names and name not in taken:
            pairing.names[candidate.origin] = name
            taken.add(name)

    for candidate, ours, name in pairs:
        if ours.body and ours.body == earlier[name].body:
            claim(candidate, name)
    mostly_known = 2 * len(pairing.names) >= len(candidates)  # so this is a copy of a tree that was imported
    root = len(PurePath(os.path.commonpath([PurePath(each.origin).parent for each in candidates])).parts)
    for candidate, ours, name in pairs:
        if candidate.origin in pairing.names or name in taken:
            continue
        theirs, named = earlier[name], name in candidate.possible_names()
        tail, depth = _shared_tail(ours, theirs), len(ours.parts) - root
        if _is_still_there(theirs, ours):
            same = tail >= depth and mostly_known
        else:
            same = ours.is_like(theirs) or (named and (replace or (mostly_known and tail >= depth)))
        if same or (named and name in overwrite):
            claim(candidate, name)
        elif replace and named and tail >= depth:
            pairing.doubts.setdefault(candidate.origin, name)
    doubts = pairing.doubts.items()
    pairing.doubts = {origin: name for origin, name in doubts if origin not in pairing.names and name not in taken}
    return pairing


def _pairs(
    candidates: Sequence[Candidate], known: Mapping[str, str], earlier: Mapping[str, ImportedText]
) -> Iterator[tuple[Candidate, ImportedText, str]]:
    """Each new file, with each skill that has its name or had its file's name, whatever folder went in front."""
    by_ending = defaultdict(list)
    for name, text in earlier.items():
        words = name.split("-")
        for at in range(1, len(words)):
            by_ending["-".join(words[at:]), text.parts[-1]].append(name)
    for candidate in (each for each in candidates if each.origin not in known):
        prefixed = [name for own in candidate.spellings for name in by_ending.get((own, candidate.path.name), [])]
        if names := dict.fromkeys([*(name for name in candidate.possible_names() if name in earlier), *prefixed]):
            try:
                ours = ImportedText.of(candidate.origin, candidate.read())
            except UnusableError:  # it is reported when its turn comes
                continue
            yield from ((candidate, ours, name) for name in names)


def _shared_tail(ours: ImportedText, theirs: ImportedText) -> int:
    return sum(takewhile(bool, map(str.__eq__, reversed(ours.parts), reversed(theirs.parts))))


def _is_still_there(theirs: ImportedText, ours: ImportedText) -> bool:
    """Whether the old file is where it was, or in its own folder beside ours, as in a new clone."""
    differs = -1 - _shared_tail(ours, theirs)
    beside = (*ours.parts[:differs], *theirs.parts[differs:])
    return any(os.path.isfile(os.path.join(*parts)) for parts in (theirs.parts, beside))
