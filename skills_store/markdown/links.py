"""Links from one runbook to another, as Markdown, Hugo and wikis write them, and the skill that each leads to."""

import posixpath
import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice, takewhile
from typing import Literal
from unicodedata import normalize
from urllib.parse import unquote

from skills_store.markdown.fences import fence_offsets
from skills_store.names import name_from_title, spellings_of_name, spellings_of_title

MOST_LINKS = 500  # in one text

_LINK = re.compile(
    r"""
      `[^`\n]{1,500}+`
    | !?\[\[(?P<wiki>[^\s\[\]|:][^\[\]|\n]{0,200}+)(?:\|(?P<alias>[^\[\]\n]{0,200}+))?\]\](?!\()
    | (?:\[(?P<ref_label>[^\[\]\n]{0,300}+)\]\()?
      \{\{[<%]\ *+(?:rel)?ref\ ++(?:path=)?["'`]?(?P<ref>[^"'`\n>%]{1,300}+)["'`]?\ *+[>%]\}\}
      (?(ref_label)(?:\#[^\s)]{0,200}+)?\))
    | !?\[(?P<label>(?:\\.|[^\[\]\n]|\n(?!\s*\n)|\[[^\[\]\n]{0,40}+\](?!\()){0,300}+)\]
      \((?P<target><[^<>\n]{1,400}+>|(?:[^\s()]|\([^\s()]{0,80}+\)){1,600}+)(?:\ ++["'][^\n)]{0,200}+)?\)
    | ^\ {0,3}\[(?P<defined>[^\[\]\n^]{1,100}+)\]:\ *+(?P<address><[^<>\n]{1,400}+>|\S{1,600}+)(?=\ *+(?:["'(]|\r?$))
    """,
    re.VERBOSE | re.MULTILINE,
)
_HINT = re.compile(r"\](?:\(|: ?)(?! ?https?:|#)|\[\[|\{\{[<%]")
_ELSEWHERE = re.compile(r"[a-zA-Z][\w+.-]*:|//|\{[{%]|\$|www\.")
# Wikis write their macros as they do links: `[[_TOC_]]`, `[[_TOSP_]]`, `[[toc]]`, `[[!toc]]`, `[[TOC(depth=2)]]`.
_MACRO = re.compile(r"(\\?[_*])+[A-Za-z]+(\\?[_*])+|[!>].*|(?i:toc|tableofcontents)(?:\(.*\))?")
SOURCE_ENDING = re.compile(r"\.(?:md|markdown|mdx|rst)(?:\.erb)?$", re.IGNORECASE)
_PAGE = re.compile(r"(?:\.(?:md|markdown|mdx|rst|html?)){1,2}(?:\.erb)?$", re.IGNORECASE)
_OTHER_FILE = re.compile(r"\.[a-z][a-z0-9]{0,4}$", re.IGNORECASE)
_MEDIA = re.compile(r"\.(?:png|jpe?g|gif|svg|webp|pdf|mp[34]|canvas|excalidraw|zip|csv|xlsx?|docx?)$", re.IGNORECASE)
_INDEXES = ("index", "_index", "readme", "skill")
_AMBIGUOUS = ("",)  # no file's page

Page = tuple[str, ...]  # a path with no ending, in lower case; an index stands for its folder


@dataclass(frozen=True, slots=True)
class PageLink:
    target: str  # as written
    label: str
    kind: Literal["path", "name"]  # Hugo's and a wiki's may give only the end of a path
    start: int
    end: int

    @property
    def path(self) -> str:
        return unquote(re.split("#" if self.kind == "name" else "[#?]", self.target)[0]).strip().rstrip("\\")

    @property
    def is_page(self) -> bool:
        path = self.path.rstrip("/")
        return bool(_PAGE.search(path)) or not (_MEDIA if self.kind == "name" else _OTHER_FILE).search(path)


@dataclass(frozen=True, slots=True)
class SourceMatch:
    """The source file whose path ends as an address does."""

    name: str | None = None  # of its skill. None if that is gone, or if the address may as well be another file
    shared: int = 0  # how many parts the two paths have in common
    alike: tuple[str, ...] = ()  # every skill whose file has the same name


def links_in(text: str) -> list[PageLink]:
    """The text's links outside code, but for pictures, addresses on the web and places within the same text."""
    return list(islice(_links(text), MOST_LINKS)) if may_have_links(text) else []


def may_have_links(text: str) -> bool:
    return _HINT.search(text) is not None


