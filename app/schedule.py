"""What no message asks for: expiry, pruning, vectors, git, digests, duplicate posts, Home tabs, and outside news."""

import asyncio
import time
from collections.abc import Awaitable, Callable

import structlog

from app.git.clock import GitClock
from app.screens.digest import Digests
from app.screens.home import Home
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
TICK_S = 2.0
EXPIRE_S = 30.0
PRUNE_S = 3600.0


async def run_housekeeping(
    database: Database,
    ledger: Ledger,
    intake: Intake,
    outbox: Outbox,
    home: Home,
    library: Library,
    indexer: Indexer,
    git: GitClock,
    digests: Digests,
) -> None:
    """Every step is safe to repeat, so each replica does them all."""
    try:
        await asyncio.gather(
            _every(TICK_S, intake.announce),
            _every(TICK_S, intake.take_handovers),
            *(_every(*step) for step in git.steps()),
            _every(TICK_S, outbox.delete_duplicates),
            _every(TICK_S, home.refresh),
            _every(TICK_S, digests.queue_due),
            _every(TICK_S, library.catch_up),
            _every(VECTORS_S, indexer.catch_up),
            _every(EXPIRE_S, lambda: database.run(ledger.recover)),
            _every(EXPIRE_S, lambda: database.write(approvals.expire)),
            _every(EXPIRE_S, lambda: database.run(database.scrub)),
            _every(PRUNE_S, lambda: database.write(retention.prune, time.time())),
        )
    finally:
        home.stop()


async def _every(seconds: float, step: Callable[[], Awaitable[object]]) -> None:
    """Each step has its own loop, so that one that keeps failing does not hold up the others."""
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
