"""What was under way when a channel lost a source or a tool shows and runs nothing more of it."""

import asyncio

import pytest
from sqlalchemy import update

from adapters.sandbox import APPROVER, GUEST, MEMBER, MEMBER2, ONCALL, SUPPORT, TEAM
from app.access.setups import Setups
from state.db.tables import inbox
from state.errors import DatabaseError
from tests.e2e.alerts.conftest import fire
from tests.support.alerts import BOT, alertmanager, grafana_group
from tests.support.bot import BotInLoop, merged
from tests.support.model import calls, says
from tests.support.restores import back_up, restore
from tests.support.review import press
from tests.support.runs import finish, open_window, sql, start_run
from tests.support.setups import (
    ADMIN,
    LEAD,
    READS,
    SETTINGS,
    TEAM_ROOM,
    card_with,
    reach,
    second_team,
    set_up,
    setup_form,
)
from tests.support.talk import ask, reads

INC = "C0INC"
RESTART = {"description": "Restart it.", "argv": ["echo", "restarted"], "offer": True}
INCIDENTS = merged(SETTINGS, {"channels": {"inc-*": {"also_read": [ONCALL], "tools": ["restart"]}}})
INCIDENTS = merged(INCIDENTS, {"tools": {"commands": {"restart": RESTART}}})
LONG = "\n".join(f"{number}. Open valve {number}.\n\n   Its code is K{number}X." for number in range(1, 26))


async def reading(bot, settings=INCIDENTS, more=None, **options):
    """Starts the bot, and lets the second team read #oncall. Gives the card of that consent."""
    second_team(bot, **options)
    bot.put("valves", LONG)
    bot.put("queue-full", "For QueueFull.\n\n1. Drain it.")
    await bot.start(settings)
    await set_up(bot, {READS: ["#oncall"], **(more or {})}, ADMIN)
    return await card_with(bot.slack, "Take back")


async def incident(bot):
    bot.slack.invite(bot.slack.add_channel(INC, "inc-1", members=[APPROVER, MEMBER], with_bot=False))
    await bot.idle()


@pytest.mark.parametrize("then_shared", [False, True])
async def test_an_open_run_gives_no_step_to_the_model_a_new_card_or_a_window(slack, bot, then_shared):
    consent = await reading(bot)
    run = await start_run(bot, "valves", channel=TEAM_ROOM)
    await press(bot, run, "Done", MEMBER)
    await press(bot, consent, "Take back")
    if then_shared:
        slack.share(TEAM_ROOM)

    shown = [(await ask(bot, "what is left?", channel=TEAM_ROOM, thread=run)).requests[0].text]
    shown += [(await open_window(bot, run, "All steps")).text]
    await slack.close_modal(MEMBER)
    shown += [await press(bot, run, "Undo", MEMBER), await press(bot, run, "Take over", MEMBER2), run.text]
    assert "no longer reads" in run.text
    shown += [(await finish(bot, run)).text]

    assert not [each for each in shown if "valve 2" in each or "K1X" in each or "K2X" in each]


@pytest.mark.parametrize("reply", [says("The code is K9X."), reads("disk-full"), calls("uptime")])
async def test_a_turn_stops_when_a_right_goes_while_the_model_works(slack, model, bot, reply):
    consent, gate = await reading(bot, more={"Tools": ["uptime"]}), asyncio.Event()
    model.script(reads("valves"), reply.held(gate))
    asked = await slack.mention("what are the codes?", channel=TEAM_ROOM)
    await slack.wait_for(lambda: len(model.requests) == 2)
    if "uptime" in str(reply.calls):
        await setup_form(bot, ADMIN)
        await slack.submit({"Tools": []}, user=ADMIN)
    else:
        await slack.click(consent, "Take back", user=APPROVER)
        await slack.wait_for(lambda: not consent.buttons)
    gate.set()
    await bot.idle()

    (post,) = slack.answers(asked)
    assert "I stopped" in post.text and "K9X" not in post.text and "valves" not in post.text
    assert len(model.requests) == 2 and not [it for it in await bot.audit() if it["event"] == "call_started"]


async def test_a_guest_who_joins_while_the_model_works_sees_no_tool_run(slack, model, bot, room):
    await bot.start(merged(SETTINGS, {"channels": {"inc-*": {"tools": ["uptime"]}}}))
    await incident(bot)

    def after_a_guest_joins(_):
        slack.add_user("U0NEW", channels=[INC], guest=True)
        return calls("uptime")

    turn = await ask(bot, "check twice", calls("uptime"), after_a_guest_joins, channel=INC)

    assert "I stopped" in turn.text and [it["event"] for it in await bot.audit()].count("call_started") == 1


async def test_a_turn_that_waited_for_approval_does_not_go_on_from_a_lost_skill(slack, model, bot):
    consent = await reading(bot, more={"Tools": ["restart"]})
    turn = await ask(bot, "do it", reads("valves"), calls("restart"), channel=TEAM_ROOM)
    await press(bot, consent, "Take back")

    await press(bot, turn.posts[-1], "Approve", LEAD)

    assert len(model.requests) == 2 and "did not run" in slack.answers(turn.asked)[-1].text


@pytest.mark.parametrize("change", ["none", "guest", "rename", "replaced"])
async def test_a_held_call_goes_by_the_channel_and_the_approvers_of_the_moment(slack, bot, room, change):
    await bot.start(INCIDENTS)
    await incident(bot)
    turn = await ask(bot, "do it", calls("restart"), channel=INC)
    if change == "guest":
        slack.add_user("U0NEW", channels=[INC], guest=True)
    elif change == "rename":
        slack.rename(INC, "inc-2")
    elif change == "replaced":
        slack.invite(INC, ADMIN)
        await set_up(bot, {"Approvers": [MEMBER2]}, ADMIN, INC)
    await bot.idle()

    await press(bot, turn.posts[-1], "Approve")

    assert any(it["event"] == "call_started" for it in await bot.audit()) == (change == "none")


