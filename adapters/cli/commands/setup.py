"""`init`, `manifest` and `doctor`: from nothing to a bot on real Slack."""

import json
import os
import shlex
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from adapters.cli.loading import settings_from
from adapters.cli.output import BAD_USAGE, AsJson, fail, say, say_json

commands = typer.Typer()


@commands.command()
def init(
    context: typer.Context,
    approver: Annotated[
        list[str] | None,
        typer.Option(metavar="ID", help="A member (U…) or user group (S…) that may change skills. Repeat for more."),
    ] = None,
) -> None:
    """Write starter settings, and a .env for the secrets. Never overwrites."""
    from pydantic import ValidationError

    from adapters.cli.starter import SECRETS, starter_settings
    from app.settings import DEFAULT_FILE, People

    ids = list(dict.fromkeys(each.upper() for given in approver or () for each in given.replace(",", " ").split()))
    groups = [each for each in ids if each.startswith("S")]
    try:
        people = People(users=tuple(each for each in ids if each not in groups), groups=tuple(groups))
    except ValidationError:
        fail(
            "--approver takes an id, not a name: a member's, like U012AB3CD (profile > ⋮ > Copy member ID), "
            "or a user group's, like S012AB3CD.",
            BAD_USAGE,
        )
    file: Path = context.obj or DEFAULT_FILE
    if os.path.lexists(file):
        fail(f"{file} already exists, and was left as it is. Edit it, or name another file with --config.")
    secrets = file.parent / ".env"
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        _create(file, starter_settings(people.users, people.groups), 0o644)
        say(f"Wrote {file}")
        with suppress(FileExistsError):
            _create(secrets, SECRETS, 0o600)
            say(f"Wrote {secrets}")
    except OSError as error:
        fail(f"Cannot write {error.filename or file}: {error.strerror}.")
    skillbook = f"skillbook --config {shlex.quote(str(file))}" if context.obj else "skillbook"
    say(
        f"\nNext:\n  1. Paste the output of `{skillbook} manifest` at https://api.slack.com/apps > Create New App.\n"
        f"  2. Install the app, and put its tokens in {secrets}.\n"
        f"  3. Run `{skillbook} doctor`, then `{skillbook} run`."
    )
    if not people:
        say(f"\nNobody can change skills from Slack until you add an id to slack.approvers in {file}.")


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


def _create(file: Path, text: str, mode: int) -> None:
    with open(file, "x", encoding="utf-8", opener=lambda path, flags: os.open(path, flags, mode)) as out:
        out.write(text)
