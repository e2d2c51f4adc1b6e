"""Health lists the steps that keep failing or being skipped in a channel's runs."""

from adapters.sandbox import APPROVER, MEMBER, ONCALL, SUPPORT, TEAM
from tests.support import review
from tests.support.health import found, weekly
from tests.support.runs import STEPS, boxes, fail_second_step, fill_in, open_window, press, start_run

PAGE = f"## Symptoms\n\nWrites fail.\n\n## Fix\n\n{STEPS}"
NO_MODEL = {"model": None}


async def health(bot, channel=ONCALL):
    return await review.command(bot, "health", channel=channel)


async def revise(bot, text):
    await review.form(bot.slack, "edit disk-full Fix")
    await review.submit(bot, {"Fix": f"## Fix\n\n{text}"})


async def test_a_step_is_listed_from_its_second_time_until_its_words_change(bot, slack):
    bot.put("disk-full", PAGE)
    await bot.start(NO_MODEL)
    await fail_second_step(bot, "disk-full Fix")
    assert "Rotate" not in (await health(bot)).text
    assert "Rotate" not in (await slack.open_home(MEMBER)).text

    await fail_second_step(bot, "disk-full", button="Skip")
    said = "“Rotate the logs.” failed in 1 and was skipped in 1 of its last 2 runs"
    page = await health(bot)
    assert said in page.text
    assert "Check the disk" not in page.text
    assert list(boxes(await open_window(bot, page, "Edit"))) == ["Fix"]
    await slack.wait_for(lambda: said in slack.home(MEMBER).text)
    assert await found(bot, "step") == [{"kind": "step", "name": "disk-full", "count": 2, "detail": said}]

    await revise(bot, "1. Rotate the logs.\n2. Go home.")
    await review.command(bot, "rename disk-full no-space", APPROVER)
    assert f"no-space {said}" in (await health(bot)).text.replace("`", "")

    await review.command(bot, "rename no-space disk-full", APPROVER)
    await revise(bot, "1. Rotate the logs. Use sudo.\n2. Go home.")
    assert "Rotate" not in (await health(bot)).text


async def test_a_failure_that_was_taken_back_does_not_count(bot):
    bot.put("disk-full", STEPS)
    await bot.start(NO_MODEL)
    await fail_second_step(bot)
    await press(bot, await fail_second_step(bot), "Undo")

    assert "Rotate" not in (await health(bot)).text


async def test_enough_good_runs_take_a_step_off_the_list(bot, monkeypatch):
    monkeypatch.setattr("app.health.steps.LAST_RUNS", 3)
    bot.put("disk-full", "Reboot it.")
    await bot.start(NO_MODEL)
    for _ in range(2):
        await fill_in(bot, await start_run(bot), "Failed")

    await press(bot, await start_run(bot), "Done")
    assert "failed in 2 of its last 3 runs" in (await health(bot)).text
    await press(bot, await start_run(bot), "Done")
    assert "failed" not in (await health(bot)).text


async def test_channels_that_share_their_skills_do_not_share_their_runs(bot, slack):
    bot.put("disk-full", STEPS, scope="agent")
    await bot.start(NO_MODEL | {"skills": {"scope": "agent"}})
    await fail_second_step(bot)
    await fail_second_step(bot, channel=SUPPORT)
    assert await found(bot, "step", "agent") == []

    await fail_second_step(bot, channel=SUPPORT)

    assert "failed in 2 of its last 2 runs" in (await health(bot, SUPPORT)).text
    for channel in (ONCALL, slack.dm(MEMBER)):
        assert "Rotate" not in (await health(bot, channel)).text
    assert [each["detail"].split()[-1] for each in await found(bot, "step", "agent")] == [SUPPORT]


async def test_an_inherited_skills_step_is_listed_only_where_it_was_run(bot):
    bot.put("disk-full", STEPS, scope=f"channel/{TEAM}/{SUPPORT}")
    await bot.start(NO_MODEL | {"channels": {ONCALL: {"also_read": [SUPPORT]}}})
    await fail_second_step(bot)
    await fail_second_step(bot)

    page = await health(bot)

    assert "Rotate the logs" in page.text
    assert page.buttons == ["Show"]
    assert "Rotate" not in (await health(bot, SUPPORT)).text


async def test_the_digest_has_it_too(bot, slack):
    bot.put("disk-full", STEPS)
    await bot.start(NO_MODEL)
    await fail_second_step(bot)
    await fail_second_step(bot)

    await bot.restart(NO_MODEL | {"channels": {ONCALL: {"digest": weekly(60)}}})

    digest = await slack.wait_for(lambda: next((it for it in slack.messages() if "digest" in it.text), None))
    assert "“Rotate the logs.” failed in 2" in digest.text
