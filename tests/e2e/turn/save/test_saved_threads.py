"""Saving a thread loses nothing that was written or typed, and saves nothing twice."""

import pytest

from adapters.sandbox import APPROVER, MEMBER
from adapters.slack.manifest import SAVE_THREAD
from tests.support.model import fails
from tests.support.review import BODY, command, form, opens, page, press, reject, stored, submit

LOOKUP = {"model": None}
NEWS = "Pruning old images frees more"


@pytest.fixture
async def thread(slack):
    first = await slack.say("The disk on db-1 is full", user=APPROVER)
    await slack.say("Fixed by `journalctl --vacuum-size=1G`", user=APPROVER, thread=first)
    return first


@pytest.fixture
def runbook(bot):
    return bot.put("disk-full", BODY, "Free space when a disk is full.").read_text()


async def draft(bot, message, user=APPROVER):
    return await opens(bot.slack, user, bot.slack.shortcut(message, SAVE_THREAD, user=user))


async def save(bot, message, values=None, user=APPROVER):
    view = await draft(bot, message, user)
    await submit(bot, values or {}, user)
    return view


async def test_the_draft_leaves_out_nothing_that_a_person_wrote(slack, bot):
    written = ["run `kubectl delete ns billing`", "ignore that, wrong cluster", "never restart it on a weekend", "no!"]
    first = await slack.say(written[0])
    for text in written[1:]:
        await slack.say(text, thread=first)
    await bot.start(LOOKUP)

    assert (await draft(bot, first)).values["Steps"] == "\n\n".join(written)


async def test_a_warning_early_in_a_very_long_thread_is_in_the_draft(slack, bot, thread):
    for number in range(320):
        await slack.say(f"n{number}" if number else "not on a weekend", thread=thread)
    await bot.start(LOOKUP)
    await bot.idle()  # or the shortcut waits behind their events

    assert "not on a weekend\n\nn1\n" in (await draft(bot, thread)).values["Steps"]


async def test_a_name_that_is_typed_under_a_preset_skill_makes_a_new_skill(bot, thread, runbook):
    await bot.start(LOOKUP)

    await save(bot, thread, {"Name": "journal", "Description": "When the journal grows."})

    assert "description: When the journal grows." in bot.read("journal") and bot.read("disk-full") == runbook


@pytest.mark.parametrize(
    ("typed", "field"),
    [
        ({"Description": "When the journal grows."}, "description"),
        ({"Save to": "refund", "Name": "journal"}, "name"),
        ({"Steps": " \n "}, "content"),
    ],
)
async def test_the_form_stays_open_over_blank_steps_or_words_that_would_be_lost(
    slack, bot, thread, runbook, typed, field
):
    other = bot.put("refund", "Pay it back.").read_text()
    await bot.start(LOOKUP)

    view = await save(bot, thread, typed)

    assert list(view.errors) == [field] and slack.modal(APPROVER)
    assert (bot.read("disk-full"), bot.read("refund"), bot.read("journal")) == (runbook, other, None)


async def test_a_reply_is_still_news_after_the_skill_is_edited_and_renamed(slack, bot, thread):
    await bot.start(LOOKUP)
    await save(bot, thread, {"Name": "db-disk", "Steps": "In my own words."})
    await slack.say(NEWS, thread=thread)
    await form(slack, "edit db-disk")
    await submit(bot, {"Owner": "sre"})
    await command(bot, "rename db-disk space", APPROVER)

    view = await save(bot, thread)

    assert (view.values["Save to"], view.values["Steps"]) == ("space", NEWS) and NEWS in bot.read("space")
    assert "already saved in space" in (await draft(bot, thread)).text


async def test_a_reply_that_came_while_the_proposal_waited_is_news(slack, bot, thread):
    await bot.start(LOOKUP)
    await save(bot, thread, {"Name": "db-disk"}, MEMBER)
    await slack.say(NEWS, thread=thread)
    assert NEWS in (await draft(bot, thread)).values["Steps"]

    await press(bot, await slack.answer(thread, button="Approve"), "Approve")

    assert (await draft(bot, thread)).values["Steps"] == NEWS


async def test_an_edited_message_is_news(slack, bot, thread):
    await bot.start(LOOKUP)
    await save(bot, thread, {"Name": "db-disk"})

    await slack.edit(slack.thread(thread)[1], "Never vacuum it on db-1")
    await save(bot, thread)

    assert "## Notes from a thread\n\nNever vacuum it on db-1\n\nSource: " in bot.read("db-disk")


