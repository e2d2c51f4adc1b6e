"""A local stand-in for Slack's servers, with a chat page. It imports nothing of the bot, so that it can judge it.

    async with Sandbox() as slack:  # give the bot slack.api_url, .bot_token, .app_token, .signing_secret
        await slack.connected()  # Socket Mode; for HTTP: slack.delivery.request_urls = [url]
        question = await slack.mention("save this", user=MEMBER, channel=ONCALL)
        card = await slack.answer(question, button="Approve")  # a live Message: .text, .buttons, .files, .body
        await slack.click(card, "Approve", user=APPROVER)
        await slack.wait_for(lambda: not card.buttons)
        assert not slack.refused and not slack.pings

Write (async)   say, mention, edit, delete, deliver                                       message_driver.py
                say(app="A0APP") is a person's post made through an app; say(bot_id="B0HOOK") is a webhook's
                webhook_url(channel, bot_id) is an incoming webhook, for a real alerting tool to post to    webhooks.py
                say(files={name: content}) takes each file's type from its name; `x.canvas` is a canvas    file_types.py
Act (async)     click, slash, shortcut, submit, close_modal, open_home; fill, click_payload    interaction_driver.py
Wait (async)    answer, wait_for, connected, delivered
Read            messages, thread, answers, ephemerals, status, modal, home, visible_text(blocks)
                message.reactions (reactions.add, .remove); file.deleted (files.delete, which leaves a tombstone)
Arrange         dm, add_user, add_channel, add_group; with events: set_group, change_user, invite, leave, rename,
                change_channel_id, archive, share, convert; `with events.muted():` sends none    admin_driver.py
Records         posts, pings, refused, calls, downloads (the names of the files that the bot fetched), api.recent,
                delivery.ack_seconds, .retries, .lost, faults.injected
Trouble         faults.fail, .latency, .rate_limit, .repeat_deliveries, .page_size, .clear; sockets.drop, .silence,
                .refresh; delivery.retry_delays, .deadline, .wait_for_socket; events.mention_as
                faults.redirect_downloads = True (to another path that needs the token too) or a URL
"""

from adapters.sandbox.blocks import visible_text
from adapters.sandbox.delivery import Receipt
from adapters.sandbox.errors import Impossible
from adapters.sandbox.methods import ALL_SCOPES
from adapters.sandbox.page.options import Example, PageOptions
from adapters.sandbox.records import SandboxMessage
from adapters.sandbox.sandbox import Sandbox
from adapters.sandbox.workspace import APPROVER, BOT, BOT_ID, GUEST, MEMBER, MEMBER2, ONCALL, SUPPORT, TEAM

__all__ = [
    "ALL_SCOPES",
    "APPROVER",
    "BOT",
    "BOT_ID",
    "GUEST",
    "MEMBER",
    "MEMBER2",
    "ONCALL",
    "SUPPORT",
    "TEAM",
    "Example",
    "Impossible",
    "PageOptions",
    "Receipt",
    "Sandbox",
    "SandboxMessage",
    "visible_text",
]
