"""The edit form that a finished run offers."""

import pytest

from adapters.sandbox import APPROVER, GUEST, MEMBER, ONCALL, SUPPORT, TEAM
from tests.support import review
from tests.support.bot import SCOPE, skill_text
from tests.support.runs import STEPS, boxes, fail_second_step, fill_in, finish, open_window, press, start_run
from tests.support.talk import bundle

IMPROVE = "Improve runbook"
FIXED = STEPS.replace("Rotate the logs", "Vacuum the journal")
PAGE = f"## Symptoms\n\nWrites fail.\n\n## Fix\n\n{STEPS}\n\n## Afterwards\n\nOrder a disk."
NO_MODEL = {"model": None}


async def test_a_failed_step_becomes_a_proposal_in_the_runs_thread(bot, slack):
    bot.put("disk-full", PAGE)
    await bot.start(NO_MODEL)
    card = await fail_second_step(bot, "disk-full Fix")

    form = await open_window(bot, await finish(bot, card), IMPROVE)
    assert boxes(form) == {"Fix": f"## Fix\n\n{STEPS}"}
    assert "Rotate the logs. · failed by" in form.text
    assert "logrotate is missing" in form.text
    await review.submit(bot, {"Fix": f"## Fix\n\n{FIXED}"}, MEMBER)

    proposal = await slack.answer(card, button="Approve")
    assert "logrotate" not in proposal.text
    await review.press(bot, proposal, "Approve")
    assert bot.read("disk-full").endswith(PAGE.replace(STEPS, FIXED) + "\n")
    assert [each["reason"] for each in await bot.history("disk-full")] == [None, None]


async def test_a_clean_run_offers_nothing_though_a_failure_was_taken_back(bot):
    bot.put("disk-full", STEPS)
    await bot.start()
    card = await fail_second_step(bot)
    await press(bot, card, "Undo")
    await press(bot, card, "Done")

    assert IMPROVE not in (await finish(bot, card)).buttons
    assert bot.model.count == 0


@pytest.mark.parametrize(("button", "values"), [("Skip", {}), ("Note", {"Note": "Use df -h"})])
async def test_a_skip_with_no_reason_or_a_note_is_enough(bot, button, values):
    bot.put("disk-full", STEPS)
    await bot.start(NO_MODEL)
    card = await start_run(bot)
    await fill_in(bot, card, button, values)

    await fill_in(bot, await finish(bot, card), IMPROVE, {"Steps": FIXED}, user=APPROVER)

    assert FIXED in bot.read("disk-full")


async def test_the_remarked_sections_are_in_one_form_and_no_others(bot):
    bot.put("disk-full", "## Look\n\nRun df.\n\n## Clean\n\nRun rm.\n\n## Tell\n\nWrite a mail.")
    await bot.start(NO_MODEL)
    card = await start_run(bot)
    await fill_in(bot, card, "Failed", {"Why": "df hangs"})
    await press(bot, card, "Done")
    await fill_in(bot, card, "Skip", {"Why": "No one reads it"})

    form = await open_window(bot, await finish(bot, card), IMPROVE, user=APPROVER)
    assert list(boxes(form)) == ["Look", "Tell"]
    await review.submit(bot, {"Look": "## Look\n\nRun df -l.", "Tell": "## Tell\n\nPost here."})

    assert bot.read("disk-full").endswith("Run df -l.\n\n## Clean\n\nRun rm.\n\n## Tell\n\nPost here.\n")


async def test_the_form_has_todays_text_under_todays_name_and_heading(bot, slack):
    bot.put("disk-full", PAGE)
    await bot.start(NO_MODEL)
    timeline = await finish(bot, await fail_second_step(bot, "disk-full Fix"))
    await review.form(slack, "edit disk-full Fix")
    await review.submit(bot, {"Fix": f"## Remedy\n\n{STEPS}\n4. Rest."})
    await review.command(bot, "rename disk-full no-space", APPROVER)
    bot.put("disk-full", "Another skill altogether.")

    form = await open_window(bot, timeline, IMPROVE)

    assert (form.title, boxes(form)) == ("no-space", {"Remedy": f"## Remedy\n\n{STEPS}\n4. Rest."})
    assert "has changed since this run began" in form.text


