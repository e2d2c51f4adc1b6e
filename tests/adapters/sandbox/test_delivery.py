import asyncio
import json

import pytest
from slack_bolt import BoltResponse

from adapters.sandbox import APPROVER, BOT, GUEST, MEMBER, ONCALL, SUPPORT
from tests.support.paths import SHARED

RECORDED = SHARED / "slack/recorded"


def events(heard):
    return [request.body["event"] for request in heard]


async def test_a_mention_is_answered_in_its_thread(slack, bolt):
    @bolt.event("app_mention")
    async def answer(event, say):
        await say(f"You said {event['text']}", thread_ts=event["ts"])

    question = await slack.say("@skillbook is a < b in #oncall? https://example.com/?a=1&b=2.")
    assert question.body["text"] == f"<@{BOT}> is a &lt; b in <#{ONCALL}>? <https://example.com/?a=1&amp;b=2>."
    reply = await slack.answer(question)
    assert reply.text == f"You said @{BOT} is a < b in #{ONCALL}? https://example.com/?a=1&b=2."


async def test_a_mention_arrives_twice_but_once_in_a_dm_and_never_without_the_bot(slack, heard, bolt):
    slack.add_channel("C0ELSE", with_bot=False)
    for channel in (ONCALL, slack.dm(MEMBER), "C0ELSE"):
        await slack.mention("hi", channel=channel)
    await slack.delivered()
    kinds = sorted((event["type"], event.get("channel_type", "")) for event in events(heard))
    assert kinds == [("app_mention", ""), ("message", "channel"), ("message", "im")]
    assert len({request.body["event_id"] for request in heard}) == len(slack.delivery.ack_seconds) == 3


async def test_the_bot_hears_its_own_posts(slack, heard, bolt, client):
    await client.chat_postMessage(channel=ONCALL, text="hello")
    await slack.delivered()
    assert [(event["user"], "bot_id" in event) for event in events(heard)] == [(BOT, True)]


async def test_edits_and_deletions_arrive_as_slack_sends_them(slack, heard, connect):
    await connect()
    root = await slack.say("one")
    reply = await slack.say("two", thread=root)
    await slack.edit(reply, "@skillbook three")
    await slack.delete(root)
    await slack.delete(reply)
    await slack.delivered()
    changed, mention, tombstone, deleted = events(heard)[2:]
    assert (changed["previous_message"]["text"], changed["message"]["ts"]) == ("two", reply.ts)
    assert (mention["type"], mention["edited"]["user"]) == ("app_mention", MEMBER)
    assert tombstone["message"]["subtype"] == "tombstone"
    assert deleted["deleted_ts"] == reply.ts


async def test_an_event_that_is_never_acked_is_retried_three_times_then_lost(slack, bolt):
    seen = []

    @bolt.use
    async def refuse(request):
        seen.append((request.body["event_id"], request.headers.get("x-slack-retry-num", ["0"])[0]))
        return BoltResponse(status=500)

    slack.delivery.deadline, slack.delivery.retry_delays = 0.3, (0, 0, 0)
    await slack.say("hello")
    await slack.wait_for(lambda: slack.delivery.lost and len(seen) == 4)
    assert sorted(seen) == [(seen[0][0], number) for number in "0123"]


async def test_a_wrong_signing_secret_is_noticed_by_bolt(slack, heard, connect):
    await connect("http")
    slack.delivery.signing_secret, slack.delivery.retry_delays = "another", ()
    await slack.say("hello")
    await slack.delivered()
    assert (heard, slack.delivery.lost[0].failure) == ([], "http_error")


async def test_a_retry_goes_to_the_replica_that_is_up(slack, heard, connect):
    slack.delivery.request_urls.append(f"{slack.origin}/down")
    await connect("http")
    await slack.say("hello")
    await slack.delivered()
    assert [request.headers["x-slack-retry-reason"] for request in heard] == [["http_error"]]


@pytest.mark.parametrize("trouble", ["drop", "silence", "refresh"])
async def test_a_message_survives_trouble_with_the_socket(slack, heard, connect, trouble):
    await connect()
    slack.delivery.deadline, slack.delivery.retry_delays = 0.3, [0.1] * 50
    await asyncio.sleep(0.4)  # the client notices silence only once it has had a pong
    if waiting := getattr(slack.sockets, trouble)():
        await waiting
    await slack.say("hello")
    await slack.wait_for(lambda: heard and slack.sockets.opened > 1)
    assert events(heard)[0]["text"] == "hello"


async def test_a_message_waits_for_the_app_unless_told_otherwise(slack, heard, connect):
    slack.delivery.wait_for_socket, slack.delivery.retry_delays = False, ()
    await slack.say("lost")
    await slack.delivered()
    slack.delivery.wait_for_socket = True
    await slack.say("kept")
    await connect()
    await connect()
    slack.faults.repeat_deliveries(2)
    await slack.say("thrice")
    await slack.delivered()
    assert sorted(event["text"] for event in events(heard)) == ["kept", "thrice", "thrice", "thrice"]


async def test_admins_changes_are_announced(slack, heard, connect, client):
    await connect()
    slack.add_channel("G0SECRET", private=True, with_bot=False)
    slack.invite("G0SECRET")
    slack.rename("G0SECRET", "inc-1")
    kept = await slack.say("before", channel="G0SECRET")
    slack.change_channel_id("G0SECRET", "C0SECRET")
    slack.share("C0SECRET")
    slack.archive(SUPPORT)
    slack.leave(ONCALL, GUEST)
    slack.set_group("S0SRE", [APPROVER])
    slack.change_user(MEMBER, deleted=True)
    await slack.delivered()
    assert {event["type"] for event in events(heard)} == {
        *("member_joined_channel", "group_rename", "message", "channel_id_changed", "channel_shared"),
        *("channel_archive", "member_left_channel", "subteam_members_changed", "user_change"),
    }
    info = (await client.conversations_info(channel=kept.channel))["channel"]
    assert (info["id"], info["name"], info["is_private"], info["is_ext_shared"]) == ("C0SECRET", "inc-1", True, True)
    assert (await client.usergroups_users_list(usergroup="S0SRE"))["users"] == [APPROVER]
    assert (await client.users_info(user=MEMBER))["user"]["deleted"]


@pytest.mark.skipif(not RECORDED.is_dir(), reason="needs recorded payloads beside the checkout")
async def test_a_recorded_mention_can_be_answered_and_ours_has_the_same_fields(slack, heard, bolt, client):
    recorded = json.loads((RECORDED / "modals.json").read_text())["mention"]
    assert (await slack.deliver(recorded, retry=1, adopt=True)).acked
    assert heard[0].headers["x-slack-retry-num"] == ["1"]
    event = recorded["event"]
    posted = await client.chat_postMessage(channel=event["channel"], thread_ts=event["ts"], text="hi")
    assert posted["message"]["thread_ts"] == event["ts"]
    await slack.mention("hi")
    await slack.delivered()
    ours = next(request.body for request in heard[1:] if request.body["event"]["type"] == "app_mention")
    assert (ours.keys(), ours["event"].keys()) == (recorded.keys(), event.keys())
