"""The alerts that an operator's changes take from other skills."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from adapters.cli.context import Storage
from app.access.setups import Setups
from app.chat.aliases import Aliases
from app.skills.neighbours import alerts_taken_by
from skills_store.scopes import Scope, ScopeLevel
from state.errors import StorageError
from state.records import alerts, channels
from state.records.revisions import Revision


def alerts_taken(storage: Storage, made: Sequence[Revision]) -> dict[str, list[str]]:
    """By skill, a warning for each alert that it now gets in place of another. The revisions are of one scope."""
    if not made:
        return {}
    settings, scope = storage.settings, Scope.parse(made[0].scope)
    team, channel = scope.key.split("/")[1:] if scope.level is ScopeLevel.CHANNEL else ("", "")
    aliases = Aliases(lambda: team)
    setups = Setups(settings, aliases, storage.database)
    with storage.database.transaction(writes=False) as connection:
        aliases.load(connection)
        setups.load(connection)
        fired, pattern = alerts.last_runbooks(connection, channel), channels.pattern_of(connection, channel)
    inherited = map(aliases.scope, settings.inherited(setups.in_force(channel), pattern)) if channel else ()

    async def taken() -> list[tuple[str, str]]:
        view = await storage.library().view_of(dict.fromkeys([scope, *inherited]), bundled=(None,))
        return await alerts_taken_by(storage.database, view, made, fired)

    found: dict[str, list[str]] = {}
    with suppress(StorageError):  # the changes stand, though an inherited scope's folder is away
        for name, warning in asyncio.run(taken()):
            found.setdefault(name, []).append(warning)
    return found
