"""The guard: what must not be saved in a skill, and what must not be repeated. Its time is linear in the text.

The rules are ours, because detect-secrets misses a password in a sentence, or in `mysql -p…`.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain

from skills_store.guard.allowlist import pragmas
from skills_store.guard.credentials import credentials
from skills_store.guard.hidden import hidden
from skills_store.guard.objection import MASK, Objection, redacted
from skills_store.guard.wording import plain, wording
from skills_store.printable import visible
from skills_store.problems import Problem

__all__ = ["MASK", "first_of_each", "mask", "scan", "scan_all"]

MAX_PER_RULE = 20  # lines reported; more would only bury the first
_NOT_ALLOWLISTED = "Its pragma counts only on a line that is unchanged from git or an import."


def scan(text: str, secrets: Iterable[str] = (), allowlist: Iterable[str] = ()) -> list[Problem]:
    """What is wrong with the text, by line. An error refuses it.

    `secrets` are our own configured values. `allowlist` has the lines whose pragma counts, each as often as it does.
    """
    return first_of_each(scan_all(text, secrets, allowlist))


def scan_all(text: str, secrets: Iterable[str] = (), allowlist: Iterable[str] = ()) -> list[Problem]:
    """Every problem in the text, where `scan` gives only the first few of each rule."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    seen = visible(text)
    prose = plain(seen)
    objections = chain(
        _numbered(text, hidden(text)),
        _numbered(seen, credentials(seen, secrets)),
        _numbered(prose, wording(prose)),
    )
    counts_on, found = pragmas(text, allowlist), []
    for line, (_, _, level, rule, message, labelled) in sorted(objections, key=lambda each: each[0]):
        if labelled and line in counts_on:
            if counts_on[line]:
                continue
            if level == "error":
                message += f" {_NOT_ALLOWLISTED}"
        found.append((level, rule, line, message))
    return [Problem(*each) for each in dict.fromkeys(found)]


def first_of_each(problems: Iterable[Problem], most: int = MAX_PER_RULE) -> list[Problem]:
    counts: Counter[tuple[str, str]] = Counter()
    reported = []
    for problem in problems:
        counts[problem.level, problem.rule] += 1
        if counts[problem.level, problem.rule] <= most:
            reported.append(problem)
    return reported


def mask(text: str, secrets: Iterable[str] = ()) -> str:
    """The text with each real credential replaced, allowlisted or not. Examples and references are untouched."""
    secrets = tuple(secrets)
    safe = redacted(text, credentials(text, secrets))
    # An invisible character can split a credential, which a reader still sees whole.
    if (seen := visible(text)) != text and (safer := redacted(seen, credentials(seen, secrets))) != visible(safe):
        return safer
    return safe


def _numbered(text: str, objections: Iterable[Objection]) -> Iterator[tuple[int, Objection]]:
    """Each objection with the number of its line."""
    line, done = 1, 0
    for objection in sorted(objections):
        line += text.count("\n", done, objection.start)
        done = objection.start
        yield line, objection
