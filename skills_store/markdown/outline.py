"""A page as its sections, and each section as its parts. `reading.py` makes it, and all that shows a page asks it."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate, pairwise, takewhile
from typing import Literal
from urllib.parse import unquote

PATH_MARK = " › "  # between the headings of a path
_SHORT_OPENING = 600  # characters
_SHORT_PART = 240
_LABEL = re.compile(r"\[([^\[\]]{1,200})\](?!\()")
_STRESS = re.compile(r"\*\*(?:[a-z]|\w+ \w+ \w)[^*\n]*+\*\*|\b[A-Z]{2,} [A-Z]{3,}\b|\w!(?:\s|$)|\n[A-Z]\w+[:!] ")
_CODE = re.compile(r"```|~~~|\n(?:    |\t)")

Kind = Literal["prose", "callout", "item", "code", "table", "links"]
_PROSE: tuple[Kind, ...] = ("prose", "callout", "item")


@dataclass(frozen=True, slots=True)
class Part:
    """What one can point at: a paragraph, a list item or a table, with the code and lists that it introduces."""

    kind: Kind  # of its first block
    text: str  # Markdown, as written but for its comments and a site's markup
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
    written: str = ""  # its heading in Markdown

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
    def bold(self) -> str:
        """Its heading as a line in bold. The opening has none."""
        return self.written if "**" in self.written or not self.written else f"**{self.written}**"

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
        """The sections that are worth naming: steps, and those with content or bare headings in or below them."""
        listed: list[Section] = []
        below = 0  # the level of the next heading that is listed or bare
        for each in reversed(self.sections[1:]):
            is_listed = below > each.level or bool(each.content) or each.step is not None
            listed += [each] * is_listed
            below = each.level if is_listed or not each.parts else below
        return listed[::-1]

    def find(self, wanted: str) -> Section | None:
        """The section with this anchor, heading or end of a path. One that is spelled just so comes first."""
        wanted = wanted.strip()
        anchor = unquote(wanted).removeprefix("#").removeprefix("user-content-")
        heading = wanted.lstrip("#").strip()
        level = len(wanted) - len(wanted.lstrip("#")) if wanted.lstrip("#").startswith(" ") else None
        folded, squashed = cache(str.casefold), cache(_squashed)
        loose = squashed(unquote(heading))
        ways: list[Callable[[Section], bool]] = [
            lambda each: anchor in each.anchors,
            lambda each: heading in (each.heading, each.written) and level == each.level,
            lambda each: heading in (each.heading, each.written) and len(each.path) == 1,
            lambda each: _ends(heading, (self.title, *each.path), PATH_MARK) or heading == each.written,
            lambda each: folded(anchor) in map(folded, each.anchors),
            lambda each: _ends(loose, [*map(squashed, (self.title, *each.path))], ""),
            lambda each: bool(loose) and loose in map(squashed, each.anchors),
        ]
        return next((each for way in ways for each in self.sections if heading and way(each)), None)

    def within(self, section: Section) -> list[Section]:
        """The section and those below it. For the opening, that is the whole page."""
        later = range(section.number + 1, len(self.sections))
        end = next((at for at in later if self.sections[at].level <= section.level), len(self.sections))
        return list(self.sections[section.number : end])

    def upwards(self, section: Section) -> list[Section]:
        """The section, and each that it is under. The last is the opening."""
        found = [section]
        for each in reversed(self.sections[: section.number]):
            if each.level < found[-1].level:
                found.append(each)
        return found

    def steps(self, section: Section) -> list[Step]:
        """The numbered steps in the section and below it. A step that is a heading keeps all that is under it."""
        steps, taken = [], 0
        for each in self.within(section):
            if each.number < taken:
                continue
            if each.step is not None and each.number != section.number:
                below = self.within(each)
                text = f"{each.bold}\n\n{_text(below, first=False)}"
                steps.append(Step(each, each.step, text.strip()))
                taken = below[-1].number + 1
            else:
                steps += [Step(each, part.step, part.text) for part in each.parts if part.step is not None]
        return steps

    @property
    def preface(self) -> list[Part]:
        """What must be read before any section: a short opening whole, and of a long one what stands out.

        Only its words tell a plain warning from an introduction, so its shortest paragraphs stay too.
        """
        parts = [*self.opening.parts, *self._under_first()]
        if len(self.sections) == 1:  # with no heading to end it, the opening ends where the steps begin
            parts = list(takewhile(lambda part: part.step is None, parts))
        parts = [part for part in parts if part.kind in _PROSE and part.step is None]
        if sum(len(part.text) for part in parts) > _SHORT_OPENING:
            remarks = sorted(filter(_is_remark, parts), key=lambda part: len(part.text))
            sizes = accumulate(len(part.text) for part in remarks)
            fitting = {part for part, size in zip(remarks, sizes, strict=True) if size <= _SHORT_OPENING}
            parts = [part for part in parts if part in fitting or _stands_out(part)]
        return parts + self._banners()

    def _under_first(self) -> list[Part]:
        """What cannot be steps under the first of several top headings, which may be the title or the first problem."""
        if self.opening.anchors or len(self.sections) < 2 or (first := self.sections[1]).level > 1 or first.step:
            return []
        is_introduction = not self.title and all(each.kind != "item" and "`" not in each.text for each in first.parts)
        return [part for part in first.parts if is_introduction or part.kind == "callout"]

    def _banners(self) -> list[Part]:
        """The headings that come before the first section with nothing under them, and say more than a name."""
        banners = []
        for each, after in pairwise(self.sections[1:]):
            if each.parts or each.step is not None or after.level > each.level:
                break
            if each.heading.count(" ") > 1 or each.heading.isupper() or "!" in each.heading:
                banners.append(Part("callout", each.bold))
        return banners

    def markdown(self, sections: Iterable[Section], *, first: bool = True) -> str:
        """The sections as one text, without comments or tables of contents. `first` keeps the first one's heading."""
        return self.with_definitions(_text(sections, first=first))

    def with_definitions(self, text: str) -> str:
        """A piece of the page, with the addresses that the page defines elsewhere for its links."""
        if not self.definitions:
            return text
        used = dict.fromkeys(self.definitions.get(" ".join(label.casefold().split())) for label in _LABEL.findall(text))
        there = {line.strip() for line in text.split("\n")}
        missing = "\n".join(line for line in used if line and line not in there)
        return f"{text}\n\n{missing}" if missing else text


