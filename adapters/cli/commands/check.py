"""`skillbook check`: could these files be imported?"""

import os
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from adapters.cli.commands.skipped import say_skipped
from adapters.cli.output import BAD_USAGE, FAILURE, AsJson, fail, say, say_json, say_line

if TYPE_CHECKING:
    from skills_store.imports.candidates import Candidate

commands = typer.Typer()

Paths = Annotated[
    list[Path],
    typer.Argument(metavar="PATH...", readable=False, help="SKILL.md files, Markdown runbooks, or folders of them."),
]
Exclude = Annotated[
    list[str] | None,
    typer.Option(metavar="PATTERN", help="Leave out files or folders, such as 'drafts' or '*.old.md'. Repeatable."),
]


@commands.command()
def check(paths: Paths, exclude: Exclude = None, as_json: AsJson = False) -> None:
    """Validate skill files and runbooks. Needs no settings, and changes nothing."""
    from skills_store.format.validation import DEFAULT_MAX_CHARS
    from skills_store.imports.check import Checker
    from skills_store.imports.discovery import discover, is_unreadable

    require_existing(paths)
    found = discover(paths, exclude or (), max_chars=DEFAULT_MAX_CHARS)
    if not as_json:
        say_skipped(each for each in found.passed_over if is_unreadable(each[1]))
    if not (candidates := found.candidates):
        fail("There is no SKILL.md or Markdown file there.")
    counts: Counter[str] = Counter()
    checker = Checker(candidates)
    for candidate in candidates:
        problems = checker.problems(candidate)
        levels = {problem.level for problem in problems}
        counts.update(levels)
        if as_json:
            record = {"path": str(candidate.path), "name": candidate.name, "description": _description(candidate)}
            say_json(record | {"ok": "error" not in levels, "problems": [asdict(problem) for problem in problems]})
            continue
        for problem in problems:
            line = f":{problem.line}" if problem.line else ""
            say_line(f"{candidate.path}{line}: {problem.level}: {problem.message} [{problem.rule}]")
    if not as_json:
        say(
            f"{len(candidates)} checked: {len(candidates) - counts['error']} can be imported, "
            f"{counts['error']} cannot; {counts['warning']} with warnings."
        )
    if counts["error"]:
        raise typer.Exit(FAILURE)


def require_existing(paths: list[Path]) -> None:
    if missing := [str(path) for path in paths if not os.path.lexists(path)]:
        fail(f"No such file or folder: {', '.join(missing)}", BAD_USAGE)


def _description(candidate: "Candidate") -> str | None:
    from skills_store.format.document import decode, parse
    from skills_store.guard import mask
    from skills_store.problems import UnusableError

    try:
        return mask(parse(decode(candidate.read())).description)
    except UnusableError:
        return None
