"""`skillbook skills import`."""

from collections import Counter
from typing import TYPE_CHECKING, Annotated

import typer

from adapters.cli.commands.check import Exclude, Paths, require_existing
from adapters.cli.commands.skipped import say_skipped
from adapters.cli.context import ScopeOption, open_storage
from adapters.cli.output import FAILURE, AsJson, fail, say, say_json, say_line
from skills_store.disk.cache import WORTH_SAVING
from skills_store.phrases import listed

if TYPE_CHECKING:
    from app.imports.importer import ImportResult
    from skills_store.imports.discovery import Discovery

_DONE = ("created", "updated")


def import_skills(
    context: typer.Context,
    paths: Paths,
    scope: ScopeOption,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what would happen, and change nothing.")] = False,
    exclude: Exclude = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Update imported skills, unless they were changed here since.")
    ] = False,
    overwrite: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="As --replace, and take this skill even if it was changed here or purged."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Bring skills' folders, runbooks, a site's pages and a wiki's export into a scope."""
    from rich.console import Console
    from rich.progress import track

    from adapters.cli.commands.skills.indexes import get_ready
    from adapters.cli.commands.skills.taken_alerts import alerts_taken
    from app.imports.importer import Import, ImportStatus
    from skills_store.imports.discovery import STUB, discover

    require_existing(paths)
    with open_storage(context) as storage:
        target = storage.scope(scope)
        found = discover(paths, exclude or (), max_chars=storage.settings.skills.max_chars)
        if not (found.candidates or exclude or any(why == STUB for _, why in found.passed_over)):
            if as_json:
                _as_json([], found)
            else:
                say_skipped(found.passed_over)
            fail("There is no SKILL.md or Markdown file there.")
        job = Import(
            storage.settings,
            storage.database,
            storage.ledger,
            storage.writer,
            target,
            replace=replace,
            overwrite=overwrite or (),
            dry_run=dry_run,
        )
        console = Console(stderr=True)
        steps = job.run(found.candidates)
        if console.is_terminal:
            steps = iter(track(steps, "Importing", len(found.candidates), console=console, transient=True))
        results = sorted(steps, key=lambda result: result.candidate.path)
        if not dry_run and (storage.settings.search.model or len(results) >= WORTH_SAVING):
            get_ready(storage, target)
        taken = alerts_taken(storage, job.made)
    results = [each.warned(taken.get(each.name, ())) if each.status in _DONE else each for each in results]
    if as_json:
        _as_json(results, found)
    else:
        _report(results, found, dry_run=dry_run)
        counts = Counter(result.status for result in results) + Counter({ImportStatus.SKIPPED: len(found.passed_over)})
        summary = ", ".join(f"{counts[status]} {status}" for status in ImportStatus)
        say(f"Dry run, nothing was changed. {target} would have: {summary}." if dry_run else f"{target}: {summary}.")
    if any(result.status == ImportStatus.REFUSED for result in results):
        raise typer.Exit(FAILURE)


def _report(results: list["ImportResult"], found: "Discovery", *, dry_run: bool) -> None:
    """What went well comes first, so that what needs attention ends up beside the summary."""

    for result in results:
        candidate = result.candidate
        if result.status in _DONE:
            verb = f"would be {result.status}" if dry_run else result.status
            is_longer = result.status == "created" and result.name not in candidate.spellings
            clash = f" ({candidate.name} is taken)" if is_longer else ""
            say_line(f"{verb} {result.name}{clash}, from {candidate.path}")
        elif result.status == "unchanged" and result.warnings:
            say_line(f"unchanged {result.name}, from {candidate.path}")
        else:
            continue
        for warning in result.warnings:
            say_line(f"  warning: {warning}")
        if result.left_behind:
            say_line(f"  left behind: {listed(result.left_behind, 100)}")
    say_skipped(found.passed_over)
    for status in ("skipped", "refused"):
        for result in results:
            if result.status == status:
                say_line(f"{status} {result.candidate.path}: {result.reason}")


def _as_json(results: list["ImportResult"], found: "Discovery") -> None:
    keys = ("path", "name", "status", "reason", "warnings", "left_behind")
    for each in results:
        values = (str(each.candidate.path), each.name, each.status, each.reason, each.warnings, each.left_behind)
        say_json(dict(zip(keys, values, strict=True)))
    for path, reason in found.passed_over:
        say_json(dict(zip(keys, (str(path), None, "skipped", reason, (), ()), strict=True)))