async def test_a_change_while_the_form_is_open_is_not_overwritten(bot, slack):
    bot.put("disk-full", STEPS)
    await bot.start(NO_MODEL)
    await open_window(bot, await finish(bot, await fail_second_step(bot)), IMPROVE)
    await review.form(slack, "edit disk-full")
    await review.submit(bot, {"Steps": STEPS.replace("Rotate", "Delete")})

    await review.submit(bot, {"Steps": FIXED}, MEMBER)

    assert slack.modal(MEMBER).errors
    assert "Delete the logs" in bot.read("disk-full")


async def test_with_its_section_gone_another_is_chosen_and_the_remarks_come_along(bot, slack):
    long = "## Background\n\n" + "Disks fill up.\n" * 300
    bot.put("disk-full", f"{PAGE}\n\n{long}")
    await bot.start(NO_MODEL)
    timeline = await finish(bot, await fail_second_step(bot, "disk-full Fix"))
    await review.form(slack, "edit disk-full Fix")
    await review.submit(bot, {"Fix": ""})

    choice = await open_window(bot, timeline, IMPROVE)
    form = await open_window(bot, choice, "Afterwards")

    assert list(boxes(form)) == ["Afterwards"]
    assert "logrotate is missing" in form.text


async def test_a_deleted_skill_is_said_to_be_gone(bot):
    bot.put("disk-full", STEPS)
    await bot.start(NO_MODEL)
    timeline, card = await finish(bot, await fail_second_step(bot)), await fail_second_step(bot)
    await review.command(bot, "delete disk-full", APPROVER)

    assert "not here any more" in (await open_window(bot, timeline, IMPROVE)).text
    assert IMPROVE not in (await finish(bot, card)).buttons


async def test_a_guest_gets_no_form(bot):
    bot.put("disk-full", STEPS)
    await bot.start(NO_MODEL)

    view = await open_window(bot, await finish(bot, await fail_second_step(bot)), IMPROVE, user=GUEST)

    assert not view.inputs
    assert "logrotate" not in view.text


@pytest.mark.parametrize("kind", ["bundled", "inherited", "closed"])
async def test_no_button_is_offered_where_no_change_is_possible(bot, kind):
    settings = {"skills": {"write_policy": "off"}} if kind == "closed" else {}
    if kind == "bundled":
        bundle(bot, "disk-full", skill_text("disk-full", STEPS))
    elif kind == "inherited":
        bot.put("disk-full", STEPS, scope=f"channel/{TEAM}/{SUPPORT}")
        settings = {"channels": {ONCALL: {"also_read": [SUPPORT]}, SUPPORT: {"write_policy": "off"}}}
    else:
        bot.put("disk-full", STEPS)
    await bot.start(settings)

    timeline = await finish(bot, await fail_second_step(bot))

    assert IMPROVE not in timeline.buttons
    assert bot.model.count == 0


@pytest.mark.parametrize(
    "reader", [{"inc-*": {"also_read": [SCOPE], "propose_to": SCOPE}}, {"C0INC": {"also_read": [SCOPE]}}]
)
async def test_only_what_is_submitted_reaches_the_skills_own_channel(bot, slack, reader):
    bot.put("disk-full", STEPS)
    await bot.start(NO_MODEL | {"channels": reader})
    incident = slack.add_channel("C0INC", "inc-42", private=True, with_bot=False)
    slack.invite(incident)
    await bot.idle()
    card = await fail_second_step(bot, why="Customer Initech is down", channel=incident)

    await fill_in(bot, await finish(bot, card), IMPROVE, {"Steps": FIXED}, user=APPROVER)

    assert FIXED not in bot.read("disk-full")
    [proposal] = slack.messages(ONCALL)
    assert "Vacuum the journal" in proposal.text
    assert not [each for each in ("Initech", "inc-42", incident) if each in str(proposal.body)]
