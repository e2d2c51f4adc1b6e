"""Skills where the incident is: `also_read`, channel patterns, DMs and shared channels."""

from adapters.sandbox import APPROVER, GUEST, MEMBER, MEMBER2, ONCALL, SUPPORT, TEAM
from tests.support.bot import SCOPE, skill_text
from tests.support.model import calls
from tests.support.talk import ask, bundle, deletes, patches, reads, writes

THEIRS = f"channel/{TEAM}/{SUPPORT}"
INCIDENTS = {"channels": {"inc-*": {"also_read": [THEIRS], "propose_to": SCOPE}}}


async def open_channel(bot, channel, name, by=APPROVER, **options):
    bot.slack.invite(bot.slack.add_channel(channel, name, with_bot=False, **options), by=by)
    await bot.idle()
    return channel


async def test_the_nearer_name_wins_and_what_is_inherited_is_read_only(bot):
    for scope, names in ((SCOPE, "a"), (THEIRS, "ab"), ("agent", "abc")):
        for name in names:
            bot.put(name, f"From {scope}.", scope=scope)
    for name in "abcd":
        bundle(bot, name, skill_text(name, "From the bundle."))
    await bot.start({"skills": {"also_read": ["agent"]}, "channels": {ONCALL: {"also_read": [THEIRS]}}})

    edits = writes("b") + patches("b", "From", "To") + deletes("c")
    turn = await ask(bot, "all", *map(reads, "abcd"), edits, user=APPROVER)

    assert turn.catalog == list("abcd")
    sources = [result.rpartition("From ")[2].strip(".\n") for result in turn.results[:4]]
    assert sources == [SCOPE, THEIRS, "agent", "the bundle"]
    assert ["read-only" in result for result in turn.results[4:]] == [True] * 3
    assert (bot.read("b"), bot.read("b", THEIRS)) == (None, skill_text("b", f"From {THEIRS}."))


async def test_also_read_is_not_transitive_and_shows_a_change_at_once(bot):
    bot.put("far", "Far.", scope="agent")
    await bot.start({"channels": {ONCALL: {"also_read": [THEIRS]}, SUPPORT: {"also_read": ["agent"]}}})
    assert (await ask(bot)).catalog == []

    await ask(bot, "save", writes("near"), user=APPROVER, channel=SUPPORT)

    assert (await ask(bot)).catalog == ["near"]


async def test_a_channel_reads_only_its_own_skills_while_it_is_shared_with_another_organisation(slack, bot):
    bot.put("ours", "Ours.")
    bot.put("internal", "Internal steps.", scope=THEIRS)
    await bot.start({"skills": {"also_read": [THEIRS]}})
    assert (await ask(bot)).catalog == ["internal", "ours"]

    slack.share(ONCALL)
    turn = await ask(bot, "$internal", reads("internal") + calls("skill_list", query="internal"))
    assert turn.catalog == ["ours"]
    assert "Internal steps." not in turn.requests[-1].text

    slack.share(ONCALL, False)
    await slack.delivered()
    assert (await ask(bot)).catalog == ["internal", "ours"]


async def test_an_incident_channel_reads_the_teams_runbooks_and_proposes_back(slack, bot):
    before = bot.put("disk-full", "Vacuum the journal.").read_text()
    bot.put("refunds", "Pay.", scope=THEIRS)
    await bot.start({"channels": INCIDENTS["channels"] | {ONCALL: {"approvers": {"users": [MEMBER2]}}}})
    incident = await open_channel(bot, "C0INC", "inc-42")
    assert "I read the skills of" in slack.messages(incident)[0].text

    edits = patches("disk-full", "Vacuum", "Rotate"), patches("refunds", "Pay", "Keep")
    turn = await ask(bot, "Acme is furious, fix the runbook", *edits, user=APPROVER, channel=incident)

    [card] = slack.messages(ONCALL)
    assert turn.catalog == ["disk-full", "refunds"]
    assert "read-only" in turn.results[1]
    assert "Only the change went" in turn.text
    assert "Acme" not in card.text
    await slack.click(card, "Approve", user=APPROVER)
    await bot.idle()
    assert bot.read("disk-full") == before
    await slack.click(card, "Approve", user=MEMBER2)
    await bot.idle()
    assert bot.read("disk-full") == before.replace("Vacuum", "Rotate")
    assert len(slack.answers(turn.asked)) == 2


