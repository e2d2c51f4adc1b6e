"""A person's open runs and to-dos on their Home tab."""

from adapters.sandbox import MEMBER, MEMBER2, TEAM
from app.home import runs
from tests.support.runs import STEPS, fill_in, press, start_run


async def add_to_do(bot, card, text, user=MEMBER):
    await fill_in(bot, card, "Note", {"Note": text, "To-do": ["yes"]}, user=user)


async def test_home_follows_my_runs_and_to_dos(slack, bot):
    bot.put("disk-full", STEPS)
    await bot.start({"model": None})
    mine, theirs = await slack.open_home(MEMBER), await slack.open_home(MEMBER2)
    card = await start_run(bot)
    await add_to_do(bot, card, "Re-enable *Chef*")
    await slack.wait_for(lambda: "Your open runs" in mine.text and "Re-enable *Chef*" in mine.text)
    assert card.ts.replace(".", "") in repr(mine.body)
    assert "Chef" not in theirs.text

    await press(bot, card, "Take over", user=MEMBER2)
    await slack.wait_for(lambda: "Your open runs" in theirs.text and "Your open runs" not in mine.text)
    await fill_in(bot, card, "Finish", user=MEMBER2)
    await slack.wait_for(lambda: "Your open runs" not in theirs.text)
    assert "Chef" in mine.text
    assert "Chef" in theirs.text

    await bot.restart()  # so it knows of no open tab
    await press(bot, mine, "Tick off")
    await slack.wait_for(lambda: "Chef" not in mine.text)
    assert "Tick off" not in card.buttons
    assert slack.modal(MEMBER) is None


async def test_home_has_nothing_of_a_channel_that_i_have_left(slack, bot):
    secret = slack.add_channel("C0SECRET", private=True, members=[MEMBER, MEMBER2])
    bot.put("layoffs", STEPS, scope=f"channel/{TEAM}/{secret}")
    await bot.start({"model": None})
    await add_to_do(bot, await start_run(bot, "layoffs", channel=secret), "Tell the board")
    old = slack.click_payload(await slack.open_home(MEMBER), "Tick off")

    slack.leave(secret, MEMBER)
    await bot.idle()
    await slack.deliver(old)
    await bot.idle()

    seen = repr((await slack.open_home(MEMBER)).body)
    assert not any(word in seen for word in ("layoffs", "board", secret))
    assert (await bot.records("runs"))[0]["to_dos"][0]["ticked_by"] is None


async def test_a_full_home_counts_what_it_leaves_out(slack, bot, monkeypatch):
    monkeypatch.setattr(runs, "TO_DOS", 1)
    monkeypatch.setattr("app.home.tab.PARTS", 15)
    for number in range(4):
        bot.put("notes", STEPS, scope=f"channel/{TEAM}/{slack.add_channel(f'C0MORE{number}', members=[MEMBER])}")
    bot.put("disk-full", STEPS)
    await bot.start({"model": None})
    card = await start_run(bot)
    for text in ("First", "Second"):
        await add_to_do(bot, card, text)

    home = await slack.open_home(MEMBER)

    assert len(home.body["blocks"]) <= 15
    assert "And 1 older to-do." in home.text
    assert "more channels." in home.text
