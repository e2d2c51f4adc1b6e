"""A whole team's laptops, against Slack's rate limits."""

import asyncio
import re
from functools import partial

import aiohttp
import pytest
from cachetools import TTLCache

pytestmark = pytest.mark.slow

PER_MINUTE = {
    **dict.fromkeys(["usergroups.users.list"], 20),
    **dict.fromkeys(["users.conversations", "conversations.info", "conversations.open"], 50),
    **dict.fromkeys(["users.info", "conversations.members"], 100),
}


@pytest.fixture
def database_url():
    """SQLite alone: the tokens' own tests cover both databases."""


async def test_fifty_engineers_pull_five_channels_at_once_and_a_leaver_is_out_in_a_minute(slack, bot, monkeypatch):
    skipped = 0
    clock = partial(TTLCache, timer=lambda: skipped)  # so that nothing expires because the machine is slow
    monkeypatch.setattr("adapters.slack.directory.TTLCache", clock)
    channels = [slack.add_channel(f"C0TEAM{number}") for number in range(5)]
    people = [slack.add_user(f"U0ENG{number}", channels=channels) for number in range(50)]
    await bot.start({"slack": {"allow": {"groups": [slack.add_group("S0ENG", people)]}}})
    for user in people:
        await asyncio.gather(*(slack.slash("connect", user=user, channel=channel) for channel in channels))
    await slack.wait_for(lambda: all(len(slack.ephemerals(user)) == 5 for user in people))
    tokens = {
        (user, re.search(r"skills of (#\w+)", card.text)[1]): re.search(r"skb_\w+", card.text)[0]
        for user in people
        for card in slack.ephemerals(user)
    }
    for method, calls in PER_MINUTE.items():
        slack.faults.rate_limit(method, calls)

    async def refused():
        async def status(token):
            async with session.get(f"{bot.url}/api/skills", headers={"Authorization": f"Bearer {token}"}) as response:
                return response.status

        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
            statuses = await asyncio.gather(*map(status, tokens.values()))
        return {who: status for who, status in zip(tokens, statuses, strict=True) if status != 200}

    skipped += 3600  # nothing is known of anyone any more
    assert await refused() == await refused() == {}

    slack.room(channels[2]).members.discard(people[7])  # and Slack's event is lost
    skipped += 50
    assert await refused() == {(people[7], "#team2"): 403}
    assert (len(tokens), slack.faults.injected) == (250, [])
