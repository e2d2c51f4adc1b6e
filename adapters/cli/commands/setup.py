"""`skillbook manifest` and `skillbook doctor`."""

import json
from collections import Counter
from dataclasses import asdict

import typer

from adapters.cli.context import settings_from
from adapters.cli.output import FAILURE, AsJson, exit_on, say, say_json
from skills_store.phrases import counted

commands = typer.Typer()

_COLOURS = {"ok": "green", "warning": "yellow", "error": "red"}


@commands.command()
def manifest(context: typer.Context) -> None:
    """Print the Slack app's manifest, as JSON."""
    from adapters.slack.manifest import manifest as manifest_of
    from app.settings import SettingsError

    with exit_on(bad_usage=(SettingsError,)):
        say(json.dumps(manifest_of(settings_from(context)), indent=2))


@commands.command()
def doctor(context: typer.Context, as_json: AsJson = False) -> None:
    """Print each channel's settings, check Slack, the model, data, git and tools, and say how to fix what is wrong."""
    import asyncio

    from adapters.cli.doctor.examination import examine
    from adapters.server.logs import configure_logs
    from app.settings import secret_values

    settings = settings_from(context)
    configure_logs(secret_values(settings), quiet=True)
    findings = asyncio.run(examine(settings))
    for finding in findings:
        if as_json:
            say_json(asdict(finding))
            continue
        typer.secho(f"{finding.level:<9}", fg=_COLOURS[finding.level], bold=True, nl=False)
        say(f"{finding.check:<10}{finding.message}".replace("\n", f"\n{'':<21}"))
        if finding.fix:
            say(f"{'':<14}fix: {finding.fix}")
    levels = Counter(finding.level for finding in findings)
    if not as_json:
        verdict = "" if levels["error"] else " The bot is ready to run."
        say(f"\n{counted(levels['error'], 'error')}, {counted(levels['warning'], 'warning')}.{verdict}")
    if levels["error"]:
        raise typer.Exit(FAILURE)
