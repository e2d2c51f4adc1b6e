"""The exact names that a skill answers to, and those that a message calls for, each with how sure that is."""

import re
from collections.abc import Iterable
from enum import IntEnum
from typing import TypeVar
from urllib.parse import unquote

from skills_store.markdown.outline import Outline
from skills_store.search.alerts import LONGEST_NAME, Firing, Pasted, declared_in
from skills_store.search.linked import URL, is_runbook
from skills_store.search.words import humps, words

T = TypeVar("T")

MOST_NAMES = 64  # of each kind, in one message or skill


class FieldBoost(IntEnum):
    """How a skill answers to a name."""

    MENTION = 1  # its text has the name or the link
    HEADING = 2  # one of its headings is the name
    DECLARED = 3  # in its header, its description or a heading
    TITLE = 5
    NAME = 6


class QueryBoost(IntEnum):
    """How a message calls for a name. Skills rank by this times the field's boost."""

    PASSING = 1  # a hyphenated word, which may as well be a service or a host
    LINK = 2
    CAMEL_CASE = 3  # which may as well be a product
    NAMED = 4
    ALERT = 7
    RUNBOOK = 9  # someone chose this link for the alert


_QUOTED = re.compile(r"`([\w .-]{2,120})`")
_EXTENSION = re.compile(r"(?:/(?:skill|readme|index))?\.(?:md|mdx|rst|html?|markdown)(?:\.md)?(?:\.erb)?$")
_IN_NAME = bytes(byte if byte > 127 or chr(byte).isalnum() or chr(byte) in "-_." else 32 for byte in range(256))
_FOLDERS = 2
_MOST_HEADINGS = 500
_CAMEL = 8  # the fewest letters of a CamelCase word that is taken for a name
_KIND = {"skill", "runbook", "playbook"}


def squash(name: str) -> str:
    """The one spelling of KubePodCrashLooping, kube-pod-crash-looping and "Kube pod crash looping"."""
    return "".join(words(name)).casefold()


def indexed_names(name: str, description: str, header: str, outline: Outline) -> dict[str, FieldBoost]:
    """The names that a skill answers to."""
    headings = [each.heading for each in outline.sections[1 : _MOST_HEADINGS + 1] if len(each.heading) <= LONGEST_NAME]
    body = "\n".join([*headings, *(part.text for each in outline.sections for part in each.parts)])
    declared = [*_camel(description), *_camel(header), *(_address(url) for url in URL.findall(header))]
    declared += [squash(alert) for alert in declared_in(header)]
    mentioned = [*_camel(body), *([squash(alert) for alert in declared_in(body)] if "lert" in body else [])]
    mentioned += [_address(match[1]) for match in URL.finditer(body) if is_runbook(body, match)]
    found = dict.fromkeys(mentioned[:MOST_NAMES], FieldBoost.MENTION)
    found |= dict.fromkeys(map(heading_term, headings), FieldBoost.HEADING)
    found |= dict.fromkeys([*declared[:MOST_NAMES], *_camel(" ".join([outline.title, *headings]))], FieldBoost.DECLARED)
    first = [each.heading for each in outline.sections[1:2] if each.level == 1 and not outline.opening.anchors]
    found |= dict.fromkeys(filter(None, map(squash, [outline.title, *first])), FieldBoost.TITLE)
    return found | {squash(name): FieldBoost.NAME}


def heading_term(heading: str) -> str:
    return f"#{squash(heading)}"


