"""The database: whether it opens, and whether it and the skills' volume can be read and written."""

from collections.abc import Callable
from functools import partial

from adapters.cli.doctor.diagnosis import Diagnosis, error, ok
from app.settings import Settings
from app.skills.volume import Volume
from skills_store.scopes import skills_root
from state.db import probes
from state.db.database import SQLITE_FILE, Database
from state.db.presence import StillRunningError
from state.errors import DatabaseError, StorageError


def open_database(settings: Settings) -> tuple[Database | None, Diagnosis]:
    """The database, or None if it is not there yet or does not open, and what to say of that."""
    file = settings.data_dir / SQLITE_FILE
    if not Database.exists(settings.database_url, settings.data_dir):
        # Not made here: the bot may run as another user, who then could not open it.
        return None, ok("database", f"SQLite, to be made at {file} on the first start.")
    try:
        database = Database.open(settings.database_url, settings.data_dir)
    except StillRunningError as failure:
        return None, error("database", str(failure), "CHANGELOG.md has the steps of an upgrade.")
    except DatabaseError as failure:
        if settings.database_url:
            fix = "Check database_url, that the server is up, and that its user may create tables."
        else:
            fix = f"Check that this user may write {file}. If it is damaged, use `skillbook restore` on a backup."
        return None, error("database", str(failure), fix)
    return database, ok("database", "PostgreSQL answers." if settings.database_url else f"SQLite, at {file}.")


def check_storage(settings: Settings, database: Database) -> list[Diagnosis]:
    """The first failure of what `/readyz` tries, or of reading every page. Later steps would only meet it again."""
    volume = Volume(database, skills_root(settings.data_dir))
    steps: list[tuple[Callable[[], object], str]] = [
        (volume.try_writing, "Free some space, or mend the disk."),
        (partial(probes.read_every_page, database), "Stop the bot, and restore a backup into a new database."),
        (partial(probes.try_writing, database), "Give the database room, and let the bot write to it."),
        (volume.check, "Put the folder back as it was, and let the bot's user read it."),
    ]
    for step, fix in steps:
        try:
            step()
        except StorageError as failure:
            return [error("storage", str(failure), fix)]
        except DatabaseError:  # it has gone away since it was opened
            break
    return []
