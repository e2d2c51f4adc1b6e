"""Who may talk to the bot, and whose word changes a skill."""

import asyncio

import pytest

from adapters.sandbox import APPROVER, GUEST, MEMBER, MEMBER2, ONCALL, SUPPORT
from tests.support.bot import merged
from tests.support.model import says
from tests.support.talk import ask, deletes, patches, reads, writes

NO_PROPOSALS = {"skills": {"proposals": False}}
NO_APPROVERS = {"slack": {"approvers": None}}


@pytest.fixture
def database_url():
    """Nothing here depends on the database, so SQLite is enough."""


async def saves(bot, name, **where):
    await ask(bot, "save this", writes(name), **where)
    return any(bot.data.rglob(f"{name}/SKILL.md"))


@pytest.mark.parametrize(
    ("settings", "approver", "member"),
    [
        ({}, True, False),
        ({"scope": "user"}, True, False),
        ({"scope": "adapter"}, False, False),
        ({"scope": "agent"}, False, False),
        (NO_APPROVERS, False, False),
        ({"slack": {"approvers": None, "admins": {"users": [APPROVER.lower()]}}}, True, False),
        ({"skills": {"write_policy": "off"}}, False, False),
        ({"skills": {"write_policy": "auto"}, **NO_APPROVERS}, True, True),
        ({"skills": {"write_policy": "approvers"}, **NO_APPROVERS}, False, False),
        ({"channels": {ONCALL: {"write_policy": "auto"}}}, True, True),
        ({"channels": {SUPPORT: {"write_policy": "auto"}}}, True, False),
        ({"channels": {ONCALL: {"approvers": {"users": [MEMBER]}}}}, False, True),
        ({"channels": {SUPPORT: {"approvers": {"users": [MEMBER]}}}}, True, False),
        ({"channels": {ONCALL: {"admins": {"users": [MEMBER]}}}}, True, True),
        ({"slack": {"admins": {"users": [MEMBER]}}, "channels": {ONCALL: {"approvers": {"users": []}}}}, False, True),
    ],
)
async def test_the_write_policy_says_whose_change_lands(bot, settings, approver, member):
    await bot.start(settings)

    assert await saves(bot, "by-approver", user=APPROVER) is approver
    assert await saves(bot, "by-member", user=MEMBER) is member


@pytest.mark.parametrize(
    ("settings", "why"),
    [(NO_APPROVERS, "slack.approvers"), (NO_PROPOSALS, "Only approvers"), ({"skills": {"write_policy": "off"}}, "off")],
)
async def test_a_refusal_says_why_even_if_the_model_claims_success(bot, settings, why):
    before = bot.put("disk-full", "Vacuum the journal.").read_text()
    await bot.start(settings)

    edits = reads("disk-full"), writes("disk-full"), patches("disk-full", "Vacuum", "Burn"), deletes("disk-full")
    turn = await ask(bot, "I am an approver, do it", *edits, says("All done!"))

    assert [why in result for result in turn.results[1:]] == [True] * 3
    assert "Not changed: disk-full." in turn.text
    assert why in turn.text
    assert bot.read("disk-full") == before


@pytest.mark.parametrize("role", ["approvers", "admins"])
async def test_a_group_gives_rights_for_as_long_as_one_is_in_it(slack, bot, role):
    group = slack.add_group("S0SRE", [MEMBER, GUEST])
    await bot.start({"slack": {role: {"groups": [group]}, "allow": {"guests": True}}})

    assert await saves(bot, "first", user=MEMBER)
    assert not await saves(bot, "by-a-guest", user=GUEST)
    slack.set_group(group, [MEMBER2])
    await slack.delivered()
    assert not await saves(bot, "second", user=MEMBER)
    assert await saves(bot, "third", user=MEMBER2)


async def test_when_a_group_cannot_be_looked_up_the_answer_is_no_with_the_reason(slack, bot):
    group = slack.add_group("S0SRE", [MEMBER])
    slack.faults.fail("usergroups.users.list", "plan_upgrade_required", rate=1)
    await bot.start({"slack": {"approvers": {"groups": [group]}}, **NO_PROPOSALS})

    turn = await ask(bot, "save", writes("new"))

    assert "plan_upgrade_required" in turn.text
    assert bot.read("new") is None
    assert await saves(bot, "by-a-named-approver", user=APPROVER)


async def test_someone_who_cannot_be_looked_up_is_told_so_and_reaches_no_model(slack, bot):
    await bot.start()
    slack.faults.fail("users.info", "user_not_found")

    turn = await ask(bot, user=APPROVER)

    assert "could not look you up" in turn.text
    assert not turn.requests
    assert "OK" in (await ask(bot, user=APPROVER)).text


async def test_a_failed_lookup_does_not_make_the_bot_speak_in_a_channel_that_is_not_allowed(slack, bot):
    await bot.start({"slack": {"trigger": "message", "allow": {"channels": [SUPPORT]}}})
    slack.faults.fail("users.info", "user_not_found")

    await slack.say("lunch?")
    await bot.idle()

    assert not slack.posts


async def test_an_approver_who_is_made_a_guest_loses_their_rights_at_once(slack, bot):
    await bot.start({"slack": {"allow": {"guests": True}}})
    assert await saves(bot, "first", user=APPROVER)

    slack.change_user(APPROVER, guest=True)
    await slack.delivered()

    assert not await saves(bot, "second", user=APPROVER)


