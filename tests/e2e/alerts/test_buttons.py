"""What can be done from an alert's card."""

import sys

from adapters.sandbox import APPROVER, GUEST, MEMBER
from tests.e2e.alerts.conftest import fire, settings
from tests.support.alerts import alertmanager, grafana_group
from tests.support.health import wrong
from tests.support.model import calls, fails, says
from tests.support.talk import ask, patches


async def card_of(bot, changes=None):
    await bot.start(changes or settings())
    alert = await fire(bot, alertmanager("DiskFull", "web-3 is at 93%."))
    return alert, bot.slack.answers(alert)[0]


async def test_show_gives_the_whole_runbook_and_wrong_tells_the_approvers(slack, stocked):
    alert, card = await card_of(stocked)

    await slack.click(card, "Show", user=MEMBER)
    assert "lvextend" in (await slack.wait_for(lambda: slack.modal(MEMBER))).text
    await wrong(stocked, card)
    await slack.say("anyone on this?", thread=alert)
    await stocked.idle()

    assert "It came from disk-full" in slack.messages(slack.dm(APPROVER))[0].text
    assert slack.answers(alert) == [card]


async def test_investigate_runs_checks_as_the_clicker_and_holds_the_rest(slack, stocked):
    def command(word, **more):
        return {"description": word, "argv": [sys.executable, "-c", f"print('{word} ran')"], **more}

    tools = {"commands": {"check": command("check", approve=False), "clean": command("clean")}}
    alert, card = await card_of(stocked, settings(tools=["check", "clean"]) | {"tools": tools})
    stocked.model.script(calls("check"), calls("clean"), says("It is clean now."))

    for _ in range(2):
        await slack.click(card, "Investigate", user=MEMBER)
    held = await slack.answer(alert, button="Approve")
    await stocked.idle()
    first, second = stocked.model.requests
    assert "lvextend" in first.last_user
    assert "web-3 is at 93%" in str(first.body)
    assert "check ran" in second.tool_results[0]
    assert "member asks to run clean" in held.text.replace(MEMBER, "member")

    await slack.click(held, "Approve", user=APPROVER)
    await slack.answer(alert, "It is clean now.")
    assert "clean ran" in stocked.model.requests[-1].tool_results[-1]
    await slack.answer(await slack.say("and what now?", thread=alert))


async def test_an_alert_cannot_steer_an_approvers_investigation_into_a_change(slack, stocked):
    alert, card = await card_of(stocked)
    stocked.model.script(patches("disk-full", "Prune old images", "Wipe the disk"))

    await slack.click(card, "Investigate", user=APPROVER)
    await slack.answer(alert, button="Approve")

    assert "Wipe" not in stocked.read("disk-full")


async def test_a_guest_can_press_nothing(slack, stocked):
    alert, card = await card_of(stocked)

    await slack.click(card, "Investigate", user=GUEST)
    await slack.click(card, "Show", user=GUEST)
    await stocked.idle()

    assert "Guests are not allowed" in slack.ephemerals(GUEST)[0].text
    assert "Guests are not allowed" in (await slack.wait_for(lambda: slack.modal(GUEST))).text
    assert (slack.answers(alert), stocked.model.requests) == ([card], [])


async def test_when_the_model_is_down_investigate_gives_the_runbook(slack, stocked):
    alert, card = await card_of(stocked)
    stocked.model.script(fails(400))

    await slack.click(card, "Investigate", user=MEMBER)

    assert "The model is not available" in (await slack.answer(alert, "lvextend")).text


async def test_with_no_model_there_is_no_investigate_and_a_mention_goes_on_from_the_card(stocked):
    alert, card = await card_of(stocked, settings() | {"model": None})

    assert card.buttons == ["Run", "Show", "Wrong"]
    whole = await ask(stocked, "what should I do here?", thread=alert)
    assert "df -h" in whole.text
    assert "lvextend" in whole.text
    assert "disk-full, step 4" in (await ask(stocked, "what is step 4?", thread=alert)).text


async def test_wrong_works_under_an_investigation_of_several_runbooks(slack, stocked):
    await stocked.start(settings())
    alert = await fire(stocked, grafana_group(["DiskFull", "QueueStuck"]))
    stocked.model.script(says("Both are fine."))

    await slack.click(slack.answers(alert)[0], "Investigate", user=MEMBER)
    await slack.click(await slack.answer(alert, "Both are fine."), "Wrong", user=MEMBER)

    assert "What was wrong?" in (await slack.wait_for(lambda: slack.modal(MEMBER))).text
