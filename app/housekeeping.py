"""What the bot does on a clock, with no message to ask for it."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable

import structlog

from app.feature import TICK_S, Periodic
from app.skills.indexer import Indexer
from app.skills.ledger import Ledger
from app.skills.library import Library
from app.work.intake import Intake
from app.work.outbox import Outbox
from state.cleanup import retention
from state.db.database import Database
from state.errors import DatabaseError
from state.records import approvals

log = structlog.get_logger()

VECTORS_S = 1.0
EXPIRE_S = 30.0
PRUNE_S = 3600.0


def housekeeping(
    *, database: Database, ledger: Ledger, intake: Intake, outbox: Outbox, library: Library, indexer: Indexer
) -> list[Periodic]:
    """The steps that belong to no one feature."""
    return [
        (TICK_S, intake.announce),
        (TICK_S, intake.take_handovers),
        (TICK_S, outbox.delete_duplicates),
        (TICK_S, library.catch_up),
        (VECTORS_S, indexer.catch_up),
        (EXPIRE_S, lambda: database.run(ledger.recover)),
        (EXPIRE_S, lambda: database.write(approvals.expire)),
        (EXPIRE_S, lambda: database.run(database.scrub)),
        (PRUNE_S, lambda: database.write(retention.prune, time.time())),
    ]


async def run_periodically(steps: Iterable[Periodic]) -> None:
    """Runs the steps for ever. Every one is safe to repeat, so each replica does them all."""
    await asyncio.gather(*(_every(*step) for step in steps))


async def _every(seconds: float, step: Callable[[], Awaitable[object]]) -> None:
    """Repeats one step. Each has its own loop, so that one that keeps failing does not hold up the others."""
    while True:
        pause = seconds
        try:
            await step()
        except DatabaseError as error:
            log.warning("housekeeping_delayed", cause=str(error))
            pause = min(seconds, EXPIRE_S)
        except Exception:
            log.exception("housekeeping_failed")
        await asyncio.sleep(pause)
