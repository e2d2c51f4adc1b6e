"""However Slack delivers a message, and however its API misbehaves, there is one answer."""

import time

import pytest

from adapters.sandbox import APPROVER, BOT, MEMBER, ONCALL, SUPPORT, TEAM
from tests.support.bot import SCOPE
from tests.support.talk import ask, patches, writes

MODES = pytest.mark.parametrize("mode", ["socket", "http"])


@pytest.fixture
def database_url():
    """Nothing here depends on the database, so SQLite is enough."""


def callback(event):
    return {"type": "event_callback", "team_id": TEAM, "event_id": f"Ev{time.time_ns()}", "event": event}


def event_of(message, **changes):
    return callback(message.body | {"channel": message.channel, "channel_type": "channel"} | changes)


@MODES
@pytest.mark.parametrize("copies", [("app_mention", "message"), ("message", "app_mention"), ("app_mention",)])
async def test_a_message_is_answered_once_however_often_it_comes(slack, model, bot, mode, copies):
    slack.events.mention_as = copies
    slack.faults.repeat_deliveries(2)
    await bot.start({"slack": {"mode": mode}})

    asked = (await ask(bot)).asked
    await slack.edit(asked, f"<@{BOT}> please, edited")
    await bot.idle()
    await bot.restart()
    assert (await slack.deliver(event_of(asked), retry=3)).acked
    await bot.idle()

    assert (len(slack.posts), model.count) == (1, 1)


async def test_a_retry_that_is_the_only_copy_is_answered_with_the_replies_that_overtook_it(slack, bot):
    await bot.start()
    slack.events.mention_as = ()
    asked = await slack.mention("first")
    await slack.say("second", thread=asked)
    await bot.idle()

    await slack.deliver(event_of(asked), retry=1)

    await slack.wait_for(lambda: len(slack.answers(asked)) == 2)


async def test_a_mention_that_is_edited_in_is_answered_and_the_old_replies_are_not(slack, bot):
    slack.faults.repeat_deliveries()
    await bot.start()
    asked = await slack.say("why is it slow?")
    await slack.say("no idea", thread=asked)
    await bot.idle()

    await slack.edit(asked, f"<@{BOT}> why is it slow?")
    await bot.idle()
    await bot.restart()  # lets what it does after an ack finish
    await bot.idle()

    assert len(slack.answers(asked)) == 1


@MODES
async def test_what_no_one_said_to_the_bot_is_acked_and_left_alone(slack, model, bot, mode):
    await bot.start({"slack": {"mode": mode, "trigger": "message"}})
    said = {"type": "message", "channel": ONCALL, "user": MEMBER, "text": "hello", "ts": "1700000000.000100"}
    subtypes = ("channel_join", "channel_topic", "me_message", "message_replied", "ekm_access_denied", "brand_new")
    events = [
        *(said | {"subtype": subtype} for subtype in subtypes),
        *(said | {"user": user} for user in ("USLACK", "USLACKBOT", BOT)),
        {"type": "message", "subtype": "message_changed", "channel": ONCALL, "message": said},
        {"type": "message", "subtype": "message_deleted", "channel": ONCALL, "deleted_ts": said["ts"]},
        {"type": "message"},
        {"type": "channel_rename", "channel": {"id": ONCALL, "name": "on-call"}},
        {"type": "reaction_added", "user": MEMBER},
        {"type": "tokens_revoked", "tokens": {}},
    ]

    receipts = [await slack.deliver(each) for each in (*map(callback, events), {"type": "app_rate_limited"})]
    await bot.idle()

    assert [each.payload for each in receipts if each.attempts > 1 or not each.acked] == []
    assert (slack.posts, model.count) == ([], 0)


@pytest.mark.parametrize("method", ["chat.postMessage", "users.info", "conversations.info", "conversations.replies"])
async def test_a_429_is_waited_out(slack, bot, method):
    await bot.start()
    thread = await slack.say("the alert")
    slack.faults.fail(method, 429, retry_after=1)

    turn = await ask(bot, thread=thread)

    refused, again = [call.at for call in slack.api.recent if call.method == method][:2]
    assert again - refused >= 1
    assert "the alert" in turn.requests[0].text
    assert len(turn.posts) == 1


@pytest.mark.parametrize("taken", [False, True])
@pytest.mark.parametrize("error", [503, "disconnect", "internal_error"])
async def test_a_post_that_fails_or_only_seems_to_is_made_once(slack, model, bot, error, taken):
    await bot.start()
    slack.faults.fail("chat.postMessage", error, after=taken)

    assert len((await ask(bot)).posts) == model.count == 1


async def test_a_status_line_that_fails_or_a_channel_that_is_closed_holds_nothing_up(slack, bot):
    await bot.start()
    slack.faults.fail("assistant.threads.setStatus", 429, rate=1, retry_after=60)
    slack.faults.fail("chat.postMessage", "is_archived")

    assert not (await ask(bot)).posts
    assert (await ask(bot)).posts


@pytest.mark.parametrize("trouble", ["drop", "refresh", "silence", "drop, and the first new ticket is refused"])
async def test_the_socket_comes_back_by_itself(slack, bot, trouble, monkeypatch):
    monkeypatch.setattr("adapters.slack.gateway.PING_S", 0.5)
    slack.delivery.deadline, slack.delivery.retry_delays = 1, [0.2] * 30
    await bot.start()
    await slack.connected()

    if "refused" in trouble:
        slack.faults.fail("apps.connections.open", "invalid_auth")
    if trouble == "refresh":
        await slack.sockets.refresh()
    else:
        slack.sockets.silence() if trouble == "silence" else slack.sockets.drop()

    assert len((await ask(bot)).posts) == 1
    assert slack.calls["apps.connections.open"] > 1


async def test_a_channel_keeps_its_skills_rights_and_threads_when_its_id_changes(slack, bot):
    bot.put("disk-full", "Vacuum the journal.")
    settings = {"slack": {"allow": {"channels": [ONCALL]}}, "channels": {ONCALL: {"approvers": {"users": [MEMBER]}}}}
    await bot.start(settings)
    thread = (await ask(bot)).asked

    slack.change_channel_id(ONCALL, "C0SECOND")
    await bot.idle()
    await bot.restart()
    slack.change_channel_id("C0SECOND", "C0THIRD")
    slack.rename("C0THIRD", "on-call")
    await bot.idle()
    await slack.answer(await slack.say("still there?", thread=thread))
    turn = await ask(bot, "change it", patches("disk-full", "Vacuum", "Rotate"), writes("new"), channel="C0THIRD")

    assert turn.catalog == ["disk-full"]
    assert "Rotate" in bot.read("disk-full")
    assert {path.parent.parent for path in bot.data.rglob("SKILL.md")} == {bot.data / "skills" / SCOPE}


async def test_settings_may_name_a_channel_by_its_later_id(slack, bot):
    bot.put("disk-full", "Vacuum the journal.")
    await bot.start({"channels": {SUPPORT: {"also_read": [f"channel/{TEAM}/C0SECOND"]}}})

    slack.change_channel_id(ONCALL, "C0SECOND")
    await bot.idle()

    assert (await ask(bot, channel=SUPPORT, user=APPROVER)).catalog == ["disk-full"]
