"""Whether the data is where the settings say. A wrong folder or an unmounted volume would pass for an empty one."""

from pathlib import Path

from skills_store.scopes import skills_root
from state import revisions
from state.database import SQLITE_FILE, Database

WHERE = "Check data_dir and that its volume is mounted, or name the bot's settings with `skillbook --config FILE`."


def holds_data(data_dir: Path) -> bool:
    return (data_dir / SQLITE_FILE).exists() or any(not path.is_dir() for path in skills_root(data_dir).rglob("*"))


def why_lost(database: Database, root: Path) -> str | None:
    """Where the database has skills and `root` has nothing, a sweep would record every one of them as deleted."""
    if root.is_dir() and any(root.iterdir()):
        return None
    with database.transaction(writes=False) as connection:
        filled = {scope for scope in revisions.scope_keys(connection) if revisions.count(connection, scope)}
        filled |= {revision.scope for revision in revisions.pending(connection) if revision.staged}
    if not filled:
        return None
    return (
        f"The database has skills, but {root} is missing or empty, so nothing was done. {WHERE} "
        f"If they were deleted on purpose, make the folder {root / min(filled)}."
    )
