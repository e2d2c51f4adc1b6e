"""How a button or a command names a section, and the menu from which a person picks one."""

from collections import Counter
from collections.abc import Sequence

from app.chat.layout import OPTION_CHARS, width
from app.feature import Words
from app.review import cards
from skills_store.markdown.outline import PATH_MARK, Outline, Section

_KEY_CHARS = 50  # an option's value holds 150, with a channel and a name
NUMBERED = "~"  # before a section's number, where it has no anchor that will do


def name_and_section(words: Words) -> tuple[str, str]:
    """The two parts of a command's `NAME SECTION` or `NAME#anchor`."""
    name, _, anchor = words[0].partition("#")
    return (name, " ".join([anchor, *words[1:]]).strip()) if name else (words[0], "")


def keys_of(outline: Outline) -> list[str]:
    """For each section, a short word by which `section_of` finds it again."""
    keys, taken = [], set[str]()
    for each in outline.sections:
        fits = 0 < width(each.anchor) <= _KEY_CHARS and each.anchor.isprintable() and "%" not in each.anchor
        is_own = fits and each.anchor.casefold() not in taken and not each.anchor.startswith(NUMBERED)
        keys.append(each.anchor if is_own else f"{NUMBERED}{each.number}")
        taken.update(map(str.casefold, each.anchors))
    return keys


def section_of(outline: Outline, wanted: str) -> Section | None:
    """The section with this key, anchor or heading."""
    if wanted.startswith(NUMBERED):
        return next((each for each in outline.sections if wanted == f"{NUMBERED}{each.number}"), None)
    return outline.find(wanted) if wanted else None


def worth_opening(outline: Outline) -> list[Section]:
    """The sections that are worth naming, and those that hold only links."""
    named = {each.number for each in outline.listed}
    return [each for each in outline.sections[1:] if each.parts or each.number in named]


def no_such_section(name: str, wanted: str) -> str:
    if wanted.startswith(NUMBERED):
        return f"{name} no longer has that section."
    return f"{name} has no section “{cards.shortened(wanted, 100)}”."


def labels_of(sections: Sequence[Section]) -> list[str]:
    """For each section its heading, after as much of its path as tells it from the others."""
    ends = Counter(each.path[at:] for each in sections for at in range(len(each.path)))
    seen: Counter[str] = Counter()
    labels = []
    for each in sections:
        unique = (each.path[at:] for at in reversed(range(len(each.path))) if ends[each.path[at:]] == 1)
        label = _fitted(next(unique, each.path), OPTION_CHARS - len(" (9999)"))
        seen[label] += 1
        labels.append(f"{label} ({seen[label]})" if seen[label] > 1 else label)
    return labels


def _fitted(path: tuple[str, ...], room: int) -> str:
    """The path with its longest headings cut."""
    most = room
    while width(label := PATH_MARK.join(cards.shortened(each, most) for each in path)) > room:
        most -= 1
    return label or "(no heading)"
