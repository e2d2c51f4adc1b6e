import time

import aiohttp
import pytest
from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_client import AsyncWebClient

from adapters.sandbox import APPROVER, BOT, GUEST, MEMBER, ONCALL, SUPPORT, TEAM, Sandbox, visible_text


def section(text, **more):
    return {"type": "section", "text": {"type": "mrkdwn", "text": text, **more}}


def markdown(text):
    return {"type": "markdown", "text": text}


def button(label="Go", **more):
    return {"type": "actions", "elements": [{"type": "button", "text": {"type": "plain_text", "text": label}, **more}]}


def rich(*elements, kind="section"):
    return {"type": "rich_text", "elements": [{"type": f"rich_text_{kind}", "elements": list(elements)}]}


async def refusal(call):
    with pytest.raises(SlackApiError) as caught:
        await call
    return caught.value.response


@pytest.mark.parametrize(
    ("most", "blocks"),
    [
        (50, lambda n: [{"type": "divider"}] * n),
        (3000, lambda n: [section("x" * n)]),
        (150, lambda n: [{"type": "header", "text": {"type": "plain_text", "text": "x" * n}}]),
        (12_000, lambda n: [markdown("x" * 6000), markdown("x" * (n - 6000))]),
        (75, lambda n: [button("x" * n)]),
        (2000, lambda n: [button(value="x" * n)]),
        (255, lambda n: [button(action_id="x" * n)]),
        (10, lambda n: [{"type": "context", "elements": [{"type": "mrkdwn", "text": "x"}] * n}]),
        (1, lambda n: [section("x") | {"block_id": "same"}] * n),
        (1, lambda n: [rich({"type": "text", "text": "x"[n - 1 :]})]),
    ],
)
async def test_blocks_pass_at_each_limit_and_fail_just_past_it(slack, client, most, blocks):
    await client.chat_postMessage(channel=ONCALL, text="x", blocks=blocks(most))
    response = await refusal(client.chat_postMessage(channel=ONCALL, text="x", blocks=blocks(most + 1)))
    assert "json-pointer:/blocks" in response["response_metadata"]["messages"][0]
    assert [(call.method, call.error) for call in slack.refused] == [("chat.postMessage", "invalid_blocks")]
    assert (slack.calls["chat.postMessage"], len(slack.messages())) == (2, 1)


async def test_what_slack_refuses_is_refused_by_the_same_name(slack, client):
    slack.add_channel("C0OPEN", with_bot=False)
    slack.add_channel("C0SHUT", with_bot=False, private=True)
    slack.archive(SUPPORT)
    theirs, ours = await slack.say("hi"), (await client.chat_postMessage(channel=ONCALL, text="hi"))["ts"]
    calls = {
        "not_in_channel": client.chat_postMessage(channel="C0OPEN", text="x"),
        "channel_not_found": client.conversations_info(channel="C0SHUT"),
        "is_archived": client.chat_postMessage(channel=SUPPORT, text="x"),
        "no_text": client.chat_postMessage(channel=ONCALL, text=""),
        "cant_update_message": client.chat_update(channel=ONCALL, ts=theirs.ts, text="x"),
        "msg_too_long": client.chat_update(channel=ONCALL, ts=ours, text="x" * 4001),
        "message_not_found": client.chat_delete(channel=ONCALL, ts="1.000000"),
        "thread_not_found": client.conversations_replies(channel=ONCALL, ts="1.000000"),
        "user_not_in_channel": client.chat_postEphemeral(channel=slack.dm(MEMBER), user=GUEST, text="x"),
        "invalid_cursor": client.conversations_list(cursor="?"),
        "no_such_subteam": client.usergroups_users_list(usergroup="S0NONE"),
        "invalid_auth": client.auth_test(token="wrong"),
        "not_allowed_token_type": client.apps_connections_open(app_token=slack.bot_token),
        "unknown_method": client.api_call("chat.sing"),
    }
    assert [(await refusal(call))["error"] for call in calls.values()] == list(calls)


async def test_an_argument_that_the_sandbox_cannot_judge_is_refused_and_not_passed_over(slack, client):
    root = await slack.say("hi")
    reply = {"channel": ONCALL, "thread_ts": root.ts, "text": "x"}
    await refusal(client.chat_postMessage(**reply, reply_broadcast=True))
    await refusal(client.chat_postMessage(**reply, markdown_text="<!here>"))
    await refusal(client.files_getUploadURLExternal(filename="a.txt", length=1, snippet_type="text"))
    await client.chat_postMessage(**reply, reply_broadcast=False)
    assert [call.detail.split()[-1] for call in slack.refused] == ["reply_broadcast", "markdown_text", "snippet_type"]
    assert len(slack.answers(root)) == 1


