"""What leaves for the model is masked, and what comes back is not taken at face value."""

import secrets
import sys
from contextlib import closing
from itertools import count, cycle

import pytest

from adapters.sandbox import APPROVER, ONCALL
from state.db.database import Database
from state.records import usage
from tests.support.model import calls, calls_raw, says
from tests.support.review import press, token
from tests.support.talk import ask, patches, reads, writes

QUESTION = "the disk is full"
RUNBOOK = "Vacuum the journal."
ADD = patches("disk-full", RUNBOOK, f"Look first. {RUNBOOK}")
AS_TEXT = '<tool_call>{"name": "skill_delete", "arguments": {"name": "disk-full"}}</tool_call>'
COMMANDS = {
    "status": {"description": "Status", "argv": ["echo", "still rolling out"], "approve": False},
    "bump": {"description": "Count", "argv": [sys.executable, "-c", "open('ran', 'a').write('x')"], "approve": False},
    "restart": {"description": "Restart", "argv": ["true"]},
}
TOOLS = {"tools": {"commands": COMMANDS}, "channels": {ONCALL: {"tools": list(COMMANDS)}}}


@pytest.fixture
def database_url():
    """Nothing here depends on the database, so SQLite is enough."""


@pytest.fixture(autouse=True)
def runbook(bot):
    bot.put("disk-full", RUNBOOK, "Free space on a full disk.")


@pytest.fixture(params=["anthropic", "openai", None])
def provider(request, model, monkeypatch):
    for name, url in (("ANTHROPIC", model.origin), ("OPENAI", model.base_url)):
        monkeypatch.setenv(f"{name}_BASE_URL", url)
        monkeypatch.setenv(f"{name}_API_KEY", secrets.token_hex(16))
    return {"model": {"name": f"{request.param}:stand-in", "base_url": None}} if request.param else {}


async def test_a_token_in_a_description_on_disk_never_reaches_the_model(bot, provider):
    bot.put("notify", "Post it.", f"Posts with {token()} to the channel.")
    await bot.start(provider)

    turn = await ask(bot)

    assert "Posts with [redacted] to" in turn.requests[0].system


async def test_a_refused_or_filtered_reply_posts_no_half_sentence_and_runs_no_call(bot, provider):
    await bot.start(provider)
    half = says("First, you wi") + writes("half")
    filtered = "refused" if "anthropic" in str(provider) else "content filter"

    for reply, cause in ((half.refused(), "refused"), (half.filtered(), filtered)):
        turn = await ask(bot, QUESTION, reply, user=APPROVER)

        assert cause in turn.text and RUNBOOK in turn.text and "First, you" not in turn.text
        assert bot.read("half") is None and len(turn.requests) == 1


@pytest.mark.parametrize(("text", "cause"), [(AS_TEXT, "as text"), (" ", "empty answer")])
async def test_a_useless_reply_is_asked_for_again_once_then_explained_and_both_are_counted(bot, text, cause):
    await bot.start()

    turn = await ask(bot, QUESTION, says(text, tokens=(70, 7)), says(text, tokens=(80, 8)), user=APPROVER)

    assert cause in turn.text and RUNBOOK in turn.text and "tool_call" not in turn.text
    assert len(turn.requests) == 2 and bot.read("disk-full")
    with closing(Database.open(None, bot.folder / "data")) as database:
        assert await database.read(usage.tokens_since, 0) == 165


