"""The model sees the pictures that it is shown, and no others. A picture never costs the answer."""

import base64
import json
import sys

import pytest

from adapters.sandbox import APPROVER, MEMBER, ONCALL
from adapters.sandbox.pings import pinged
from adapters.slack.manifest import SAVE_THREAD
from tests.support.alerts import BOT, alertmanager
from tests.support.model import ModelServer, calls, fails, hangs, says, too_long
from tests.support.pictures import bomb, colours, plain
from tests.support.review import token
from tests.support.talk import ask, reads, writes

pytestmark = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
RED, GREEN, BLUE = (255, 0, 0), (0, 255, 0), (0, 0, 255)
GRAPH = {"graph.png": plain(RED)}


async def test_a_mention_shows_its_own_pictures_and_the_first_messages_and_names_them(slack, bot):
    await bot.start()
    first = await slack.say(files=GRAPH, bot_id=BOT)
    await slack.say("lunch", files={"cat.png": plain(GREEN)}, thread=first)

    turn = await ask(bot, "why?", files={"error.jpg": plain(BLUE)}, thread=first)

    assert colours(turn.requests[0]) == [BLUE, RED] and slack.downloads == ["error.jpg", "graph.png"]
    assert "graph.png, from the thread's first message" in turn.requests[0].last_user
    assert "You cannot see cat.png" in turn.requests[0].last_user
    assert "read error.jpg, graph.png" in turn.text and "Not read: cat.png (it is on neither" in turn.text
    assert "cat.png" not in (await ask(bot, "and now?", thread=first)).text


@pytest.mark.parametrize("text", ["what is this?", ""])
async def test_a_dm_shows_its_picture(slack, model, bot, text):
    await bot.start()

    answer = await slack.answer(await slack.say(text, files=GRAPH, channel=slack.dm(MEMBER)))

    assert colours(model.requests[0]) == [RED] and "read graph.png" in answer.text


async def test_a_reply_that_does_not_call_the_bot_sends_no_picture(slack, model, bot):
    await bot.start()
    first = (await ask(bot, "why?", files=GRAPH)).asked

    answer = await slack.answer(await slack.say("and this?", files={"more.png": plain(BLUE)}, thread=first))

    assert not model.requests[-1].pictures and slack.downloads == ["graph.png"]
    assert "Not read: more.png" in answer.text and "graph.png" not in answer.text


async def test_saving_a_thread_shows_the_chosen_message_and_the_first(slack, model, bot):
    await bot.start()
    first = await slack.say("the disk filled up", files=GRAPH)
    chosen = await slack.say("this fixed it", files={"fix.png": plain(BLUE)}, thread=first)

    await slack.shortcut(chosen, SAVE_THREAD)
    await bot.idle()

    assert colours(model.requests[0]) == [BLUE, RED]
    assert "fix.png, graph.png" in slack.ephemerals()[-1].text


@pytest.mark.parametrize("takes_it", [True, False])
async def test_a_paused_investigation_stores_no_picture_and_fetches_it_again(slack, model, bot, takes_it):
    bot.put("disk-full", "1. Clean up.", "Free space on a host.")
    tools = {"commands": {"clean": {"description": "Cleans.", "argv": [sys.executable, "-c", "pass"]}}}
    await bot.start({"channels": {ONCALL: {"alerts": {"bots": [BOT]}, "tools": ["clean"]}}, "tools": tools})
    alert = await slack.say(**alertmanager("DiskFull", "web-3 is at 93%.") | {"bot_id": BOT, "files": GRAPH})
    model.script(*[] if takes_it else [fails(400)], calls("clean"), says("It is clean now."))

    await slack.click(await slack.answer(alert, button="Investigate"), "Investigate", user=MEMBER)
    held = await slack.answer(alert, button="Approve")
    await bot.idle()
    stored = b"".join(file.read_bytes() for file in bot.folder.rglob("*") if file.is_file())
    await slack.click(held, "Approve", user=APPROVER)
    answer = await slack.answer(alert, "It is clean now.")

    assert [colours(each) for each in model.requests] == ([[RED], [RED]] if takes_it else [[RED], [], []])
    assert slack.downloads == ["graph.png"] * (1 + takes_it) and ("graph.png" in answer.text) == takes_it
    assert b"graph.png" in stored
    assert b"IHDR" not in stored and base64.b64encode(plain())[:10] not in stored


