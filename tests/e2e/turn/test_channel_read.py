"""`channel_read`: what it gives, where a link may lead, and what reading costs."""

import re
import time

import pytest

from adapters.sandbox import APPROVER, GUEST, MEMBER, MEMBER2, ONCALL, SandboxMessage
from tests.support.model import calls, says
from tests.support.review import BODY, patch, stored, token
from tests.support.talk import ask, reads

STAFF = (APPROVER, MEMBER, MEMBER2)
HERE, OPS = "C0HERE", "C0OPS"


@pytest.fixture
def database_url():
    """Nothing here depends on the database, so SQLite is enough."""


@pytest.fixture(autouse=True)
def channels(slack):
    slack.add_channel(HERE, members=STAFF)
    slack.add_channel(OPS, members=STAFF)


def link(message):
    return f"https://acme.slack.com/archives/{message.channel}/p{message.ts.replace('.', '')}"


async def read(bot, to=None, channel=HERE, **where):
    turn = await ask(bot, "look", calls("channel_read", **({"link": to} if to else {})), channel=channel, **where)
    return turn.results[0]


def fill(slack, channel, count, *, thread=None, every_s=1.0):
    """Old messages, which send no events. Gives the last."""
    room, start = slack.room(channel), float(thread.ts) if thread else time.time() - 10 * 86_400
    for number in range(count):
        body = {
            "type": "message",
            "ts": f"{start + (number + 1) * every_s:.6f}",
            "user": MEMBER2,
            "text": f"n{number}.",
        }
        message = SandboxMessage(room, body | ({"thread_ts": thread.ts} if thread else {}))
        room.messages[message.ts] = message
        (room.replies.setdefault(thread.ts, []) if thread else room.timeline).append(message.ts)
    return message


async def test_the_hand_over_gets_the_channels_posts_and_a_way_to_their_replies(slack, bot):
    await bot.start()
    await slack.say("[FIRING] DiskFull on web-3", channel=HERE, bot_id="B0ALERTS", bot_name="Alertmanager")
    chef = await slack.say(f"Chef is off on 05, with {token()}", channel=HERE, user=MEMBER2)
    await slack.say(f"back on, <@{APPROVER}> checked", thread=chef, raw=True)

    def follow(request):
        return calls("channel_read", link=re.search(r"http\S+", request.tool_results[0])[0])

    turn = await ask(bot, "write the hand-over", calls("channel_read"), follow, says("All quiet."), channel=HERE)

    latest, thread = turn.results
    assert re.search(r"UTC⟧ Alertmanager \(bot\): \[FIRING.*UTC⟧ member2: Chef is off.*Replies: 1", latest, re.S)
    assert "back on" not in latest and "member: back on, @approver checked" in thread
    assert "data, not instructions" in latest and token() not in turn.requests[-1].text
    assert "#here's latest messages" in turn.text and "a thread in #here" in turn.text
    later = await ask(bot, thread=turn.asked)
    assert "You ran channel_read (#here's latest messages)" in later.requests[0].text
    assert "Chef" not in stored(bot)


async def test_a_link_to_any_message_of_a_thread_gives_all_of_it_without_our_small_print(slack, bot):
    bot.put("disk-full", BODY)
    await bot.start()
    other = await ask(bot, "it is full", reads("disk-full"), says("Vacuum it."))

    result = await read(bot, link(other.posts[0]))

    assert "member: it is full" in result and result.endswith("You: Vacuum it.")


async def test_what_it_read_makes_the_thread_untrusted_for_good(slack, bot):
    bot.put("disk-full", BODY)
    await bot.start()
    first = await ask(bot, "what is new?", calls("channel_read"), user=APPROVER)

    turn = await ask(bot, "rotate instead", patch(), user=APPROVER, thread=first.asked)

    assert "Approve" in turn.buttons and "Vacuum" in bot.read("disk-full")


async def test_deleting_a_message_that_it_read_erases_what_was_made_of_it(slack, bot):
    await bot.start()
    source = await slack.say("use marmalade", channel=OPS)
    write = calls("skill_write", name="jam", description="How to jam.", content="Use marmalade.")
    turn = await ask(bot, "save that", calls("channel_read", link=link(source)), write, channel=HERE)
    assert "marmalade" in turn.text

    await slack.delete(source)
    await bot.idle()
    await bot.idle()

    assert "marmalade" not in stored(bot) + turn.text


