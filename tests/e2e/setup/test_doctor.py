"""What `doctor` says of channels that are set up in Slack, in the settings or by a pattern."""

from adapters.sandbox import APPROVER, MEMBER, MEMBER2, ONCALL, SUPPORT
from tests.support.bot import merged
from tests.support.review import press
from tests.support.setups import ADMIN, LEAD, READS, SETTINGS, card_with, set_up


async def doctor(bot, check):
    return [each for each in await bot.records("doctor") if each["check"] == check]


def in_force(findings, place):
    (found,) = (
        each["message"].split("\n")
        for each in findings
        if each["level"] == "ok" and place in each["message"].split("\n")[0]
    )
    return found[1:]


async def test_it_prints_each_setting_with_where_it_came_from(slack, bot, room):
    await bot.start(merged(SETTINGS, {"channels": {"inc-*": {"propose_to": ONCALL, "tools": ["status"]}}}))
    await set_up(bot, {READS: ["#oncall"], "Instructions": "Answer in German.", "Weekly digest": "monday 09:00 UTC"})
    await set_up(bot, {"Tools": ["uptime"], "trigger": "Every message"}, ADMIN)
    await set_up(bot, {"Approvers": [MEMBER2], "Instructions": "Be brief."}, ADMIN, SUPPORT)
    for number in (1, 2):
        slack.invite(slack.add_channel(f"C0INC{number}", f"inc-{number}", with_bot=False))
    await bot.idle()
    (waits,) = [each for each in await doctor(bot, "set-up") if each["level"] == "warning"]
    assert f"also_read = {ONCALL} is asked for" in waits["message"] and ONCALL in waits["fix"]
    await press(bot, await card_with(slack, "Allow"), "Allow")
    bot.environment[f"SKILLBOOK_CHANNELS__{SUPPORT}__INSTRUCTIONS"] = "Say less."
    bot.environment["SKILLBOOK_CHANNELS"] = f'{{"{room}": {{"thread_trigger": "mention"}}}}'

    findings = await doctor(bot, "set-up")

    assert in_force(findings, f"#payments ({room})") == [
        f"approvers = {LEAD} (skillbook.toml)",
        f"admins = {ADMIN} (the general slack.admins, skillbook.toml)",
        "write_policy = approvers (the default)",
        f"also_read = {ONCALL} (Slack, by {APPROVER})",
        f"tools = uptime (Slack, by {ADMIN})",
        f"trigger = message (Slack, by {ADMIN})",
        "thread_trigger = mention (SKILLBOOK_CHANNELS)",
        f"instructions = 17 characters (Slack, by {LEAD})",
        f"digest = monday 09:00 UTC (Slack, by {LEAD})",
    ]
    assert {
        f"approvers = {MEMBER2} (Slack, by {ADMIN})",
        f"instructions = 9 characters (SKILLBOOK_CHANNELS__{SUPPORT}__INSTRUCTIONS; it overrides the set-up in Slack)",
    } < set(in_force(findings, SUPPORT))
    assert {
        f"also_read = {ONCALL} (the pattern inc-*)",
        "tools = status (the pattern inc-*, while there is no guest or outsider)",
    } < set(in_force(findings, "#inc-1 (C0INC1), #inc-2 (C0INC2)"))
    assert "trigger = mention (the default)" in in_force(findings, "Any other channel")


async def test_its_other_checks_know_what_was_set_up_in_slack(slack, bot, room):
    await bot.start(merged(SETTINGS, {"channels": {room: {"skills": ["disk-full"]}}}))
    await slack.say("DiskFull", channel=SUPPORT, bot_id="B0DATADOG", bot_name="Datadog")
    (unlisted,) = await doctor(bot, "alerts")
    assert "`/skillbook setup`" in unlisted["message"] and "[channels" not in unlisted["message"]
    await set_up(bot, {"Alerting bots": ["Datadog"], "Approvers": [MEMBER], "Tools": ["uptime"]}, ADMIN, SUPPORT)
    await set_up(bot, {READS: ["#oncall"]}, ADMIN)
    slack.change_user(MEMBER, deleted=True)
    bot.configure(merged(bot.changes, {"slack": {"admins": None}}))

    findings = await bot.records("doctor")

    assert any("gets cards for B0DATADOG" in each["message"] for each in findings)
    gone, status, wipe = (f"{it['message']} {it['fix']}" for it in findings if it["check"] != "model" and it["fix"])
    assert MEMBER in gone and "is deactivated" in gone
    assert status == "No channel has status. Set slack.admins. An admin can then turn it on with `/skillbook setup`."
    assert wipe.startswith("No channel has wipe. Set offer = true in its table and slack.admins.")


async def test_with_no_channel_set_up_none_is_called_another(bot):
    assert "trigger = mention (the default)" in in_force(await doctor(bot, "set-up"), "Any channel:")
