"""The Home tab: what waits for me and my channels' skills, and nothing of a channel that I am not in."""

from adapters.sandbox import APPROVER, GUEST, MEMBER, MEMBER2, ONCALL, SUPPORT, TEAM
from tests.support.review import BODY, ask, command, opens, page, press, propose, story, write


async def test_an_approver_decides_from_home(slack, bot):
    bot.put("disk-full", BODY)
    await bot.start()
    _, card = await propose(bot)

    assert "No proposal waits" in (await slack.open_home(MEMBER2)).text
    home = await slack.open_home(APPROVER)
    assert f"disk-full in #{ONCALL} · update by @{MEMBER}" in home.text
    review = await page(slack, home, "Review", APPROVER)
    assert "+1. Rotate the journal." in review.text
    await press(bot, review, "Approve")

    assert story(bot)[-1] == ("update", MEMBER, APPROVER) and not card.buttons
    assert "No proposal waits" in home.text
    await slack.wait_for(lambda: "Approve" not in review.buttons)


async def test_a_proposal_from_a_dm_waits_on_home(slack, bot):
    await bot.start()
    await ask(bot, write("notes"), channel=slack.dm(MEMBER))

    assert "notes in a direct message" in (await slack.open_home(APPROVER)).text


async def test_home_leads_to_my_channels_skills(slack, bot):
    bot.put("disk-full", BODY)
    bot.put("refund", "Pay it back.", scope=f"channel/{TEAM}/{SUPPORT}")
    await bot.start({"slack": {"allow": {"channels": [ONCALL]}}})

    home = await slack.open_home(MEMBER)
    assert "disk-full" in home.text and "refund" not in home.text
    shown = await page(slack, await page(slack, home, "Open"), "Show")

    assert (await page(slack, shown, "Edit")).values["Steps"] == BODY


async def test_no_one_sees_a_channel_that_they_are_not_in(slack, bot):
    secret = slack.add_channel("C0SECRET", private=True, members=[MEMBER, APPROVER])
    bot.put("layoffs", "Quietly.", scope=f"channel/{TEAM}/{secret}")
    await bot.start()
    await propose(bot, write("merger"), channel=secret)
    home = await slack.open_home(APPROVER)
    assert "layoffs" in home.text and "merger" in home.text
    old = [slack.click_payload(home, label) for label in ("Open", "Review")]

    slack.leave(secret, APPROVER)
    await bot.idle()

    for user in (APPROVER, MEMBER2):
        seen = repr((await slack.open_home(user)).body)
        assert not any(word in seen for word in ("layoffs", "merger", secret))
    for click in old:
        click["trigger_id"] = slack.backend.new_trigger(APPROVER)
        seen = (await opens(slack, APPROVER, slack.deliver(click))).text
        assert "layoffs" not in seen and "merger" not in seen


async def test_home_says_why_it_is_empty(slack, bot):
    bot.put("disk-full", BODY)
    await bot.start()

    assert "Guests are not allowed" in (await slack.open_home(GUEST)).text
    slack.faults.fail("users.conversations", "access_denied")
    assert "could not look up your channels" in (await slack.open_home(MEMBER)).text


async def test_skills_that_all_channels_share_are_listed_once(slack, bot):
    bot.put("disk-full", BODY, scope="agent")
    await bot.start({"scope": "agent"})

    assert (await slack.open_home(MEMBER)).text.count("disk-full") == 1


async def test_a_crowded_home_and_pending_come_in_pages(slack, bot):
    for number in range(35):
        bot.put("disk-full", BODY, scope=f"channel/{TEAM}/{slack.add_channel(f'C0TEAM{number}')}")
    await bot.start()
    for user in (MEMBER, MEMBER2, slack.add_user("U0THIRD")):
        await ask(bot, *(write(f"{user.lower()}-{number}") for number in range(8)), user=user)

    home = await slack.open_home(APPROVER)

    assert "u0third-7" not in home.text and "more channels" in home.text and "help lists the rest" in home.text
    await slack.click(home, "Next", user=APPROVER)
    await slack.wait_for(lambda: "u0third-7" in home.text and "Page 2 of 2" in home.text)
    assert "u0third-7" in (await page(slack, await command(bot, "pending"), "Next")).text


async def test_an_open_home_follows_what_waits(slack, bot):
    await bot.start()
    home = await slack.open_home(APPROVER)

    _, card = await propose(bot, write("fresh"))
    await slack.wait_for(lambda: "Review" in home.buttons)
    await press(bot, card, "Withdraw", MEMBER)

    await slack.wait_for(lambda: "No proposal waits" in home.text)