def queried_names(text: str, pasted: Pasted) -> dict[str, int]:
    """The squashed names that a person's message calls for, but for those of its links."""
    text = URL.sub(" ", text)
    chunks = text.encode(errors="replace").translate(_IN_NAME).decode().split()
    unusual = [chunk.strip("._-") for chunk in dict.fromkeys(chunks) if not (chunk.isalpha() and chunk[1:].islower())]
    if not text.isascii():  # Chinese and Japanese put no space around a name
        unusual += re.findall(r"[A-Za-z][A-Za-z0-9_.-]{5,}", " ".join(c for c in unusual if not c.isascii()))
    passing = [chunk for chunk in unusual if "-" in chunk or "_" in chunk or "." in chunk]
    camel = [chunk for chunk in unusual if chunk.isalnum() and not chunk.isupper() and len(humps(chunk)) > 1]
    named = _QUOTED.findall(text) + _beside_kind(chunks)
    lines = [line for line in text.splitlines() if 0 < len(line) <= LONGEST_NAME]
    alerts = lines[:1]
    if pasted.certain:  # its labels are full of hyphenated words
        passing = []
    else:  # an incident's title is a line of its own, or ends one
        named += [title for line in _ends(lines, 4) if " " in (title := line.rpartition(": ")[2].rpartition("] ")[2])]
        alerts += declared_in(text)

    found: dict[str, int] = {}
    boosts = (QueryBoost.PASSING, QueryBoost.CAMEL_CASE, QueryBoost.NAMED, QueryBoost.ALERT)
    for boost, names in zip(boosts, (passing, camel, named, alerts), strict=True):
        found |= {squash(name): boost for name in _ends(names, MOST_NAMES // 2) if len(name) <= LONGEST_NAME}
    headings = dict.fromkeys(map(heading_term, pasted.possible_names), QueryBoost.ALERT)
    for name, asked in (alert_names(*pasted.alerts) | headings).items():
        found[name] = max(asked, found.get(name, 0))
    found.pop("", None)
    return found


def alert_names(*alerts: Firing) -> dict[str, int]:
    """The squashed names that alerts call for. A heading of one word, such as `Errors`, is no alert's own."""
    found: dict[str, int] = {}
    for alert in alerts:
        for name in alert.names:
            terms = [squash(name), *([heading_term(name)] if len(humps(name)) > 1 or words(name)[1:] else [])]
            found |= dict.fromkeys(terms, QueryBoost.NAMED if alert.maybe_a_product else QueryBoost.ALERT)
    return found


def linked_names(text: str) -> dict[str, int]:
    """The addresses of a text's links, and the squashed names of their pages."""
    found: dict[str, int] = {}
    for match in _ends(list(URL.finditer(text)), MOST_NAMES // 2):
        boost = QueryBoost.RUNBOOK if is_runbook(text, match) else QueryBoost.LINK
        address = _address(match[1])
        pages = _pages(address, bare_words=boost is QueryBoost.RUNBOOK)
        for name in (address, *pages):
            found[name] = max(boost, found.get(name, boost))
        # An import puts the folder in front of a name that is taken, so web/Down.md is web-down before it is down.
        path = address.partition("#")[0].split("/")[1:]
        if path and squash(path[-1]) in pages:
            for more in range(1, min(len(path), _FOLDERS + 1)):
                name = squash(" ".join(path[-1 - more :]))
                found[name] = max(max(boost, QueryBoost.NAMED) + more, found.get(name, 0))
    found.pop("", None)
    return found


def _ends(items: list[T], each: int) -> list[T]:
    return items if len(items) <= 2 * each else items[:each] + items[-each:]


def _beside_kind(chunks: list[str]) -> list[str]:
    """The word before "skill" or "runbook", as in "the pricing skill"."""
    if _KIND.isdisjoint(chunks):
        return []
    return [chunks[at - 1] for at in range(1, len(chunks)) if chunks[at] in _KIND]


def _camel(text: str) -> Iterable[str]:
    candidates = (word for word in dict.fromkeys(words(text)) if _CAMEL <= len(word) <= 80 and not word[1:].islower())
    return (word.casefold() for word in candidates if word.isascii() and not word.isupper() and len(humps(word)) > 1)


def _address(url: str) -> str:
    """The URL without what varies between two links to one page."""
    page, _, fragment = unquote(url.rstrip(".,;:!*\\")).casefold().partition("#")
    page = _EXTENSION.sub("", page.partition("?")[0].rstrip("/").removeprefix("www."))
    return f"{page}#{fragment}" if fragment else page


def _pages(address: str, *, bare_words: bool) -> list[str]:
    page, _, fragment = address.partition("#")
    last = page.rpartition("/")[2] if "/" in page else ""
    # Some sites keep every alert on one page, under anchors such as #alert-name-kubeapidown.
    anchor = fragment.removeprefix("alert-name-")
    names = [(last, bare_words), (anchor, anchor != fragment)]
    return [page, *(squash(name) for name, bare in names if bare or len(name) > 12 or not name.isalpha())]
