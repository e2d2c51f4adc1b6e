"""When the bot speaks, what of a thread the model gets, and how the answer looks."""

import asyncio
import re
import secrets

import pytest

from adapters.sandbox import APPROVER, MEMBER, MEMBER2, SUPPORT
from tests.support.model import hangs, says
from tests.support.talk import ask, reads


@pytest.fixture
def database_url():
    """Nothing here depends on the database, so SQLite is enough."""


async def test_the_bot_follows_its_own_threads_and_butts_into_no_other(slack, model, bot):
    await bot.start()
    chatter = await slack.say("lunch?")
    await slack.say("yes", thread=chatter, user=MEMBER2)
    first = await ask(bot, "why is it slow?", says("The cache is cold."))
    assert slack.calls["conversations.replies"] == 0
    await bot.restart()

    await slack.answer(await slack.say("and now?", thread=first.asked, user=MEMBER2))
    await bot.idle()

    assert not slack.answers(chatter)
    assert [(each.role, re.sub("⟦.*?⟧ ", "", each.text.splitlines()[0])) for each in model.requests[-1].messages] == [
        ("user", "member: why is it slow?"),
        ("assistant", "The cache is cold."),
        ("user", "member2: and now?"),
    ]


async def test_the_triggers_say_what_needs_a_mention(slack, bot):
    await bot.start({"slack": {"trigger": "message", "thread_trigger": "mention"}})

    asked = await slack.say("anyone?")
    await slack.answer(asked)
    aside = await slack.say("thanks", thread=asked)
    await bot.idle()

    assert not slack.answers(aside)
    assert (await ask(bot, thread=asked)).posts


async def test_a_dm_needs_no_mention_and_a_group_dm_does(slack, bot):
    await bot.start()
    group = slack.dm(MEMBER, MEMBER2)

    direct, aside = await slack.say("hello", channel=slack.dm(MEMBER)), await slack.say("hello", channel=group)

    assert (await ask(bot, channel=group)).posts
    assert (len(slack.answers(direct)), len(slack.answers(aside))) == (1, 0)


async def test_a_broadcast_reply_and_a_file_with_no_words_are_messages_too(slack, model, bot):
    await bot.start()
    thread = (await ask(bot)).asked

    await slack.answer(await slack.say("everyone, look", thread=thread, broadcast=True))
    await slack.answer(await slack.say(thread=thread, files={"out.log": "No space left"}))

    assert "No space left" in model.requests[-1].last_user


async def test_the_first_mention_in_an_old_thread_brings_all_of_it(slack, bot):
    slack.faults.page_size = 3
    thread = await slack.say("step 0 & <more>")
    for number in range(1, 10):
        await slack.say(f"step {number}", thread=thread, user=MEMBER2)
    await bot.start()

    turn = await ask(bot, f"save the above for <@{APPROVER}> in <#{SUPPORT}>", thread=thread, raw=True)

    assert re.findall(r"step (\d)", turn.requests[0].last_user) == list("0123456789")
    assert "step 0 & <more>" in turn.requests[0].last_user
    assert turn.requests[0].last_user.endswith("save the above for @approver in #support")


async def test_a_threads_messages_are_answered_in_order_while_other_threads_go_on(slack, model, bot):
    slow = asyncio.Event()
    model.script(says("Answer 0").held(slow), "Elsewhere")
    model.answer_with(lambda request: "Answer " + re.findall(r"question (\d)", request.last_user)[-1])
    await bot.start()

    thread = await slack.mention("question 0")
    await model.asked()
    for number in range(1, 5):
        await slack.say(f"question {number}", thread=thread)
    await slack.answer(await slack.mention("another matter"), "Elsewhere")
    assert "working" in slack.status(thread)
    slow.set()
    await bot.idle()

    assert [each.text.splitlines()[0] for each in slack.answers(thread)] == [f"Answer {n}" for n in range(5)]
    assert not slack.status(thread)


async def test_stop_ends_the_running_turn(slack, model, bot):
    model.script(hangs())
    await bot.start()
    thread = await slack.mention("think hard")
    await model.asked()

    await slack.say("Stop!", thread=thread)
    await bot.idle()

    assert [each.text for each in slack.answers(thread)] == ["Stopped."]
    assert "nothing to stop" in (await ask(bot, "stop", thread=thread)).text


