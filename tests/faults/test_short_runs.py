"""`make faults` in small: the promises hold, and the checker notices when a safeguard is gone."""

import pytest

from tests.faults.plan import Plan
from tests.faults.run import run
from tests.faults.weakened import SAFEGUARDS

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]


@pytest.mark.usefixtures("postgres_url")  # to be skipped without one; the run starts a server that it can crash
async def test_three_replicas_keep_every_promise(tmp_path):
    report = await run(Plan(replicas=3, messages=200), tmp_path)

    assert not report.broken, report


async def test_one_process_on_sqlite_keeps_every_promise(tmp_path):
    report = await run(Plan(replicas=1, mode="http", messages=160), tmp_path)

    assert not report.broken, report


async def test_the_checker_fails_when_safeguards_are_taken_out(tmp_path):
    without = ("message-key", "approver-check", "quiet-period", "slacks-side", "first-tick", "hour-late", "form-base")

    report = await run(Plan(replicas=1, messages=100, without=without, faults=(("SIGTERM", "any"),)), tmp_path)

    assert {SAFEGUARDS[name][1] for name in without} <= set(report.broken), report
