"""`skillbook manifest` and `skillbook doctor`."""

import json

import typer

from adapters.cli.context import settings_from
from adapters.cli.output import BAD_USAGE, AsJson, fail, say, say_json

commands = typer.Typer()


@commands.command()
def manifest(context: typer.Context) -> None:
    """Print the Slack app's manifest, as JSON."""
    from adapters.slack.manifest import manifest as manifest_of
    from app.settings import SettingsError

    try:
        say(json.dumps(manifest_of(settings_from(context)), indent=2))
    except SettingsError as error:
        fail(str(error), BAD_USAGE)


@commands.command()
def doctor(context: typer.Context, as_json: AsJson = False) -> None:
    """Check the tokens, Slack app, model, database, skills and tools, and say how to fix what is wrong."""
    import asyncio
    from dataclasses import asdict

    from adapters.cli.doctor.examination import examine
    from adapters.cli.doctor.report import show
    from adapters.server.logs import configure_logs
    from app.settings import secret_values

    settings = settings_from(context)
    configure_logs(secret_values(settings), quiet=True)
    findings = asyncio.run(examine(settings))
    if as_json:
        for finding in findings:
            say_json(asdict(finding))
    else:
        show(findings)
    raise typer.Exit(int(any(finding.level == "error" for finding in findings)))