async def test_an_app_has_only_the_scopes_that_it_was_given():
    async with Sandbox(scopes=["chat:write", "im:read"]) as slack:
        client = AsyncWebClient(slack.bot_token, base_url=slack.api_url)
        assert (await client.auth_test()).headers["x-oauth-scopes"] == "chat:write,im:read"
        assert (await client.conversations_info(channel=slack.dm(MEMBER)))["channel"]["user"] == MEMBER
        assert (await refusal(client.conversations_info(channel=ONCALL)))["needed"] == "channels:read"


async def test_a_thread_is_read_in_pages_with_its_metadata(slack, client):
    root = await slack.say("root")
    stamps = []
    for number in range(5):
        metadata = {"event_type": "post", "event_payload": {"key": number}}
        stamps.append(
            (await client.chat_postMessage(channel=ONCALL, thread_ts=root.ts, text="x", metadata=metadata))["ts"]
        )
    slack.faults.page_size = 2
    pages = await client.conversations_replies(channel=ONCALL, ts=root.ts, oldest=stamps[0], include_all_metadata=True)
    keys = [[reply["metadata"]["event_payload"]["key"] for reply in page["messages"][1:]] async for page in pages]
    assert keys == [[1, 2], [3, 4]]
    early = await client.conversations_replies(channel=ONCALL, ts=root.ts, latest=stamps[0], inclusive=True)
    assert [message.get("metadata") for message in early["messages"]] == [None, {"event_type": "post"}]
    assert [message["reply_count"] for message in (await client.conversations_history(channel=ONCALL))["messages"]] == [
        5
    ]


async def test_an_update_keeps_metadata_and_drops_blocks_that_it_does_not_repeat(slack, client):
    metadata = {"event_type": "card", "event_payload": {}}
    posted = await client.chat_postMessage(channel=APPROVER, text="x", blocks=[button()], metadata=metadata)
    await client.chat_update(channel=posted["channel"], ts=posted["ts"], text="done")
    [card] = slack.messages(slack.dm(APPROVER))
    assert (card.text, card.buttons, card.metadata) == ("done", [], metadata)
    await client.chat_postMessage(channel=ONCALL, text="x", metadata=metadata | {"event_type": "a.b"})
    assert slack.posts[-1].metadata == {}


async def test_people_and_their_channels_are_described(slack, client):
    slack.add_user("U0FAR", outsider=True, channels=[SUPPORT])
    slack.add_channel("C0SHUT", private=True, members=[MEMBER])
    assert (await client.users_info(user="U0FAR"))["user"]["team_id"] != TEAM
    assert (await client.users_info(user=GUEST))["user"]["is_restricted"]
    listed = await client.users_conversations(user=MEMBER, types=["public_channel", "private_channel"])
    assert [channel["id"] for channel in listed["channels"]] == [ONCALL, SUPPORT, "C0SHUT"]
    assert [channel["id"] for channel in (await client.users_conversations(user="U0FAR"))["channels"]] == [SUPPORT]
    assert (await client.conversations_members(channel="C0SHUT"))["members"] == [MEMBER, BOT]
    assert (await client.conversations_open(users=[MEMBER]))["channel"]["id"] == slack.dm(MEMBER)


async def test_the_status_line_clears_with_the_answer(slack, client):
    question = await slack.say("hi")
    await client.assistant_threads_setStatus(channel_id=ONCALL, thread_ts=question.ts, status="is reading")
    assert slack.status(question) == "is reading"
    await client.chat_postMessage(channel=ONCALL, thread_ts=question.ts, text="hello")
    assert slack.status(question) == ""


async def test_files_go_both_ways_and_a_download_needs_the_token(slack, client, http):
    question = await slack.say("see", files={"notes.md": "# Notes"})
    url = (await client.files_info(file=question.files[0].id))["file"]["url_private_download"]
    assert await (await http.get(url, headers={"Authorization": f"Bearer {slack.bot_token}"})).text() == "# Notes"
    stranger = await http.get(url)
    assert (stranger.status, stranger.content_type) == (200, "text/html")
    await client.files_upload_v2(channel=ONCALL, thread_ts=question.ts, filename="a.diff", content="+" * 2_000_000)
    assert [(file.name, len(file.text)) for file in (await slack.answer(question)).files] == [("a.diff", 2_000_000)]