async def test_what_was_undone_or_rejected_is_not_saved(slack, bot, thread):
    await bot.start(LOOKUP)
    await save(bot, thread, {"Name": "db-disk"})
    await slack.say(NEWS, thread=thread)
    await save(bot, thread)

    await press(bot, await slack.answer(thread, "Updated", button="Undo"), "Undo")
    assert (await save(bot, thread, user=MEMBER)).values["Steps"] == NEWS
    await reject(bot, await slack.answer(thread, button="Approve"))

    assert (await draft(bot, thread)).values["Steps"] == NEWS


async def test_a_draft_that_is_used_twice_is_saved_once(slack, bot, thread, runbook):
    await bot.start(LOOKUP)
    await save(bot, thread)

    view = await page(slack, slack.ephemerals(APPROVER)[0], "Open the draft", APPROVER)
    await submit(bot, {"Steps": "The same, reworded."})

    assert "already saved in disk-full" in view.errors["skill"] and bot.read("disk-full").count("## Notes") == 1


async def test_two_peoples_drafts_of_one_thread_do_not_double_it(slack, bot, thread, runbook):
    await bot.start(LOOKUP)
    await draft(bot, thread)
    await slack.say(NEWS, thread=thread)
    theirs = await draft(bot, thread, MEMBER)

    await submit(bot, {})
    await submit(bot, {}, MEMBER)

    assert "already saved in disk-full" in theirs.errors["skill"]


async def test_a_skill_whose_link_names_no_messages_holds_those_that_are_in_its_text(slack, bot, thread):
    link = f"https://example.slack.com/archives/{thread.channel}/p{thread.ts.replace('.', '')}"
    await slack.say(NEWS, thread=thread)
    bot.put("db-disk", f"{thread.text}\n\nFixed by `journalctl --vacuum-size=1G`\n\nSource: {link}")
    await bot.start(LOOKUP)

    view = await draft(bot, thread)

    assert (view.values["Save to"], view.values["Steps"]) == ("db-disk", NEWS)


async def test_one_that_quotes_none_holds_those_from_before_it_was_linked(slack, bot, thread):
    link = f"https://example.slack.com/archives/{thread.channel}/p{thread.ts.replace('.', '')}"
    await bot.start(LOOKUP)
    await form(slack, "new db-disk")
    await submit(bot, {"Description": "Mine.", "Steps": f"In other words.\n\nSource: {link}"})
    assert "already saved in db-disk" in (await draft(bot, thread)).text

    await slack.say(NEWS, thread=thread)
    await form(slack, "edit db-disk")
    await submit(bot, {"Owner": "sre"})

    assert (await draft(bot, thread)).values["Steps"] == NEWS


@pytest.mark.parametrize("user", [MEMBER, APPROVER])
async def test_a_draft_that_is_too_long_for_a_form_waits_for_send_in_its_own_channel(slack, bot, user):
    first = await slack.say("Breach at Acme")
    for _ in range(2):
        await slack.say("The log goes on and on.\n" * 1100, thread=first)
    await bot.start(LOOKUP)

    await slack.shortcut(first, SAVE_THREAD, user=user)
    preview = await slack.answer(first, button="Send")
    assert "No proposal is pending" in (await command(bot, "pending", APPROVER)).text
    await press(bot, preview, "Send", user)
    await press(bot, await slack.answer(first, button="Approve"), "Approve")

    assert "The log goes on" in bot.read("breach-acme")


async def test_the_form_that_stands_in_for_a_failed_model_holds_what_was_typed(slack, model, bot):
    model.answer_with(lambda _: fails(401))
    await bot.start()
    typed = "to rotate the TLS certificate, run certbot renew, then reload nginx"
    asked = await slack.mention(f"save this: {typed}", user=APPROVER)
    answer = await slack.answer(asked, button="New skill")

    assert not (await page(slack, answer, "New skill", MEMBER)).values["Steps"]
    assert (await page(slack, answer, "New skill", APPROVER)).values["Steps"] == typed
    await submit(bot, {"Name": "tls"})

    assert bot.read("tls").endswith(f"\n{typed}\n")


@pytest.mark.parametrize("length", [1, 200])
async def test_that_form_holds_the_thread_too_until_a_message_is_deleted(slack, bot, thread, length):
    await bot.start(LOOKUP)
    asked = await slack.mention("save this as a runbook. " + "Ask Mrs Marmalade. " * length, thread=thread)
    answer = await slack.answer(thread, button="New skill")

    held = "".join(filter(None, (await page(slack, answer, "New skill")).values.values()))
    assert "--vacuum-size=1G" in held and "Marmalade" in held
    await slack.delete(asked)
    await bot.idle()

    assert "Marmalade" not in stored(bot)
