"""`skillbook skills health`."""

import time

import typer

from adapters.cli.context import ScopeOption, open_storage
from adapters.cli.output import AsJson, say_records


def health(context: typer.Context, scope: ScopeOption, as_json: AsJson = False) -> None:
    """List the skills that may not be trusted, are doubled or unread, the failing steps, broken links and gaps."""
    import asyncio

    from adapters.cli.commands.skills.indexes import filled_store
    from app.health.report import Health
    from app.settings import secret_values
    from state.cleanup import retention
    from state.records import usage

    with open_storage(context) as storage:
        settings, chosen = storage.settings, storage.scope(scope)
        library = storage.library()
        # Every channel asks of the scope that all of them write to. Any other scope has only its own channel.
        everyones = chosen.id is None and chosen.level is settings.skill_scope
        channel = None if everyones else chosen.channel_id or chosen.key

        async def findings() -> list[tuple[object, ...]]:
            view = await library.view_of({chosen: None})
            if await storage.database.read(usage.questions, time.time() - retention.TEXTS, channel, 1):
                library.vectors = filled_store(storage, chosen, view.skills)  # only questions are compared by meaning
            found = await Health(storage.database, library, secret_values(settings)).findings(view, chosen, channel)
            return [(each.kind, each.name, each.count, each.detail) for each in found]

        rows = asyncio.run(findings())
    say_records(("kind", "name", "count", "detail"), rows, as_json=as_json, if_none=f"Nothing needs doing in {chosen}.")