def _paragraphs(text: str) -> Iterator[tuple[int, int]]:
    """The spans of the paragraphs that may have a link. The full pattern is ten times slower than the hint."""
    stop = 0
    while hint := _HINT.search(text, stop):
        start, stop = max(text.rfind("\n\n", stop, hint.start()), stop), text.find("\n\n", hint.end())
        stop = len(text) if stop < 0 else stop
        yield start, stop


def _links(text: str) -> Iterator[PageLink]:
    fences = fence_offsets(text)
    for found in (each for span in _paragraphs(text) for each in _LINK.finditer(text, *span)):
        target = (found["wiki"] or found["ref"] or found["target"] or found["address"] or "").strip("<> ")
        label = found["alias"] or found["ref_label"] or found["label"] or found["defined"] or found["wiki"] or ""
        link = PageLink(target, label, "name" if found["wiki"] or found["ref"] else "path", *found.span())
        is_picture = found[0].startswith("!") and not (found["wiki"] and link.is_page)
        is_local = link.path and (found["wiki"] or not _ELSEWHERE.match(target))
        is_remark = found["address"] and not re.search(r"[./]\w", target)  # `[Note]: important`
        is_macro = found["wiki"] and _MACRO.fullmatch(found["wiki"].strip())
        if is_local and not (is_picture or is_remark or is_macro or bisect(fences, found.start()) % 2):
            yield link


class Pages:
    """The files that skills came from. A skill that is gone keeps its file, so that no namesake is taken for it."""

    def __init__(self, origins: Iterable[tuple[str, str | None]], renamed: Mapping[str, str] | None = None) -> None:
        """Each origin with its skill's name, oldest first. `renamed` has the skill that each old name stands for."""
        self.renamed = renamed or {}
        self._names: dict[Page, str | None] = {}
        self._files: dict[tuple[Page, str], str | None] = {}  # `a.md` and `a/README.md` are the same page
        self._origins: defaultdict[str, list[str]] = defaultdict(list)
        for origin, name in origins:
            self._names[page_of(origin)] = self._files[page_of(origin), _index_of(origin)] = name
            if name:
                self._origins[name].insert(0, origin)
        self._folder_ends = {page[:depth][-1:] for page in self._names for depth in range(len(page))}
        self._folder_names = {_loose(end[0]) for end in self._folder_ends if end}
        self._by_end: defaultdict[str, list[Page]] = defaultdict(list)
        for page in filter(None, self._names):
            self._by_end[_loose(page[-1])].append(page)

    def resolve(self, link: PageLink, source: str, skills: Container[str]) -> str | None:
        """The name of the skill that a link in the skill `source` leads to."""
        if not link.is_page:
            return None
        origins = self._origins.get(source, [])
        if (page := self._meant(link, origins)) is not None:
            return name if (name := self._name(page, link.path)) and name in skills else None
        # By its name, if either skill was written in Slack or is another channel's.
        last = last_word(link.path)
        ways = (spellings_of_name, spellings_of_title) if last.strip(".") else ()
        names = [name for spell in ways for name in spell(last)]
        names += [self.renamed[name] for name in names if name in self.renamed]
        by_name = link.kind == "name" or not origins
        if link.kind == "path" and re.match(r"(?:\./)?\w[^/]*/(?!$|(?i:skill\.md))", link.path):
            return None  # into a folder of its own
        return next((name for name in names if name in skills and (by_name or name not in self._origins)), None)

    def resolve_all(self, text: str, source: str, skills: Container[str]) -> dict[str, str]:
        """The other skills that the text links to, by each link's target as it is written."""
        found = {link.target: self.resolve(link, source, skills) for link in links_in(text)}
        return {target: name for target, name in found.items() if name and name != source}

    def ending_like(self, path: str) -> SourceMatch:
        """The file that a site or a repository serves at this path, whatever it puts in front."""
        named = tuple(part for part in page_of(path) if part != "..")
        alike = self._by_end.get(_loose(named[-1]), []) if named else self._tops()
        longest = max((_shared_end(page, named) for page in alike), default=0)
        best = [page for page in alike if _shared_end(page, named) == longest and not self._is_elsewhere(page, path)]
        live = sorted((page for page in best if self._name(page, path)), key=len)
        name = self._name(live[0], path) if live else None
        for page in live[1:]:  # `/a.html` is `a.md` before it is `old/a.md`
            is_below = len(page) > len(live[0]) and page[: len(live[0]) - 1] == live[0][:-1]
            name = name if is_below or self._name(page, path) == name else None
        files = (self._files.get((page, index)) for page in alike for index in ("", *_INDEXES))
        return SourceMatch(name, longest if best else 0, tuple(filter(None, files)))

    def _tops(self) -> list[Page]:
        """The indexes of the outermost folder."""
        indexes = [page for page, index in self._files if index and index != "skill"]
        top = min(indexes, key=len, default=())
        return [top] if top and all(page[: len(top)] == top for page in self._names if page[:2] == top[:2]) else []

    def _is_elsewhere(self, page: Page, path: str) -> bool:
        """Whether the path has a folder of the sources where the page has another, and not just a site's prefix."""
        named = page_of(path)
        shared = _shared_end(page, named)
        theirs, ours = ([_loose(part) for part in each[: len(each) - shared]] for each in (named, page))
        if not theirs or theirs[-1] in ours:
            return False
        is_beside = len(theirs) > 1 and theirs[-2:-1] == ours[-2:-1]
        is_telling = "-" in name_from_title(last_word(path)) and not SOURCE_ENDING.search(path)
        return theirs[-1] in self._folder_names or (is_beside and not is_telling)

    def _name(self, page: Page, path: str) -> str | None:
        kinds = _INDEXES if path.endswith("/") else (_index_of(path),)
        return next((self._files[page, it] for it in kinds if (page, it) in self._files), self._names.get(page))

    def _meant(self, link: PageLink, origins: list[str]) -> Page | None:
        """The page that the link most likely means, or None."""
        path = link.path
        rooted = path.startswith("/")
        # A site serves `a/b.md` as `a/b/`, so its authors also write links from there.
        starts = [] if rooted else [each for origin in origins for each in (posixpath.dirname(origin), origin)]
        wanted: list[Page] = []
        for start in starts:
            wanted.append(page := page_of(posixpath.join(start, path)))
            if page in self._names:
                return page
        named = tuple(part for part in page_of(path) if part != "..")
        alike = self._by_end.get(_loose(named[-1]), []) if named else []
        if rooted or link.kind == "name" or not origins:
            found = [page for page in alike if _shared_end(page, named) >= len(named)]
        else:  # from another checkout of the same tree
            found = [page for page in alike if _shared_end(page, wanted[0]) > len(named)]
        # The link's folder is gone, so the files were rearranged. One word, such as `failover`, says too little.
        leaves = rooted or path.startswith("..")
        if alike and leaves and not found and named[-2:-1] not in self._folder_ends:
            found = alike if "-" in name_from_title(posixpath.basename(_PAGE.sub("", path.rstrip("/")))) else []
        here = page_of(origins[0]) if origins else ()
        nearness = {page: _shared_end(page[::-1], here[::-1]) for page in found}
        most = max(nearness.values(), default=0)
        nearest = [page for page in found if nearness[page] == most]
        return _AMBIGUOUS if len({self._names[page] for page in nearest}) > 1 else next(iter(nearest), None)


