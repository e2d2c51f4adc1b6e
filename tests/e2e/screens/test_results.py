"""A click on a page, where no card can show what came of it, is answered with what really happened."""

from adapters.sandbox import APPROVER, MEMBER
from tests.support.health import with_metadata
from tests.support.review import BODY, command, form, page, propose, submit


async def reviewing(slack, bot):
    bot.put("disk-full", BODY)
    await bot.start()
    await propose(bot)
    return await page(slack, await slack.open_home(APPROVER), "Review", APPROVER)


async def edited(slack, bot):
    await form(slack, "edit disk-full")
    await submit(bot, {"Steps": "Newer."})


async def test_approving_a_stale_proposal_on_home_says_that_it_is_stale(slack, bot):
    review = await reviewing(slack, bot)
    bot.put("disk-full", "Changed by hand.")

    result = await page(slack, review, "Approve", APPROVER)

    assert "Nothing was changed. Stale" in result.text and "Sent" not in result.text


async def test_approving_on_home_says_so_once_it_is_done(slack, bot):
    result = await page(slack, await reviewing(slack, bot), "Approve", APPROVER)

    assert "Approved by" in result.text and "Rotate" in bot.read("disk-full")


async def test_a_click_that_is_refused_says_that_it_still_waits(slack, bot):
    result = await page(slack, await reviewing(slack, bot), "Withdraw", APPROVER)

    assert "Nothing was changed. It still waits" in result.text


async def test_restoring_on_a_page_says_whether_it_was_done_or_proposed(slack, bot):
    bot.put("disk-full", BODY)
    await bot.start()
    await edited(slack, bot)

    async def restore(user):
        view = await page(slack, await command(bot, "history disk-full", user), "View", user, nth=1)
        return (await page(slack, view, "Restore", user)).text

    assert "now a proposal" in await restore(MEMBER)
    assert "Restored disk-full" in await restore(APPROVER)


async def test_still_correct_on_a_page_says_whether_it_counted(slack, bot):
    with_metadata(bot, "disk-full", "review_days: 90")
    await bot.start()

    async def confirm(user):
        shown = await page(slack, await command(bot, "list", user), "Show", user)
        return (await page(slack, shown, "Still correct", user)).text

    assert "Nothing was changed" in await confirm(MEMBER)
    assert "counts as checked today" in await confirm(APPROVER)
