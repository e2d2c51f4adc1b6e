"""`connect`, `disconnect`, `pull`, `propose` and `mcp`: channels' skills on an engineer's machine."""

import sys
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Annotated

import typer

from adapters.cli.output import BAD_USAGE, FAILURE, exit_on, fail, say, say_rows
from skills_store.phrases import counted

commands = typer.Typer()

_CHANNEL = "A channel's name, such as oncall, or its id."


@commands.command()
def connect(
    url: Annotated[str | None, typer.Argument(help="The bot's address, as /skillbook connect shows it.")] = None,
    listing: Annotated[bool, typer.Option("--list", help="List the connections instead, earliest first.")] = False,
) -> None:
    """Add a channel to this machine's connections. The token is read from stdin."""
    from adapters.client import connection, connections, snapshots

    if listing == (url is not None):
        fail("Give the bot's address, as /skillbook connect shows it, or --list.", BAD_USAGE)
    with _reported():
        if url is None:
            _list()
            return
        address = connection.checked_url(url)
        new = connection.Connection.checked(address, _token())
        found = snapshots.fetch(new)  # a token that does not work never replaces one that does
        old = connections.add(new, found)
    say(f"Connected to {found.channel}, which has {counted(len(found.skills), 'skill')}. Next: skillbook pull")
    instead = f", in place of the earlier one for {old.label}" if old else ""
    rights = "read and propose" if found.proposes else "only read"
    say(f"The token can {rights}. It is kept in {connections.file()}{instead}.")


@commands.command()
def disconnect(channel: Annotated[str, typer.Argument(help=_CHANNEL)]) -> None:
    """End a connection, and remove the skills that it pulled. Those that you edited stay."""
    from adapters.cli.commands.terminal import pulled_folders

    with _reported():
        if not pulled_folders.disconnect(channel):
            raise typer.Exit(FAILURE)


@commands.command()
def pull(
    folder: Annotated[
        Path | None,
        typer.Argument(metavar="[DIR]", help="Default: ~/.claude/skills, and ~/.agents/skills for Codex and pi."),
    ] = None,
    scripts: Annotated[bool, typer.Option("--scripts", help="Bring the skills' scripts too.")] = False,
) -> None:
    """Write the channels' skills where coding agents find them. Your own skills and edits are left alone."""
    from adapters.cli.commands.terminal.pulled_folders import pull_all
    from adapters.client.pull import default_folders

    with _reported():
        if not pull_all([_expanded(folder)] if folder else default_folders(), scripts=scripts):
            raise typer.Exit(FAILURE)


@commands.command()
def propose(
    path: Annotated[Path, typer.Argument(readable=False, help="A skill's folder, or its SKILL.md.")],
    reason: Annotated[str | None, typer.Option(metavar="TEXT", help="Why, for the approver and the history.")] = None,
    channel: Annotated[str | None, typer.Option(metavar="C", help=f"For a new skill. {_CHANNEL}")] = None,
) -> None:
    """Send your edit of a pulled skill, or a new skill, to its channel for review."""
    from adapters.client.connections import required
    from adapters.client.proposals import propose_file

    with _reported():
        reply, said = propose_file(_expanded(path), required(), channel, reason)
    if reply.status not in ("pending", "approved"):
        fail(said)
    say(said)


@commands.command()
def mcp() -> None:
    """Serve the channels' skills, live, to an MCP client over stdio."""
    from adapters.client.connections import required

    with _reported():
        required()
    from adapters.client.mcp_server import server

    server().run()


def _list() -> None:
    from adapters.cli.commands.terminal.pulled_folders import known_roots
    from adapters.client import connection, connections, snapshots
    from adapters.client.channel_skills import ChannelSkills
    from adapters.client.channels import Channels

    if connections.from_environment():
        say("SKILLBOOK_URL and SKILLBOOK_TOKEN are set, so only this connection is used.", err=True)
    fetched = snapshots.fetch_all(connections.current())
    rows = []
    for each in fetched:
        rights = "?" if each.snapshot is None else "read, propose" if each.snapshot.proposes else "read"
        state = counted(len(each.snapshot.skills), "skill") if each.snapshot and not each.trouble else each.trouble
        rows.append((each.connection.channel or "?", each.connection.url, rights, state))
    if rows:
        say_rows(("CHANNEL", "BOT", "MAY", "NOW"), rows)
    else:
        say(f"No channel is connected. {connection.HOW}")
    channels = Channels([ChannelSkills(each.connection, refused=each.refused) for each in fetched], {})
    for sentence in (sentence for root in known_roots() for sentence in channels.stale(root)):
        say(sentence, err=True)


def _token() -> str:
    if sys.stdin.isatty():
        return str(typer.prompt("Token", hide_input=True, err=True))
    return sys.stdin.buffer.readline(1024).decode(errors="replace")


def _expanded(path: Path) -> Path:
    try:
        return path.expanduser()
    except RuntimeError:
        fail(f"There is no home folder for {path.parts[0]}.", BAD_USAGE)


def _reported() -> AbstractContextManager[None]:
    from adapters.client.connection import ClientError, SetupError

    return exit_on(ClientError, bad_usage=(SetupError,))
