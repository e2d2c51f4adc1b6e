"""The one reader of alerts: an alerting tool's post, and such a post where a person has pasted it.

Every alert reads like every other, so its runbook is found by the names read here, and never by likeness.
"""

import re
from dataclasses import dataclass, replace
from itertools import islice, pairwise, takewhile

from skills_store.search.words import humps, words

LONGEST_NAME = 160
MOST_ALERTS = 20  # names in one post
_LOOKED_AT = 60_000
_HEADLINES = 5  # a mention, the tool's name or a notification's text can stand above the title
_LINE_CHARS = 600
_MOST_PASTED = 8  # posts in one message, and words that may be an alert's name
_LEAD_IN = 200  # characters. After these, `[WARNING]` is likelier a line of a log than an alert

_ON = r"(?:re-?)?(?:firing|alerting|triggered|warn(?:ing)?|critical|alarm|no ?data|open(?:ed)?)"
_SURELY_OVER = r"(?:auto-?)?resolved|recovered|acknowledged|acked"
_OVER = rf"{_SURELY_OVER}|closed|ok|muted|silenced|snoozed"
_NOUN = r"(?:new )?(?:incident|alert|monitor)"
_BOXED = rf"\[(?P<boxed>{_ON}|{_OVER})(?:: ?(?P<count>\d{{1,6}}))?(?:[ ,|][^\]]{{0,200}})?\]"
# What tools put before a title, such as `[P2] [Triggered]`, `:fire: Resolved #4711:` or `prod | [FIRING:2]`.
_TOKEN = re.compile(
    rf"(?P<green>:(?:white_check_mark|heavy_check_mark|large_green_circle):|[✅🟢])|:[\w+-]{{1,40}}:|@\w+|{_BOXED}"
    rf"|(?:{_NOUN} )?(?P<state>{_ON}|{_OVER})(?::\d{{1,6}})?(?=\s*(?:[:#*|·\[]|[-–—] |$))"
    rf"|(?P<numbered>\[?#\d{{1,9}}\]?)|{_NOUN}(?=[\s*]*[:#])|\[(?:P\d|test)\]|(?P<tag>\[[^\]]{{1,40}}\])"
    rf"|[\w.-]{{1,40}}(?=[\s|:·-]{{1,4}}\[(?:{_ON}|{_OVER})\b)|[^\w]",
    re.IGNORECASE,
)
_IS_OVER = re.compile(_OVER, re.IGNORECASE)
_ENDS_OVER = re.compile(rf"(?:[-–—|:] |[\[(])(?:{_SURELY_OVER})[\])]?$", re.IGNORECASE)
_STATUS_LINE = re.compile(
    rf"\W*(?::?\w+: )?(?:(?P<key>(?:status|state)\W+)(?:\w+: )?(?P<status>{_OVER}|{_ON})\b"
    rf"|(?P<by>{_OVER})\W* by (?-i:[^a-z]))",
    re.IGNORECASE,
)
_CLOUDWATCH = re.compile(r"CloudWatch Alarm \| (?P<name>[^|\n]{1,255}?) \| ")
_ALARM_STATE = re.compile(r"Alarm State\W{1,8}(?:\w{1,40}: ?)?(OK|ALARM|INSUFFICIENT_DATA)\b")
# Grafana sends these when a rule's query fails, with that rule's annotations.
_BORROWS_LINKS = ("DatasourceError", "DatasourceNoData")
_PLACE = re.compile(r"(?:\[[^\]\n]{1,40}\] ?)++|[a-z][a-z0-9.-]{0,40}(?::| [|/-]) ")  # `[prod] ` or `prod-eu-1: `
_BEFORE_NAME = re.compile(r"(?:\([\w .-]{1,40}\)|(?P<place>[\w.-]{1,40})(?::| [|/-])) (?=(?P<name>\w+)(?: \(|$))")
_TAGS = re.compile(r" on \{?[\w./-]{1,80}:[^\s,]{1,200}(?:, ?[\w./-]{1,80}:[^\s,]{1,200}){0,20}$")  # Datadog's
_IS_SURELY_OVER = re.compile(_SURELY_OVER, re.IGNORECASE)
_SAYS_OVER = re.compile(r"(?<!\bbe )(?<!\bnot )\b(?:resolved|recovered|acknowledged)\b", re.IGNORECASE)
_LABEL = re.compile(
    r"""[aA]lert([ _]?[nN]ame)?["'*`]{0,2} ?[:=][\s"'*`]{0,4}((?:\[[\w .-]{1,40}\] ?){0,3}\w[\w.-]{0,120})"""
)
_AFTER_A_WORD = re.compile(r"(?<=[^\W_] )")
_RESOLVED_SECTION = re.compile(r"^[*# ]*(?:alerts )?resolved(?: alerts)?[*: ]*$", re.IGNORECASE | re.MULTILINE)
_LINK = re.compile(r" ?\(?https?://\S+")
_ROW = re.compile(r"(?::[\w+-]+:|\[\w+\]|\W)*+([A-Z][A-Za-z0-9]{7,120})\b(?=( [a-z])?)")
_REST_OF_LINE = re.compile(r"[^\n=]{0,120}$", re.MULTILINE)
_TITLE_WORDS = re.compile(r"[\w .-]{0,121}")
_TITLE_END = re.compile(r" (?:on|in|for|at|-) ")

