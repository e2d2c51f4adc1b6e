"""A second team's channel, and what people do to set it up."""

from adapters.sandbox import APPROVER, MEMBER, MEMBER2, ONCALL, TEAM
from tests.support.review import opens
from tests.support.talk import ask

ADMIN, LEAD, TEAM_ROOM = "U0ADMIN", "U0LEAD", "C0PAYMENTS"
READS, READERS = "Also read the skills of", "Channels that read these skills"
TOOL = {"description": "Say it.", "argv": ["echo", "ran"], "approve": False}
# LEAD approves in the new channel alone, and APPROVER in all others.
SETTINGS = {
    "slack": {"admins": {"users": [ADMIN]}},
    "channels": {TEAM_ROOM: {"approvers": {"users": [LEAD]}}},
    "tools": {"commands": {"uptime": TOOL | {"offer": True}, "status": TOOL | {"offer": True}, "wipe": TOOL}},
}


def second_team(bot, **options):
    """Adds the channel, and a skill of #oncall."""
    bot.slack.add_user(ADMIN)
    bot.slack.add_user(LEAD, channels=())
    bot.put("disk-full", "For DiskFull.\n\n1. Vacuum the journal.\n2. Tell the channel.")
    return bot.slack.add_channel(TEAM_ROOM, "payments", members=[ADMIN, LEAD, APPROVER, MEMBER, MEMBER2], **options)


async def setup_form(bot, user=LEAD, channel=TEAM_ROOM):
    return await opens(bot.slack, user, bot.slack.slash("setup", user=user, channel=channel))


async def save(bot, values, user=LEAD):
    """Submits the open form, and gives its errors."""
    view = bot.slack.modal(user)
    assert (await bot.slack.submit(values, user=user)).acked
    await bot.idle()
    return view.errors


async def set_up(bot, values, user=LEAD, channel=TEAM_ROOM):
    await setup_form(bot, user, channel)
    return await save(bot, values, user)


async def card_with(slack, button, channel=ONCALL):
    return await slack.wait_for(lambda: next((it for it in slack.messages(channel) if button in it.buttons), None))


async def reach(bot, channel=TEAM_ROOM, user=MEMBER):
    """The skills and the operator's tools that a turn there gets."""
    turn = await ask(bot, channel=channel, user=user)
    return turn.catalog, sorted(set(turn.requests[0].tools) & set(bot.settings["tools"]["commands"]))


async def forged(bot, user, values):
    """Submits fields that their form does not have, and gives the errors."""
    view = bot.slack.modal(user)
    state = {name: {name: {"type": "plain_text_input", "value": value}} for name, value in values.items()}
    payload = {"type": "view_submission", "team": {"id": TEAM}, "user": {"id": user}}
    receipt = await bot.slack.deliver(payload | {"view": view.body | {"state": {"values": state}}})
    await bot.idle()
    return " ".join((receipt.response or {}).get("errors", {}).values())
