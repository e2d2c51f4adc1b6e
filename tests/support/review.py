"""What people do around a proposal, a command or a form, each as one step. Every step waits until the bot is done."""

import re
from base64 import urlsafe_b64decode
from contextlib import closing, contextmanager

from adapters.sandbox import APPROVER, MEMBER, ONCALL
from state.db.database import Database
from state.records import audit, revisions
from tests.support.bot import SCOPE
from tests.support.model import calls, says

BODY = "1. Vacuum the journal.\n2. Check the port 8080.\n3. Tell the channel."


def patch(old="Vacuum", new="Rotate", name="disk-full", **more):
    return calls("skill_patch", name=name, old_text=old, new_text=new, **more)


def write(name, content="Do it.", description="What to do.", **more):
    return calls("skill_write", name=name, description=description, content=content, **more)


def token():
    return "-".join(["xoxb", "418273645019", "7364519028374", "qW7eR2tY9uI4oP1aS8dF3gH6"])


async def ask(bot, *replies, user=MEMBER, text="please change it", **where):
    """One whole turn, in which the model gives these replies. Gives the message that asked."""
    bot.model.script(*replies, says("Done."))
    asked = await bot.slack.mention(text, user=user, **where)
    await bot.idle()
    return asked


async def propose(bot, *replies, **how):
    """Gives the message that asked, and its card."""
    asked = await ask(bot, *(replies or [patch()]), **how)
    return asked, await bot.slack.answer(asked, button="Approve", timeout=1)


async def press(bot, where, label, user=APPROVER, nth=0):
    """Gives what the clicker alone was then told in the conversation."""
    return await send(bot, bot.slack.click_payload(where, label, user=user, nth=nth))


async def reject(bot, where, reason="", user=APPROVER):
    """Gives what they alone were then told."""
    await page(bot.slack, where, "Reject", user)
    seen = len(bot.slack.ephemerals(user))
    await submit(bot, {"Reason": reason}, user)
    await bot.idle()
    return "\n".join(each.text for each in bot.slack.ephemerals(user)[seen:])


async def send(bot, payload):
    slack, user = bot.slack, payload["user"]["id"]
    seen = len(slack.ephemerals(user))
    assert (await slack.deliver(payload)).acked
    await bot.idle()
    await bot.idle()  # a decision queues its news
    return "\n".join(each.text for each in slack.ephemerals(user)[seen:])


async def command(bot, text, user=MEMBER, channel=ONCALL):
    """Gives the private answer, if there is one."""
    slack = bot.slack
    seen, earlier = len(slack.ephemerals(user)), slack.modal(user)
    assert (await slack.slash(text, user=user, channel=channel)).acked
    await bot.idle()

    def private():
        return next(iter(slack.ephemerals(user)[seen:]), None)

    def late():
        """A slow page comes after the ack, in a modal."""
        view = slack.modal(user)
        return view if view and view is not earlier and view.text != "One moment…" else None

    if text.lower().lstrip().startswith(("delete", "rename", "move", "new", "edit")):
        return private()
    return await slack.wait_for(lambda: private() or late())


async def opens(slack, user, action):
    """Gives the modal that a click or a command opens or redraws."""
    before = (view := slack.modal(user)) and view.body["hash"]
    await action

    def drawn():
        view = slack.modal(user)
        return view if view and view.body["hash"] != before and view.text != "One moment…" else None

    return await slack.wait_for(drawn)


async def page(slack, where, label, user=MEMBER, nth=0):
    return await opens(slack, user, slack.click(where, label, user=user, nth=nth))


async def form(slack, text, user=APPROVER, channel=ONCALL):
    return await opens(slack, user, slack.slash(text, user=user, channel=channel))


async def submit(bot, values, user=APPROVER):
    receipt = await bot.slack.submit(values, user=user)
    assert receipt.acked
    await bot.idle()
    return receipt


def said(slack, message):
    return "\n".join(each.text for each in slack.answers(message))


def pinged(slack):
    return {who for ping in slack.pings for who in ping.who}


def inbox_of(slack, user):
    return slack.messages(slack.dm(user))


@contextmanager
def records(bot):
    """A connection to the bot's database, which is far quicker than starting the command."""
    with closing(Database.open(bot.database_url, bot.data)) as database, database.transaction() as connection:
        yield connection


def story(bot, name="disk-full", scope=SCOPE):
    with records(bot) as connection:
        return [(each.action, each.author, each.approver) for each in revisions.history(connection, scope, name)]


def trail(bot):
    with records(bot) as connection:
        return [(each.event, each.actor, each.approver) for each in audit.trail(connection)]


def stored(bot):
    """Every value in the database, whole, as one text."""
    from state.db.tables import metadata

    with records(bot) as connection:
        values = [
            each for table in metadata.sorted_tables for row in connection.execute(table.select()) for each in row
        ]
    text = "\n".join(each.decode(errors="replace") if isinstance(each, bytes) else str(each) for each in values)
    drafts = re.findall(r'"(?:before|after)":"([\w=-]+)"', text)  # a checkpoint holds these in Base64
    return "\n".join([text, *(urlsafe_b64decode(each).decode(errors="replace") for each in drafts)])


def expire_all(bot):
    from state.db import tables

    with records(bot) as connection:
        connection.execute(tables.approvals.update().where(tables.approvals.c.kind != "flag").values(expires_at=1))
