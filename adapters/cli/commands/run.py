"""`run` and `dev`: the bot on real Slack, and the bot with the sandbox."""

import gc
from pathlib import Path
from typing import Annotated

import typer

from adapters.cli.context import settings_from
from adapters.cli.output import exit_on

commands = typer.Typer()


@commands.command()
def run(context: typer.Context) -> None:
    """Run the bot on Slack."""
    gc.disable()  # until `serve` has started the bot
    import asyncio

    from app.settings import Secrets, SettingsError

    settings = settings_from(context)
    with exit_on(bad_usage=(SettingsError,)):
        keys = Secrets.from_environment().require(settings.slack.mode)

    from aiohttp import web

    from adapters.server.bot import Bot
    from adapters.server.process import listen, opened, serve

    with listen(settings) as listener, opened(settings) as database:

        async def main() -> None:
            await serve(Bot(settings, keys, database), web.Application(client_max_size=4 << 20), listener)

        asyncio.run(main())


@commands.command()
def dev(
    context: typer.Context,
    data_dir: Annotated[Path | None, typer.Option(help="Where it keeps its data. Default: .skillbook-dev.")] = None,
) -> None:
    """Run the bot with a local Slack sandbox, a chat page and example skills."""
    gc.disable()  # until `serve` has started the bot
    settings = settings_from(context)

    from adapters.cli.dev.sandboxed import run_sandboxed

    run_sandboxed(settings, (data_dir or settings.base_dir / ".skillbook-dev").absolute())
