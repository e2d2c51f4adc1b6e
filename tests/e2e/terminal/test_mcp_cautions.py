"""A coding agent is told why a skill may not be trusted, as a reader in Slack is."""

import pytest

from tests.support.health import age, with_metadata
from tests.support.laptop import Laptop, token_for


@pytest.fixture
def database_url():
    """Nothing here depends on the database, so SQLite is enough."""


async def test_an_agent_reads_that_a_skill_is_overdue_before_it_reads_the_steps(slack, bot, tmp_path):
    with_metadata(bot, "disk-full", 'review_days: "90"')
    await bot.start()
    laptop = Laptop(tmp_path / "laptop")
    await laptop.skillbook("connect", bot.url, stdin=await token_for(slack))

    async with laptop.mcp() as call:
        assert (await call("skill_read", name="disk-full")).startswith("---")
        age(bot, 100)
        assert "overdue" in (await call("skill_read", name="disk-full")).partition("---")[0]
