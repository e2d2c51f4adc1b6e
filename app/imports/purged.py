"""Which files a purge keeps out, for import and sync alike, wherever they have been moved or cloned to since."""

import os
from collections.abc import Collection, Sequence
from contextlib import suppress

from app.skills.purges import Mark
from skills_store.imports.candidates import Candidate
from skills_store.problems import UnusableError
from state.records.purges import Purge
from state.records.tracking import path_in

_ALIKE = 0.5


def kept_out(
    files: Sequence[Candidate], purges: Sequence[Purge], others: Collection[str], followed: Collection[str] = ()
) -> dict[str, Purge]:
    """The purge that keeps each file out, by origin. `others` are the live skills that came from files.

    `followed` are the purged ones whose file is known to be elsewhere, so that none of these is guessed to be it.
    """
    marks = {each.origin: mark_of(each) for each in files} if purges else {}
    found: dict[str, Purge] = {}
    for purge in purges:
        olds = Mark.all_of(purge)
        digests = {old.digest for old in olds}
        likeness = {origin: max(map(mark.likeness, olds), default=0) for origin, mark in marks.items()}
        sure = [it for it in files if marks[it.origin].digest in digests or _is_in_its_place(it, purge)]
        if {*purge.names}.isdisjoint(followed) and not any(likeness[it.origin] >= _ALIKE for it in sure):
            sure += _guess(files, purge, others, likeness, by_name=not sure)
        found |= {each.origin: purge for each in sure}
    return found


def check_supporting(purges: Sequence[Purge], file: Candidate) -> None:
    """Raises `UnusableError` for a purged runbook's file, which is a supporting file once its folder has a skill."""
    if purge := next((each for each in purges if _is_in_its_place(file, each)), None):
        why = f"This was the file of {purge.names[0]}, which was purged. Mend it, and give it another name."
        raise UnusableError("purged", why)


def is_named(file: Candidate, name: str, purges: Sequence[Purge], asked: Collection[str]) -> bool:
    """Whether the operator means this purged skill: by any name that it had, or by the one that its file asks for."""
    its = {name, *(each for purge in purges if name in purge.names for each in purge.names)}
    anothers = {each for purge in purges for each in purge.names}
    return any(each in its or (each not in anothers and each in file.spellings) for each in asked)


def why_kept_out(name: str) -> str:
    return f"{name} was purged, so its file stays out. Once that is mended, add --overwrite {name}."


def mark_of(file: Candidate) -> Mark:
    with suppress(UnusableError):  # it is reported when its turn comes
        return Mark.of(file.source())
    return Mark(None, frozenset())


def _guess(
    files: Sequence[Candidate], purge: Purge, others: Collection[str], likeness: dict[str, float], *, by_name: bool
) -> list[Candidate]:
    """The file that is most like it, or else those that would have its name, if its own file is gone."""
    # A folder goes in front of a name only if that is taken, so the longest name that fits is the file's own.
    known = {*others, *purge.names}
    own = {it.origin: [name for name in it.possible_names() if name in known][-1:] for it in files}
    free = [it for it in files if all(name in purge.names for name in own[it.origin])]
    if (best := max((likeness[it.origin] for it in free), default=0)) >= _ALIKE:
        return [it for it in free if likeness[it.origin] == best]
    is_gone = purge.origins is None or (purge.origins and not any(map(os.path.isfile, purge.origins)))
    return [it for it in free if own[it.origin]] if by_name and is_gone else []


def _is_in_its_place(file: Candidate, purge: Purge) -> bool:
    """Whether the file is where the purged one was. A path in git is also the end of its path in any checkout."""
    here = path_in(file.origin)
    return any(
        origin == file.origin
        or (here and origin.endswith(f"/{here}") and path_in(origin) in (None, here))
        or (not here and (there := path_in(origin)) and file.origin.endswith(f"/{there}"))
        for origin in purge.origins or ()
    )
