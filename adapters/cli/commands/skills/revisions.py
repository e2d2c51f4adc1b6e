"""`skillbook skills history`, `restore`, `move` and `purge`."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from adapters.cli.context import ScopeOption, Storage, open_storage
from adapters.cli.output import BAD_USAGE, AsJson, fail, iso, say, say_json, say_rows
from skills_store.phrases import counted

if TYPE_CHECKING:
    from app.skills.edits import Applied, Refused, Unchanged

NameArgument = Annotated[str, typer.Argument(metavar="NAME", help="The skill's name.")]
ReasonOption = Annotated[str | None, typer.Option(help="Why, for the history.")]

_FIELDS = ("revision", "action", "author", "approver", "at", "reason")


def history(
    context: typer.Context,
    name: NameArgument,
    scope: ScopeOption,
    number: Annotated[
        int | None, typer.Option("--diff", metavar="REVISION", help="Show what this one changed.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List a skill's revisions, oldest first. A deleted skill keeps them."""
    from app.skills.missing import missing_from, no_such_revision, was_moved
    from skills_store.format.diffs import diff
    from state.records import revisions

    with open_storage(context) as storage:
        chosen = storage.scope(scope)
        storage.ledger.record(chosen, [name], storage.ledger.folder(chosen))
        with storage.database.snapshot() as connection:
            found = revisions.history(connection, chosen.key, name)
            if not found and (now := revisions.moved_from(connection, chosen.key).get(name)) and now[0] == chosen.key:
                say(was_moved(name, now[1]), err=True)
                name, found = now[1], revisions.history(connection, *now)
            if not found:
                fail(missing_from(connection, chosen.key, name))
            change = {}
            if number is not None:
                found = [each for each in found if each.number == number] or fail(no_such_revision(name, number, found))
                before, after = revisions.content_before(connection, found[0]), revisions.content(connection, found[0])
                change = {"diff": diff(before, after).text}
    rows = [(each.number, each.action, each.author, each.approver, iso(each.at), each.reason) for each in found]
    if as_json:
        for row in rows:
            say_json(dict(zip(_FIELDS, row, strict=True)) | change)
        return
    say_rows([field.upper() for field in _FIELDS], rows)
    if change:
        say("\n" + (change["diff"] or "The text did not change."))


def restore(
    context: typer.Context,
    name: NameArgument,
    number: Annotated[int, typer.Argument(metavar="REVISION", help="A number from `skills history`.")],
    scope: ScopeOption,
    reason: ReasonOption = None,
) -> None:
    """Bring back a revision's text as a new revision, even of a deleted skill."""
    from app.skills.edits import Refused
    from app.skills.ledger import OPERATOR
    from app.skills.writer import Source

    with open_storage(context) as storage:
        chosen = storage.scope(scope)
        storage.ledger.sweep(chosen)  # files that were put there by hand count towards the limit
        edit = storage.writer.earlier_text(chosen, name, number)
        source = Source(OPERATOR, reason or f"Back to revision {number}")
        outcome = edit if isinstance(edit, Refused) else storage.writer.apply(chosen, edit, source)
        unchanged = f"{name} already has the text of revision {number}."
        _say_outcome(storage, outcome, f"Restored revision {number} of {name}", unchanged)


def move(
    context: typer.Context,
    name: NameArgument,
    scope: ScopeOption,
    to_scope: Annotated[str | None, typer.Option(metavar="SCOPE", help="The scope to move it to.")] = None,
    to_name: Annotated[str | None, typer.Option(metavar="NEW", help="Its new name.")] = None,
    reason: ReasonOption = None,
) -> None:
    """Rename a skill, or move it to another scope, with its history."""
    from app.skills.ledger import OPERATOR
    from app.skills.writer import Source

    if to_scope is None and to_name is None:
        fail("Say where to: give --to-scope, --to-name or both.", BAD_USAGE)
    with open_storage(context) as storage:
        old = storage.scope(scope)
        new = old if to_scope is None else storage.scope(to_scope)
        new_name = name if to_name is None else to_name
        storage.ledger.sweep(new)
        outcome = storage.writer.move(old, name, new, new_name, Source(OPERATOR, reason or f"From {old}/{name}"))
        left = storage.ledger.folder(old).path / name
        done = f"Renamed {name} to {new_name}" if new == old else f"Moved {name} to {new}/{new_name}"
        _say_outcome(storage, outcome, done, f"{name} is already there.")
    if (old, name) != (new, new_name) and left.is_dir():
        say(f"warning: the files that were put beside it by hand stay in {left}.", err=True)


def purge(
    context: typer.Context,
    name: NameArgument,
    scope: ScopeOption,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first. Only a terminal is asked.")] = False,
) -> None:
    """Erase a skill with all its revisions and proposals, for good: for a leaked secret."""
    from app.skills.edits import Refused
    from app.skills.ledger import OPERATOR

    with open_storage(context) as storage:
        chosen = storage.scope(scope)
        if not yes and sys.stdin.isatty() and sys.stdout.isatty():
            typer.confirm(f"Erase {name} and its whole history from {chosen}? This cannot be undone", abort=True)
        count = storage.writer.purge(chosen, name, OPERATOR)
    if isinstance(count, Refused):
        fail(count.reason)
    logs = "PostgreSQL's write-ahead log, " if storage.database.shared else ""
    say(f"Erased {name} and its {counted(count, 'revision')}.")
    say(f"Copies may remain in {logs}backups, exports, git and Slack messages, so change any secret that it held.")


def _say_outcome(storage: Storage, outcome: "Applied | Unchanged | Refused", done: str, unchanged: str) -> None:
    from adapters.cli.commands.skills.taken_alerts import alerts_taken
    from app.skills.edits import Applied, Refused

    if isinstance(outcome, Refused):
        fail(outcome.reason)
    if isinstance(outcome, Applied):
        taken = alerts_taken(storage, [outcome.revision]).get(outcome.revision.name, ())
        for warning in (*taken, *outcome.warnings):
            say(f"warning: {warning}", err=True)
        say(f"{done}, as revision {outcome.revision.number}.")
    else:
        say(unchanged)
