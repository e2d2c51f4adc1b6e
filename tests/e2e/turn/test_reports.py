"""Under an answer, code says what happened, whatever the model says or fails to say."""

import asyncio

import pytest

from adapters.sandbox import APPROVER, MEMBER, Sandbox
from adapters.slack.manifest import BOT_SCOPES
from tests.support.bot import BotInLoop
from tests.support.model import calls, fails, says
from tests.support.review import BODY, command, page, story, token
from tests.support.talk import ask, deletes, patches, reads, writes

on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
CONFLICT = "<<<<<<< HEAD\nDelete the pod.\n=======\nDo NOT delete the pod.\n>>>>>>> origin/main"


@pytest.fixture(autouse=True)
def skill(bot):
    bot.put("disk-full", BODY, "When a disk is full.")


@on_sqlite
@pytest.mark.parametrize("settings", [{}, {"model": None}], ids=["down", "none"])
async def test_a_request_to_save_with_no_model_says_that_nothing_was_saved_and_offers_the_form(
    slack, model, bot, settings
):
    model.answer_with(lambda _: fails(401))
    await bot.start(settings)

    new = await ask(bot, "Save this as full-disks: when a disk is full, vacuum the journal")
    edit = await ask(bot, "please update disk-full to use port 9090")

    assert "Nothing was saved" in new.text and "Tell the channel" not in new.text and "nothing changed" in edit.text
    values = (await page(slack, new.posts[0], "New skill")).values
    assert (values["Name"], values["Steps"]) == ("full-disks", "when a disk is full, vacuum the journal")
    await slack.close_modal(user=MEMBER)
    assert (await page(slack, edit.posts[0], "Edit")).values["Steps"] == BODY


@on_sqlite
@pytest.mark.parametrize("text", ["it is at 99%", "save this as a runbook"])
async def test_a_skill_that_the_model_read_before_it_went_down_is_shown(bot, text):
    await bot.start()

    turn = await ask(bot, text, reads("disk-full"), fails(401))

    assert "Vacuum the journal." in turn.text and "nothing changed" in turn.text and "Edit" in turn.buttons


@on_sqlite
async def test_words_that_may_be_a_question_get_the_runbook_as_well_as_the_form(bot):
    await bot.start({"model": None})

    turn = await ask(bot, "in disk-full, how do I remove old logs?")

    assert "Vacuum the journal." in turn.text and "Edit" in turn.buttons


async def test_a_members_turn_sees_its_own_deletion_and_can_write_the_skill_anew(slack, bot):
    await bot.start()
    script = deletes("disk-full"), reads("disk-full"), calls("skill_list"), writes("disk-full", "Start over.")

    turn = await ask(bot, "redo it", *script)

    assert not any("Vacuum" in each or "When a disk is full" in each for each in turn.results)
    assert "+Start over." in (await slack.answer(turn.asked, "proposes to change", button="Approve")).text


@on_sqlite
@pytest.mark.parametrize("body", [CONFLICT, f"```sh\n{CONFLICT}\n```", CONFLICT.replace("\n", "\r\n")])
async def test_conflict_markers_are_reported_by_check_and_by_all_that_shows_the_skill(bot, body):
    path = bot.put("pods", body)
    await bot.start()

    checked = await bot.cli("check", path, check=False)
    answers = [await ask(bot, "pods?", reads("pods")), await ask(bot, "$pods"), await ask(bot, "pods", fails(401))]

    assert checked.returncode == 1 and "conflict markers" in checked.stdout
    assert all("conflict markers" in each.text for each in [*answers, await command(bot, "show pods")])


@on_sqlite
async def test_conflicts_are_mended_one_at_a_time_and_an_example_of_one_is_none(bot):
    bot.put("pods", f"{CONFLICT}\n\n{CONFLICT.replace('pod', 'job')}")
    path = bot.put("git", f"To resolve a merge conflict, look for:\n\n```\n{CONFLICT}\n```")
    await bot.start()

    await ask(bot, "mend it", patches("pods", CONFLICT, "Do NOT delete the pod."), user=APPROVER)

    assert story(bot, "pods")[-1] == ("update", APPROVER, None)
    assert "0 with warnings" in (await bot.cli("check", path)).stdout


async def test_a_post_made_through_an_app_is_answered_but_never_with_an_approvers_rights(slack, bot):
    await bot.start({"skills": {"confirm": "never"}})
    other_bot = slack.add_user("U0CI", bot=True)

    turn = await ask(bot, "change it", patches("disk-full", "Vacuum", "Rotate"), user=APPROVER, app="A0APP")

    assert "Approve" in turn.buttons and "Vacuum" in bot.read("disk-full")
    assert not (await ask(bot, "hello", user=other_bot)).posts


@on_sqlite
async def test_a_reaction_shows_work_even_when_the_status_line_is_gone(slack, model, bot):
    slack.faults.fail("assistant.threads.setStatus", "method_deprecated", rate=1)
    model.script(says("OK").held(done := asyncio.Event()))
    await bot.start()

    asked = await slack.mention("hello")
    await slack.wait_for(lambda: asked.reactions == ["eyes"])
    assert not slack.posts
    done.set()

    await slack.answer(asked, "OK")
    await slack.wait_for(lambda: not asked.reactions)


async def test_a_reaction_that_slack_refuses_does_not_hold_up_the_answer(tmp_path, model):
    model.script(says("OK").held(done := asyncio.Event()))
    async with Sandbox(scopes=[scope for scope in BOT_SCOPES if scope != "reactions:write"]) as slack:
        bot = await BotInLoop(tmp_path, slack, model).start()
        try:
            asked = await slack.mention("hello")
            await slack.wait_for(lambda: slack.refused)
            done.set()
            await slack.answer(asked, "OK")
        finally:
            await bot.stop()


@on_sqlite
async def test_a_list_of_skills_never_holds_half_of_a_credential(bot):
    for number in range(8):
        bot.put(f"leak-{number}", "Text.", "word " * (52 + number) + token())
    await bot.start()

    assert "xoxb" not in (await ask(bot, "list", calls("skill_list"))).results[0]


@on_sqlite
async def test_connect_prints_the_port_that_a_container_publishes(bot):
    await bot.start({"http": {"published_port": 3001}})

    assert "skillbook connect http://127.0.0.1:3001" in (await command(bot, "connect")).text