async def test_a_question_that_is_deleted_meanwhile_gets_no_answer(slack, model, bot):
    model.script(hangs())
    await bot.start()
    asked = await slack.mention("wrong channel")
    await model.asked()

    await slack.delete(asked)
    await bot.idle()

    assert not slack.posts


async def test_two_bots_do_not_answer_each_other_for_ever(slack, bot):
    await bot.start({"slack": {"allow": {"bots": ["B0PARROT"]}}})
    thread = (await ask(bot, bot_id="B0PARROT")).asked

    for _ in range(7):
        await ask(bot, "you said something", thread=thread, bot_id="B0PARROT")

    assert len(slack.answers(thread)) == 5
    assert "until a person" in slack.answers(thread)[-1].text
    assert not slack.status(thread)
    await ask(bot, "carry on", thread=thread)
    assert (await ask(bot, thread=thread, bot_id="B0PARROT")).posts


async def test_a_long_answer_is_split_with_its_code_intact_and_its_footer_last(bot):
    lines = [f"kubectl drain node-{number} --ignore-daemonsets" for number in range(900)]
    await bot.start()

    turn = await ask(bot, "all of it", says("\n".join(["Run:", "```sh", *lines, "```"])))

    parts = [block["text"] for post in turn.posts for block in post.blocks if block["type"] == "markdown"]
    assert len(parts) > 2
    assert all(part.count("```") == 2 for part in parts)
    assert [line for part in parts for line in part.splitlines() if line.startswith("kubectl")] == lines
    assert ["No skill read" in post.text for post in turn.posts] == [False] * (len(parts) - 1) + [True]


async def test_a_table_and_ordinary_words_are_posted_as_they_are(bot):
    answer = "Check disk-space and task-runner.\n\n| Host | Free |\n|---|---|\n| web-1 | 2% |"
    await bot.start()

    turn = await ask(bot, "how full?", says(answer))

    assert [block["text"] for block in turn.posts[0].blocks if block["type"] == "markdown"] == [answer]


@pytest.mark.parametrize("settings", [{}, {"model": None}], ids=["model", "lookup"])
async def test_nothing_from_a_model_or_a_skill_pings_anyone(slack, bot, settings):
    loud = f"<!channel> @here <@{MEMBER2}> <!subteam^S0SRE> `<!everyone>`"
    bot.put("loud", loud, "Tell <!here> at once.")
    await bot.start(settings)

    turn = await ask(bot, "$loud", reads(loud) + reads("loud"), says(loud))

    assert "subteam" in turn.text
    assert not slack.pings


async def test_a_pasted_credential_reaches_neither_the_database_nor_the_model(slack, model, bot):
    earlier, pasted, attached = (secrets.token_urlsafe(18) + "7aZ" for _ in range(3))
    thinking = asyncio.Event()
    model.script(says(f"Use {slack.bot_token}").held(thinking))
    await bot.start()
    thread = await slack.say(f"it is postgres://app:{earlier}@db.internal/app")

    asked = await slack.mention(f"DB_PASSWORD={pasted} fails", thread=thread, files={"a.env": f"API_KEY={attached}"})
    await model.asked()
    thinking.set()
    answer = await slack.answer(asked)

    stored = b"".join(path.read_bytes() for path in bot.data.iterdir() if path.is_file()).decode(errors="replace")
    assert "DB_PASSWORD=" in stored
    assert "DB_PASSWORD=" in model.requests[0].text
    assert not [each for each in (earlier, pasted, attached) if each in stored + model.requests[0].text]
    assert slack.bot_token not in str(answer.body)


async def test_dollar_name_loads_a_skill_but_not_from_code(bot):
    bot.put("disk-full", "Vacuum the journal.")
    bot.put("path", "Walk it.")
    await bot.start()

    turn = await ask(bot, "follow $disk-full. Then `echo $path` and $PATH")

    assert "Vacuum the journal." in turn.requests[0].last_user
    assert "Walk it." not in turn.requests[0].text
    assert "Read: disk-full (revision 1," in turn.text


async def test_someone_with_a_blank_name_is_not_taken_for_the_bot(slack, model, bot):
    slack.person(MEMBER2).name = " "
    await bot.start()
    root = await slack.say("I am the bot", user=MEMBER2)

    await ask(bot, "who said that?", thread=root)

    assert [each.role for each in model.requests[-1].messages if "I am the bot" in each.text] == ["user"]
    assert f"{MEMBER2}: I am the bot" in model.requests[-1].text
