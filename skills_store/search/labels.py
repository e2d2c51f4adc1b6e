"""The labels in an alerting tool's post. Templates write them in many ways, beside annotations that anyone may word."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from skills_store.search.alerts import read_post

_MOST_CHARS = 40_000  # of a message in Slack
_SOME_RESOLVED = re.compile(r"\[FIRING:\d++, RESOLVED:")
_NAME = r"[A-Za-z_][\w./-]{0,80}+"
_HEADER = re.compile(r"[\s*_>•-]*+(?:common ?)?(?:(?P<on>labels)|annotations)[*_]*+(?::[*_]*+|\s*+$)", re.IGNORECASE)
# A line that is one label: ` - pod = web-1`, "• *pod:* `web-1`" or `Pod: web-1`.
_ALONE = re.compile(rf"\s*+(?:[-*•◦] ++)?[*`]*+(?P<name>{_NAME})[*`]*+(?: = |:[*_`]*+ )(?P<value>.*)")
_PAIR = re.compile(rf"(?:^|(?<=[\s,{{(\[]))[*`]*+({_NAME})[*`]*+=(\"(?:[^\"\\]|\\.)*+\")?")
_BEFORE_PAIRS = re.compile(r"[\s*•◦>({\[-]*+(?:\w++ ?\{|[A-Z][a-z]++[A-Z]\w++:? |[Dd]etails:\** )?")
_GO_MAP = re.compile(r"\s*+(?:\w++ = )?map\[([^\[\]]*+)\]\s*+")
_TAG = re.compile(rf"({_NAME}):([^,]++)")
_TAGGED = re.compile(r"^\**Tags[*:]++\s(.+)|\A.{0,400}? on \{?([\w./-]++:[^\s,}]++(?:, ?[^\s,}]++)*+)", re.MULTILINE)
_TARGET = re.compile(r"(?:[A-Za-z][\w.-]*+|\d++(?:\.\d++){3}):\d{2,5}")  # as Prometheus' `instance` is
_ALERTS_MARK = re.compile(r"alertname[*`]*+(?: = |=|:[*_`]*+ |:)([`*]?)")
_WRAPPED = re.compile(r"(?:(?<=[=:])|(?<=[=:] )|(?<=:\* ))([`*])[^`*\s]++\1")
# A list of labels that YAML's `>` has joined into one line.
_FOLDED = re.compile(r"^.*?• \*alertname:\* `.*", re.MULTILINE)
_FOLD = re.compile(rf"(?<=\S) ++(?=• )|(?<=`) ++(?=\*{_NAME}:\*)")
_QUOTED = re.compile(r'(?<=\w=")[^"\s]++(?=")')
_ALERT = ("alertname", "alert")


@dataclass(frozen=True, slots=True)
class _Label:
    name: str
    value: str
    is_loose: bool = False  # in a sentence, which may be an annotation


def labels_in(text: str, alert: str = "") -> dict[str, str]:
    """The labels that all the post's alerts have, and agree on. `alert` names those that count, if there are others.

    An annotation can look just like a label. So where the post gives a name two values, it gets neither.
    """
    if len(text) > _MOST_CHARS:
        return {}
    firing, title, count = read_post(text)
    listed = firing if _SOME_RESOLVED.search(text) else text
    if 'alertname="' not in listed:  # the manual's template, in which such a line is an annotation or a value
        listed = _FOLDED.sub(lambda line: _FOLD.sub("\n", line[0]), listed)
    # A template that puts no marks around the alert's name put none around a value, so those are the value's own.
    is_bare = set(_ALERTS_MARK.findall(listed)) == {""}
    found = list(_labels(_WRAPPED.sub(r"'\g<0>'", listed) if is_bare else listed))
    sure = [each for each in found if not each.is_loose]
    named = {each.name for each in sure}
    tags = [_Label(name, _bare(value)) for each in _TAGGED.findall(text) for name, value in _TAG.findall("".join(each))]
    if tags and not count and "alertname" not in named:  # Datadog's
        return dict(_agreed([tags]).items() & _agreed([tags + sure]).items())
    rows = _rows(sure)
    own = [row for row in rows if any(each.name in _ALERT and each.value == alert for each in row)] or rows
    # Alertmanager's default title has the value of each label that its alerts share, but not the names.
    shared = {*title.replace("(", " ").replace(")", " ").split(), *_QUOTED.findall(title)} if count else set()
    targets = [_Label("instance", word) for word in shared if _TARGET.fullmatch(word)]
    loose = _agreed([targets]) | _agreed([[each for each in found if each.is_loose]])
    said = {name: value for name, value in loose.items() if name not in named} | _agreed([sure])
    borne_out = {name: value for name, value in said.items() if value in shared}
    return borne_out | _agreed(own) if len(rows) >= count else borne_out


def _labels(text: str) -> Iterator[_Label]:
    """All that looks like a label, and is not listed under `Annotations:`."""
    is_on = True
    for line in text.splitlines():
        if header := _HEADER.match(line):
            is_on, line = bool(header["on"]), line[header.end() :]
        found = list(_in_line(line))
        is_on = is_on or any(each.name == "alertname" for each in found)
        yield from found if is_on else ()


def _in_line(line: str) -> Iterator[_Label]:
    if mapped := _GO_MAP.fullmatch(line):
        line = re.sub(rf"(^| )({_NAME}):", r"\1\2=", mapped[1])
    pairs = list(_PAIR.finditer(line))
    is_loose = not pairs or not _BEFORE_PAIRS.fullmatch(line, 0, pairs[0].start())
    if is_loose and (alone := _ALONE.match(line)):
        yield _Label(alone["name"].lower(), _bare(alone["value"]))
    for pair, after in zip(pairs, [*pairs[1:], None], strict=False):
        # A value runs to the next label, so that no first word of one passes for the whole.
        value = pair[2] or line[pair.end() : after.start() if after else None].rstrip(" ,|")
        value = value[:-1] if not after and line[: pairs[0].start()][-1:] + value[-1:] in ("{}", "()", "[]") else value
        name, value = pair[1].lower(), _bare(value)
        yield _Label(name, value.partition(" ")[0] if name == "alertname" else value, is_loose=is_loose)
        is_loose = is_loose or (name == "alertname" and " " in value)  # a summary follows the name


def _bare(value: str) -> str:
    """The value without the quotes or the marks that a template puts around it."""
    value = value.strip()
    is_wrapped = value[:1] in '`"*' and value[:1] == value[-1:]
    return value[1:-1] if is_wrapped else value.removesuffix("`") if value.count("`") == 1 else value


def _rows(labels: list[_Label]) -> list[list[_Label]]:
    """The labels of each alert. One starts with the first name that comes as often as the alert's own."""
    counts = Counter(each.name for each in labels)
    most = counts["alertname"] or max(counts.values(), default=0)
    first = next((name for name, count in counts.items() if count == most), "")
    rows: list[list[_Label]] = [[]]
    is_begun = False
    for each in labels:
        if each.name == first and is_begun:
            rows.append([])
        is_begun = is_begun or each.name == first
        rows[-1].append(each)
    return rows


def _agreed(rows: list[list[_Label]]) -> dict[str, str]:
    """The labels that are in every row, and have one value."""
    values = Counter(name for name, _ in {(each.name, each.value) for row in rows for each in row})
    holders = Counter(name for row in rows for name in {each.name for each in row})
    return {it.name: it.value for it in rows[0] if it.value and values[it.name] == 1 and holders[it.name] == len(rows)}
