"""`connect`, `pull` and `mcp`: a channel's skills on an engineer's machine."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from adapters.cli.output import BAD_USAGE, FAILURE, fail, say

if TYPE_CHECKING:
    from adapters.api.pull import PullResult

commands = typer.Typer()

_NAMED = 10  # changes of one kind that are listed by name


@commands.command()
def connect(url: Annotated[str, typer.Argument(help="The bot's address, as /skillbook connect shows it.")]) -> None:
    """Keep a token for a channel's skills. The token is read from stdin."""
    from adapters.api import connection, copy

    with _reported():
        address = connection.checked_url(url)
        token = typer.prompt("Token", hide_input=True, err=True) if sys.stdin.isatty() else _piped_line()
        new = connection.Connection.checked(address, token)
        found = copy.fetch(new)  # a token that does not work never replaces one that does
        old = None
        with suppress(connection.ClientError):
            old = connection.saved()
        path = new.save()
    if old and old != new:
        copy.forget(old)
    count = f"{len(found.skills):,} skill{'s' * (len(found.skills) != 1)}"
    say(f"Connected to {found.channel}, which has {count}. Next: skillbook pull")
    say(f"The token is kept in {path}{', in place of the earlier one' if old and old != new else ''}.")


@commands.command()
def pull(
    folder: Annotated[
        Path | None,
        typer.Argument(metavar="[DIR]", help="Default: ~/.claude/skills, and ~/.agents/skills for Codex and pi."),
    ] = None,
    scripts: Annotated[bool, typer.Option("--scripts", help="Bring the skills' scripts too.")] = False,
) -> None:
    """Write the channel's skills where coding agents find them. Your own skills and edits are left alone."""
    from adapters.api import client, connection, copy, installed
    from adapters.api import pull as folders

    try:
        roots = [folder.expanduser()] if folder else folders.default_folders()
    except RuntimeError:
        fail(f"There is no home folder for {folder.parts[0] if folder else '~'}.", BAD_USAGE)
    with _reported():
        try:
            source = client.filtered(copy.fetch(connected := connection.required()))
            source = client.with_files(connected, source, scripts=scripts)
        except copy.OfflineError as error:
            fail(f"{error} Skills that were pulled before stay as they are.")
        for name, cause in source.skipped.items():
            say(f"Skipped {name}: {cause}", err=True)
        if lacking := [name for name, files in source.supporting.items() if len(files) > len(source.files_of(name))]:
            more = f" and {len(lacking) - _NAMED:,} more" if len(lacking) > _NAMED else ""
            say(f"Scripts come only with --scripts. These have some: {', '.join(lacking[:_NAMED])}{more}.", err=True)
        for root in roots:
            own = installed.own_namesakes(source, root)
            outcome = folders.pull(source, root, withheld=own)
            _show(source.channel, root, outcome)
            for name, path in own.items():
                if name in outcome.withheld:
                    say(f"Left {name} out of {root}: your own {path} has that name. Rename it to have both.", err=True)
                elif name in (*outcome.unchanged, *outcome.updated):
                    say(f"{root / name} has the name of your own {path}. Rename yours, or delete the other.", err=True)


@commands.command()
def mcp() -> None:
    """Serve the channel's skills, live, to an MCP client over stdio."""
    from adapters.api.connection import required

    with _reported():
        required()
    from adapters.api.mcp_server import server

    server().run()


def _piped_line() -> str:
    return sys.stdin.buffer.readline(1024).decode(errors="replace")


def _show(channel: str, root: Path, outcome: "PullResult") -> None:
    changes = {"added": outcome.added, "updated": outcome.updated, "removed": outcome.removed}
    counts = changes | {"unchanged": outcome.unchanged, "left alone": list(outcome.kept), "left out": outcome.withheld}
    summary = ", ".join(f"{len(names):,} {what}" for what, names in counts.items() if names)
    say(f"{channel} → {root}: {summary or 'no skills'}")
    for what, names in changes.items():
        if names:
            more = f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else ""
            say(f"  {what}: {', '.join(names[:_NAMED])}{more}")
    for name, cause in outcome.kept.items():
        say(f"Left {root / name} alone: {cause}.", err=True)


@contextmanager
def _reported() -> Iterator[None]:
    from adapters.api.connection import ClientError, SetupError

    try:
        yield
    except ClientError as error:
        fail(str(error), BAD_USAGE if isinstance(error, SetupError) else FAILURE)