async def test_a_new_skill_from_an_incident_is_a_proposal_even_where_anyone_may_write(slack, bot):
    await bot.start(INCIDENTS | {"skills": {"write_policy": "auto"}})
    incident = await open_channel(bot, "C0INC", "inc-42")

    await ask(bot, "save", writes("lesson"), user=APPROVER, channel=incident)

    assert not list(bot.data.rglob("SKILL.md"))
    assert "Approve" in slack.messages(ONCALL)[0].buttons


async def test_a_name_alone_opens_nothing_and_a_match_outlives_the_name(slack, bot):
    bot.put("disk-full", "Vacuum the journal.")
    await bot.start(INCIDENTS)
    matched = await open_channel(bot, "C0INC", "inc-42", private=True)
    closed = [
        await open_channel(bot, "C0MINE", "inc-mine", by=MEMBER),
        await open_channel(bot, "C0NOONE", "inc-joined", by=None),
        await open_channel(bot, "C0SHARED", "inc-with-vendor", shared=True),
        await open_channel(bot, "C0LATER", "random"),
    ]
    slack.rename("C0LATER", "inc-renamed")
    slack.rename(matched, "resolved-42")
    slack.invite("C0MINE", MEMBER2, by=APPROVER)
    await bot.idle()
    await bot.restart()

    assert (await ask(bot, channel=matched)).catalog == ["disk-full"]
    assert [(await ask(bot, channel=each)).catalog for each in closed] == [[]] * 4


async def test_an_invitation_that_arrives_while_slack_is_failing_is_not_lost(slack, bot):
    bot.put("disk-full", "Vacuum the journal.")
    await bot.start(INCIDENTS)
    slack.faults.fail("users.info", 503, times=4)

    incident = await open_channel(bot, "C0INC", "inc-42")

    assert (await ask(bot, channel=incident)).catalog == ["disk-full"]


async def test_a_dm_reads_the_allowed_channels_that_its_user_is_in(slack, bot):
    private = slack.add_channel("C0SECRET", private=True, members=[APPROVER])
    bot.put("secret", "Hush.", scope=f"channel/{TEAM}/{private}")
    bot.put("unlisted", "No.", scope=f"channel/{TEAM}/{slack.add_channel('C0OTHER')}")
    bot.put("disk-full", "Vacuum the journal.")
    bot.put("left-out", "No.")
    bot.put("refunds", "Pay.", scope=THEIRS)
    allow = {"channels": [ONCALL, SUPPORT, private], "guests": True}
    await bot.start({"slack": {"allow": allow}, "channels": {ONCALL: {"skills": ["disk-full"]}}})

    async def in_dm(*users):
        return (await ask(bot, user=users[0], channel=slack.dm(*users))).catalog

    assert await in_dm(MEMBER) == ["disk-full", "refunds"]
    assert await in_dm(APPROVER) == ["disk-full", "refunds", "secret"]
    assert await in_dm(GUEST) == await in_dm(APPROVER, MEMBER) == []
    slack.leave(private, APPROVER)
    await slack.delivered()
    assert await in_dm(APPROVER) == ["disk-full", "refunds"]


async def test_a_dm_changes_only_its_own_skills_outright(slack, bot):
    before = bot.put("disk-full", "Vacuum the journal.").read_text()
    await bot.start()
    dm = slack.dm(APPROVER)

    turn = await ask(bot, "go", patches("disk-full", "Vacuum", "Burn"), writes("mine"), user=APPROVER, channel=dm)

    assert "it is a proposal" in turn.results[0]
    assert bot.read("disk-full") == before
    assert bot.read("mine", f"channel/{TEAM}/{dm}")
    assert (await ask(bot, user=APPROVER)).catalog == ["disk-full"]


async def test_a_dm_whose_channels_cannot_be_looked_up_reads_none_and_says_why(slack, bot):
    bot.put("disk-full", "Vacuum the journal.")
    await bot.start()
    slack.faults.fail("users.conversations", "access_denied")

    turn = await ask(bot, channel=slack.dm(MEMBER))

    assert turn.catalog == []
    assert "access_denied" in turn.text