@pytest.mark.parametrize(
    "refusal",
    [
        fails(400, "Invalid content type. image_url is only supported by certain models."),
        fails(404, "No endpoints found that support image input"),
        fails(413, "Request Entity Too Large"),
        fails(500, "image input is not supported"),
        too_long(),
        says("No.").filtered(),
        says(""),
    ],
)
async def test_a_model_that_takes_no_picture_still_answers_and_is_tried_once(model, bot, monkeypatch, refusal):
    monkeypatch.setattr("app.model.model.RETRY_PAUSES_S", (0.01,))
    bot.put("disk-full", "1. Clean up.")
    await bot.start()
    steps = iter([reads("disk-full"), says("Clean up.")])
    model.answer_with(lambda request: refusal if request.pictures else next(steps))

    turn = await ask(bot, "why?", files=GRAPH)

    assert "Clean up." in turn.text and "Not read: graph.png (the model did not take it)" in turn.text
    assert turn.text.count("graph.png") == 1 and "left out" not in turn.text
    assert all("You cannot see graph.png" in each.last_user for each in turn.requests[-2:])
    assert not any(each.pictures for each in turn.requests[-2:])


@pytest.mark.parametrize("trouble", [fails(429), fails(503), hangs()])
async def test_a_busy_model_is_waited_for_once_and_never_asked_without_the_picture(model, bot, monkeypatch, trouble):
    monkeypatch.setattr("app.model.model.RETRY_PAUSES_S", (0.01,))
    await bot.start({"model": {"timeout_s": 2}})
    model.answer_with(lambda request: trouble if request.pictures else says("A guess."))

    turn = await ask(bot, "why?", files=GRAPH)

    assert all(each.pictures for each in turn.requests)
    assert "not available" in turn.text and "Not read: graph.png" in turn.text and turn.text.count("graph.png") == 1


@pytest.mark.parametrize("key", ["id", "url_private", "permalink"])
async def test_a_graph_in_a_bots_image_block_is_seen(slack, bot, key):
    await bot.start()
    uploaded = (await slack.say(files=GRAPH)).files[0].wire(slack.origin)
    image = {"type": "image", "alt_text": "Disk", "slack_file": {"id" if key == "id" else "url": uploaded[key]}}
    gone = {"type": "image", "alt_text": "Memory", "slack_file": {"id": "F0000GONE"}}
    first = await slack.say("web-3 is full", bot_id=BOT, blocks=[image], attachments=[{"blocks": [gone]}])

    turn = await ask(bot, "why?", thread=first)

    assert colours(turn.requests[0]) == [RED] and "read graph.png" in turn.text
    assert "Not read: Memory (Slack answered file_not_found)" in turn.text


async def test_a_thread_that_is_too_long_is_cut_and_keeps_its_picture(slack, model, bot):
    await bot.start()
    first = await slack.say("padding " * 4000)
    model.answer_with(lambda request: too_long() if request.text.count("padding") > 3000 else says("Seen."))

    turn = await ask(bot, "why?", files=GRAPH, thread=first)

    assert colours(turn.requests[-1]) == [RED] and "read graph.png" in turn.text and "Not read" not in turn.text


