"""The slash command and `$name`, with no model unless a test says so."""

import pytest

from adapters.sandbox import APPROVER, GUEST, MEMBER, MEMBER2, ONCALL, SUPPORT, TEAM
from tests.support.bot import skill_text
from tests.support.review import BODY, ask, command, form, inbox_of, page, pinged, press, said, story, token

NO_MODEL = {"model": None}


@pytest.fixture
def before(bot):
    return bot.put("disk-full", BODY, "Free space on a full disk.").read_text()


@pytest.mark.parametrize("mode", ["socket", "http"])
async def test_a_member_lists_searches_and_reads_in_private(slack, bot, before, mode):
    bot.put("refund", "Pay it back.", "Refund a customer.")
    bot.put("theirs", "Not here.", scope=f"channel/{TEAM}/{SUPPORT}")
    await bot.start(NO_MODEL | {"slack": {"mode": mode}})

    listing = await command(bot, "list")
    assert "2 skills here" in listing.text and "Refund a customer." in listing.text and "theirs" not in listing.text
    assert "Vacuum the journal." in (await page(slack, listing, "Show")).text
    found = await command(bot, "search no space on the disk")
    assert "disk-full" in found.text and "refund" not in found.text
    assert "No skill matches" in (await command(bot, "search zebra")).text
    for spelling in ("show disk-full", "SHOW  `disk-full`", "show “disk-full”", "show $disk-full"):
        assert "Revision 1" in (await command(bot, spelling)).text
    assert "create by an edit on disk" in (await command(bot, "history $disk-full")).text
    assert not slack.messages()


async def test_a_slip_gets_help(bot, before):
    await bot.start(NO_MODEL)

    verbs = ("list", "show", "search", "history", "pending", "new", "edit", "delete", "help")
    for text in ("", "help", "frobnicate"):
        shown = (await command(bot, text)).text
        assert all(f"/skillbook {verb}" in shown for verb in verbs)
        assert "the proposals that wait" in shown
    for verb in ("show", "search", "history", "edit", "delete"):
        assert f"Use it like this: /skillbook {verb}" in (await command(bot, verb, APPROVER)).text
    for verb in ("show", "history", "edit", "delete"):
        assert "Nearest: disk-full" in (await command(bot, f"{verb} disk-ful", APPROVER)).text
        for name in ("../disk-full", "x" * 3500, "a\0b", "\ud83d"):
            assert "name" in (await command(bot, f"{verb} {name}", APPROVER)).text.lower()
    assert bot.read("disk-full") == before


async def test_a_long_list_comes_in_pages(slack, bot):
    for number in range(40):
        bot.put(f"step-{number:02}", "Do it.")
    await bot.start(NO_MODEL)

    second = await page(slack, await command(bot, "list"), "Next")
    assert "step-15" in second.text and "step-14" not in second.text
    last = await page(slack, second, "Next")

    assert "step-39" in last.text and "Next" not in last.buttons
    assert "Page 3 of 3" in (await command(bot, "list 99")).text


async def test_a_skill_is_shown_without_pings_or_credentials(slack, bot):
    bot.put("loud", f"Tell <!channel> and @here. Use {token()}", f"<!here> <@{MEMBER2}> {token()}")
    await bot.start(NO_MODEL)

    shown = [await command(bot, text) for text in ("list", "show loud", "search loud")]
    shown.append(await page(slack, shown[0], "Show"))

    assert all("<!here>" in each.text and token() not in repr(each.body) for each in shown)
    assert not pinged(slack)


async def test_an_approver_deletes_at_once_and_a_member_proposes_it(slack, bot, before):
    await bot.start(NO_MODEL)

    await command(bot, "delete disk-full", APPROVER)
    assert bot.read("disk-full") is None
    await press(bot, slack.messages()[-1], "Undo")
    await command(bot, "delete disk-full", MEMBER)
    assert bot.read("disk-full") == before

    review = await page(slack, await command(bot, "pending", APPROVER), "Review", APPROVER)
    assert "-1. Vacuum the journal." in review.text
    await press(bot, review, "Approve")

    assert story(bot)[-1] == ("delete", MEMBER, APPROVER)
    assert "No proposal is pending" in (await command(bot, "pending")).text


