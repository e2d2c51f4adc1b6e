"""The `skillbook` command: global options, and every group of commands."""

from pathlib import Path
from typing import Annotated

import typer

from adapters.cli.commands import backup, check, init, reports, run, runs, setup, skills, sync
from adapters.cli.commands.terminal import agents, connect

cli = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


@cli.callback()
def options(
    context: typer.Context,
    config: Annotated[Path | None, typer.Option(help="The settings file. Default: ./skillbook.toml.")] = None,
) -> None:
    """A Slack bot that keeps a channel's runbooks as reviewed skills, and hands them to coding agents."""
    context.obj = config


for group in (agents, backup, check, connect, reports, run, runs, init, setup, skills, sync):  # as in --help
    cli.add_typer(group.commands)


def main() -> None:
    cli(prog_name="skillbook")
