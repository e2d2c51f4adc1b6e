"""What a post of an alerting tool says: whether anything is firing, and under which names."""

import re
from dataclasses import dataclass
from itertools import pairwise

from skills_store.index.alerts import LABEL
from skills_store.index.names import LONGEST_NAME, title_names
from skills_store.index.words import humps

MOST_ALERTS = 20  # names in one post
_LOOKED_AT = 60_000
_HEADLINES = 5  # a mention, the tool's name or a notification's text can stand above the title
_LINE_CHARS = 600

_ON = r"firing|alerting|(?:re-?)?triggered|warn(?:ing)?|critical|alarm|no ?data|open(?:ed)?"
_OVER = r"(?:auto-?)?resolved|recovered|acknowledged|acked|closed|ok|muted|silenced|snoozed"
_NOUN = r"(?:new )?(?:incident|alert|monitor)"
# What tools put before a title, such as `[P2] [Triggered]`, `:fire: Resolved #4711:` or `[FIRING:2]`.
_TOKEN = re.compile(
    rf"(?P<green>:(?:white_check_mark|heavy_check_mark|large_green_circle):|[✅🟢])|:[\w+-]{{1,40}}:|@\w+"
    rf"|\[(?P<boxed>{_ON}|{_OVER})(?:: ?(?P<count>\d{{1,6}})|[ ,][^\]]{{0,200}})?\]|\[(?:P\d|test)\]"
    rf"|(?:{_NOUN} )?(?P<state>{_ON}|{_OVER})(?::\d{{1,6}})?(?=\s*(?:[:#*|·\[]|[-–—] |$))"
    rf"|(?P<numbered>\[?#\d{{1,9}}\]?)|{_NOUN}(?=[\s*]*[:#])|[^\w]",
    re.IGNORECASE,
)
_IS_OVER = re.compile(_OVER, re.IGNORECASE)
_STATUS_LINE = re.compile(rf"\W*(?::\w+: )?(?:(?:status|state)\W+(?:\w+: )?(?:{_OVER})\b|(?:{_OVER})\W* by\b)", re.I)
_SAYS_OVER = re.compile(r"(?<!\bbe )(?<!\bnot )\b(?:resolved|recovered|acknowledged)\b", re.IGNORECASE)
_RESOLVED_SECTION = re.compile(r"^[*# ]*(?:alerts )?resolved(?: alerts)?[*: ]*$", re.IGNORECASE | re.MULTILINE)
_LINK = re.compile(r" ?\(?https?://\S+")
_ROW = re.compile(r"(?::[\w+-]+:|\[\w+\]|\W)*+([A-Z][A-Za-z0-9]{7,120})\b(?=( [a-z])?)")
_REST_OF_LINE = re.compile(r"[^\n=]{0,120}$", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Firing:
    name: str  # its name, or its whole title if it has none
    names: tuple[str, ...]  # what a skill may be called, or may mention
    titles: tuple[str, ...]  # what a `finds` line may be
    text: str  # its share of the post, which may link to a runbook
    certain: bool  # the post has an alert's shape, and is no other notice of the tool's


@dataclass(frozen=True, slots=True)
class _Headline:
    title: str
    state: str = ""
    count: int = 0  # Alertmanager and Grafana give one, and put the values of labels after the name
    numbered: bool = False
    green: bool = False


def is_firing(text: str, *, green: bool, in_thread: bool) -> bool:
    """A reply must say that it fires, since tools also post pictures and notes under their alerts."""
    lines = _lines(text)
    head = _headline(lines)
    if head.state and (_IS_OVER.fullmatch(head.state) or head.count):
        return not _IS_OVER.fullmatch(head.state)
    if any(_STATUS_LINE.match(line) for line in lines):
        return False
    if head.state:
        return True
    alone = any(_IS_OVER.fullmatch(line.strip("*_ ")) for line in lines)
    return not (green or head.green or in_thread or alone or any(map(_SAYS_OVER.search, [*lines[:1], head.title])))


def firing_in(text: str) -> list[Firing]:
    """One for each name. Grafana lists a group's resolved alerts last, and those are left out."""
    text = _RESOLVED_SECTION.split(text[:_LOOKED_AT], maxsplit=1)[0]
    lines = _lines(text)
    head = _headline(lines)
    whole = (head.title, head.title.partition(" | ")[0], *([head.title.partition(" (")[0]] if head.count else []))
    certain = bool(head.state or head.numbered)
    if shares := _labelled(text) or _unlabelled(text, head, lines if head.count or not certain else []):
        titles = whole if len(shares) == 1 else ()
        return [Firing(name, (name,), (name, *titles), share, True) for name, share in shares.items()]
    first_label = re.findall(r"[^\s()]+", head.title)[:1] if head.count else []
    name = "".join(first_label) if first_label and head.title.startswith("(") else whole[-1][:LONGEST_NAME]
    return [Firing(name, (*title_names(head.title), name), (*whole, *first_label), text, certain)] if name else []


def _lines(text: str) -> list[str]:
    cleaned = (_LINK.sub("", line[:_LINE_CHARS]).strip() for line in text[:_LOOKED_AT].splitlines())
    return [line for line in cleaned if line]


def _headline(lines: list[str]) -> _Headline:
    """The first line with a state or a number, or else the first that says anything."""
    parsed = [_parsed(line) for line in lines[:_HEADLINES]]
    at = next((at for at, each in enumerate(parsed) if each.state or each.numbered), None)
    green = any(each.green for each in parsed[:1])
    if at is None:
        return _Headline(next((each.title for each in parsed if each.title), ""), green=green)
    head = parsed[at]
    # A state can have a line to itself, above or below the title.
    around = [] if head.count else [each.title for each in (*parsed[:at][::-1], *parsed[at + 1 :]) if each.title]
    return _Headline(head.title or "".join(around[:1]), head.state, head.count, head.numbered, green or head.green)


def _parsed(line: str) -> _Headline:
    tokens, at = [], 0
    while line[at : at + 1] != "(" and (token := _TOKEN.match(line, at)):
        tokens.append(token)
        at = token.end()
    numbered = any(token["numbered"] for token in tokens)
    # PagerDuty repeats Alertmanager's title after its number, and `[FIRING:1]` stays there once it is resolved.
    states = [token["state"] or ("" if numbered and token["count"] else token["boxed"]) for token in tokens]
    count = max((int(token["count"] or 0) for token in tokens), default=0)
    state, green = next(filter(None, states), ""), any(token["green"] for token in tokens)
    return _Headline(line[at:].replace("*", "").replace("`", "").strip(), state, count, numbered, green)


def _labelled(text: str) -> dict[str, str]:
    """By `alertname = X`. In Grafana, that is the rest of the line and can have spaces."""
    labels = [found for found in LABEL.finditer(text) if found[1] or _is_name(found[2], text[found.end() :][:2])]
    shares: dict[str, str] = {}
    for found, share in zip(labels, _shares(text, [each.start() for each in labels]), strict=True):
        rest = _REST_OF_LINE.match(text, found.end()) if " = " in found[0] else None
        name = (found[2] + (rest[0] if rest else "")).strip("\"'*`. \r")
        if name in shares or len(shares) < MOST_ALERTS:
            shares.setdefault(name, share)
    return shares


def _unlabelled(text: str, head: _Headline, rows: list[str]) -> dict[str, str]:
    """By the names in the title, or else by those that start the rows of a list."""
    starts = filter(None, map(_ROW.match, rows))
    names = _named_in_title(head) or [start[1] for start in starts if _is_name(start[1], start[2] or "")]
    names = list(dict.fromkeys(names))[:MOST_ALERTS]
    return dict(zip(names, _shares(text, [text.find(name) for name in names]), strict=True))


def _shares(text: str, starts: list[int]) -> list[str]:
    return [text[start:end] for start, end in pairwise([0, *starts[1:], len(text)])][: len(starts)]


def _is_name(word: str, after: str = "") -> bool:
    """`TargetDown` is a name, but `PostgreSQL is down` is a sentence."""
    in_sentence = after[:1] == " " and after[1:2].islower()
    return word.isalnum() and word[:1].isupper() and len(humps(word)) > 1 + in_sentence


def _named_in_title(head: _Headline) -> list[str]:
    grouped, _, common = head.title.partition("(")
    listed = grouped.replace(",", " ").split()
    if len(listed) > 1 and (head.count > 1 or "," in grouped) and all(map(_is_name, listed)):
        return listed
    names = [name for name in title_names(head.title, labels_follow=bool(head.count)) if " " not in name]
    if head.count:  # unless alerts are grouped by name, it comes first among the other labels
        names += common.replace(")", " ").split()[:1]
    return [name for name in names if _is_name(name)][:1]