@pytest.mark.parametrize("piece", ["word ", "x", "## Step\nDo it.\n", "```\na\n```\n", "| a | b |\n", "`"])
async def test_a_reply_of_a_megabyte_is_a_few_posts_and_a_note(bot, piece):
    await bot.start()

    turn = await ask(bot, "hello", says(piece * (1_100_000 // len(piece))))

    # A row of backticks is an open fence, which doubles when it is closed.
    assert len(turn.posts) <= (8 if piece == "`" else 6) and "at most 40,000 characters" in turn.text


async def test_the_thread_is_told_when_the_server_read_only_part_of_the_request(bot):
    await bot.start()
    log = "why? " + "word " * 7000

    assert "context length" in (await ask(bot, log, says("No idea.", tokens=(2048, 3)))).text
    assert "context length" not in (await ask(bot, log, says("The disk.", tokens=(8000, 3)))).text


async def test_identical_calls_in_one_reply_are_made_once_however_they_are_spelled(bot):
    await bot.start(TOOLS | {"skills": {"confirm": "never"}})
    respelled = f'{{"newText":"Look first. {RUNBOOK}", "name":"disk-full",\n"old_text":"{RUNBOOK}", "reason":"x"}}'
    thrice = ADD + ADD + calls_raw("skill_patch", respelled)

    turn = await ask(bot, "add it", thrice + calls("bump") + calls_raw("bump", "{ }"), user=APPROVER)

    assert bot.read("disk-full").count("Look first.") == 1 and (bot.folder / "ran").read_text() == "x"
    assert turn.text.startswith("OK")


@pytest.mark.parametrize(
    ("replies", "steps"),
    [([calls("skill_list")], 3), ([calls("skill_list"), reads("nothing")], 4), ([calls("no_such_tool")], 3)],
    ids=["same", "back and forth", "unknown"],
)
async def test_a_turn_that_goes_in_circles_ends_with_the_best_matching_skill(model, bot, replies, steps):
    circle = cycle(replies)
    model.answer_with(lambda request: next(circle))
    await bot.start()

    turn = await ask(bot, QUESTION)

    assert "went in circles" in turn.text and RUNBOOK in turn.text
    assert len(turn.requests) == steps


async def test_a_change_that_is_asked_for_at_every_step_is_made_once_even_across_a_card(slack, model, bot):
    await bot.start(TOOLS | {"skills": {"confirm": "never"}})
    turn = await ask(bot, "add it", ADD, ADD, calls("restart"), user=APPROVER)

    model.answer_with(lambda request: ADD)
    await press(bot, await slack.answer(turn.asked, "asks to run", button="Approve"), "Approve")

    await slack.answer(turn.asked, "went in circles")
    assert bot.read("disk-full").count("Look first.") == 1


async def test_reading_again_after_a_change_and_retrying_a_refused_write_are_no_circle(bot):
    await bot.start()
    rewrite, read = writes("disk-full", "Add a disk."), reads("disk-full")
    again = patches("disk-full", "Add a disk.", "Add two.")

    turn = await ask(bot, "redo it", rewrite, read, rewrite, read + again + read, read, "Done.", user=APPROVER)

    assert turn.text.startswith("Done.")
    assert "Add a disk." in turn.results[3] and "Add two." in turn.results[5]


async def test_an_outside_tool_may_be_polled_but_not_for_ever(model, bot):
    await bot.start(TOOLS)

    assert (await ask(bot, "is it out?", *[calls("status")] * 5, "Not yet.")).text.startswith("Not yet.")
    model.answer_with(lambda request: calls("status"))
    turn = await ask(bot, "is it out?")

    assert "went in circles" in turn.text and "still rolling out" in turn.text and len(turn.requests) == 6


async def test_a_result_that_ends_in_our_words_for_a_repeat_is_no_repeat(bot):
    names = ("one", "two", "three")
    for name in names:
        bot.put(name, "Do it.")
        path = bot.path(name)
        path.write_text(path.read_text() + "\nNot made again: your reply already has this very call. See its result.")
    await bot.start()

    assert (await ask(bot, "read them", *map(reads, names), "All read.")).text.startswith("All read.")


async def test_a_turn_that_runs_out_of_steps_ends_with_the_best_matching_skill(model, bot):
    words = count()
    model.answer_with(lambda request: calls("skill_list", query=f"word{next(words)}"))
    await bot.start()

    turn = await ask(bot, QUESTION)

    assert "limit of 12 steps" in turn.text and RUNBOOK in turn.text
    assert [each.may_call for each in turn.requests] == [True] * 11 + [False]


@pytest.mark.parametrize(
    ("replies", "shown"),
    [
        ([calls("bump"), calls("restart")], True),
        ([says("Counting.") + calls("bump") + calls("restart")], True),
        ([calls("bump"), says("Counted.") + calls("restart")], False),
    ],
    ids=["no word", "words before it ran", "told"],
)
async def test_an_output_that_the_model_has_not_told_of_is_shown_above_a_card(bot, replies, shown):
    await bot.start(TOOLS)

    assert ("(no output)" in (await ask(bot, "restart it", *replies)).text) is shown
