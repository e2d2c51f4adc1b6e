"""A card is seen by someone who can decide it, can be taken back, and leaves nothing behind when it is erased."""

import pytest

from adapters.sandbox import APPROVER, MEMBER, MEMBER2, ONCALL, TEAM
from state.db import tables
from tests.support.bot import SCOPE
from tests.support.review import (
    BODY,
    ask,
    expire_all,
    inbox_of,
    patch,
    press,
    propose,
    records,
    reject,
    said,
    write,
)

LONG = "\n".join(f"{number}. Spread the marmalade." for number in range(500))


@pytest.fixture
async def before(bot, monkeypatch):
    monkeypatch.setattr("app.housekeeping.EXPIRE_S", 0.2)
    monkeypatch.setattr("app.housekeeping.TICK_S", 0.2)
    text = bot.put("disk-full", BODY).read_text()
    await bot.start()
    return text


def holds_marmalade(slack, message):
    return any(
        "marmalade" in each.text or any(b"marmalade" in file.content for file in each.files)
        for each in slack.thread(message)
    )


@pytest.mark.parametrize("erasure", ["deletion", "purge"])
@pytest.mark.parametrize("diff", ["a file", "a file of the first release", "messages"])
async def test_a_long_diff_goes_when_its_proposal_is_erased(slack, bot, before, diff, erasure):
    if diff == "messages":
        slack.faults.fail("files.getUploadURLExternal", "file_uploads_disabled")
    root = await slack.say("breakfast")
    asked, card = await propose(bot, write("toast", LONG), thread=root)
    assert holds_marmalade(slack, root)
    if "release" in diff:
        with records(bot) as connection:
            connection.execute(tables.posts.delete().where(tables.posts.c.subject.endswith("/files")))

    await (slack.delete(asked) if erasure == "deletion" else bot.cli("skills", "purge", "toast", "--scope", SCOPE))
    await slack.wait_for(lambda: "erased" in card.text)
    await bot.idle()

    assert not holds_marmalade(slack, root)


async def test_only_its_author_withdraws_a_proposal_and_then_it_cannot_be_approved(slack, bot, before):
    _, card = await propose(bot)
    late = slack.click_payload(card, "Approve", user=APPROVER)

    for user in (MEMBER2, APPROVER):
        assert "Only the person who asked" in await press(bot, card, "Withdraw", user)
    await press(bot, card, "Withdraw", MEMBER)
    await slack.deliver(late)
    await bot.idle()

    assert f"Withdrawn by @{MEMBER}" in card.text and bot.read("disk-full") == before


async def test_the_same_proposal_again_points_to_the_first_until_that_has_ended(slack, bot, before):
    _, card = await propose(bot)

    again = await ask(bot, patch())
    assert "already proposed this change" in said(slack, again)
    assert not any(each.buttons for each in slack.answers(again))
    await propose(bot, user=MEMBER2)
    await press(bot, card, "Withdraw", MEMBER)

    assert (await propose(bot))[1].buttons


@pytest.mark.parametrize("ending", ["Rejected", "Expired", "Stale"])
async def test_the_author_of_a_dms_proposal_gets_the_diff_back(slack, bot, before, ending):
    dm = slack.dm(MEMBER)
    asked = await ask(bot, write("notes", "Spread the marmalade."), channel=dm)
    assert "marmalade" not in said(slack, asked)

    if ending == "Rejected":
        await reject(bot, inbox_of(slack, APPROVER)[0])
    elif ending == "Expired":
        expire_all(bot)
    else:
        bot.put("notes", "By hand.", scope=f"channel/{TEAM}/{dm}")
        await bot.cli("skills", "history", "notes", "--scope", f"channel/{TEAM}/{dm}")

    back = await slack.answer(asked, "+Spread the marmalade.")
    assert ending in back.text and not back.buttons


async def test_approvers_hear_of_a_proposal_in_a_public_channel_that_none_of_them_is_in(slack, bot, before):
    await propose(bot)
    assert not inbox_of(slack, APPROVER)
    slack.leave(ONCALL, APPROVER)

    asked, card = await propose(bot, write("fresh"))

    (news,) = inbox_of(slack, APPROVER)
    assert card.ts.replace(".", "") in str(news.body) and "sent the approvers a link" in said(slack, asked)


async def test_in_a_private_channel_with_no_approver_only_the_author_is_told(slack, bot, before):
    private = slack.add_channel("C0PRIVATE", private=True, members=[MEMBER])

    asked, _ = await propose(bot, write("fresh"), channel=private)

    assert "No approver is in" in said(slack, asked) and not inbox_of(slack, APPROVER)
