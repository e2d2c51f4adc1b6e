"""Whether a text is a named alert. Every alert reads like every other, so likeness cannot find its runbook."""

import re
from dataclasses import dataclass

from skills_store.search.index.words import humps, words

LABEL_KEY = r"""[aA]lert([ _]?[nN]ame)?["'*`]{0,2} ?[:=][\s"'*`]{0,4}"""
LABEL = re.compile(LABEL_KEY + r"([^\W\d][\w.-]{2,120})")
_STATES = "FIRING|RESOLVED|Firing|Resolved|Alerting|(?:Re-)?Triggered|Recovered|Warn|No [Dd]ata"
_LINE_START = r"^(?::[\w+-]{1,40}:|[^\w\n]){0,12}?"
# What follows Alertmanager's or Grafana's [FIRING:2], Datadog's [Triggered] or PagerDuty's incident number.
_TITLE = re.compile(
    rf"(?:\[(?:{_STATES})(?::\d{{1,6}}| on [^\]\n]{{1,200}})?\]"
    r"|(?P<bare>(?<!Triggered )(?<!Incident )#\d{1,9}[:\]])|#\d{1,9}[:\]]"
    rf"|{_LINE_START}(?:(?:Re-)?Triggered|Recovered|FIRING):)[ *]{{1,3}}(?P<title>\S[^\n]{{1,300}})",
    re.MULTILINE,
)
_COUNTED = re.compile(r"\[(?:FIRING|RESOLVED)")
_TITLE_END = re.compile(r" \| | \(https?://")
_CALLED_ALERT = re.compile(r"\b(?:alert|alarm|monitor|firing|fired|fires|paged?|paging)\b", re.IGNORECASE)
_MOST = 8


@dataclass(frozen=True, slots=True)
class Alert:
    titles: tuple[str, ...]  # its names and its whole titles, without the state
    names: tuple[str, ...]  # the CamelCase words that may be its name
    certain: bool  # it has an alerting tool's shape. `CrashLoopBackOff` may as well be an error, and `#42:` a ticket


def titles_in(text: str) -> list[str]:
    return [_title(found) for found in _TITLE.finditer(text)]


def _title(found: re.Match[str]) -> str:
    return _TITLE_END.split(found["title"])[0].strip("* ")


def alert_in(text: str) -> Alert | None:
    labels = [name for spelled_out, name in LABEL.findall(text) if spelled_out or len(humps(name)) > 1][:_MOST]
    shaped = list(_TITLE.finditer(text))[:_MOST]
    titles = [_title(found) for found in shaped]
    whole = [found["title"].strip("* ") for found in shaped]
    # Alertmanager and Grafana put the values of labels after the name.
    labelled = [title for title, found in zip(titles, shaped, strict=True) if _COUNTED.match(found[0])]
    whole += [title.partition(end)[0] for title in labelled for end in (" (", " ")]
    first_words = [title.partition(" ")[0] for title in titles]
    said = words(text)[:200]
    starts = {*said[:1], *first_words} if not _CALLED_ALERT.search(text) else set(said)
    camel = [word for word in dict.fromkeys(said) if len(word) >= 8 and word.isascii() and not word[1:].islower()]
    names = [word for word in camel if len(humps(word)) > (1 if word in starts else 2) and not word.isupper()][:_MOST]
    numbered = any(found.start() < 24 and not text[: found.start()].rstrip()[-1:].isalpha() for found in shaped)
    certain = bool(labels) or any(not found["bare"] for found in shaped)
    if not (certain or numbered or names):
        return None
    named = [word for word in first_words if not (word.isalpha() and word[1:].islower())]
    return Alert((*labels, *titles, *whole, *named, *names), tuple(names), certain)