async def test_pending_shows_only_this_channels_even_when_skills_are_shared(slack, bot):
    secret = slack.add_channel("C0SECRET", private=True, members=[MEMBER2])
    bot.put("disk-full", BODY, scope="agent")
    await bot.start(NO_MODEL | {"scope": "agent", "skills": {"write_policy": "approvers"}})

    await command(bot, "delete disk-full", MEMBER2, secret)

    assert "disk-full" in (await command(bot, "pending", MEMBER2, secret)).text
    assert "disk-full" not in (await command(bot, "pending", APPROVER)).text


async def test_allow_guards_every_verb(slack, bot, before):
    await bot.start(NO_MODEL | {"slack": {"allow": {"channels": [ONCALL], "dms": False}}})

    for text in ("list", "show disk-full", "history disk-full", "pending", "new", "edit disk-full", "delete disk-full"):
        assert "Guests are not allowed" in (await command(bot, text, GUEST)).text
        assert "not allowed to work in this channel" in (await command(bot, text, APPROVER, SUPPORT)).text
        assert "direct messages" in (await command(bot, text, APPROVER, slack.dm(APPROVER))).text
    assert bot.read("disk-full") == before


async def test_bundled_skills_are_read_only_and_a_loadout_hides_the_rest(bot, before):
    (folder := bot.folder / "agent/skills/house-rules").mkdir(parents=True)
    (folder / "SKILL.md").write_text(skill_text("house-rules", "Be kind."))
    await bot.start(NO_MODEL | {"channels": {ONCALL: {"skills": ["house-rules", "disk-ful"]}}})

    assert not (await command(bot, "show house-rules")).buttons
    for text in ("edit house-rules", "delete house-rules", "rename house-rules disk-ful"):
        assert "read-only" in (await command(bot, text, APPROVER)).text
    for text in ("list", "search disk", "show disk-ful", "delete disk-ful", "rename disk-ful disk-ful"):
        assert "disk-full" not in (await command(bot, text, APPROVER)).text
    for text in ("show disk-full", "history disk-full"):
        assert "There is no skill" in (await command(bot, text, APPROVER)).text
    assert "loadout" in (await command(bot, "delete disk-full", APPROVER)).text


async def test_where_the_bot_is_not_a_member_it_asks_to_be_invited(slack, bot):
    away = slack.add_channel("C0AWAY", with_bot=False)
    bot.put("disk-full", BODY, scope=f"channel/{TEAM}/{away}")
    await bot.start(NO_MODEL)

    assert "Invite me" in (await command(bot, "new", APPROVER, away)).text
    await command(bot, "delete disk-full", APPROVER, away)

    assert "Invite me" in inbox_of(slack, APPROVER)[-1].text


async def test_when_slack_is_slow_the_answer_still_comes(slack, bot, before, monkeypatch):
    monkeypatch.setattr("adapters.slack.interactions.PATIENCE_S", 0.05)
    await bot.start(NO_MODEL)
    slack.faults.latency(0.3, "users.info")

    assert "disk-full" in (await form(slack, "list", MEMBER)).text
    assert "Steps" in (await form(slack, "edit disk-full", APPROVER)).values


@pytest.mark.parametrize(
    ("text", "loads"),
    [
        ("try $disk-full.", True),
        ("run `echo $disk-full`", False),
        ("```\n$disk-full\n```", False),
        ("it costs $5 and $HOME is $nothing", False),
    ],
)
async def test_a_dollar_name_loads_the_skill_unless_it_is_code_or_names_none(slack, model, bot, before, text, loads):
    await bot.start()

    asked = await ask(bot, text=text)

    assert ("Vacuum the journal." in model.requests[0].last_user) == loads
    assert ("Read: disk-full" in said(slack, asked)) == loads


async def test_a_dollar_name_works_with_no_model(slack, bot, before):
    await bot.start(NO_MODEL)

    assert "Vacuum the journal." in (await slack.answer(await slack.mention("$disk-full"))).text
