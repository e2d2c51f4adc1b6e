"""A run never shows in another channel or over MCP."""

import aiohttp
import pytest

from adapters.sandbox import APPROVER, MEMBER, MEMBER2, ONCALL
from tests.e2e.alerts.conftest import fire, settings
from tests.support import review
from tests.support.alerts import alertmanager
from tests.support.bot import SCOPE
from tests.support.laptop import Laptop, token_for
from tests.support.model import calls, says
from tests.support.runs import STEPS, fill_in, finish, open_window, press, start_run
from tests.support.talk import ask, reads

NOTE = "marmalade on 05"
NEXT_DOOR = "C0NEXTDOOR"


@pytest.fixture
async def card(bot, slack):
    """That of a finished run with a note, of a skill that another channel reads too."""
    slack.add_channel(NEXT_DOOR, members=[APPROVER, MEMBER, MEMBER2])
    bot.put("disk-full", STEPS)
    bot.put("everyones", STEPS, scope="agent")
    channels = settings()["channels"] | {NEXT_DOOR: {**settings()["channels"][ONCALL], "also_read": [SCOPE, "agent"]}}
    await bot.start({"channels": channels, "skills": {"also_read": ["agent"]}})
    await fill_in(bot, await start_run(bot, "everyones"), "Note", {"Note": NOTE})
    card = await start_run(bot)
    await fill_in(bot, card, "Failed", {"Why": NOTE})
    await press(bot, card, "Done")
    await press(bot, card, "Done")
    await press(bot, card, "Finish")
    return card


def link(message):
    return f"https://acme.slack.com/archives/{message.channel}/p{message.ts.replace('.', '')}"


async def test_not_where_its_skill_is_read(bot, slack, card):
    history = calls("run_history") + calls("run_history", name="disk-full") + calls("run_history", name="everyones")
    assert all(NOTE in each for each in (await ask(bot, "last time?", history)).results)

    for channel in (NEXT_DOOR, slack.dm(MEMBER)):
        turn = await ask(bot, "last time?", history + reads("disk-full") + reads("everyones"), channel=channel)
        assert all("No such run" in each for each in turn.results[:3])
        assert all("Rotate the logs" in each for each in turn.results[3:]) and NOTE not in turn.requests[-1].text
    [theirs] = slack.answers(await fire(bot, alertmanager("DiskFull"), channel=NEXT_DOOR))
    assert "Last time" not in theirs.text


async def test_not_through_a_link(bot, slack, card):
    await slack.say("I am on it", thread=card)
    await ask(bot, "what failed?", says(NOTE), thread=card)
    alert = await fire(bot, alertmanager("DiskFull"))
    told = await ask(bot, "last time?", calls("run_history"), says(NOTE))

    for to in (link(card), link(alert), link(told.asked), f"https://acme.slack.com/archives/{ONCALL}"):
        [here] = (await ask(bot, "look", calls("channel_read", link=to))).results
        [there] = (await ask(bot, "look", calls("channel_read", link=to), channel=NEXT_DOOR)).results
        assert NOTE in here and NOTE not in there and "Run of" not in there
        assert there.startswith("This is") and ("I am on it" in there) is (to == link(card))


async def test_not_over_the_api_or_mcp(bot, slack, card, tmp_path):
    token, laptop = await token_for(slack), Laptop(tmp_path / "laptop")
    async with aiohttp.request("GET", f"{bot.url}/api/skills", headers={"Authorization": f"Bearer {token}"}) as got:
        texts = [await got.text()]
    assert (await laptop.skillbook("connect", bot.url, stdin=token)).returncode == 0
    async with laptop.mcp_client() as client:
        assert not [each.name for each in (await client.list_tools()).tools if "run" in each.name]
        for tool, arguments in (("skill_list", {}), ("skill_read", {"name": "disk-full"})):
            texts.append((await client.call_tool(tool, arguments)).content[0].text)

    assert all("disk-full" in each and NOTE not in each for each in texts)


async def test_an_inherited_runbook_shows_no_more_steps_once_its_channel_is_shared(bot, slack):
    steps = "\n".join(f"{number}. Turn valve {number}." for number in range(1, 10))
    bot.put("everyones", steps, scope="agent")
    bot.put("disk-full", STEPS)
    slack.add_user("U0VENDOR", outsider=True, channels=())
    await bot.start({"skills": {"also_read": ["agent"]}, "slack": {"allow": {"external": True}}})
    inherited, own = await start_run(bot, "everyones"), await start_run(bot)

    slack.share(ONCALL)
    slack.invite(ONCALL, "U0VENDOR")
    await bot.idle()

    assert "now shared" in await review.press(bot, inherited, "Done", MEMBER) and "Step 1 of 9" in inherited.text
    assert "now shared" in (await open_window(bot, inherited, "Failed")).text
    assert "valve" not in (await open_window(bot, inherited, "All steps", user="U0VENDOR")).text
    assert "valve 9" in (await open_window(bot, inherited, "All steps", user=MEMBER2)).text
    assert "valve 9" not in (await ask(bot, "what is left?", thread=inherited)).requests[0].text
    await press(bot, own, "Done", user="U0VENDOR")
    assert "Step 2 of 3" in own.text and "valve 9" not in (await finish(bot, inherited)).text