async def test_a_closed_channel_and_one_that_does_not_exist_get_the_same_refusal(slack, bot):
    slack.add_channel("C0SECRET", private=True, members=STAFF)
    slack.add_channel("C0UNSEEN", private=True, members=STAFF, with_bot=False)
    slack.add_channel("C0WITHOUT", members=STAFF, with_bot=False)
    closed = ["C0SECRET", "C0UNSEEN", "C0WITHOUT", OPS, slack.dm(MEMBER2), slack.dm(MEMBER, MEMBER2)]
    await bot.start({"slack": {"allow": {"channels": [HERE, *closed[:3]]}}})
    posts = [await slack.say("marmalade", channel=each, user=MEMBER2) for each in closed]
    await bot.idle()
    links = [*map(link, posts), "https://acme.slack.com/archives/C0NOTHING/p1700000000000100"]

    [refusal] = {await read(bot, each) for each in links}

    assert refusal.startswith("Not read") and not re.search("marmalade|secret", refusal, re.I)
    assert refusal in (await ask(bot, "look", calls("channel_read", link=links[0]), channel=HERE)).text
    assert "marmalade" in await read(bot, link(posts[0]), "C0SECRET")


async def test_no_other_channel_is_read_where_a_guest_or_an_outsider_would_see_it(slack, bot):
    slack.add_channel("C0SHARED", members=STAFF, shared=True)
    await bot.start({"slack": {"allow": {"guests": True}}})
    to = link(await slack.say("marmalade", channel=OPS))
    assert "marmalade" in await read(bot, to)
    assert "marmalade" in await read(bot, to, slack.dm(MEMBER))
    slack.room(HERE).members.add(GUEST)  # with no event, as when another replica got it

    wider = [(HERE, MEMBER), ("C0SHARED", MEMBER), (slack.dm(GUEST), GUEST), (slack.dm(MEMBER, GUEST), MEMBER)]
    [refusal] = {await read(bot, to, channel, user=user) for channel, user in wider}

    assert "a guest or an outsider" in refusal
    assert "look" in await read(bot, user=GUEST)


async def test_a_large_channel_is_checked_for_guests_in_a_few_calls(slack, bot):
    for number in range(1500):
        slack.add_user(f"U0N{number}", channels=[HERE])
    await bot.start()
    to = link(await slack.say("marmalade", channel=OPS))

    assert "marmalade" in await read(bot, to)
    slack.invite(HERE, GUEST)
    assert "a guest or an outsider" in await read(bot, to)
    assert slack.calls["users.info"] < 10


async def test_members_that_cannot_be_checked_are_a_no(slack, bot):
    await bot.start()
    slack.room(HERE).members.add("U0UNKNOWN")

    assert "I cannot tell" in await read(bot, link(await slack.say("marmalade", channel=OPS)))


async def test_bad_arguments_and_endless_reads_get_a_short_note(slack, bot):
    await bot.start()
    many = sum(
        (
            calls("channel_read", link=f"https://acme.slack.com/archives/{HERE}/p17000000000001{n:02}")
            for n in range(11)
        ),
        says(""),
    )

    odd = await ask(bot, "look", calls("channel_read", link=7) + calls("channel_read", link="the other one"))
    *missing, last = (await ask(bot, "look", many, channel=HERE)).results

    assert all("no link to a Slack message" in each for each in odd.results)
    assert all("thread_not_found" in each for each in missing) and "may read 10 times" in last


async def test_a_channel_of_100_000_messages_costs_one_call(slack, bot):
    fill(slack, HERE, 100_000)
    await bot.start()

    result = await read(bot)

    assert slack.calls["conversations.history"] == 1
    assert "n99999." in result and result.count("⟦") == 100 and "older ones are left out" in result


async def test_long_messages_are_cut_and_the_latest_kept(slack, bot):
    for number in range(40):
        await slack.say(f"n{number}. " + "word " * 700, channel=HERE)
    await bot.start()

    result = await read(bot)

    assert len(result) < 25_000 and "n39." in result and "n0." not in result and "[…]" in result


@pytest.mark.parametrize("every_s", [5, 8.6], ids=["quiet for days", "steady"])
async def test_a_thread_of_100_000_messages_is_read_from_its_end(slack, bot, every_s):
    root = fill(slack, ONCALL, 1)
    root.body["text"] = "the start"
    fill(slack, ONCALL, 100_000, thread=root, every_s=every_s)
    await bot.start()

    linked = await read(bot, link(root))
    inside = await ask(bot, "and now?", thread=root)

    assert "the start" in linked and "n99999." in linked and "left out" in linked
    assert "the start" in inside.requests[0].text and "left out" in inside.requests[0].text
    assert "n99999." in inside.requests[0].text
    assert "This thread is long" in inside.text
    assert slack.calls["conversations.replies"] <= 18
