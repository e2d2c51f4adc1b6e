"""The `skillbook` command: global options, and the groups found in `commands`."""

import importlib
import pkgutil
from pathlib import Path
from typing import Annotated

import typer

from adapters.cli import commands

cli = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


@cli.callback()
def options(
    context: typer.Context,
    config: Annotated[Path | None, typer.Option(help="The settings file. Default: ./skillbook.toml.")] = None,
) -> None:
    """A Slack bot that keeps a channel's runbooks as reviewed skills, and hands them to coding agents."""
    context.obj = config


for module in pkgutil.iter_modules(commands.__path__):
    cli.add_typer(importlib.import_module(f"{commands.__name__}.{module.name}").commands)


def main() -> None:
    cli(prog_name="skillbook")
