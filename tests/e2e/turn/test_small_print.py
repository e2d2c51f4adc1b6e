"""One line under every answer says what was read and what was changed, whatever the model says."""

import pytest

from adapters.sandbox import APPROVER, MEMBER
from tests.e2e.tools.test_tools import TOOLS, programs  # noqa: F401
from tests.support.model import calls, fails, hangs, says
from tests.support.pictures import plain
from tests.support.review import BODY, press
from tests.support.talk import ask, patches, reads, writes

pytestmark = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


@pytest.fixture(autouse=True)
def skill(bot):
    bot.put("disk-full", BODY, "When a disk is full.")


def small_print(*posts):
    lines = [line for post in posts for line in post.text.splitlines()]
    (found,) = [line for line in lines if line.startswith(("Read: ", "No skill read"))]
    return found


async def test_every_answer_in_any_language_has_the_same_short_line(bot):
    await bot.start()

    for answer in ("Done, I saved it.", "Gespeichert!", "保存しました", "Prüfe die Größe.", "Vacuum it."):
        turn = await ask(bot, "and the port", says(answer), user=APPROVER)

        assert turn.text.splitlines() == [answer, "No skill read · nothing changed"]


async def test_it_names_what_was_read_saved_and_proposed(bot):
    await bot.start()

    read = await ask(bot, "the disk is full", reads("disk-full"), "I saved it.")
    saved = await ask(bot, "keep this", writes("vpn"), user=APPROVER)
    proposed = await ask(bot, "mend it", patches("disk-full", "Vacuum", "Rotate"), "Saved.", user=MEMBER)
    refused = await ask(bot, "mend it", patches("disk-full", "Hoover", "Rotate"), "Saved.", user=APPROVER)

    assert small_print(*read.posts) == "Read: disk-full (revision 1, written just now) · nothing changed"
    assert small_print(*saved.posts) == "No skill read · changed vpn" and "Undo" in saved.buttons
    assert small_print(*proposed.posts) == "No skill read · nothing changed: disk-full waits for approval"
    assert small_print(*refused.posts) == "No skill read · nothing changed"


async def test_what_was_changed_is_said_however_many_skills_were_read(bot):
    names = [f"{'long-' * 11}{number}" for number in range(24)]
    for name in names:
        bot.put(name, BODY)
    await bot.start()

    turn = await ask(bot, "read them all", sum(map(reads, names[1:]), reads(names[0])))

    assert small_print(*turn.posts).endswith(" and 14 more · nothing changed")


async def test_it_stays_true_beside_a_tool_and_after_a_pause(slack, bot):
    await bot.start(TOOLS)

    ran = await ask(bot, "how is it?", calls("status"), "It is down.")
    paused = await ask(bot, "note it, restart it", writes("vpn"), calls("restart", service="web"), user=APPROVER)
    bot.model.script(says("Restarted."))
    await press(bot, await slack.answer(paused.asked, button="Approve"), "Approve")

    assert small_print(*ran.posts) == "No skill read · nothing changed in any skill"
    assert small_print(*paused.posts) == "No skill read · changed vpn"
    assert small_print(await slack.answer(paused.asked, "Restarted.")).endswith("nothing more changed in any skill")


async def test_it_names_the_files_that_the_model_had_and_none_if_it_was_down(bot):
    await bot.start()
    files = {"app.log": "Out of memory", "Plan.canvas": "<p>Restart it.</p>"}

    read, down = await ask(bot, "why?", "Memory.", files=files), await ask(bot, "why?", fails(401), files=files)

    assert read.text.splitlines() == ["Memory.", "No skill read · read app.log, Plan · nothing changed"]
    assert small_print(*down.posts) == "No skill read · nothing changed" and "Not read: app.log, Plan" in down.text


async def test_a_picture_that_was_sent_is_named_even_if_the_turn_is_stopped_or_only_asks_to_run(slack, model, bot):
    await bot.start(TOOLS)
    files = {"graph.png": plain()}
    model.script(hangs())

    asked = await slack.mention("why?", files=files)
    await model.asked()
    await slack.say("stop", thread=asked)
    stopped = await slack.answer(asked, "Stopped.")
    held = await ask(bot, "restart it", calls("restart", service="web"), files=files)

    assert small_print(stopped) == "No skill read · read graph.png · nothing changed"
    assert "read graph.png" in small_print(*held.posts)
