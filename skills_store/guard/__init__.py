"""The guard: what must not be saved in a skill, and what must not be repeated. Its time is linear in the text.

The rules are ours, because detect-secrets misses a password in a sentence, or in `mysql -p…`.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Set
from heapq import merge

from skills_store.guard.allowlist import PRAGMA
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
    problems = merge(
        _by_line(text, hidden(text)),
        _by_line(seen, credentials(seen, secrets), *_pragmas(text, allowlist)),
        _by_line(prose, wording(prose)),
        key=lambda problem: problem.line or 0,
    )
    return list(dict.fromkeys(problems))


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
    return redacted(text, credentials(text, secrets))


def _pragmas(text: str, allowlist: Iterable[str]) -> tuple[set[int], set[int]]:
    """The numbers of the lines whose pragma counts, and of those whose pragma does not."""
    counted: set[int] = set()
    void: set[int] = set()
    if PRAGMA.search(text):
        left = Counter(map(str.rstrip, allowlist))
        for number, line in enumerate(map(str.rstrip, text.split("\n")), 1):
            if PRAGMA.search(line):
                (counted if left[line] > 0 else void).add(number)
                left[line] -= 1
    return counted, void


def _by_line(
    text: str, findings: Iterable[Objection], allowed: Set[int] = frozenset(), void: Set[int] = frozenset()
) -> Iterator[Problem]:
    line, counted, last = 1, 0, None
    for finding in sorted(findings):
        line += text.count("\n", counted, finding.start)
        counted, message = finding.start, finding.message
        if finding.labelled and line in allowed:
            continue
        if finding.labelled and line in void and finding.level == "error":
            message += f" {_NOT_ALLOWLISTED}"
        if last != (last := (finding.level, finding.rule, line, message)):
            yield Problem(*last)
