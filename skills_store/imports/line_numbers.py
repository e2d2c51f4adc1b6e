"""A skill file's problems, by the lines of the file that it was made from."""

from collections.abc import Sequence
from dataclasses import replace

from skills_store.format.document import decode
from skills_store.format.header import read_header
from skills_store.lines import split_lines
from skills_store.problems import Problem


def by_lines_of(given: bytes, raw: bytes, problems: Sequence[Problem]) -> list[Problem]:
    """The problems of `raw`, by the lines of `given`, which lacks our header. A line that we added has no number."""
    if not any(each.line for each in problems):
        return list(problems)
    theirs, ours = ([line.rstrip("\r\n") for line in split_lines(decode(each))] for each in (given, raw))
    body = len(split_lines(read_header(decode(given)).body))
    their_header = theirs[: len(theirs) - body]

    def renumbered(problem: Problem) -> Problem:
        if not problem.line:
            return problem
        if problem.line > len(ours) - body:
            return replace(problem, line=problem.line + len(theirs) - len(ours))
        written = ours[problem.line - 1]
        return replace(problem, line=their_header.index(written) + 1 if written in their_header else None)

    found = list(map(renumbered, problems))
    # A description that is taken from the text repeats that text's problem.
    placed = {(each.level, each.rule) for each in found if each.line}
    return [each for each in found if each.line or (each.level, each.rule) not in placed]
