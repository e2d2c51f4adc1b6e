"""A page as its sections, and each section as its parts. `reading.py` makes it, and all that shows a page asks it."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal
from urllib.parse import unquote

PATH_MARK = " › "  # between the headings of a path
_SHORT_OPENING = 400  # characters
_LABEL = re.compile(r"\[([^\[\]]{1,100})\](?![(:])")

Kind = Literal["prose", "callout", "item", "code", "table", "links"]


@dataclass(frozen=True, slots=True)
class Part:
    """What one can point at: a paragraph, a list item or a table, with the code and lists that it introduces."""

    kind: Kind  # of its first block
    text: str  # Markdown, as written but for its comments
    step: int | None = None  # its number, if it is a numbered step


@dataclass(frozen=True, slots=True)
class Section:
    """A heading and the text up to the next one. The offsets are in the page as it is stored."""

    number: int  # its place in the page. The opening is 0
    level: int  # 0 for the opening
    path: tuple[str, ...]  # its heading, after those that it is under, without the page's title
    anchors: tuple[str, ...]  # a link of ours uses the first
    parts: tuple[Part, ...]
    start: int
    stop: int  # where the next heading starts
    step: int | None = None  # its number, if the heading is a numbered step

    @property
    def heading(self) -> str:
        return self.path[-1] if self.path else ""

    @property
    def anchor(self) -> str:
        return self.anchors[0] if self.anchors else ""

    @property
    def label(self) -> str:
        return PATH_MARK.join(self.path)

    @property
    def content(self) -> list[Part]:
        """The parts that can be a step, an answer or a description."""
        return [part for part in self.parts if part.kind != "links"]


@dataclass(frozen=True, slots=True)
class Step:
    section: Section
    number: int
    text: str


@dataclass(frozen=True, slots=True)
class Outline:
    title: str
    sections: tuple[Section, ...]  # the first is the opening: all before the first heading that is not the title
    definitions: Mapping[str, str]  # the line of each `[label]: address`, by its label in lower case

    @property
    def opening(self) -> Section:
        return self.sections[0]

    @property
    def listed(self) -> list[Section]:
        """The sections that are worth naming: those with content, of their own or below them."""
        paths = {each.path[:depth] for each in self.sections if each.content for depth in range(len(each.path) + 1)}
        return [each for each in self.sections[1:] if each.path in paths]

    def find(self, wanted: str) -> Section | None:
        """The section with this anchor, else with this heading or end of a path, however it is spelled."""
        anchor, spelled = unquote(wanted.strip()).removeprefix("#").casefold(), _squashed(unquote(wanted))
        exact = (each for each in self.sections if anchor in map(str.casefold, each.anchors))
        alike = (each for each in self.sections if spelled and spelled in _spellings(each, self.title))
        return next(exact, None) or next(alike, None)

    def within(self, section: Section) -> list[Section]:
        """The section and those below it. For the opening, that is the whole page."""
        later = range(section.number + 1, len(self.sections))
        end = next((at for at in later if self.sections[at].level <= section.level), len(self.sections))
        return list(self.sections[section.number : end])

    def steps(self, section: Section) -> list[Step]:
        """The numbered steps in the section and below it. A step that is a heading keeps all that is under it."""
        steps, taken = [], 0
        for each in self.within(section):
            if each.number < taken:
                continue
            if each.step is not None and each is not section:
                below = self.within(each)
                text = f"**{each.heading}**\n\n{self.markdown(below, first=False)}"
                steps.append(Step(each, each.step, text.strip()))
                taken = below[-1].number + 1
            else:
                steps += [Step(each, part.step, part.text) for part in each.parts if part.step is not None]
        return steps

    @property
    def preface(self) -> list[Part]:
        """What must be read before any section: the opening's callouts, and its prose too if that is short.

        Only its words tell a plain warning from an introduction, so a short opening is never left out.
        """
        prose = [part for part in self.opening.parts if part.kind in ("prose", "callout")]
        if sum(len(part.text) for part in prose) > _SHORT_OPENING:
            prose = [part for part in prose if part.kind == "callout"]
        first = self.sections[1:2] if not self.opening.anchors else ()  # it may be the title, among others of its level
        return prose + [part for each in first if each.level == 1 for part in each.parts if part.kind == "callout"]

    def markdown(self, sections: Iterable[Section], *, first: bool = True) -> str:
        """The sections as one text, without comments or tables of contents. `first` keeps the first one's heading."""
        sections, texts = list(sections), []
        for at, each in enumerate(sections):
            has_below = at + 1 < len(sections) and sections[at + 1].level > each.level
            if each.level and (at or first) and (each.parts or has_below or each.step is not None):
                texts.append(f"{'#' * each.level} {each.heading}")
            texts.append(joined(each.parts))
        return self.with_definitions("\n\n".join(filter(None, texts)))

    def with_definitions(self, text: str) -> str:
        """A piece of the page, with the addresses that the page defines elsewhere for its links."""
        used = dict.fromkeys(self.definitions.get(label.casefold()) for label in _LABEL.findall(text))
        return "\n\n".join([text, *filter(None, ["\n".join(line for line in used if line and line not in text)])])


def joined(parts: Iterable[Part]) -> str:
    """The parts as one text, in which a list of short items stays tight."""
    pieces: list[str] = []
    before: Part | None = None
    for part in parts:
        is_tight = before and before.kind == part.kind == "item" and "\n\n" not in before.text
        pieces += ["\n" if is_tight else "\n\n", part.text]
        before = part
    return "".join(pieces[1:])


def _spellings(section: Section, title: str) -> set[str]:
    path = (title, *section.path)
    return {_squashed(each) for each in (*section.anchors, *("".join(path[at:]) for at in range(len(path))))}


def _squashed(text: str) -> str:
    return "".join(filter(str.isalnum, text)).casefold()
