"""The sandbox page in a real browser.

async with open_page(url) as page:  # skips the test when Chromium is not on PATH
    await page.be(MEMBER)
    await page.say("@skillbook how do I fail over?")  # a message for the bot opens its thread
    await page.sees("Promote the replica")
    await page.click("Approve")
"""

import shutil
from contextlib import asynccontextmanager

import pytest
from playwright.async_api import async_playwright, expect

TIMEOUT_MS = 20_000


@asynccontextmanager
async def open_page(url, *, width=1440, height=860, scale=1, touch=False):
    """Fails at the end if the page's script threw, or the page tried to load anything from elsewhere."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("needs chromium on PATH")
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=chromium)
        try:
            size = {"width": width, "height": height}
            tab = await browser.new_page(viewport=size, device_scale_factor=scale, has_touch=touch, is_mobile=touch)
            tab.set_default_timeout(TIMEOUT_MS)
            problems = []
            tab.on("pageerror", lambda error: problems.append(str(error)))
            tab.on("console", lambda line: "Content Security Policy" in line.text and problems.append(line.text))
            tab.on("dialog", lambda dialog: dialog.accept())
            await tab.goto(url)
            await tab.locator("body[data-user]").wait_for()
            yield ChatPage(tab)
            assert not problems
        finally:
            await browser.close()


class ChatPage:
    """`tab` is Playwright's page; `channel`, `thread`, `home`, `modal`, `panel` and `notice` are locators.

    So are `message_box` and `reply_box`, where one types in the channel and in the thread.
    """

    def __init__(self, tab):
        self.tab = tab
        self.channel, self.thread = tab.locator("#channel .messages"), tab.locator("#thread .messages")
        self.home, self.modal, self.panel, self.notice = map(tab.locator, ("#home", "#modal", "#panel", "#notice"))
        self.message_box, self.reply_box = tab.locator("#channel textarea"), tab.locator("#thread textarea")

    async def be(self, user):
        await self.tab.locator(f'nav [data-user="{user}"]').click()
        await self.tab.locator(f'body[data-user="{user}"]').wait_for()

    async def go(self, place):
        """A channel id, `dm` or `home`."""
        await self.tab.locator(f'nav [data-place="{place}"]').click()
        await self.tab.locator(f'body[data-place="{place}"]').wait_for()

    async def say(self, text, *, files=None):
        """Types into the channel: a message or a slash command. `files` is {name: bytes}."""
        await self._send("#channel", text, files)

    async def reply(self, text, *, files=None):
        await self._send("#thread", text, files)

    async def try_example(self, text):
        await self._and_follow(self.tab.locator("#examples button", has_text=text).click())

    async def open_thread(self, text):
        await self.use("Reply in thread", on=text, within=self.channel)
        await self.sees(text, self.thread)

    async def use(self, tool, *, on, within=None):
        """Picks a shortcut, `Delete message` or `Dismiss` on the last message that shows the text `on`."""
        message = (within or self.tab).locator("article:visible", has_text=on).last
        await message.hover()
        await message.locator(".tools").get_by_role("button", name=tool, exact=True).click()

    async def click(self, label, within=None):
        """Presses the last such button, in the modal if one is open."""
        within = within or (self.modal if await self.modal.is_visible() else self.tab.locator("main"))
        await within.get_by_role("button", name=label, exact=True).last.click()

    async def fill(self, label, value):
        """Sets a modal's input to text, to an option's label, or to files as {name: bytes}."""
        field = self.modal.get_by_label(label, exact=True).and_(self.modal.locator(".input > *"))
        if isinstance(value, dict):
            await field.set_input_files(_uploads(value))
        elif await field.evaluate("field => field.tagName") == "SELECT":
            await field.select_option(label=value)
        else:
            await field.fill(value)

    async def sees(self, text, within=None):
        """Waits until the text is on show: by default in a message, the Home tab or a modal."""
        within = within or self.tab.locator(".messages, #home, #modal")
        await expect(within.filter(visible=True, has_text=text).first).to_be_visible(timeout=TIMEOUT_MS)

    async def sees_no(self, text, within=None):
        within = within or self.tab.locator(".messages, #home, #modal")
        await expect(within.filter(visible=True, has_text=text)).to_have_count(0, timeout=TIMEOUT_MS)

    async def screenshot(self, path):
        await self.tab.mouse.move(0, 0)
        await self.tab.screenshot(path=path)

    async def _send(self, pane, text, files):
        if files:
            await self.tab.locator(f"{pane} .composer input").set_input_files(_uploads(files))
        box = self.tab.locator(f"{pane} .composer textarea")
        await box.fill(text)
        await self._and_follow(box.press("Enter"))

    async def _and_follow(self, sending):
        async with self.tab.expect_response("**/sandbox/act") as answer:
            await sending
        if thread := (await (await answer.value).json()).get("thread"):
            await self.thread.locator(f'[data-ts="{thread}"]').wait_for()


def _uploads(files):
    return [{"name": name, "mimeType": "application/octet-stream", "buffer": data} for name, data in files.items()]
