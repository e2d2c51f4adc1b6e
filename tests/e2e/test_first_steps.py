"""The main job, from a question to an answer and from a proposal to its Undo."""

import pytest

from adapters.sandbox import APPROVER, MEMBER, MEMBER2
from tests.support.model import calls, says


@pytest.mark.parametrize("mode", ["socket", "http"])
async def test_a_question_is_answered_from_a_skill(slack, model, bot, mode):
    bot.put("disk-full", "Vacuum the journal.", "Free space on a full disk.")
    model.script(calls("skill_read", name="disk-full"), says("Vacuum it."))
    await bot.start({"slack": {"mode": mode}})

    answer = await slack.answer(await slack.mention("the disk is full"))

    assert "Vacuum it." in answer.text
    assert "Read: disk-full (revision 1," in answer.text
    assert "Vacuum the journal." in model.requests[1].tool_results[0]


async def test_a_member_proposes_an_approver_approves_and_undoes(slack, model, bot):
    before = bot.put("disk-full", "Vacuum the journal.").read_text()
    model.script(calls("skill_patch", name="disk-full", old_text="Vacuum", new_text="Rotate"), says("Proposed."))
    await bot.start()

    asked = await slack.mention("say rotate", user=MEMBER)
    card = await slack.answer(asked, "+Rotate the journal.", button="Approve")
    await slack.click(card, "Approve", user=MEMBER2)
    await slack.wait_for(lambda: slack.ephemerals(MEMBER2))
    assert bot.read("disk-full") == before

    await slack.click(card, "Approve", user=APPROVER)
    receipt = await slack.answer(asked, button="Undo")
    assert bot.read("disk-full") == before.replace("Vacuum", "Rotate")
    assert not card.buttons

    await slack.click(receipt, "Undo", user=APPROVER)
    await slack.answer(asked, "Restored")
    assert bot.read("disk-full") == before
    assert [(each["action"], each["author"], each["approver"]) for each in await bot.history("disk-full")] == [
        ("create", "disk", None),
        ("update", MEMBER, APPROVER),
        ("restore", APPROVER, None),
    ]


async def test_with_no_model_the_real_command_answers_with_the_skill_itself(slack, process):
    process.put("disk-full", "Vacuum the journal.", "Free space on a full disk.")
    await process.start({"model": None})

    answer = await slack.answer(await slack.mention("the disk is full"))

    assert "lookup mode" in answer.text
    assert "Vacuum the journal." in answer.text
    assert await process.stop() == 0
