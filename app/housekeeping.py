"""What no message asks for: expiry, pruning, and the news of changes that were made outside Slack."""

import asyncio
import time

import structlog

from app.changes.ledger import Ledger
from app.intake import Intake
from state import approvals, retention
from state.database import Database

log = structlog.get_logger()

TICK_S = 2.0
EXPIRE_S = 30.0
PRUNE_S = 3600.0


async def keep_house(database: Database, ledger: Ledger, intake: Intake) -> None:
    """Every step is safe to repeat, so each replica does them all."""
    expired_at = pruned_at = 0.0
    while True:
        now = time.time()
        try:
            if now - expired_at > EXPIRE_S:
                await database.run(ledger.recover)
                await database.write(approvals.expire)
                await database.run(database.scrub)
                expired_at = now
            await intake.announce()
            if now - pruned_at > PRUNE_S:
                await database.write(retention.prune, now)
                pruned_at = now
        except Exception:
            log.exception("housekeeping_failed")
        await asyncio.sleep(TICK_S)