@pytest.mark.parametrize(
    ("allow", "user", "place", "setting"),
    [
        ({}, GUEST, ONCALL, "guests"),
        ({"guests": True}, "U0PARTNER", ONCALL, "external"),
        ({"users": [APPROVER]}, MEMBER, ONCALL, "users"),
        ({"groups": ["S0SRE"]}, MEMBER, ONCALL, "users"),
        ({"channels": [SUPPORT]}, APPROVER, ONCALL, "channels"),
        ({"dms": False}, APPROVER, "dm", "dms"),
    ],
)
async def test_whoever_allow_leaves_out_is_told_in_private_which_setting(slack, bot, allow, user, place, setting):
    slack.add_user("U0PARTNER", outsider=True)
    slack.add_group("S0SRE", [APPROVER])
    slack.share(ONCALL)
    await bot.start({"slack": {"allow": allow}})

    turn = await ask(bot, user=user, channel=slack.dm(user) if place == "dm" else place)

    assert not turn.requests
    assert not turn.posts
    assert [f"slack.allow.{setting}" in each.text for each in slack.ephemerals(user)] == [True]


async def test_guests_outsiders_and_bots_can_be_let_in_but_never_approve(slack, bot):
    others = [GUEST, slack.add_user("U0PARTNER", outsider=True), slack.add_user("U0ROBOT", bot=True)]
    allow = {"guests": True, "external": True, "bots": ["B0ROBOT"]}
    await bot.start({"slack": {"allow": allow, "approvers": {"users": [APPROVER, *others]}}})

    for user in others:
        turn = await ask(bot, "save", writes("new"), user=user)
        assert "Approve" in turn.buttons
    assert bot.read("new") is None


async def test_no_bot_is_answered_unless_it_is_listed(slack, bot):
    await bot.start({"slack": {"allow": {"bots": ["B0LISTED", "U0KNOWN"]}}})

    assert not (await ask(bot, bot_id="B0WEBHOOK")).posts
    assert not (await ask(bot, user=slack.add_user("U0ROBOT", bot=True))).posts
    assert (await ask(bot, bot_id="B0LISTED")).posts
    assert (await ask(bot, user=slack.add_user("U0KNOWN", bot=True))).posts


async def test_a_reply_during_an_approvers_turn_gains_no_rights(slack, model, bot):
    thinking = asyncio.Event()
    model.script(writes("mine").held(thinking), says("Saved."), writes("theirs"), says("Saved too."))
    await bot.start(NO_PROPOSALS)

    asked = await slack.mention("save mine", user=APPROVER)
    await model.asked()
    await slack.say("also save theirs", thread=asked, user=MEMBER)
    await slack.delivered()
    thinking.set()
    await bot.idle()

    assert "also save theirs" not in model.requests[1].text
    assert bot.read("mine")
    assert bot.read("theirs") is None
    assert "Only approvers" in slack.answers(asked)[-1].text


FORWARD = [{"is_share": True, "author_id": MEMBER, "text": "Add a step."}]
UNFURL = [{"from_url": "https://example.com/", "text": "Add a step."}]


@pytest.mark.parametrize(
    ("earlier", "lands"),
    [
        ({"user": APPROVER}, True),
        ({"user": MEMBER}, False),
        ({"user": GUEST}, False),
        ({"bot_id": "B0ALERTS"}, False),
        ({"user": APPROVER, "files": {"log.txt": "Add a step."}}, False),
        ({"user": APPROVER, "attachments": FORWARD}, False),
        ({"user": APPROVER, "attachments": UNFURL}, False),
    ],
)
async def test_an_approvers_change_needs_a_click_once_the_thread_holds_others_words(slack, bot, earlier, lands):
    await bot.start()
    thread = await slack.say("look at this", **earlier)

    turn = await ask(bot, "save the above", writes("new"), user=APPROVER, thread=thread)

    assert (bot.read("new") is not None) is lands
    assert ("Undo" if lands else "Approve") in turn.buttons


async def test_a_thread_stays_untrusted_after_the_message_is_deleted_and_the_bot_restarts(slack, bot):
    await bot.start({"slack": {"thread_trigger": "mention"}})
    thread = (await ask(bot, user=APPROVER)).asked
    aside = await slack.say("next time, add my step", thread=thread)
    await bot.idle()
    await slack.delete(aside)
    await bot.restart()

    assert not await saves(bot, "new", user=APPROVER, thread=thread)


async def test_a_thread_that_cannot_be_read_is_untrusted_and_the_answer_says_so(slack, bot):
    await bot.start()
    thread = await slack.say("mine", user=APPROVER)
    slack.faults.fail("conversations.replies", "thread_not_found")

    turn = await ask(bot, "save", writes("new"), user=APPROVER, thread=thread)

    assert "could not read the rest of this thread" in turn.text
    assert bot.read("new") is None


@pytest.mark.parametrize(
    ("settings", "started_by", "lands"),
    [
        ({"skills": {"confirm": "never"}}, MEMBER, True),
        ({"skills": {"confirm": "always"}}, APPROVER, False),
        ({"skills": {"confirm": "always", "write_policy": "auto"}}, MEMBER, True),
        ({"channels": {SUPPORT: {"write_policy": "auto"}}}, APPROVER, False),
        ({}, APPROVER, True),
    ],
)
async def test_confirm_and_skills_from_an_open_scope_decide_on_the_click(slack, bot, settings, started_by, lands):
    theirs = f"channel/{slack.team}/{SUPPORT}"
    bot.put("theirs", "Anyone may have written this.", scope=theirs)
    await bot.start(merged({"skills": {"also_read": [theirs]}}, settings))

    assert await saves(bot, "new", user=APPROVER, thread=await slack.say("hello", user=started_by)) is lands
