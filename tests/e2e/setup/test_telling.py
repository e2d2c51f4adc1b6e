"""A refusal or an empty answer says why."""

import pytest

from adapters.sandbox import APPROVER, MEMBER
from tests.e2e.setup.test_invitations import INC, INCIDENTS, invited
from tests.support.bot import merged
from tests.support.review import press
from tests.support.setups import setup_form
from tests.support.talk import ask


@pytest.mark.parametrize("more", [{}, {"model": None}], ids=["model", "lookup"])
async def test_an_answer_says_so_while_the_channels_pattern_is_off(bot, room, more):
    await bot.start(merged(INCIDENTS, more))
    (hello,) = await invited(bot, by=MEMBER)
    assert "until an approver presses Turn on" in (await ask(bot, "who has the keys?", channel=INC)).text
    assert "Turn on" not in (await ask(bot, "who has the keys?", channel=room)).text

    await press(bot, hello, "Turn on")

    assert "Turn on" not in (await ask(bot, "who has the keys?", channel=INC)).text


async def test_the_form_says_so_if_there_is_no_admin_to_ask(bot, room):
    await bot.start()

    assert "once slack.admins names one" in (await setup_form(bot, APPROVER)).text
