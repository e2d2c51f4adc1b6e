"""The message shortcut drafts a skill from a thread, and always shows the diff first."""

import pytest

from adapters.sandbox import APPROVER, GUEST, MEMBER, ONCALL, TEAM
from adapters.slack.manifest import SAVE_THREAD
from tests.support.bot import SCOPE
from tests.support.model import fails, hangs, says
from tests.support.review import BODY, ask, command, inbox_of, patch, press, said, send, stored, story, token, write


@pytest.fixture
async def thread(slack):
    first = await slack.say("The disk on db-1 is full", user=APPROVER)
    await slack.say("Fixed by `journalctl --vacuum-size=1G`", user=APPROVER, thread=first)
    return first


async def save(bot, message, user=APPROVER):
    receipt = await bot.slack.shortcut(message, SAVE_THREAD, user=user)
    await bot.idle()
    return receipt


@pytest.mark.parametrize("skills", [{}, {"confirm": "never"}, {"write_policy": "auto"}], ids=str)
async def test_the_draft_links_back_and_waits_for_a_click_whatever_the_policy(slack, model, bot, thread, skills):
    model.script(write("disk-full", "Vacuum the journal."), says("I drafted disk-full."))
    await bot.start({"skills": skills})

    receipt = await save(bot, thread)
    await slack.deliver(receipt.payload)
    card = await slack.answer(thread, "+Vacuum the journal.", button="Approve")
    assert "--vacuum-size=1G" in model.requests[0].last_user and bot.read("disk-full") is None
    await press(bot, card, "Approve")

    assert f"/archives/{thread.channel}/p{thread.ts.replace('.', '')}" in bot.read("disk-full")
    assert model.count == 2


async def test_the_model_can_patch_the_nearest_skill(slack, model, bot, thread):
    bot.put("disk-full", BODY)
    model.script(patch(), says("I added a step."))
    await bot.start()

    await save(bot, slack.thread(thread)[-1], MEMBER)
    await press(bot, await slack.answer(thread, "+Source: ", button="Approve"), "Approve")

    assert "Rotate" in bot.read("disk-full") and story(bot)[-1] == ("update", MEMBER, APPROVER)


@pytest.mark.parametrize("settings", [{"model": None}, {}], ids=["no model", "model down"])
async def test_without_a_model_the_threads_own_words_are_the_draft(slack, model, bot, thread, settings):
    model.answer_with(lambda request: fails(401))
    await slack.say(f"I used {token()} and told <!here>", thread=thread, raw=True)
    await bot.start(settings)

    await save(bot, thread)
    await press(bot, await slack.answer(thread, button="Approve"), "Approve")

    text = bot.read("the-disk-on-db-1-is-full")
    assert "--vacuum-size=1G" in text and "[redacted]" in text and "Source: " in text


async def test_without_a_model_the_nearest_skill_gets_the_notes(slack, bot, thread):
    before = bot.put("disk-full", BODY, "Free space when a disk is full.").read_text()
    bot.put("refund", "Pay it back.", "Refund a customer.")
    await bot.start({"model": None})

    await save(bot, thread)
    await press(bot, await slack.answer(thread, button="Approve"), "Approve")

    assert bot.read("disk-full").startswith(before) and "--vacuum-size=1G" in bot.read("disk-full")


async def test_without_a_model_a_skill_that_only_shares_a_word_does_not_get_the_notes(slack, bot, thread):
    bot.put("disk-encryption", "Turn it on.", "Encrypt the disk of a new laptop in full.")
    await bot.start({"model": None})

    await save(bot, thread)

    assert "add the-disk-on-db-1-is-full" in (await slack.answer(thread, button="Approve")).text


async def test_a_question_to_the_bot_does_not_put_its_name_in_the_draft(slack, bot):
    await bot.start({"model": None})
    asked = await slack.mention("certificate has expired")
    await slack.answer(asked)

    await save(bot, asked)

    card = await slack.answer(asked, button="Approve")
    assert "add certificate-has-expired" in card.text and "lookup mode" not in card.text


async def test_asking_in_words_follows_the_policy_and_sees_the_thread(slack, model, bot, thread):
    await bot.start()

    await ask(bot, write("disk-full"), text="save the above as a runbook", user=APPROVER, thread=thread)

    assert "--vacuum-size=1G" in model.requests[0].last_user and story(bot) == [("create", APPROVER, None)]


async def test_someone_who_may_not_is_told_why(slack, bot, thread):
    await bot.start({"model": None, "skills": {"proposals": False}})

    await save(bot, thread, GUEST)
    assert "Guests are not allowed" in slack.ephemerals(GUEST)[-1].text
    await save(bot, thread, MEMBER)

    assert "Only approvers" in said(slack, thread) and not any(each.buttons for each in slack.answers(thread))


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

    await save(bot, thread)

    assert "could not read" in said(slack, thread) and not any(each.buttons for each in slack.answers(thread))


async def test_deleting_any_message_that_a_draft_was_made_from_withdraws_it(slack, bot, thread):
    await bot.start({"model": None})
    private = await slack.say("the customer is Mrs Marmalade", thread=thread)
    await save(bot, thread)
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
    """Gives a thread whose proposals go elsewhere, the preview of its draft, and the channel that they go to."""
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
    await bot.idle()
    await save(bot, first, MEMBER)
    return first, await slack.answer(first, "+Breach at Acme", button="Send"), reviewers


@pytest.mark.parametrize(("where", "named"), [("incident", ONCALL), ("dm", "the approvers")])
async def test_a_draft_leaves_its_conversation_only_when_the_asker_has_seen_it_and_sends_it(slack, bot, where, named):
    first, preview, reviewers = await previewed(bot, where)
    assert named in preview.text and not slack.messages(reviewers)
    assert "No proposal is pending" in (await command(bot, "pending", APPROVER)).text
    await bot.restart()

    again = slack.click_payload(preview, "Send", user=MEMBER)
    await press(bot, preview, "Send", MEMBER)
    assert "Sent for review" in await send(bot, again)
    (card,) = slack.messages(reviewers)
    assert "+Breach at Acme" in card.text and not preview.buttons and not list(bot.data.rglob("breach-at-acme"))
    await press(bot, card, "Approve")

    assert "Saved breach-at-acme" in said(slack, first) and "not this conversation" not in said(slack, first)


async def test_no_one_else_can_send_a_draft_and_a_discarded_one_goes_nowhere(slack, bot):
    _, preview, reviewers = await previewed(bot)
    late = slack.click_payload(preview, "Send", user=MEMBER)

    assert "Only the person who asked" in await press(bot, preview, "Send", APPROVER)
    await press(bot, preview, "Discard", MEMBER)

    assert "Discarded" in await send(bot, late)
    assert not slack.messages(reviewers) and not slack.modal(MEMBER) and bot.read("breach-at-acme") is None


async def test_deleting_a_message_withdraws_a_draft_that_was_already_sent(slack, bot):
    first, preview, reviewers = await previewed(bot)
    await press(bot, preview, "Send", MEMBER)

    await slack.delete(first)
    await bot.idle()

    (card,) = slack.messages(reviewers)
    assert "Withdrawn" in card.text and "Acme" not in card.text + preview.text + stored(bot)
