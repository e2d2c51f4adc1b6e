"""Whole turns. All that the model must do is make the call that it is told to make; it may then say anything."""

import json
import re

import pytest

READ_IT = "Call the tool skill_read now, with the name disk-full."
STEPS = "Vacuum the journal."
TOO_LONG = "exceed_context_size_error"


async def ask(bot, text, **where):
    """The bot's one answer."""
    asked = await bot.slack.mention(text, **where)
    await bot.idle(timeout=300)
    [answer] = bot.slack.answers(asked)
    return answer


def parsed(call):
    return call["id"], call["function"]["name"], json.loads(call["function"]["arguments"])


def words(text):
    return " ".join(re.findall(r"[^\W_]+", text))


async def test_a_call_is_run_and_its_result_reaches_the_model(llama, bot):
    bot.put("disk-full", STEPS)
    await llama.start(reply_tokens=48)
    await bot.start()

    answer = await ask(bot, READ_IT)

    first, *later = llama.exchanges
    assert first.choice["finish_reason"] == "tool_calls", first.response
    [call] = first.calls
    assert parsed(call) == (call["id"], "skill_read", {"name": "disk-full"})

    assert {each.status for each in later} == {200}
    *_, echoed, result = later[0].request["messages"]
    assert [parsed(each) for each in echoed["tool_calls"]] == [parsed(call)]
    assert (result["role"], result["tool_call_id"]) == ("tool", call["id"])
    assert STEPS not in await llama.prompt(first)
    assert STEPS in await llama.prompt(later[0])

    # The model tends to wrap its answer in the template's tag for a result.
    said = words(re.sub(r"</?tool_response>|NO_SKILL", "", later[-1].choice["message"]["content"]))
    assert said
    assert words(answer.text).startswith(said)
    assert "disk-full (revision 1" in answer.text

    # The server has most of a later prompt in its cache. Those tokens count once, and do not pass for text unread.
    assert later[0].response["usage"]["prompt_tokens_details"]["cached_tokens"] > 0
    assert "read only part" not in answer.text
    _, metrics = await bot.get("/metrics")
    for direction, field in (("input", "prompt_tokens"), ("output", "completion_tokens")):
        counted = sum(each.response["usage"][field] for each in llama.exchanges)
        assert f'skillbook_tokens_total{{direction="{direction}"}} {counted}.0' in metrics


async def test_a_call_cut_off_by_the_output_limit_is_not_run_and_the_turn_goes_on(llama, bot):
    bot.put("disk-full", STEPS)
    await llama.start(reply_tokens=20)  # it ends within the arguments
    await bot.start()

    answer = await ask(bot, READ_IT)

    first, *later = llama.exchanges
    assert first.choice["finish_reason"] == "length"
    [call] = first.calls
    with pytest.raises(json.JSONDecodeError):
        json.loads(call["function"]["arguments"])
    # The server fails on a conversation that holds those arguments as it returned them.
    assert {each.status for each in later} == {200}
    assert "Nothing was done: your reply hit the output limit" in await llama.prompt(later[0])
    assert "not available" not in answer.text


async def test_a_thread_too_long_for_the_context_is_cut_until_the_server_takes_it(slack, llama, bot):
    thread = await slack.say("ALERT: disk full")
    for number in range(40):
        await slack.say(f"remark {number}. " + "word " * 150, thread=thread)
    await llama.start(context=3072, reply_tokens=8)
    await bot.start()

    answer = await ask(bot, "why?", thread=thread)

    whole, shorter, taken, *_ = llama.exchanges
    assert (whole.error["type"], shorter.error["type"], taken.status) == (TOO_LONG, TOO_LONG, 200)
    assert whole.error["n_prompt_tokens"] > shorter.error["n_prompt_tokens"] > taken.response["usage"]["prompt_tokens"]
    prompt = await llama.prompt(taken)
    assert re.search(r"ALERT: disk full.*messages are left out.*remark 39\..*why\?", prompt, re.DOTALL), prompt
    assert "part of it was left out" in answer.text


async def test_a_message_too_long_for_the_context_is_explained_and_not_sent_again(llama, bot):
    await llama.start(context=2048)
    await bot.start()

    answer = await ask(bot, "word " * 3000)

    assert [each.error["type"] for each in llama.exchanges] == [TOO_LONG]
    assert "too long for the model's context" in answer.text
