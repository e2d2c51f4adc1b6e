"""The guard: what must not be saved in a skill, and what must not be repeated. Its time is linear in the text.

The rules are ours, because detect-secrets misses a password in a sentence, or in `mysql -p…`.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from heapq import merge

from skills_store.guard.credentials import credentials
from skills_store.guard.finding import Finding
from skills_store.guard.hidden import hidden, visible
from skills_store.guard.wording import plain, wording
from skills_store.problems import Problem

__all__ = ["MASK", "mask", "scan"]

MASK = "[redacted]"
MAX_PER_RULE = 20  # lines reported; more would only bury the first
_LINE_END = re.compile(r"\r\n?")


def scan(text: str, secrets: Iterable[str] = ()) -> list[Problem]:
    """What is wrong with the text, by line. An error refuses it. `secrets` are our own configured values."""
    text = _LINE_END.sub("\n", text)
    seen = visible(text)
    prose = plain(seen)
    problems = merge(
        _by_line(text, hidden(text)),
        _by_line(seen, credentials(seen, secrets)),
        _by_line(prose, wording(prose)),
        key=lambda problem: problem.line or 0,
    )
    counts: Counter[tuple[str, str]] = Counter()
    reported = []
    for problem in dict.fromkeys(problems):
        counts[problem.level, problem.rule] += 1
        if counts[problem.level, problem.rule] <= MAX_PER_RULE:
            reported.append(problem)
    return reported


def mask(text: str, secrets: Iterable[str] = ()) -> str:
    """The text with each real credential replaced. Examples, references and all else are untouched."""
    pieces, done = [], 0
    for finding in credentials(text, secrets):
        if finding.level == "error":
            pieces += [text[done : finding.start], MASK]
            done = finding.end
    return "".join([*pieces, text[done:]])


def _by_line(text: str, findings: Iterable[Finding]) -> Iterator[Problem]:
    line, counted, last = 1, 0, None
    for finding in sorted(findings):
        line += text.count("\n", counted, finding.start)
        counted = finding.start
        if last != (last := (finding.level, finding.rule, line, finding.message)):
            yield Problem(*last)