async def test_the_bot_adds_a_reaction_once_and_takes_it_off_once(slack, client):
    question = await slack.say("hi")
    eyes = {"channel": ONCALL, "timestamp": question.ts, "name": "eyes"}
    await client.reactions_add(**eyes)
    await slack.edit(question, "hello")
    assert question.reactions == ["eyes"]
    [read] = (await client.conversations_history(channel=ONCALL))["messages"]
    assert read["reactions"] == [{"name": "eyes", "users": [BOT], "count": 1}]
    assert (await refusal(client.reactions_add(**eyes)))["error"] == "already_reacted"
    assert (await refusal(client.reactions_add(**eyes | {"name": ":eyes:"})))["error"] == "invalid_name"
    await client.reactions_remove(**eyes)
    assert question.reactions == []
    assert (await refusal(client.reactions_remove(**eyes)))["error"] == "no_reaction"
    await slack.delete(question)
    assert (await refusal(client.reactions_add(**eyes)))["error"] == "message_not_found"


async def download(slack, http, file, **options):
    url = f"{slack.origin}/slack/files/{file.id}"
    return await http.get(url, headers={"Authorization": f"Bearer {slack.bot_token}"}, **options)


async def test_the_bot_deletes_only_its_own_files_and_a_tombstone_stays(tmp_path, http):
    state = tmp_path / "slack.jsonl"
    async with Sandbox(state_file=state) as slack:
        client = AsyncWebClient(slack.bot_token, base_url=slack.api_url)
        theirs = (await slack.say("see", files={"notes.md": "# Notes"})).files[0]
        await client.files_upload_v2(channel=ONCALL, filename="a.diff", content="+secret")
        [ours] = slack.posts[-1].files
        assert (await refusal(client.files_delete(file=theirs.id)))["error"] == "cant_delete_file"
        await client.files_delete(file=ours.id)
        assert (await refusal(client.files_delete(file=ours.id)))["error"] == "file_deleted"
        assert (await download(slack, http, ours)).status == 404
        assert (await http.get(f"{slack.origin}/sandbox/files/{ours.id}")).status == 404
    assert Sandbox(state_file=state).messages()[-1].wire("")["files"] == [{"id": ours.id, "mode": "tombstone"}]


@pytest.mark.parametrize(
    ("name", "filetype", "mimetype", "served"),
    [
        ("api.LOG", "text", "text/plain", "text/plain"),
        ("graph.png", "png", "image/png", "image/png"),
        ("core.dump", "binary", "application/octet-stream", "application/octet-stream"),
        ("Failover.canvas", "quip", "application/vnd.slack-docs", "text/html"),
    ],
)
async def test_a_file_has_the_type_that_its_name_says(slack, client, http, name, filetype, mimetype, served):
    [file] = (await slack.say(files={name: "é"})).files
    facts = (await client.files_info(file=file.id))["file"]
    assert (facts["filetype"], facts["mimetype"], facts["size"], slack.downloads) == (filetype, mimetype, 2, [])
    assert ((await download(slack, http, file)).content_type, slack.downloads) == (served, [name])


async def test_a_download_can_be_redirected_to_a_place_that_needs_the_token_too(slack, http):
    [file] = (await slack.say(files={"a.txt": "hello"})).files
    slack.faults.redirect_downloads = True
    followed = await download(slack, http, file)
    assert ([hop.status for hop in followed.history], await followed.text()) == ([302], "hello")
    assert "Sign in" in await (await http.get(followed.url)).text()
    slack.faults.redirect_downloads = f"{slack.origin}/elsewhere"
    sent_on = await download(slack, http, file, allow_redirects=False)
    assert (sent_on.headers["Location"], slack.downloads) == (f"{slack.origin}/elsewhere", ["a.txt"])


async def test_a_post_made_through_an_app_names_both_the_person_and_the_app(slack, client):
    await slack.mention("hi", user=APPROVER, app="A0APP")
    [read] = (await client.conversations_history(channel=ONCALL))["messages"]
    assert (read["user"], read["app_id"], read["bot_id"]) == (APPROVER, "A0APP", read["bot_profile"]["id"])
    assert "subtype" not in read


