"""The message shortcut drafts a skill from a thread, and its author sees and changes the draft first."""

import asyncio

import pytest

from adapters.sandbox import APPROVER, GUEST, MEMBER, ONCALL, TEAM
from adapters.slack.interactions import PATIENCE_S
from adapters.slack.manifest import SAVE_THREAD
from tests.support.bot import SCOPE
from tests.support.model import fails, hangs, says
from tests.support.review import (
    BODY,
    ask,
    command,
    inbox_of,
    opens,
    page,
    patch,
    press,
    said,
    send,
    stored,
    story,
    submit,
    token,
    write,
)


@pytest.fixture
async def thread(slack):
    first = await slack.say("The disk on db-1 is full", user=APPROVER)
    await slack.say("Fixed by `journalctl --vacuum-size=1G`", user=APPROVER, thread=first)
    return first


async def save(bot, message, user=APPROVER):
    """Gives what they alone were then told."""
    await bot.slack.shortcut(message, SAVE_THREAD, user=user)
    await bot.idle()
    return "\n".join(each.text for each in bot.slack.ephemerals(user))


async def draft(bot, message, user=APPROVER):
    return await opens(bot.slack, user, bot.slack.shortcut(message, SAVE_THREAD, user=user))


@pytest.mark.parametrize("skills", [{}, {"confirm": "never"}, {"write_policy": "auto"}], ids=str)
async def test_the_draft_waits_in_a_form_whatever_the_policy_and_links_back(slack, model, bot, thread, skills):
    model.script(write("disk-full", "Vacuum the journal."), says("I drafted disk-full."))
    await bot.start({"skills": skills})

    view = await draft(bot, thread)
    assert (view.values["Name"], view.values["Steps"]) == ("disk-full", "Vacuum the journal.")
    assert "--vacuum-size=1G" in model.requests[0].last_user and not slack.posts and bot.read("disk-full") is None
    await submit(bot, {"Name": "db-disk", "Description": "Mine.", "Steps": "Rotate it."})

    assert "description: Mine.\n---\n\nRotate it.\n\nSource: http" in bot.read("db-disk")
    assert f"/archives/{thread.channel}/p{thread.ts.replace('.', '')}" in bot.read("db-disk")
    assert "Saved db-disk" in said(slack, thread) and bot.read("disk-full") is None


async def test_a_slow_draft_outlasts_a_closed_form_a_repeat_and_a_restart(slack, model, bot, thread):
    model.script(write("disk-full").held(gate := asyncio.Event()), says("Done."))
    await bot.start()
    await slack.deliver((await slack.shortcut(thread, SAVE_THREAD)).payload)
    await slack.wait_for(slack.modal)
    await slack.close_modal()
    gate.set()
    await bot.idle()
    await bot.restart()

    (ready,) = slack.ephemerals()
    stolen = slack.click_payload(ready, "Open the draft")
    stolen |= {"user": {"id": APPROVER}, "trigger_id": slack.backend.new_trigger(APPROVER)}

    assert "That draft is gone" in (await opens(slack, APPROVER, slack.deliver(stolen))).text
    assert (await page(slack, ready, "Open the draft")).values["Name"] == "disk-full" and model.count == 2


@pytest.mark.parametrize(
    ("old", "new"), [("port", "socket"), ("8080.", "8080.\n   Twice."), ("\n3. Tell the channel.", "")]
)
async def test_the_model_can_patch_the_nearest_skill(slack, model, bot, thread, old, new):
    before = bot.put("disk-full", BODY).read_text()
    model.script(patch(old, new), says("I changed a step."))
    await bot.start()

    view = await draft(bot, slack.thread(thread)[-1], MEMBER)
    assert view.values["Save to"] == "disk-full" and "@@" in view.text
    await submit(bot, {}, MEMBER)
    await press(bot, await slack.answer(thread, "+Source: ", button="Approve"), "Approve")

    assert bot.read("disk-full").startswith(before.replace(old, new) + "\nSource: ")
    assert story(bot)[-1] == ("update", MEMBER, APPROVER)


@pytest.mark.parametrize(("settings", "why"), [({"model": None}, "No model is"), ({}, "The model is not available")])
async def test_without_a_model_the_draft_is_the_threads_own_words(slack, model, bot, settings, why):
    model.answer_with(lambda request: fails(401))
    bot.put("disk-encryption", "Turn it on.", "Encrypt the disk of the checkout API in full.")
    first = await slack.say("hey team, is anyone else seeing 502s from the checkout api?")
    for text in ("same here", "looking", f"I recycled the pool with {token()}", "thanks all!"):
        await slack.say(text, thread=first)
    await bot.start(settings)

    view = await draft(bot, first)

    assert why in view.text and (view.values["Save to"], view.values["Name"]) == (
        "new:",
        "seeing-502s-checkout-api",
    )
    assert view.values["Description"] == first.text
    assert (
        view.values["Steps"]
        == f"{first.text}\n\nsame here\n\nlooking\n\nI recycled the pool with [redacted]\n\nthanks all!"
    )


