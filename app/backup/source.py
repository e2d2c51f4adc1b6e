"""Whether the data is where the settings say. A wrong folder or an unmounted volume would pass for an empty one."""

from pathlib import Path

from skills_store.scopes import scopes_on_disk
from state import revisions
from state.database import SQLITE_FILE, Database


def holds_data(data_dir: Path) -> bool:
    return (data_dir / SQLITE_FILE).exists() or any(not path.is_dir() for path in (data_dir / "skills").rglob("*"))


def lost_scopes(database: Database, root: Path) -> list[str]:
    """The scopes that should have skills, if no scope has a folder. Deleting skills by hand leaves their folder."""
    with database.transaction(writes=False) as connection:
        filled = {scope for scope in revisions.scope_keys(connection) if revisions.count(connection, scope)}
        filled |= {revision.scope for revision in revisions.pending(connection) if revision.staged}
    return [] if scopes_on_disk(root) else sorted(filled)
