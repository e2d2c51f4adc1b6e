"""A second team sets up its channel in a real browser, with no file edited and no restart."""

import aiohttp
import pytest

from adapters.cli.dev.examples import ALERTMANAGER, APPROVER3, INCIDENT, PAYMENTS
from adapters.sandbox import APPROVER, MEMBER, ONCALL
from tests.e2e.test_browser import dev  # noqa: F401
from tests.support.browser import open_page

pytestmark = pytest.mark.slow

PHONE = {"width": 390, "height": 844, "touch": True}
ALERT = {"username": "Alertmanager", "attachments": [{"title": "[FIRING:1] DiskSpaceLow (pay-2 warning)"}]}


async def count_clicks(page, clicks):
    await page.tab.expose_function("clicked", clicks.append)
    await page.tab.evaluate("addEventListener('pointerdown', (event) => clicked(event.target.outerHTML), true)")


async def invite_and_set_up(dev, page):  # noqa: F811
    await page.say("/invite @skillbook")
    await page.sees("I have no skills here yet")
    await dev.look(page, "introduction")
    await page.click("Set up")
    await page.modal.get_by_label("Alertmanager", exact=True).check()
    await page.modal.get_by_label("#oncall", exact=True).check()
    await dev.look(page, "form")
    await page.click("Save")
    await page.sees("Alerting bots: Alertmanager", page.channel)


async def fire_and_read_the_card(dev, page):  # noqa: F811
    await page.sees("I now read the skills of #oncall", page.channel)
    await dev.look(page, "receipt")
    async with aiohttp.ClientSession(raise_for_status=True) as session:
        await session.post(f"{dev.url}slack/hooks/{PAYMENTS}/{ALERTMANAGER}", json=ALERT)
    await page.click("1 reply")
    await page.sees("Read: disk-full", page.thread)
    await page.sees("journalctl --vacuum-size", page.thread)
    await dev.look(page, "card")


@pytest.mark.parametrize("screen", [{}, PHONE], ids=["desktop", "phone"])
async def test_an_approver_in_both_channels_gets_from_the_invitation_to_a_card_in_five_clicks(dev, screen):  # noqa: F811
    await dev.start()
    clicks = []
    async with open_page(f"{dev.url}#user={APPROVER}&channel={PAYMENTS}", **screen) as page:
        await count_clicks(page, clicks)
        await page.sees("Tour, 9 of 9", page.tab.locator(".guide"))
        await invite_and_set_up(dev, page)
        await fire_and_read_the_card(dev, page)
        await page.sees_no("Tour", page.tab.locator(".guide"))
    assert len(clicks) == 5


async def test_consent_by_a_card_takes_one_click_more(dev):  # noqa: F811
    await dev.start()
    clicks = []
    async with (
        open_page(f"{dev.url}#user={APPROVER3}&channel={PAYMENTS}") as asker,
        open_page(f"{dev.url}#user={APPROVER}&channel={ONCALL}") as owner,
    ):
        await count_clicks(asker, clicks)
        await count_clicks(owner, clicks)
        await invite_and_set_up(dev, asker)
        await owner.sees("asks to let #payments read this channel's skills")
        await owner.sees("everyone in this workspace")
        await asker.sees("No skills here yet", asker.panel)
        await dev.look(owner, "consent")
        await owner.click("Allow")
        await fire_and_read_the_card(dev, asker)
        await asker.sees("disk-full/SKILL.md", asker.panel)
    assert len(clicks) == 6


async def test_one_click_by_an_approver_turns_on_the_incident_channel_that_a_member_opened(dev):  # noqa: F811
    await dev.start()
    async with open_page(f"{dev.url}#user={MEMBER}&channel={INCIDENT}") as page:
        await page.try_example("/invite")
        await page.sees("fits inc-*")
        await dev.look(page, "off")
        await page.be(APPROVER)
        await page.click("Turn on")
        await page.sees("My tools here: health_check")
        await dev.look(page, "on")
        await page.be(MEMBER)
        await page.try_example("database is down")
        await page.sees("pg_promote", page.thread)