@pytest.mark.parametrize(
    ("post", "who"),
    [
        ({"text": "<!channel> <@U1> <!subteam^S1|@sre> @here"}, {"channel", "U1", "S1"}),
        ({"text": "&lt;!channel&gt;"}, set()),
        ({"blocks": [section("@here")]}, {"here"}),
        ({"blocks": [section("@here", verbatim=True)]}, set()),
        ({"blocks": [markdown("<@U1> @channel `@here` me@everyone.org")]}, {"U1", "channel"}),
        ({"blocks": [rich({"type": "text", "text": "<!here>"}, {"type": "user", "user_id": "U2"})]}, {"U2"}),
        ({"attachments": [{"text": "<!here>", "fallback": "x"}]}, {"here"}),
    ],
)
async def test_whom_a_post_would_ping_is_recorded(slack, client, post, who):
    await client.chat_postMessage(channel=ONCALL, **{"text": "x"} | post)
    assert {name for ping in slack.pings for name in ping.who} == who


def test_blocks_read_as_a_person_sees_them():
    blocks = [
        markdown("# Title\n**a** &lt;b&gt; <@U1>\n\n| x | y |\n|---|---|\n| 1 | 2 |\n\n```sh\nls <dir>\n```"),
        section("*bold* snake_case_name <https://example.com|site> &amp;lt;"),
        rich({"type": "text", "text": "-a &lt;\n+*b*"}, kind="preformatted"),
        button("Undo"),
    ]
    assert visible_text(blocks).splitlines() == [
        *("Title", "a <b> @U1", "x | y", "1 | 2", "ls <dir>"),
        *("bold snake_case_name site &lt;", "-a &lt;", "+*b*", "Undo"),
    ]


async def test_a_call_can_fail_before_or_after_it_takes_effect(slack, client):
    slack.faults.fail("chat.postMessage", 429, retry_after=7)
    slack.faults.fail("chat.postMessage", "internal_error", after=True)
    slack.faults.fail("chat.postMessage", 503)
    slack.faults.fail("chat.postMessage", "disconnect", after=True)
    assert (await refusal(client.chat_postMessage(channel=ONCALL, text="1"))).headers["Retry-After"] == "7"
    assert (await refusal(client.chat_postMessage(channel=ONCALL, text="2")))["error"] == "internal_error"
    assert (await refusal(client.chat_postMessage(channel=ONCALL, text="3"))).status_code == 503
    with pytest.raises(aiohttp.ClientError):
        await client.chat_postMessage(channel=ONCALL, text="4")
    slack.faults.latency(0.1)
    started = time.monotonic()
    await client.chat_postMessage(channel=ONCALL, text="5")
    assert time.monotonic() - started >= 0.1
    assert ([post.text for post in slack.posts], slack.refused) == (["2", "4", "5"], [])


async def test_the_same_seed_fails_the_same_calls(http):
    async def statuses(seed):
        async with Sandbox(seed=seed) as slack:
            slack.faults.fail("*", rate=0.5)
            return [(await http.post(slack.api_url + "auth.test")).status for _ in range(20)]

    assert await statuses(1) == await statuses(1) != await statuses(2)


async def test_posting_too_fast_is_limited_for_each_channel(slack, client):
    slack.faults.rate_limit("chat.postMessage", 1)
    await client.chat_postMessage(channel=ONCALL, text="x")
    await client.chat_postMessage(channel=SUPPORT, text="x")
    assert (await refusal(client.chat_postMessage(channel=ONCALL, text="x"))).status_code == 429


async def test_the_conversation_survives_a_restart_even_one_in_the_middle_of_a_write(tmp_path):
    state = tmp_path / "new/slack.jsonl"
    async with Sandbox(state_file=state) as slack:
        root = await slack.say("root", files={"a.bin": b"\xff"})
        await slack.edit(await slack.say("tpyo", thread=root), "typo")
        await slack.delete(await slack.say("oops"))
        slack.change_channel_id(ONCALL, "C0NEW")
    state.write_bytes(state.read_bytes() + b'["message", "C0')
    async with Sandbox(state_file=state) as slack:
        await slack.say("more", thread=slack.messages("C0NEW")[0])
    slack = Sandbox(state_file=state)
    [root] = slack.messages("C0NEW")
    assert [message.text for message in slack.thread(root)] == ["root", "typo", "more"]
    assert (root.files[0].content, ONCALL in slack.workspace.channels) == (b"\xff", False)
    assert b"tpyo" not in state.read_bytes()
    assert b"oops" not in state.read_bytes()
