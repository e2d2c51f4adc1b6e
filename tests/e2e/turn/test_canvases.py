"""A canvas is read as Markdown, but only where it is shared."""

import pytest

from adapters.sandbox import APPROVER, MEMBER
from tests.support.review import token
from tests.support.talk import ask, writes

pytestmark = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
PAGE = """<div class="quip-canvas-content"><h1>Fail over</h1><p class="line">Promote the standby.</p>
<div data-section-style='7'><ul><li class='checked'>Tell <control><a>@{}</a></control><br/></li></ul></div>{}</div>"""
CANVAS = {"Failover.canvas": PAGE.format(APPROVER, "")}


def link(slack, message):
    return message.files[0].wire(slack.origin)["permalink"]


async def test_a_canvas_on_a_message_is_read_masked_and_with_peoples_names(bot):
    await bot.start()

    turn = await ask(bot, "what is left?", files={"Failover.canvas": PAGE.format(APPROVER, f"<p>{token()}</p>")})

    sent = turn.requests[0].text
    assert "# Fail over\n\nPromote the standby.\n\n- [x] Tell @approver\n\n[redacted]" in sent
    assert "Not read" not in turn.text


async def test_a_link_to_a_canvas_of_this_channel_is_read_and_makes_an_approver_confirm(slack, bot):
    await bot.start()
    shared = await slack.say(files=CANVAS)

    turn = await ask(bot, f"make a skill of {link(slack, shared)}", writes("failover"), user=APPROVER)

    assert "Promote the standby" in turn.requests[0].text
    assert "Approve" in turn.buttons and bot.read("failover") is None
    assert "Promote the standby" in (await ask(bot, "and then?", thread=turn.asked)).requests[0].text


@pytest.mark.parametrize("how", ["link", "save", "forward", "made up"])
async def test_a_canvas_from_elsewhere_is_neither_read_nor_named(slack, bot, how):
    await bot.start()
    hidden = await slack.say(files=CANVAS, user=APPROVER, channel=slack.dm(APPROVER, MEMBER))
    url = link(slack, hidden) + "0" * (how == "made up")
    forward = [{"is_share": True, "files": [hidden.files[0].wire(slack.origin)]}] if how == "forward" else []

    turn = await ask(bot, "see" if forward else f"{'save this' if how == 'save' else 'see'} {url}", attachments=forward)

    assert "it is not shared in this conversation" in turn.text and not slack.downloads
    assert "Failover" not in turn.text + "".join(each.text for each in turn.requests)


async def test_a_link_in_our_own_answer_is_not_followed(slack, bot):
    await bot.start()
    first = await ask(bot, "where is it?", f"In {slack.origin}/docs/T0SANDBOX/F0PLAN")

    assert "Not read" not in (await ask(bot, "and then?", thread=first.asked)).text


@pytest.mark.parametrize(
    ("page", "why"),
    [
        ("<!DOCTYPE html><html><title>Slack</title><form>Sign in</form>", "Slack did not hand it over"),
        (PAGE.format("", "Long " * 300_000), "it is over 1 MB"),
        (PAGE.format("", "<p>x" * 100_000), "it is over 1 MB or 60,000 tags"),
        (PAGE.format("", "<div>" * 600), "it is too large, or nested too deep"),
    ],
    ids=["sign-in", "long", "dense", "deep"],
)
async def test_a_sign_in_page_or_a_bad_canvas_gets_a_note(bot, page, why):
    await bot.start()

    turn = await ask(bot, "why?", "Fine.", files={"Plan.canvas": page})

    assert f"Not read: Plan ({why}" in turn.text and "Fine." in turn.text


@pytest.mark.parametrize("linked", [False, True])
async def test_a_canvas_is_saved_as_a_skill_with_no_model(slack, bot, linked):
    await bot.start({"model": None, "skills": {"confirm": "never"}})
    text = f"save this {link(slack, await slack.say(files=CANVAS))}" if linked else "save this"

    await ask(bot, text, user=APPROVER, files=None if linked else CANVAS)

    assert "# Fail over\n\nPromote the standby.\n\n- [x] Tell" in bot.read("failover")