@pytest.mark.parametrize("chosen", ["disk-full", "refund"])
async def test_the_skill_that_a_thread_names_is_offered_and_another_can_be_chosen(slack, bot, thread, chosen):
    bot.put("disk-full", BODY, "Free space when a disk is full.")
    bot.put("refund", "Pay it back.", "Refund a customer.")
    before = bot.read(chosen)
    await bot.start({"model": None})

    assert (await draft(bot, thread)).values["Save to"] == "disk-full"
    await submit(bot, {"Save to": chosen})

    assert bot.read(chosen).startswith(f"{before}\n## Notes from a thread\n\nThe disk on db-1 is full")


async def test_among_more_skills_than_a_menu_holds_one_is_chosen_by_name(slack, bot, thread):
    for number in range(120):
        bot.put(f"skill-{number:03}", BODY)
    await bot.start({"model": None})

    await draft(bot, thread)
    await submit(bot, {"Save to": "Another skill, by the name below", "Name": "skill-119"})

    assert "--vacuum-size=1G" in bot.read("skill-119")


async def test_a_thread_is_known_once_it_is_proposed_or_saved_and_only_its_news_is_drafted_again(slack, bot, thread):
    await bot.start({"model": None})
    await draft(bot, thread, MEMBER)
    await submit(bot, {"Name": "db-disk"}, MEMBER)
    assert "already proposed as db-disk" in (await draft(bot, thread)).text
    await press(bot, await slack.answer(thread, button="Approve"), "Approve")

    view = await draft(bot, slack.thread(thread)[1])
    assert "already saved in db-disk" in view.text and not view.inputs
    await slack.say("Pruning old images frees more", thread=thread)
    view = await draft(bot, thread)

    assert (view.values["Save to"], view.values["Steps"]) == ("db-disk", "Pruning old images frees more")


async def test_it_says_when_there_is_nothing_to_save(slack, model, bot, thread):
    model.script(says("It is all in disk-full."))
    await bot.start()

    view = await draft(bot, thread)
    assert "The model found nothing to save" in view.text and "all in disk-full" in view.text and not view.inputs

    assert "--vacuum-size=1G" in (await page(slack, view, "Draft it anyway", APPROVER)).values["Steps"]


async def test_a_question_to_the_bot_does_not_put_its_name_in_the_draft(slack, bot):
    await bot.start({"model": None})
    asked = await slack.mention("certificate has expired")
    await slack.answer(asked)

    view = await draft(bot, asked)

    assert (view.values["Name"], view.values["Steps"]) == ("certificate-expired", "certificate has expired")


async def test_a_long_thread_is_drafted_in_sections(slack, bot, thread):
    for word in ("alpha", "omega"):
        await slack.say(f"Drain the {word} queue. " * 80, thread=thread)
    await bot.start({"model": None})

    await draft(bot, thread)
    await submit(bot, {"Name": "queues", "Section 2": "Skip omega."})

    assert "alpha queue.\n\nSkip omega.\n\nSource: " in bot.read("queues")


async def test_asking_in_words_follows_the_policy_and_sees_the_thread(slack, model, bot, thread):
    await bot.start()

    await ask(bot, write("disk-full"), text="save the above as a runbook", user=APPROVER, thread=thread)

    assert "--vacuum-size=1G" in model.requests[0].last_user and story(bot) == [("create", APPROVER, None)]


async def test_someone_who_may_not_is_told_why(slack, bot, thread):
    await bot.start({"model": None, "skills": {"proposals": False}})

    assert "Guests are not allowed" in await save(bot, thread, GUEST)
    assert "Only approvers" in await save(bot, thread, MEMBER) and not slack.ephemerals(MEMBER)[-1].buttons


@pytest.mark.parametrize("private", [False, True])
async def test_where_the_bot_is_not_a_member_it_says_so_by_dm(slack, model, bot, private):
    away = slack.add_channel("C0AWAY", private=private, with_bot=False)
    await bot.start()

    await save(bot, await slack.say("the disk is full", channel=away))

    assert "Invite me" in inbox_of(slack, APPROVER)[-1].text and not model.requests
    assert not bot.path("any", f"channel/{TEAM}/{away}").parent.parent.exists()


async def test_a_thread_that_cannot_be_read_gives_no_draft(slack, model, bot, thread):
    model.script(write("made-up"), says("I drafted it."))
    await bot.start()
    slack.faults.fail("conversations.replies", "access_denied")

    assert "could not read" in await save(bot, thread) and not slack.ephemerals(APPROVER)[-1].buttons