def joined(parts: Iterable[Part]) -> str:
    """The parts as one text, in which a list of short items stays tight."""
    pieces: list[str] = []
    before: Part | None = None
    for part in parts:
        is_tight = before and before.kind == part.kind == "item" and "\n\n" not in before.text
        pieces += ["\n" if is_tight else "\n\n", part.text]
        before = part
    return "".join(pieces[1:])


def _text(sections: Iterable[Section], *, first: bool) -> str:
    texts = []
    for at, each in enumerate(sections):
        if each.level and (at or first):
            texts.append(f"{'#' * each.level} {each.written}")
        texts.append(joined(each.parts))
    return "\n\n".join(filter(None, texts))


def _stands_out(part: Part) -> bool:
    return part.kind == "callout" or _STRESS.search(_CODE.split(part.text, 1)[0]) is not None


def _is_remark(part: Part) -> bool:
    """Whether it is a short paragraph that introduces nothing."""
    is_whole = part.kind == "prose" and not _CODE.search(part.text) and not part.text.endswith(":")
    return is_whole and len(part.text) <= _SHORT_PART


def _ends(wanted: str, path: Sequence[str], mark: str) -> bool:
    """Whether it is the path's last heading, alone or after those above it."""
    is_possible = bool(path[-1]) and wanted.endswith(path[-1])
    return is_possible and any(wanted == mark.join(path[at:]) for at in range(len(path)))


def _squashed(text: str) -> str:
    return "".join(filter(str.isalnum, text)).casefold()
