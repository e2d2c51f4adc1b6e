"""The links in an alert or a message, and the skills whose source files they lead to."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, unquote

from skills_store.markdown.links import SOURCE_ENDING, Pages, last_word, page_of
from skills_store.names import name_from_title
from skills_store.search.words import humps, words

MOST_LINKS = 32  # at each end of a text

# How sure a link is, on the scale of `index/names.py`, where an alert that is a skill's name has 42.
CHOSEN = 100  # it is called the runbook
BY_OLD_NAME = 54
SURE = 44
LIKELY = 15  # one name in common, as a page that a probe watches may have too

URL = re.compile(r"https?://([^\s<>|\"'`)\]]{4,500})")
_LINK = re.compile(rf"{URL.pattern}|(?<![^\s(<\"'`=])(?P<relative>[\w.%~-]{{0,200}}+[/.][\w./%~#-]{{1,300}}+)")
_RUNBOOK = re.compile(r"(?:run|play)[ _-]?book[^\n/]{0,24}$", re.IGNORECASE)
_RUNBOOK_LABEL = re.compile(
    r"(?:run|play)[ _-]?book(?:[ _-]?\w{1,4})?[*`\"']{0,2} ?[:=(][\s*`\"']{0,4}$", re.IGNORECASE
)
_RUNBOOK_AFTER = re.compile(r"(?:\|| \()[^\n>]{0,12}runbook", re.IGNORECASE)
_HTML = re.compile(r"\.html?$", re.IGNORECASE)
_TOP_OF_REPOSITORY = re.compile(r"^.*/(?:blob|tree|raw)/[^/]+(?=/?$|/readme\.\w+$)", re.IGNORECASE)

Keep = Callable[[int, str], bool]  # whether a skill may be shown, by its scope's position and its name


@dataclass(frozen=True, slots=True)
class Address:
    path: str
    anchor: str
    is_runbook: bool  # the text or the address calls it one
    has_query: bool = False


@dataclass(frozen=True, slots=True)
class Linked:
    """What the source paths say of a text's links."""

    claims: Mapping[str, int] = field(default_factory=dict)  # how surely they lead to each skill
    anchors: Mapping[str, str] = field(default_factory=dict)  # by skill
    namesakes: frozenset[str] = frozenset()  # skills named like a link's page, though they came from other files
    placed: frozenset[Address] = frozenset()  # the links that lead to a skill


NO_LINKS = Linked()


def is_runbook(text: str, link: re.Match[str]) -> bool:
    return bool(
        "runbook" in link[0].lower()
        or _RUNBOOK.search(text, max(0, link.start() - 36), link.start())
        or _RUNBOOK_AFTER.match(text, link.end())
    )


def addresses_in(text: str) -> list[Address]:
    """The text's addresses on the web, and the paths in it that are pages or are given as its runbook."""
    found = []
    for link in _LINK.finditer(text):
        written = (link[1] or link["relative"]).rstrip(".,;:!*\\")
        if link[1]:
            found.append(_address(re.sub(r"^[^/?#]*", "", written), is_runbook(text, link)))
        elif _RUNBOOK_LABEL.search(text, max(0, link.start() - 24), link.start()):
            found.append(_address(written, True))
        elif SOURCE_ENDING.search(written.partition("#")[0]):
            found.append(_address(written, False))
    return found if len(found) <= 2 * MOST_LINKS else found[:MOST_LINKS] + found[-MOST_LINKS:]


def runbooks_anchor(text: str) -> str:
    """The anchor of the text's first link to a runbook that has one."""
    pages = (each for each in addresses_in(text) if each.is_runbook or SOURCE_ENDING.search(each.path))
    return next((each.anchor for each in pages if each.anchor), "")


def linked(addresses: Sequence[Address], scopes: Sequence[Pages], keep: Keep) -> Linked:
    """The skills that the addresses lead to. `scopes` are the nearest first."""
    claims: dict[str, int] = {}
    anchors: dict[str, str] = {}
    namesakes, placed = set(), set()
    for address in addresses:
        ends = [pages.ending_like(address.path) for pages in scopes]
        longest = max((end.shared for end in ends), default=0)
        names = [end.name for at, end in enumerate(ends) if end.name and end.shared == longest and keep(at, end.name)]
        namesakes |= {name for at, end in enumerate(ends) for name in end.alike if keep(at, name)} - {*names[:1]}
        sure = _sureness(address, longest)
        if address.is_runbook and not any(end.alike for end in ends):
            names, sure = _renamed(address, scopes, keep), BY_OLD_NAME
        if names and sure:
            placed.add(address)
            if (sure, bool(address.anchor)) > (claims.get(names[0], 0), bool(anchors.get(names[0]))):
                claims[names[0]], anchors[names[0]] = sure, address.anchor
    return Linked(claims, anchors, frozenset(namesakes), frozenset(placed))


def _address(written: str, is_runbook: bool) -> Address:
    rest, _, anchor = written.partition("#")
    if anchor.startswith("/"):  # docsify: `/#/redis/failover?id=steps`
        rest, _, anchor = anchor.partition("?id=")
    path, _, query = rest.partition("?")
    files = [value for _, value in parse_qsl(query) if SOURCE_ENDING.search(value)]  # Azure DevOps: `?path=/a.md`
    path = _TOP_OF_REPOSITORY.sub("", files[0] if files else unquote(path), count=1)
    return Address(path, anchor.removeprefix("user-content-"), is_runbook, bool(query))


def _sureness(address: Address, shared: int) -> int:
    """How sure a link is that ends in `shared` parts of a source's path. A dashboard may share the last by chance."""
    if address.is_runbook:  # a template may give every alert the handbook's front page
        return CHOSEN if shared or address.anchor else LIKELY
    if shared and (SOURCE_ENDING.search(address.path) or (shared > 1 and not address.has_query)):
        return SURE
    is_a_page = _HTML.search(address.path) or shared == len(page_of(address.path))
    return LIKELY if is_a_page and sum(len(humps(word)) for word in words(last_word(address.path))) > 1 else 0


def _renamed(address: Address, scopes: Sequence[Pages], keep: Keep) -> list[str]:
    """The skills that had the name in which the address ends, unless one has it now."""
    old = name_from_title(last_word(address.path))
    if any(keep(at, old) for at in range(len(scopes))):
        return []
    return [name for at, pages in enumerate(scopes) if (name := pages.renamed.get(old)) and keep(at, name)]