async def test_deleting_a_message_erases_a_draft_that_is_still_in_its_form(slack, bot, thread):
    await bot.start({"model": None})
    private = await slack.say("the customer is Mrs Marmalade", thread=thread)
    view = await draft(bot, thread)

    await slack.delete(private)
    await bot.idle()
    await submit(bot, {})

    assert "erased" in view.errors["skill"] and "Marmalade" not in stored(bot)


async def test_deleting_any_message_that_a_draft_was_made_from_withdraws_it(slack, bot, thread):
    await bot.start({"model": None})
    private = await slack.say("the customer is Mrs Marmalade", thread=thread)
    await draft(bot, thread, MEMBER)
    await submit(bot, {}, MEMBER)
    card = await slack.answer(thread, "Marmalade", button="Approve")
    late = slack.click_payload(card, "Approve", user=APPROVER)
    await slack.delete(await slack.say("this came later", thread=thread))
    await bot.idle()
    assert card.buttons

    await slack.delete(private)

    assert "Withdrawn" in await send(bot, late)
    assert "Marmalade" not in card.text + stored(bot) and not list(bot.data.rglob("SKILL.md"))


async def test_deleting_a_message_while_the_model_drafts_from_it_drops_the_draft(slack, model, bot, thread):
    private = await slack.say("the customer is Mrs Marmalade", thread=thread)
    model.script(write("disk-full", "Call Mrs Marmalade."), hangs())
    await bot.start()
    await slack.shortcut(thread, SAVE_THREAD, user=APPROVER)
    await model.asked(2)

    await slack.delete(private)
    await bot.idle()

    assert "was erased" in said(slack, thread) and "Marmalade" not in said(slack, thread) + stored(bot)


async def previewed(bot, where="incident"):
    """Gives a thread that is too long for a form, the preview of its draft, and where its proposals go."""
    slack = bot.slack
    bot.put("disk-full", BODY)
    await bot.start({"model": None, "channels": {"inc-*": {"propose_to": SCOPE}}})
    if where == "dm":
        room, reviewers = slack.dm(MEMBER), slack.dm(APPROVER)
    else:
        room = slack.add_channel("C0INC", "inc-breach", private=True, with_bot=False, members=[APPROVER, MEMBER])
        reviewers = ONCALL
        slack.invite(room)
    first = await slack.say("Breach at Acme", user=MEMBER, channel=room)
    for _ in range(2):
        await slack.say("The log goes on and on.\n" * 1100, user=MEMBER, channel=room, thread=first)
    await bot.idle()
    await save(bot, first, MEMBER)
    return first, await slack.answer(first, button="Send"), reviewers


@pytest.mark.parametrize(("where", "named"), [("incident", ONCALL), ("dm", "the approvers")])
async def test_a_draft_leaves_its_conversation_only_when_the_asker_has_seen_it_and_sends_it(slack, bot, where, named):
    first, preview, reviewers = await previewed(bot, where)
    assert named in preview.text and not slack.messages(reviewers)
    assert "No proposal is pending" in (await command(bot, "pending", APPROVER)).text
    await bot.restart()

    again = slack.click_payload(preview, "Send", user=MEMBER)
    await press(bot, preview, "Send", MEMBER)
    assert "Sent for review" in await send(bot, again)
    (card,) = [each for each in slack.messages(reviewers) if each.buttons]
    assert not preview.buttons and not list(bot.data.rglob("breach-acme"))
    await press(bot, card, "Approve")

    assert "Saved breach-acme" in said(slack, first) and "not this conversation" not in said(slack, first)


async def test_no_one_else_can_send_a_draft_and_a_discarded_one_goes_nowhere(slack, bot, monkeypatch):
    monkeypatch.setattr("adapters.slack.interactions._POST_S", 60)  # or a slow draft leaves its waiting window open
    _, preview, reviewers = await previewed(bot)
    late = slack.click_payload(preview, "Send", user=MEMBER)

    assert "Only the person who asked" in await press(bot, preview, "Send", APPROVER)
    slack.faults.latency(PATIENCE_S + 0.2, "users.info")
    await press(bot, preview, "Discard", MEMBER)
    slack.faults.clear()

    assert "Discarded" in await send(bot, late)
    assert not slack.messages(reviewers) and not slack.modal(MEMBER) and bot.read("breach-acme") is None


async def test_deleting_a_message_withdraws_a_draft_that_was_already_sent(slack, bot):
    first, preview, reviewers = await previewed(bot)
    await press(bot, preview, "Send", MEMBER)

    await slack.delete(first)
    await bot.idle()

    card = slack.messages(reviewers)[-1]
    assert "Withdrawn" in card.text and "Acme" not in card.text + preview.text + stored(bot)


async def test_the_thread_does_not_go_on_saying_that_the_bot_is_working(bot, slack, model, thread):
    await bot.start()
    model.script(write("disk-full"), says("Drafted."))

    await save(bot, thread)

    assert slack.workspace.statuses[ONCALL, thread.ts][0] == ""
