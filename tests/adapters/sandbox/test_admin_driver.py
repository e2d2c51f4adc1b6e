from adapters.sandbox import APPROVER, BOT, GUEST, MEMBER, ONCALL


async def test_a_conversion_is_told_by_a_message_unless_events_are_muted(slack, client, connect, heard):
    await connect()
    with slack.events.muted():
        slack.convert(ONCALL, private=True)
    assert (await client.conversations_info(channel=ONCALL))["channel"]["is_private"]
    slack.convert(ONCALL, private=False)
    await slack.delivered()
    [event] = [each.body["event"] for each in heard]
    assert (event["subtype"], event["channel_type"]) == ("channel_convert_to_public", "channel")
    assert not (await client.conversations_info(channel=ONCALL))["channel"]["is_private"]


async def test_each_person_has_a_time_zone(slack, client):
    slack.change_user(MEMBER, tz="Asia/Kolkata")
    zones = {each["id"]: each["tz"] for each in (await client.users_list())["members"]}
    assert (zones[MEMBER], zones[APPROVER]) == ("Asia/Kolkata", "UTC")


async def test_a_member_invites_the_bot_from_the_page_and_a_guest_cannot(slack, http, connect, heard):
    async def invite(user, handle="@skillbook"):
        typed = {"action": "say", "user": user, "channel": "C0NEW", "text": f"/invite {handle}"}
        return (await (await http.post(f"{slack.origin}/sandbox/act", json=typed)).json()).get("error")

    await connect()
    slack.add_channel("C0NEW", with_bot=False)
    assert "cannot invite" in await invite(GUEST)
    assert "Name one" in await invite(MEMBER, "#oncall")
    assert await invite(MEMBER) is None
    assert "already" in await invite(MEMBER)
    await slack.delivered()
    assert [(each.body["event"]["user"], each.body["event"]["inviter"]) for each in heard] == [(BOT, MEMBER)]


async def test_the_page_names_a_private_channel_only_to_those_in_it(slack, client, http):
    async def seen_by(user):
        shown = await http.get(f"{slack.origin}/sandbox/screen", params={"user": user, "channel": ONCALL})
        return str((await shown.json())["messages"])

    slack.add_channel("C0HIDDEN", "layoffs", private=True, members=[APPROVER])
    await client.chat_postMessage(channel=ONCALL, text="See <#C0HIDDEN>")
    assert "#layoffs" in await seen_by(APPROVER)
    outside = await seen_by(MEMBER)
    assert ("layoffs" in outside, "private channel" in outside) == (False, True)