async def test_each_bad_picture_gets_a_note_and_the_good_one_is_seen(slack, bot):
    await bot.start()
    bad = {
        "huge.png": (plain() + bytes(50 << 20), "it is over 20 MB"),
        "bomb.png": (bomb(50_000), "it has over 65 megapixels"),
        "wide.png": (bomb(6000), "it has over 30 megapixels"),
        "script.png": (b"#!/bin/sh\n", "it is not a PNG, JPEG, GIF or WebP picture"),
        "cut.png": (plain(size=(900, 900))[:300], "I could not unpack it"),
    }
    in_disguise = {f"{kind}.log": plain(kind=kind) for kind in ("PNG", "JPEG", "GIF", "WEBP")}

    turn = await ask(bot, "why?", "Seen.", files={name: raw for name, (raw, _) in bad.items()} | in_disguise | GRAPH)

    assert all(f"{name} ({why})" in turn.text for name, (_, why) in bad.items()), turn.text
    assert f"{', '.join(in_disguise)} (it is not text)" in turn.text
    assert "Seen." in turn.text and colours(turn.requests[0]) == [RED] and "huge.png" not in slack.downloads


async def test_pictures_past_the_limit_are_named_and_not_fetched(slack, bot):
    await bot.start()

    turn = await ask(bot, "why?", files={f"{number}.png": plain() for number in range(6)})

    assert len(turn.requests[0].pictures) == len(slack.downloads) == 4
    assert "Not read: 4.png, 5.png (I look at 4 pictures at most)" in turn.text


@pytest.mark.parametrize(
    ("settings", "why"), [({"images": False}, "pictures are turned off"), (None, "that takes a model")]
)
async def test_with_pictures_off_or_no_model_none_is_fetched_and_it_is_said_once(slack, bot, settings, why):
    await bot.start({"model": settings})

    turn = await ask(bot, "why?", files=GRAPH)

    assert f"Not read: graph.png ({why})" in turn.text and not slack.downloads
    assert "graph.png" not in (await ask(bot, "what now?", thread=turn.asked)).text


async def test_a_model_that_is_down_is_not_said_to_have_read_it(model, bot):
    await bot.start()
    model.answer_with(lambda _: fails(401))

    turn = await ask(bot, "why?", files=GRAPH)

    assert turn.text.count("graph.png") == 1 and "Not read: graph.png" in turn.text


async def test_a_picture_makes_an_approver_confirm_and_its_name_is_masked_text(bot):
    await bot.start()

    turn = await ask(bot, "write this down", writes("vpn"), user=APPROVER, files={f"<!here> {token()}.png": plain()})

    assert "Approve" in turn.buttons and bot.read("vpn") is None
    assert "xoxb" not in turn.text + turn.requests[0].text
    assert "[redacted].png" in turn.text and not any("here" in pinged(post.body) for post in turn.posts)


@pytest.mark.parametrize("text", ["why?", ""])
async def test_a_picture_in_a_shared_channel_is_seen(slack, bot, text):
    slack.share(ONCALL)
    await bot.start()

    turn = await ask(bot, text, files=GRAPH)

    assert colours(turn.requests[0]) == [RED] and "read graph.png" in turn.text and "Not read" not in turn.text


async def test_a_picture_that_is_kept_elsewhere_is_never_fetched(slack, bot):
    await bot.start()
    async with ModelServer() as elsewhere:
        url = f"{elsewhere.base_url}/messages"
        first = await slack.say(bot_id=BOT, attachments=[{"title": "Disk", "image_url": url}])
        slack.faults.redirect_downloads = url

        turn = await ask(bot, "why?", files=GRAPH, thread=first)

    assert "graph.png, a picture (it is not kept in Slack)" in turn.text and not elsewhere.requests
    assert "image_url" not in json.dumps(turn.requests[0].body)


async def test_an_image_blocks_address_gets_no_token_even_if_it_is_slacks(slack, bot):
    await bot.start()
    private = await slack.say(files=GRAPH, user=APPROVER, channel=slack.dm(APPROVER))
    await bot.idle()
    url = private.files[0].wire(slack.origin)["url_private"]
    first = await slack.say("full", bot_id=BOT, blocks=[{"type": "image", "alt_text": "Disk", "image_url": url}])

    turn = await ask(bot, "why?", thread=first)

    assert not turn.requests[0].pictures and "You cannot see Disk" in turn.requests[0].last_user
    assert "Not read: Disk" in turn.text
