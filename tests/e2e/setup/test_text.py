"""What people and bots have typed stays text in a set-up and in a schedule."""

import json

from adapters.sandbox import TEAM
from tests.e2e.alerts.conftest import fire
from tests.support.alerts import alertmanager
from tests.support.model import calls, says
from tests.support.review import command, pinged, press, stored, token
from tests.support.schedules import come_due, schedule
from tests.support.setups import ADMIN, LEAD, SETTINGS, set_up
from tests.support.talk import ask

MARKUP = f"<!channel> @here <@{ADMIN}>"


async def test_it_pings_no_one_and_carries_no_secret(slack, model, bot, room):
    bot.put("refunds", "1. Pay.", scope=f"channel/{TEAM}/{room}")
    await bot.start(SETTINGS)
    typed = f"{MARKUP} {token()}"

    await fire(bot, alertmanager("DiskFull"), bot_name=MARKUP, channel=room)
    await command(bot, "alerts", LEAD, room)
    await press(bot, slack.ephemerals(LEAD)[-1], "Turn on", LEAD)
    await set_up(bot, {"Instructions": MARKUP})
    await schedule(bot, f"refunds daily 09:00 UTC check {typed}", user=LEAD, channel=room)
    await ask(
        bot,
        "please",
        calls("schedule_propose", name="refunds", when="daily 10:00", look_for=typed),
        channel=room,
        user=LEAD,
    )
    model.script(says(MARKUP))
    await come_due(bot)

    posts = list(slack.room(room).messages.values())
    assert sum("channel" in each.text and "here" in each.text and ADMIN in each.text for each in posts) == 4
    assert pinged(slack) == {LEAD}
    assert token() not in json.dumps([each.body for each in posts]) + stored(bot)
