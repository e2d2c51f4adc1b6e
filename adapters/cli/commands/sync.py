"""`skillbook sync`: one round with each git remote."""

import time
from collections import Counter
from functools import cache, partial
from typing import TYPE_CHECKING, Annotated

import typer

from adapters.cli.commands.skipped import say_skipped
from adapters.cli.context import Storage, name_of_user, open_storage
from adapters.cli.output import BAD_USAGE, FAILURE, AsJson, fail, say, say_json, say_line, warn
from skills_store.disk.cache import WORTH_SAVING

if TYPE_CHECKING:
    from app.git.report import Report
    from app.git.round import Options, Sync

commands = typer.Typer()

_WAIT_S = 1800


@commands.command()
def sync(
    context: typer.Context,
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="Of a git table. Default: all.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what would happen, and change nothing.")] = False,
    allow_deletes: Annotated[bool, typer.Option("--allow-deletes", help="Even of over half a scope.")] = False,
    push_existing: Annotated[
        bool, typer.Option("--push-existing", help="Also push the skills from before the connection.")
    ] = False,
    overwrite: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Bring this purged skill back from its file. Repeatable.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Take git's changes, and push those that were made in Slack."""
    from app.git.round import Options, Sync

    options, failed, let_in = Options(dry_run, allow_deletes, push_existing, overwrite or ()), False, False
    with open_storage(context) as storage:
        settings = storage.settings
        if not settings.git:
            fail("No repository is set. Add a [git.NAME] table with its url and scope to the settings.", BAD_USAGE)
        if name is not None and name not in settings.git:
            fail(f"There is no [git.{name}] in the settings. They have: {', '.join(settings.git)}.", BAD_USAGE)
        name_of = cache(partial(name_of_user, settings))
        for each in [name] if name else settings.git:
            scope = storage.scope(str(settings.git[each].scope))
            job = Sync(settings, each, scope, storage.database, storage.ledger, storage.writer, name_of)
            report = _in_turn(job, options)
            let_in |= report.let_in
            (_as_json if as_json else _as_text)(job, report, dry_run)
            failed |= any(result.status in ("conflict", "refused") for result in report.results.values())
            if not dry_run:
                _index(storage, job, report)
    if overwrite and not let_in:
        warn("--overwrite brought nothing back. It takes the name of a purged skill whose file is in the branch.")
    if failed:
        raise typer.Exit(FAILURE)


def _in_turn(job: "Sync", options: "Options") -> "Report":
    deadline, told = time.monotonic() + _WAIT_S, False
    while (report := job.run(options)) is None:
        if time.monotonic() > deadline:
            fail(f"Another round with {job.name} has not ended in {_WAIT_S // 60} minutes.")
        if not told:
            warn(f"Another round with {job.name} is running. Waiting.")
        told = True
        time.sleep(0.1)
    return report


def _index(storage: Storage, job: "Sync", report: "Report") -> None:
    """Brings the scope's index up to date. It loads the search model only if some skill has no vectors."""
    from adapters.cli.commands.skills.indexes import get_ready
    from state.records import vectors

    with storage.database.transaction(writes=False) as connection:
        lacking = storage.settings.search.model and vectors.is_any_lacking(connection, job.scope.key)
    if lacking or sum(each.status != "unchanged" for each in report.results.values()) >= WORTH_SAVING:
        get_ready(storage, job.scope)


def _as_json(job: "Sync", report: "Report", dry_run: bool) -> None:
    for result in report.results.values():
        row = {"name": result.name, "path": result.path, "status": result.status, "reason": result.full_reason}
        say_json(row | {"warnings": result.warnings, "remote": job.name})
    for path, reason in _unreadable(report):
        say_json(
            {"name": None, "path": path, "status": "skipped", "reason": reason, "warnings": (), "remote": job.name}
        )
    _warn(job, report)


def _as_text(job: "Sync", report: "Report", dry_run: bool) -> None:
    """What went well comes first, so that what needs attention ends up beside the summary."""
    from app.git.report import SyncStatus

    results = [each for each in report.results.values() if each.name]
    order = list(SyncStatus)
    for each in sorted(results, key=lambda each: (order.index(each.status), each.path or "")):
        if each.status is not SyncStatus.UNCHANGED or each.warnings:
            where = f" ({each.path})" if each.path else ""
            say_line(f"{each.status} {each.name}{where}" + (f": {each.reason}" if each.reason else ""))
        for warning in each.warnings:
            say_line(f"  warning: {warning}")
    is_news = any(each.status is SyncStatus.CREATED for each in results) or not results
    say_skipped(report.passed_over if is_news else _unreadable(report))
    _warn(job, report)
    counts = Counter(each.status for each in results)
    if summary := ", ".join(f"{counts[status]:,} {status}" for status in order if counts[status]):
        lead = f"Dry run, nothing was changed. {job.scope} would have" if dry_run else f"{job.name} and {job.scope}"
        say(f"{lead}: {summary}.")
    elif not report.refused:
        say(f"{job.name} has no SKILL.md or Markdown file.")


def _unreadable(report: "Report") -> list[tuple[str, str]]:
    from skills_store.imports.discovery import is_unreadable

    return [(path, reason) for path, reason in report.passed_over if is_unreadable(reason)]


def _warn(job: "Sync", report: "Report") -> None:
    for warning in report.warnings:
        warn(f"{job.name}: {warning}")
    for each in report.refused:
        if each.name is None and not each.trouble:
            say_line(f"skillbook: {job.name}: {each.reason}", err=True)
    if trouble := report.trouble:  # once, however many skills it holds up
        reason = next(each.reason for each in report.refused if each.trouble)
        say_line(f"skillbook: {job.name}: {reason} {trouble.problem}", err=True)
        for text in filter(None, (trouble.detail, f"fix: {trouble.operators_fix}")):
            say_line(f"  {text}", err=True)