# Where a post starts inside a message. Only `by_tool` is sure: people and logs write `#42:` and `[WARNING]` too.
_POST_START = re.compile(
    r"(?:(?P<by_tool>\[(?:FIRING|RESOLVED|Firing|Resolved|Alerting|(?:Re-)?Triggered|Recovered|Warn|No [Dd]ata)"
    r"(?::\d[^\]\n]{0,40}| on [^\]\n]{1,200})?\]|(?:Triggered|Incident)\*? #\d{1,9}(?: \(http\S{1,500}\))?[:\]]"
    r"|CloudWatch Alarm(?= \| )|^(?::[\w+-]{1,40}:|[^\w\n]){0,12}?(?:(?:Re-)?Triggered|Recovered|FIRING):)"
    rf"|(?P<number>#\d{{1,9}}[:\]])|\[(?i:{_ON}|{_OVER})\])(?=[ *]{{1,3}}\S)",
    re.MULTILINE,
)
_CALLED_ALERT = re.compile(r"\b(?:alert|alarm|monitor|firing|fired|fires|paged?|paging)\b", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Firing:
    """One alert of a post."""

    name: str  # its name, or its whole title if it has none
    names: tuple[str, ...]  # what a skill may be called, or may mention
    titles: tuple[str, ...]  # what a `finds` line may be
    text: str  # its share of the post, which may link to its runbook
    certain: bool  # the post has an alert's shape, and is no other notice of the tool's
    maybe_a_product: bool = False  # as in `GitHub: webhooks fail`, so a skill that only mentions it has no claim


@dataclass(frozen=True, slots=True)
class Pasted:
    """What a person's message holds of alerts."""

    alerts: tuple[Firing, ...]
    certain: bool  # it surely quotes an alert
    numbered: bool  # it opens with `#42:`, which may as well be a ticket
    possible_names: tuple[str, ...]  # CamelCase words, though `CrashLoopBackOff` may as well be an error


@dataclass(frozen=True, slots=True)
class _Headline:
    title: str
    state: str = ""
    count: int = 0  # Alertmanager and Grafana give one, and put the values of labels after the name
    numbered: bool = False
    green: bool = False
    tags: str = ""  # such as `[prod] `, before the title


def is_firing(text: str, *, green: bool, in_thread: bool) -> bool:
    """Whether a post says that something fires. A reply must say so outright, since tools also post notes there."""
    lines = _lines(_firing_part(text))
    head = _headline(lines)
    if _alarm(lines):
        state = _ALARM_STATE.search(text, 0, _LOOKED_AT)
        return state[1] == "ALARM" if state else not (green or head.green)
    title = head.title.partition("(")[0] if head.count else head.title  # the rest are the values of labels
    if _IS_OVER.fullmatch(head.state) or _ENDS_OVER.search(title) or _has_status_over(lines, head):
        return False
    if head.state:
        return True
    alone = any(_IS_OVER.fullmatch(line.strip("*_ ")) for line in lines)
    return not (green or head.green or in_thread or alone or any(map(_SAYS_OVER.search, [*lines[:1], head.title])))


def firing_in(text: str) -> list[Firing]:
    """The alerts of a post, one for each name."""
    return [_completed(each) for each in _alerts_in(_firing_part(text))]


def read_post(text: str) -> tuple[str, str, int]:
    """The post without its resolved alerts; its title; and how many alerts it says are firing, or 0."""
    text = _firing_part(text)
    head = _headline(_lines(text))
    return text, head.title, head.count


def same_alert(name: str) -> str:
    """What the posts of one alert have in common, for whichever host it fires."""
    return _TAGS.sub("", name).casefold()


def linking_part(message: str, pasted: Pasted) -> str:
    """The message, or nothing if its links are those of another alert than the one that it quotes."""
    if any(each.name in _BORROWS_LINKS for each in pasted.alerts):
        return "\n".join(each.text for each in pasted.alerts)
    return message


def _completed(alert: Firing) -> Firing:
    """The alert with its name also as it is without a place or tags, and without links that are not its own."""
    if alert.name in _BORROWS_LINKS:
        return replace(alert, text="")
    place = _PLACE.match(alert.name)
    bare = [_TAGS.sub("", each) for each in (alert.name, *([alert.name[place.end() :]] if place else []))]
    bare = [each for each in bare if each and each != alert.name]
    names = [*alert.names, *(each for each in bare if words(each)[1:] or _is_name(each))]
    titles = [*alert.titles, *bare, *(_TAGS.sub("", each) for each in alert.titles)]
    return replace(alert, names=tuple(dict.fromkeys(names)), titles=tuple(dict.fromkeys(titles)))


def _alarm(lines: list[str]) -> str | None:
    """The name of the CloudWatch alarm, if the post is Amazon Q's."""
    found = next(filter(None, map(_CLOUDWATCH.search, lines[:_HEADLINES])), None)
    return found["name"][:LONGEST_NAME] if found else None


def _has_status_over(lines: list[str], head: _Headline) -> bool:
    """Whether a line says that it is over, and none that something fires. A label, `status = ok`, says neither."""
    found = [each for each in map(_STATUS_LINE.match, lines) if each]
    stated = [it for it in found if not (head.state and it["key"] and ("=" in it["key"] or it["key"].islower()))]
    over = [status for it in stated if _IS_OVER.fullmatch(status := it["status"] or it["by"])]
    if head.count and not head.numbered and len(over) < len(stated):
        return False
    return any(_IS_SURELY_OVER.fullmatch(status) or not head.state for status in over)


def _alerts_in(text: str) -> list[Firing]:
    lines = _lines(text)
    if alarm := _alarm(lines):
        return [Firing(alarm, (alarm,), (alarm,), text, certain=True)]
    head = _headline(lines)
    shorter = (head.title.partition(" | ")[0], *([head.title.partition(" (")[0]] if head.count else []))
    whole, certain = (head.tags + head.title, head.title, *shorter), bool(head.state or head.numbered)
    labelled = _labelled(text)
    shares = labelled or _unlabelled(text, head, lines if head.count or not certain else [])
    if len(shares) == 1 and not labelled:
        (name,) = shares
        product = len(humps(name)) == 2 and not head.count and head.title.startswith((f"{name}:", f"{name} - "))
        return [Firing(name, (name,), (name, *whole, *_first_labels(head)), text, certain or not product, product)]
    if shares:
        titles = whole if len(shares) == 1 else ()
        return [Firing(name, (name,), (name, *titles), share, True) for name, share in shares.items()]
    name = whole[-1][:LONGEST_NAME].strip("()")
    is_a_label = head.count and name.isalpha() and name.islower()  # as when alerts are grouped by service
    names = () if is_a_label else (*_title_names(head.title), name)
    return [Firing(name, names, (*whole, *_first_labels(head)), text, certain)] if name else []


def pasted_in(message: str) -> Pasted:
    """Finds where each post starts in a person's message, and reads it as if its tool had posted it."""
    marks = list(islice(_POST_START.finditer(message), _MOST_PASTED))
    marks = [mark for mark in marks if mark["by_tool"] or mark["number"] or mark.start() < _LEAD_IN]
    opening = _parsed("".join(_lines(message.lstrip().partition("\n")[0])))
    # The first mark of each line, since PagerDuty repeats Alertmanager's title after its number.
    starts = {message.count("\n", 0, mark.start()): mark.start() for mark in reversed(marks)}
    if opening.state:
        starts[0] = 0
    labelled = bool(_labelled(message))
    bounds = [0] if labelled else sorted(starts.values())
    alerts = tuple(each for start, end in pairwise([*bounds, None]) for each in firing_in(message[start:end]))
    opens_with_name = opening.state and any(_is_name(each.name) and not each.maybe_a_product for each in alerts[:1])
    certain = bool(alerts and (labelled or opens_with_name or any(mark["by_tool"] for mark in marks)))
    leads = [message[: mark.start()] for mark in marks if mark["number"]]
    numbered = any(len(lead) < 24 and not lead.rstrip()[-1:].isalpha() for lead in leads)
    return Pasted(alerts, certain, numbered, _possible_names(message, alerts))


def pasted_alert(message: str) -> str | None:
    """The name of the alert that a person's message surely quotes, or None."""
    pasted = pasted_in(message[:_LOOKED_AT])
    return pasted.alerts[0].name if pasted.certain else None


def declared_in(text: str) -> list[str]:
    """The word after each `alert:` or `alertname =` in a text that is no alert itself, such as a runbook."""
    return [name for _, name in _LABEL.findall(text) if len(name) > 2 and not name[0].isdigit()]


def _possible_names(message: str, alerts: tuple[Firing, ...]) -> tuple[str, ...]:
    """The CamelCase words of a message. One with only two humps counts only where an alert's name would stand."""
    said = words(message)[:200]
    likely = said if _CALLED_ALERT.search(message) else [*said[:1], *(each.name for each in alerts)]
    camel = [word for word in dict.fromkeys(said) if len(word) >= 8 and word.isascii() and not word[1:].islower()]
    names = [word for word in camel if len(humps(word)) > (1 if word in likely else 2) and not word.isupper()]
    return tuple(names[:_MOST_PASTED])


def _firing_part(text: str) -> str:
    """The post without the resolved alerts of its group, which Grafana lists last."""
    text = text[:_LOOKED_AT]
    section = _RESOLVED_SECTION.search(text) if "[FIRING" in text else None
    return text[: section.start()] if section else text


def _lines(text: str) -> list[str]:
    cleaned = (_LINK.sub("", line[:_LINE_CHARS]).strip() for line in text.splitlines())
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
    return replace(head, title=head.title or "".join(around[:1]), green=green or head.green)


def _parsed(line: str) -> _Headline:
    tokens: list[re.Match[str]] = []
    at, stated = 0, False
    while line[at : at + 1] != "(" and (token := _TOKEN.match(line, at)):
        if stated and token["state"] and not _IS_SURELY_OVER.fullmatch(token["state"]):
            break  # `Triggered: Alarm: door open`
        tokens.append(token)
        at, stated = token.end(), stated or bool(token["state"])
    numbered = any(token["numbered"] for token in tokens)
    # PagerDuty repeats Alertmanager's title after its number, and `[FIRING:1]` stays there once it is resolved.
    states = [token["state"] or ("" if numbered and token["count"] else token["boxed"]) or "" for token in tokens]
    state = next(filter(_IS_SURELY_OVER.fullmatch, states), None) or next(filter(None, states), "")
    count = max((int(token["count"] or 0) for token in tokens), default=0)
    green, tags = any(token["green"] for token in tokens), "".join(f"{it['tag']} " for it in tokens if it["tag"])
    title = line[at:].replace("*", "").replace("`", "").strip()
    if state and (place := _PLACE.match(title)):
        first = "".join(title[place.end() :].split()[:1])
        # `disk-full: Too little room` starts with a name, and `prod-eu-1: High latency` with a place.
        if _is_name(first.rstrip(":,")) or (count and any(map(str.isdigit, place[0]))):
            title, tags = title[place.end() :], tags + place[0]
    if count and (lead := _BEFORE_NAME.match(title)) and _is_a_place(lead["place"] or "", lead["name"]):
        title, tags = title[lead.end() :], tags + lead[0]
    return _Headline(title, state, count, numbered, green, tags)


def _is_a_place(word: str, then: str) -> bool:
    """Whether the word only says where the alert `then` fires, as in `Production | QueueBacklogGrowing`."""
    return _is_name(then) and not _is_name(word) and (len(humps(then)) > 2 or any(map(str.isdigit, word)))


def _labelled(text: str) -> dict[str, str]:
    """Each `alertname = X` with its share of the post. In Grafana, X is the rest of the line and can have spaces."""
    labels = [found for found in _LABEL.finditer(text) if found[1] or _is_bare_label(text, found)]
    shares: dict[str, str] = {}
    for found, share in zip(labels, _shares(text, [each.start() for each in labels]), strict=True):
        rest = _REST_OF_LINE.match(text, found.end()) if " = " in found[0] or "[" in found[2] else None
        name = (found[2] + (rest[0] if rest else "")).strip("\"'*`. \r")
        if name in shares or len(shares) < MOST_ALERTS:
            shares[name] = shares.get(name, "") + share
    return shares


def _is_bare_label(text: str, found: re.Match[str]) -> bool:
    """Whether it names this alert, as `Alert: DiskFull` does and `Related alert: DiskFull` does not."""
    after_a_word = found[0][0] == "a" and _AFTER_A_WORD.match(text, found.start())
    return not after_a_word and _is_name(found[2], text[found.end() : found.end() + 2])


def _unlabelled(text: str, head: _Headline, rows: list[str]) -> dict[str, str]:
    """Each name with its share of the post: those in the title, or else those that start the rows of a list."""
    starts = filter(None, map(_ROW.match, rows))
    names = _named_in_title(head) or [start[1] for start in starts if _is_name(start[1], start[2] or "")]
    names = list(dict.fromkeys(names))[:MOST_ALERTS]
    return dict(zip(names, _shares(text, [text.find(name) for name in names]), strict=True))


def _shares(text: str, starts: list[int]) -> list[str]:
    return [text[start:end] for start, end in pairwise([0, *starts[1:], len(text)])][: len(starts)]


def _is_name(word: str, after: str = "") -> bool:
    """Whether the word is an alert's name, as `etcdNoLeader` is. `PostgreSQL is down` is a sentence."""
    in_sentence = after[:1] == " " and after[1:2].islower()
    return word.isalnum() and word[:1].isalpha() and not word.islower() and len(humps(word)) > 1 + in_sentence


def _named_in_title(head: _Headline) -> list[str]:
    grouped = head.title.partition("(")[0]
    listed = grouped.replace(",", " ").split()
    if len(listed) > 1 and (head.count > 1 or "," in grouped) and all(map(_is_name, listed)):
        return listed
    names = [name for name in _title_names(head.title, labels_follow=bool(head.count)) if " " not in name]
    if head.count and listed and "_" not in listed[0]:  # after the labels that it is grouped by, such as a cluster
        names += [word for word in takewhile(lambda word: not word.istitle(), listed) if len(humps(word)) > 2]
    names += _first_labels(head)[bool(listed) :]
    # With no CamelCase, `disk_full`, `disk-full` and `Watchdog` are likelier names than `checkout`.
    plainer = [name for name in names if head.count and (name[:1].isupper() or "_" in name or "-" in name)]
    return [*filter(_is_name, names), *(plainer if len(listed) < 2 or listed[0] in plainer else ())][:1]


def _title_names(whole: str, *, labels_follow: bool = False) -> list[str]:
    """What the runbook of an alert with this title may be called."""
    title = _TITLE_WORDS.findall(whole)[0].strip()
    first, start = title.partition(" ")[0], _TITLE_END.split(title)[0]
    parts, plain = humps(first), first.isalpha() and first[1:].islower()
    # `TargetDown shop` starts with a name, but `PostgreSQL is down` and `Refunds for order 12 failed` do not.
    is_name = first == start or len(parts) > 2 or not first.isalpha() or (labels_follow and not parts[-1].isupper())
    names = [each for each in (title, start) if " " in each or each == whole.partition(" (")[0]]
    return [*names, first] if is_name and not plain else names


def _first_labels(head: _Headline) -> list[str]:
    """The two words where Alertmanager may put the name: first among the labels that it groups by, or the others."""
    halves = head.title.replace(")", " ").split("(", 1) if head.count else []
    return [word for half in halves for word in half.split()[:1]]
