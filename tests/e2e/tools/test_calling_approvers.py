"""Who hears of a held call by direct message."""

from adapters.sandbox import APPROVER, GUEST, MEMBER, MEMBER2, ONCALL
from tests.support.model import calls
from tests.support.review import inbox_of, said
from tests.support.talk import ask

PRIVATE = "C0PRIVATE"
RESTART = {"description": "Restart", "argv": ["echo", "{unit}"], "parameters": {"unit": {"pattern": "[a-z]+"}}}


def settings(*users, groups=()):
    return {
        "slack": {"approvers": {"users": users, "groups": groups}},
        "tools": {"commands": {"restart": RESTART}},
        "channels": {each: {"tools": ["restart"]} for each in (ONCALL, PRIVATE)},
        "limits": {"takeover_s": 3},
    }


async def held(bot, **how):
    return await ask(bot, "restart it", calls("restart", unit="marmalade"), **how)


def told(slack, *users):
    return [len(inbox_of(slack, each)) for each in users]


async def test_each_approver_gets_one_link_and_no_guest_or_asker_does(slack, bot):
    away = slack.add_user("U0AWAY", channels=[])
    group = slack.add_group("S0LEADS", [APPROVER, MEMBER2, GUEST, away])
    await bot.start(settings(APPROVER, groups=[group]))

    turn = await held(bot, user=MEMBER2)

    assert told(slack, APPROVER, away, GUEST, MEMBER2, MEMBER) == [1, 1, 0, 0, 0]
    news = str(inbox_of(slack, APPROVER)[0].body)
    assert turn.posts[-1].ts.replace(".", "") in news and "a call of restart" in news and "marmalade" not in news
    assert "No approver" not in turn.text


async def test_of_a_private_channel_only_those_in_it_hear(slack, bot):
    slack.add_channel(PRIVATE, private=True, members=[MEMBER, MEMBER2])
    await bot.start(settings(APPROVER, MEMBER2))

    await held(bot, channel=PRIVATE)
    slack.leave(PRIVATE, MEMBER2)
    turn = await held(bot, channel=PRIVATE, user=slack.add_user("U0OTHER", channels=[PRIVATE]))

    assert told(slack, APPROVER, MEMBER2) == [0, 1] and "no one who can decide this has seen it" in turn.text


async def test_of_very_many_those_in_the_channel_come_first(slack, bot):
    away = [slack.add_user(f"U0AWAY{number}", channels=[]) for number in range(55)]
    await bot.start(settings(*away, APPROVER))

    await held(bot)

    assert told(slack, APPROVER) == [1] and sum(told(slack, *away)) == 49


async def test_a_refused_message_or_list_of_members_keeps_no_one_else_from_hearing(slack, bot):
    await bot.start(settings(MEMBER2, APPROVER))
    slack.faults.fail("conversations.open", "user_disabled")
    slack.faults.fail("conversations.members", "missing_scope", rate=1)

    turn = await held(bot)

    assert told(slack, MEMBER2, APPROVER) == [0, 1] and "Approve" in turn.buttons


async def test_no_one_is_called_to_what_is_decided_already(slack, model, bot):
    await bot.start(settings(APPROVER))
    slack.faults.fail("conversations.members", rate=1)
    model.script(calls("restart", unit="web"))
    asked = await slack.mention("restart it")
    card = await slack.answer(asked, button="Withdraw")

    await slack.click(card, "Withdraw", user=MEMBER)
    await slack.wait_for(lambda: not card.buttons)
    slack.faults.clear()
    await bot.idle()

    assert told(slack, APPROVER) == [0] and "Withdrawn" in said(slack, asked)


async def test_a_kill_between_two_messages_doubles_and_loses_none(slack, model, process):
    await process.start(settings(APPROVER, MEMBER2))
    slack.faults.latency(1, "conversations.open")
    model.script(calls("restart", unit="web"))
    await slack.mention("restart it")
    await slack.wait_for(lambda: inbox_of(slack, APPROVER))

    await process.kill()
    slack.faults.clear()
    await process.start()
    await process.idle()

    assert told(slack, APPROVER, MEMBER2) == [1, 1]
