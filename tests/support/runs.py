"""Working a run as people do. Each helper returns once the bot has dealt with it, so the card is up to date."""

import asyncio
from contextlib import closing

from adapters.sandbox import MEMBER, ONCALL
from tests.support.databases import open_database

STEPS = "1. Check the disk.\n2. Rotate the logs.\n3. Tell the team."


def run_cards(slack, channel=ONCALL):
    """The cards in a channel and its threads, oldest first."""
    return [each for each in slack.room(channel).messages.values() if "All steps" in each.buttons]


async def start_run(bot, name="disk-full", *, user=MEMBER, channel=ONCALL):
    """Types `/skillbook run`, and gives the new card."""
    before = run_cards(bot.slack, channel)
    await bot.slack.slash(f"run {name}", user=user, channel=channel)
    await bot.idle()
    [card] = [each for each in run_cards(bot.slack, channel) if each not in before]
    return card


async def press(bot, where, label, *, user=MEMBER, nth=0):
    await bot.slack.click(where, label, user=user, nth=nth)
    await bot.idle()


async def open_window(bot, where, label, *, user=MEMBER, nth=0):
    """Presses a button, and gives the form or page that it opens."""
    slack, before = bot.slack, bot.slack.modal(user)
    shown = before and before.body["hash"]
    await slack.click(where, label, user=user, nth=nth)
    return await slack.wait_for(
        lambda: (view := slack.modal(user)) and view.body["hash"] != shown and "One moment" not in view.text and view
    )


async def fill_in(bot, where, label, values=None, *, user=MEMBER):
    """Presses a button, and submits its form with these values."""
    view = await open_window(bot, where, label, user=user)
    await bot.slack.submit(values or {}, user=user)
    await bot.idle()
    return view


async def sql(bot, statement):
    """Runs a statement on the bot's database, as to make a record older. Gives the rows of a query."""

    def run():
        with closing(open_database(bot.database_url, bot.data)) as database, database.transaction() as connection:
            result = connection.execute(statement)
            return result.all() if result.returns_rows else None

    return await asyncio.to_thread(run)


def boxes(view):
    """What each box that holds a part of the skill shows, by its label."""
    labels = [block["label"]["text"] for block, _ in view.inputs if block["block_id"].startswith("text:")]
    return {label: view.values[label] for label in labels}


def timelines(slack, channel=ONCALL):
    return [each for each in slack.room(channel).messages.values() if "Timeline of " in each.text]


async def finish(bot, card, *, user=MEMBER):
    """Finishes the run, with any steps that are open, and gives its timeline."""
    before = timelines(bot.slack, card.channel)
    await (fill_in if "Done" in card.buttons else press)(bot, card, "Finish", user=user)
    [timeline] = [each for each in timelines(bot.slack, card.channel) if each not in before]
    return timeline


async def fail_second_step(bot, name="disk-full", why="logrotate is missing", *, channel=ONCALL, button="Failed"):
    """Starts a run, does its first step and fails its second. Gives its card."""
    card = await start_run(bot, name, channel=channel)
    await press(bot, card, "Done")
    await fill_in(bot, card, button, {"Why": why})
    return card