def with_skill_names(text: str, skills: Mapping[str, str]) -> str:
    """The text with a skill's name in place of each link in `skills`, which is dead in chat."""
    pieces, done = [], 0
    for link in links_in(text) if skills else ():
        if name := skills.get(link.target):
            pieces += [text[done : link.start], f"{link.label} (`{name}`)" if link.label else f"`{name}`"]
            done = link.end
    return "".join([*pieces, text[done:]])


def links_for_a_model(skills: Mapping[str, str]) -> str:
    rows = "".join(f"\n- {target}: {name}" for target, name in skills.items())
    return f"Its links lead to these skills, which skill_read reads:{rows}" if skills else ""


def last_word(path: str) -> str:
    """The name of the page at a path, as it is written there."""
    parts = _PAGE.sub("", path.rstrip("/")).split("/")
    return "".join(parts[-2:-1]) if _index_of(path) else parts[-1]


def page_of(path: str) -> Page:
    cleaned = _PAGE.sub("", posixpath.normpath(normalize("NFC", path).casefold()))
    parts = tuple(part for part in cleaned.split("/") if part not in ("", "."))
    return parts[:-1] if _index_of(cleaned) else parts


def _index_of(path: str) -> str:
    """The file's name if it stands for its folder, else nothing."""
    last = _PAGE.sub("", posixpath.basename(path.rstrip("/"))).casefold()
    return last if last in _INDEXES else ""


def _loose(part: str) -> str:
    return re.sub(r"[\s_-]", "", part)


def _shared_end(first: Page, second: Page) -> int:
    return sum(takewhile(bool, (_loose(a) == _loose(b) for a, b in zip(first[::-1], second[::-1], strict=False))))
