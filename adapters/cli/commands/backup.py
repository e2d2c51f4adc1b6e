"""`skillbook backup` and `skillbook restore`."""

from pathlib import Path
from typing import Annotated

import typer

from adapters.cli.context import open_storage
from adapters.cli.output import exit_on, fail, iso, say
from skills_store.phrases import counted

commands = typer.Typer()


@commands.command()
def backup(
    context: typer.Context, file: Annotated[Path, typer.Argument(metavar="FILE", help="The .tar.gz to write.")]
) -> None:
    """Write the skill files and the database to one archive. The bot can keep running."""
    from app.backup.archive import BackupError
    from app.backup.save import back_up

    with open_storage(context, creates=False) as storage, exit_on(BackupError):
        saved = back_up(storage.database, storage.ledger, file)
    for link in saved.links:
        say(f"warning: {str(link)!r} is a link. Of what it points to, only skills' texts are saved.", err=True)
    say(f"Backed up {storage.settings.data_dir} to {file} (files: {saved.files:,}; revisions: {saved.revisions:,}).")


@commands.command()
def restore(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="An archive from `backup`.")],
    keep_tokens: Annotated[
        bool,
        typer.Option(
            "--keep-tokens", help="Revoke and suspend nothing. Only if the bot was stopped before the backup."
        ),
    ] = False,
) -> None:
    """Fill an empty data folder and database, of either kind, from a backup. Start the bot afterwards.

    It revokes tokens, and suspends the consents, approvers, tools and schedules that were set in Slack.
    """
    from app.backup import restore
    from app.backup.archive import BackupError

    if not file.is_file():
        fail(f"There is no file {file}.")
    with open_storage(context, needs_files=False) as storage:
        try:
            restored = restore.restore(storage.database, storage.ledger.root, file, keep_tokens=keep_tokens)
        except BackupError as error:
            fail(f"{error} Nothing was restored.")
    kind = "PostgreSQL" if storage.database.shared else "SQLite"
    say(f"Restored the backup of {iso(restored.at.timestamp())} into {storage.settings.data_dir} and {kind}.")
    calls, tokens = restored.ended.calls, restored.ended.tokens
    say(f"Ended {counted(calls, 'waiting or approved call')} as unknown." + " None of them will run." * bool(calls))
    say(
        f"Revoked {counted(tokens, 'token')}." + " Anyone who had one must run /skillbook connect again." * bool(tokens)
    )
    grants, schedules = restored.ended.grants, restored.ended.schedules
    suspended = f"{counted(grants, 'grant')} (consents, approvers and tools) and {counted(schedules, 'schedule')}"
    say(f"Suspended {suspended}." + " Once the bot runs, each gets a card with Resume." * bool(grants or schedules))
    say("If you purged a skill after that backup, it is back. Purge it again before you start the bot.")
