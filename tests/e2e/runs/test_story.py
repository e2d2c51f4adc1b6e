"""The sandbox's tour in a real browser: from an alert, through a run, to the improved runbook on the next card."""

import pytest

from adapters.sandbox import APPROVER, MEMBER
from tests.e2e.test_browser import dev  # noqa: F401
from tests.support.browser import open_page

pytestmark = pytest.mark.slow

MENDED = "sudo journalctl --rotate --vacuum-size=500M"


@pytest.mark.parametrize("screen", [{}, {"width": 390, "height": 844, "touch": True}], ids=["desktop", "phone"])
async def test_a_failed_step_becomes_a_reviewed_change_that_the_next_alert_shows(dev, screen):  # noqa: F811
    await dev.start()
    async with open_page(dev.url, **screen) as page:

        async def at_stop(number, what):
            await page.sees(f"Tour, {number} of 9", page.tab.locator(".guide"))
            assert await page.tab.evaluate("document.documentElement.scrollWidth <= innerWidth")
            await dev.look(page, what)

        await at_stop(1, "first-sight")
        await page.try_example("Fire an alert")
        await page.sees("Read: disk-full")
        await at_stop(2, "alert")

        await page.click("Run")
        await page.sees("ssh web-3 sudo du -xh /var")
        await at_stop(3, "run")
        await page.click("Done")
        await page.sees("Step 2 of 3")
        await page.click("Note")
        await page.fill("Note", "Chef is off on web-3. Turn it on again.")
        await page.modal.get_by_role("checkbox").check()
        await dev.look(page, "note")
        await page.click("Save")
        await page.sees("To do: Chef is off")
        await page.click("Failed")
        await page.fill("Why", "It freed nothing until I added --rotate")
        await page.click("Save")
        await page.sees("Step 3 of 3")
        await at_stop(4, "failed")

        await page.be(MEMBER)
        await page.click("Take over")
        await page.sees("You own the run of disk-full now")
        await at_stop(5, "hand-over")
        await page.click("Done")
        await page.sees("2 done, 1 failed")
        await page.click("Finish")
        await page.sees("Improve runbook")
        await at_stop(6, "timeline")

        await page.click("Improve runbook")
        await page.sees("It freed nothing until I added --rotate", page.modal)
        steps = page.modal.locator("textarea", has_text="journalctl").or_(page.modal.get_by_label("Steps", exact=True))
        text = await steps.first.input_value()
        await steps.first.fill(text.replace("sudo journalctl --vacuum-size=500M", MENDED))
        await dev.look(page, "form")
        await page.click("Propose")
        await at_stop(7, "proposed")

        await page.be(APPROVER)
        await page.click("Approve")
        await page.sees("Updated disk-full")
        await at_stop(8, "approved")
        assert MENDED in dev.path("disk-full").read_text()
        assert "web-3" not in dev.path("disk-full").read_text()

        await page.tab.get_by_label("Close thread").click()
        await page.try_example("Fire an alert")
        await page.sees("Last time", page.thread)
        await page.sees(MENDED, page.thread)
        await at_stop(9, "last-time")