@pytest.mark.parametrize(("name", "may"), [("support", False), ("inc-7", True)])
async def test_one_channels_approver_cannot_rename_it_into_a_pattern(slack, bot, room, name, may):
    slack.room(SUPPORT).name = name
    slack.leave(SUPPORT, GUEST)
    await bot.start(INCIDENTS)
    await set_up(bot, {"Approvers": [MEMBER2]}, ADMIN, SUPPORT)
    slack.rename(SUPPORT, "inc-8")
    slack.leave(SUPPORT)

    slack.invite(SUPPORT, by=MEMBER2)
    await bot.idle()

    assert await reach(bot, SUPPORT) == ((["disk-full"], ["restart"]) if may else ([], []))


async def test_a_restore_drops_an_invitation_that_an_earlier_release_queued(slack, bot, room):
    await bot.start(INCIDENTS)
    slack.faults.fail("conversations.info", "service_unavailable", rate=1)
    slack.invite(slack.add_channel(INC, "inc-1", members=[APPROVER, MEMBER], with_bot=False))
    await slack.delivered()
    await bot.stop()
    slack.faults.clear()
    await sql(bot, update(inbox).where(inbox.c.channel == INC).values(thread="requests"))

    await restore(bot, await back_up(bot))
    await bot.start()
    await bot.idle()

    assert await reach(bot, INC) == ([], [])


async def test_a_replica_that_cannot_read_the_set_ups_shows_nothing_by_its_old_copy(
    slack, model, bot, tmp_path, monkeypatch
):
    if not bot.database_url:
        pytest.skip("SQLite has one replica")
    http = merged(INCIDENTS, {"slack": {"mode": "http"}})
    other, load, own = BotInLoop(tmp_path, slack, model, bot.database_url, "other"), Setups.load, []

    def only_on_the_first(self, connection):
        if self not in own:
            raise DatabaseError("It is down.")
        load(self, connection)

    monkeypatch.setattr(Setups, "load", lambda self, connection: own.append(self) or load(self, connection))
    second_team(bot)
    await bot.start(http)
    slack.delivery.request_urls = [bot.url + "/slack/events"]
    await set_up(bot, {READS: ["#oncall"]}, ADMIN)
    monkeypatch.setattr(Setups, "load", load)
    await other.start(http)
    try:
        monkeypatch.setattr(Setups, "load", only_on_the_first)
        await setup_form(bot, ADMIN)
        await slack.submit({READS: []}, user=ADMIN)
        slack.delivery.request_urls = [other.url + "/slack/events"]
        await slack.slash("show disk-full", user=MEMBER, channel=TEAM_ROOM)
        shown = await slack.wait_for(lambda: next(iter(slack.ephemerals(MEMBER)), None) or slack.modal(MEMBER))
        await slack.wait_for(lambda: "One moment" not in shown.text, 30)
        assert "not answering" in shown.text
    finally:
        monkeypatch.setattr(Setups, "load", load)
        await other.stop()


@pytest.mark.parametrize("channel", [TEAM_ROOM, INC])
async def test_clicks_on_a_run_cost_no_lookup_but_those_of_its_redraws(slack, bot, channel):
    await reading(bot, private=True)
    await incident(bot)
    run = await start_run(bot, "valves", channel=channel)
    slack.calls.clear()

    for _ in range(20):
        await slack.click(run, "Done", user=MEMBER)
    await bot.idle()

    assert slack.calls["conversations.info"] + slack.calls["conversations.members"] <= slack.calls["chat.update"]


async def test_only_an_alert_that_gets_a_card_costs_a_lookup_and_that_finds_a_public_channel(slack, bot):
    bot.put("cards-declined", "For CardsDeclined.\n\n1. Call the bank.", scope=f"channel/{TEAM}/{TEAM_ROOM}")
    await reading(bot, merged(INCIDENTS, {"channels": {TEAM_ROOM: {"alerts": {"bots": [BOT]}}}}), private=True)
    slack.calls.clear()

    for _ in range(20):
        await fire(bot, alertmanager("DiskFull"), channel=TEAM_ROOM)
    assert slack.calls["chat.postMessage"] == 1 and slack.calls["conversations.info"] <= 2  # one is of #oncall

    slack.room(TEAM_ROOM).kind = "channel"
    (card,) = slack.answers(await fire(bot, grafana_group(["QueueFull", "CardsDeclined"]), channel=TEAM_ROOM))
    assert "cards-declined" in card.text and "queue-full" not in card.text


async def test_a_runs_card_follows_its_consent_with_no_click(slack, bot):
    consent = await reading(bot)
    run = await start_run(bot, "valves", channel=TEAM_ROOM)

    await press(bot, consent, "Take back")
    await slack.wait_for(lambda: "K1X" not in run.text and "no longer reads" in run.text)
    await set_up(bot, {READS: ["#oncall"]}, ADMIN)
    await slack.wait_for(lambda: "K1X" in run.text)


async def test_consent_can_be_taken_back_after_the_bot_has_left_a_private_source(slack, bot):
    consent = await reading(bot)
    slack.convert(ONCALL, private=True)
    slack.leave(ONCALL)

    await press(bot, consent, "Take back", MEMBER)
    assert await reach(bot) != ([], [])
    await press(bot, consent, "Take back")
    assert await reach(bot) == ([], [])
