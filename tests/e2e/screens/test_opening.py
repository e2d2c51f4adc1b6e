"""Whoever asks for a form gets it, or is told why not."""

import asyncio

import pytest
from structlog.testing import capture_logs

from adapters.sandbox import APPROVER
from app.access.setups import Setups
from app.chat.vocabulary import ChatRefusedError
from app.dispatch import Dispatch
from app.home.tab import Home, HomePage
from app.screens.commands import Commands
from state.errors import DatabaseError
from tests.support.review import command

pytestmark = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)

WAITING = "One moment…"


@pytest.fixture(autouse=True)
def long_triggers(slack):
    slack.backend.trigger_seconds = slack.delivery.deadline = 60  # however busy the machine is


@pytest.fixture
def slow(monkeypatch):
    """No page is made until this is set."""
    ready, answer = asyncio.Event(), Commands.answer

    async def held(self, command):
        await ready.wait()
        return await answer(self, command)

    monkeypatch.setattr(Commands, "answer", held)
    monkeypatch.setattr("adapters.slack.interactions.PATIENCE_S", 0)
    return ready


def on_screen(slack):
    return "\n".join(each.text for each in [slack.modal(APPROVER), *slack.ephemerals(APPROVER)] if each)


def said_to(slack):
    return [*slack.ephemerals(APPROVER), *slack.messages(slack.dm(APPROVER))]


def has_form(slack):
    return (view := slack.modal(APPROVER)) and "submit" in view.body


@pytest.mark.parametrize("error", [500, "disconnect"])
@pytest.mark.parametrize("after", [False, True], ids=["before it opens", "after it has opened"])
async def test_a_slow_form_opens_though_slack_fails_once(slack, bot, slow, error, after):
    await bot.start()
    slack.faults.fail("views.open", error, after=after)

    await slack.slash("new", user=APPROVER)
    await slack.wait_for(lambda: on_screen(slack) == WAITING)
    slow.set()

    await slack.wait_for(lambda: has_form(slack))
    assert not slack.ephemerals(APPROVER)


async def test_a_form_that_opened_though_slack_said_not_gets_no_apology(slack, bot):
    await bot.start()
    slack.faults.fail("views.open", 500, after=True)

    await slack.slash("new", user=APPROVER)
    await slack.wait_for(lambda: slack.api.calls["views.open"] == 2 and has_form(slack))
    await bot.stop()

    assert not slack.ephemerals(APPROVER)


async def test_a_long_rate_limit_is_not_waited_out(slack, bot, monkeypatch):
    monkeypatch.setattr("adapters.slack.interactions.OPEN_S", 0.1)
    await bot.start()
    slack.faults.fail("views.open", 429, retry_after=3600)

    await slack.slash("new", user=APPROVER)

    await slack.wait_for(lambda: "did not let me open" in on_screen(slack))


async def test_the_wait_for_a_slow_database_counts_against_the_time_to_open(slack, bot, slow, monkeypatch):
    await bot.start()
    clock = [0]
    refresh = Setups.refresh

    async def for_an_hour(self):
        clock[0] += 3600
        await refresh(self)

    class Time:
        monotonic = staticmethod(lambda: clock[0])

    monkeypatch.setattr("adapters.slack.interactions.PATIENCE_S", 3600)
    for module in ("interactions", "gateway"):
        monkeypatch.setattr(f"adapters.slack.{module}.time", Time)
    monkeypatch.setattr(Setups, "refresh", for_an_hour)

    assert (await slack.slash("new", user=APPROVER)).acked

    await slack.wait_for(lambda: on_screen(slack) == WAITING)
    slow.set()


@pytest.mark.parametrize(
    ("error", "words"), [(ChatRefusedError("access_denied"), "(access_denied)"), (KeyError("key"), "into an error")]
)
@pytest.mark.parametrize("patience", [0, 60], ids=["in the modal", "in the ack"])
async def test_a_page_that_cannot_be_made_says_so(slack, bot, monkeypatch, error, words, patience):
    async def fails(*_):
        await slack.wait_for(lambda: patience or on_screen(slack) == WAITING)
        raise error

    await bot.start()
    monkeypatch.setattr(Commands, "answer", fails)
    monkeypatch.setattr("adapters.slack.interactions.PATIENCE_S", patience)

    with capture_logs() as logs:
        await slack.slash("new", user=APPROVER)
        await slack.wait_for(lambda: words in on_screen(slack))

    assert "page_not_made" in [each["event"] for each in logs]


async def test_a_bot_that_stops_leaves_no_one_waiting(slack, bot, slow):
    await bot.start()
    await slack.slash("new", user=APPROVER)
    await slack.wait_for(lambda: on_screen(slack) == WAITING)

    await bot.stop()

    assert "I am restarting" in on_screen(slack)


async def test_a_click_at_home_that_cannot_be_drawn_says_why(slack, bot, monkeypatch):
    async def fails(*_):
        raise DatabaseError("It is away.")

    await bot.start()
    bot.put("disk-full", "Free some space.")
    click = slack.click_payload(await slack.open_home(APPROVER), "Open")
    click["actions"][0] |= {"action_id": HomePage.key, "value": HomePage(2).value}
    monkeypatch.setattr(Home, "show", fails)

    await slack.deliver(click)

    await slack.wait_for(lambda: any("database" in each.text for each in said_to(slack)))


async def test_a_click_that_cannot_be_stored_gets_no_ack_and_says_why(slack, bot, monkeypatch):
    async def fails(*_):
        raise DatabaseError("It is away.")

    await bot.start()
    bot.put("disk-full", "Free some space.")
    page = await command(bot, "show disk-full", APPROVER)
    monkeypatch.setattr(Dispatch, "click", fails)
    slack.delivery.deadline = 0.5

    assert not (await slack.click(page, "Edit", user=APPROVER)).acked

    await slack.wait_for(lambda: any("database" in each.text for each in said_to(slack)))
