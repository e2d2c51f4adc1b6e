import pytest
from playwright.async_api import expect

from adapters.sandbox import APPROVER, MEMBER, ONCALL, SUPPORT, Example, PageOptions, Sandbox
from tests.support.browser import open_page

ANSWER = """The replica is behind. **Check the lag first:**

1. Run `pg_isready` on the replica.
2. Compare with the [dashboard](https://example.com/lag):

| Lag | Action |
|---|---|
| under 30 s | Wait |
| over 5 min | Fail over |

```sh
patronictl list <cluster>
```"""
DIFF = "@@ -3,2 +3,2 @@\n Check the lag.\n-Fail over after 10 min.\n+Fail over after 5 min."
MARKUP = "<img src=x onerror=alert(1)><script>alert(1)</script>"


def plain(text):
    return {"type": "plain_text", "text": text}


def button(label, **more):
    return {"type": "button", "text": plain(label), "action_id": label.lower(), **more}


def rich(kind, *elements):
    return {"type": "rich_text", "elements": [{"type": f"rich_text_{kind}", "elements": list(elements)}]}


def field(label, kind="plain_text_input", optional=False, **more):
    element = {"type": kind, "action_id": "value", **more}
    return {"type": "input", "block_id": label.lower(), "label": plain(label), "element": element, "optional": optional}


def editor(title="New skill", body=""):
    blocks = [
        field("Name"),
        field("Body", multiline=True, initial_value=body),
        field("Kind", "static_select", True, options=[{"text": plain("Runbook"), "value": "runbook"}]),
        field("File", "file_input", True),
    ]
    return {"type": "modal", "callback_id": "editor", "title": plain(title), "submit": plain("Save"), "blocks": blocks}


@pytest.fixture
async def slack():
    async def panel(channel, user):
        files = [{"path": "replica-lag/SKILL.md", "text": f"# Lag\n{MARKUP}"}] if channel == ONCALL else []
        return {"folder": f"data/skills/channel/T0SANDBOX/{channel}", "files": files, "catalog": f"- seen by {user}"}

    examples = [Example(ONCALL, "@skillbook the replica lags"), Example(ONCALL, "@skillbook save that", True)]
    options = PageOptions(
        shortcuts=[("save", "Save as skill")],
        examples=examples,
        has_model=False,
        model_hint="No model is set. Add model.name to skillbook.toml.",
        panel=panel,
    )
    async with Sandbox(page=options) as sandbox:
        yield sandbox


@pytest.fixture
async def page(slack, app, connect, heard):
    await connect()
    async with open_page(slack.origin) as opened:
        yield opened


async def test_a_newcomer_asks_reads_the_answer_and_approves_a_change(slack, app, client, page, tmp_path):
    @app.action("approve")
    async def approve(ack, body, respond):
        await ack()
        if body["user"]["id"] == APPROVER:
            await respond("Approved")
        else:
            await respond("Only an approver may", replace_original=False, thread_ts=body["container"]["thread_ts"])

    await page.sees("Add model.name", page.tab.locator("#model-hint"))
    await expect(page.tab.locator("#examples button", has_text="needs a model")).to_contain_text("save that")
    await page.be(MEMBER)
    await page.try_example("the replica lags")
    [question] = slack.messages()
    assert (question.user, question.body["text"]) == (MEMBER, f"<@{slack.bot}> the replica lags")
    where = {"channel": ONCALL, "thread_ts": question.ts, "text": "x"}
    await client.assistant_threads_setStatus(channel_id=ONCALL, thread_ts=question.ts, status="is reading")
    await page.sees("Skillbook is reading", page.tab.locator("#status"))
    footer = {"type": "context", "elements": [{"type": "mrkdwn", "text": ":book: Read `replica-lag`, revision 2"}]}
    await client.chat_postMessage(**where, blocks=[{"type": "markdown", "text": ANSWER}, footer])
    card = [
        rich(
            "section",
            {"type": "user", "user_id": MEMBER},
            {"type": "text", "text": " proposes", "style": {"bold": True}},
        ),
        rich("preformatted", {"type": "text", "text": DIFF}),
        {"type": "actions", "elements": [button("Approve", style="primary"), button("Reject", style="danger")]},
    ]
    await client.chat_postMessage(**where, blocks=card)
    await expect(page.thread.locator("td")).to_have_text(["under 30 s", "Wait", "over 5 min", "Fail over"])
    await expect(page.thread.locator(".added")).to_have_text("+Fail over after 5 min.")
    await page.click("Approve")
    await page.sees("Only an approver may")
    await page.screenshot(tmp_path / "thread.png")
    await page.be(APPROVER)
    await page.sees_no("Only an approver may")
    await page.click("Approve")
    await page.sees("Approved")
    await page.sees(f"seen by {APPROVER}", page.panel)

    await page.reply("thanks", files={"notes.md": b"# Notes"})
    assert slack.thread(question)[-1].files[0].content == b"# Notes"
    await page.use("Delete message", on="thanks")
    await page.sees_no("thanks")
    await client.files_upload_v2(channel=ONCALL, thread_ts=question.ts, filename="change.diff", content=DIFF)
    await page.sees("change.diff")
    async with page.tab.expect_download() as download:
        await page.thread.get_by_role("link", name="Download").click()
    assert (await (await download.value).path()).read_text() == DIFF

    await page.go(SUPPORT)
    await page.sees_no("the replica lags")
    await page.sees("No skills here yet", page.panel)
    await page.tab.goto((await client.chat_getPermalink(channel=ONCALL, message_ts=question.ts))["permalink"])
    await page.sees("Approved", page.thread)
    await page.go("dm")
    await page.tab.get_by_label("Message", exact=True).fill("@sk")
    await page.tab.keyboard.press("Tab")
    await page.tab.keyboard.type("hello\n")
    await page.sees("@skillbook hello")
    assert [message.user for message in slack.messages(slack.dm(APPROVER))] == [APPROVER]


async def test_commands_shortcuts_modals_and_home_work_from_the_page(slack, app, client, heard, page, tmp_path):
    saved = []

    @app.command("/skillbook")
    async def command(ack, command):
        await ack(f"You ran {command['text']}")

    @app.shortcut("save")
    @app.action("new")
    async def open_editor(ack, body, client):
        await ack()
        await client.views_open(
            trigger_id=body["trigger_id"], view=editor(body=body.get("message", {}).get("text", ""))
        )

    @app.view("editor")
    async def submitted(ack, view):
        values = {block: state["value"] for block, state in view["state"]["values"].items()}
        if " " in values["name"]["value"]:
            return await ack(response_action="errors", errors={"name": "A name has no spaces."})
        saved.append(values)
        return await ack(response_action="push", view={"type": "modal", "title": plain("Saved"), "blocks": []})

    await page.say("/skillbook list")
    await page.sees("You ran list")
    await page.say("/other")
    await page.sees("/other is not a command", page.notice)
    await expect(page.tab.get_by_label("Message", exact=True)).to_have_value("/other")
    await page.say("restart the pooler")
    await page.use("Save as skill", on="restart the pooler")
    await page.fill("Name", "my skill")
    await page.fill("Kind", "Runbook")
    await page.fill("File", {"a.md": b"text"})
    await page.click("Save")
    await page.sees("A name has no spaces.")
    await page.screenshot(tmp_path / "modal.png")
    await page.fill("Name", "pooler")
    await client.views_update(view_id=slack.modal(APPROVER).id, view=editor("Updated", "restart the pooler"))
    await page.sees("Updated")
    await page.click("Save")
    await page.sees("Saved")
    [values] = saved
    assert (values["name"]["value"], values["body"]["value"]) == ("pooler", "restart the pooler")
    assert (values["kind"]["selected_option"]["value"], values["file"]["files"][0]["name"]) == ("runbook", "a.md")
    await page.click("Close")
    await expect(page.modal.get_by_label("Name")).to_have_value("pooler")
    await page.tab.keyboard.press("Escape")
    await expect(page.modal).to_be_hidden()

    await page.go("home")
    await slack.wait_for(lambda: heard[-1].body["event"]["type"] == "app_home_opened")
    row = {
        "type": "section",
        "text": {"type": "mrkdwn", "text": f"*<#{ONCALL}>*\n3 skills"},
        "accessory": button("New"),
    }
    blocks = [{"type": "header", "text": plain("Your skills")}, {"type": "divider"}, row]
    await client.views_publish(user_id=APPROVER, view={"type": "home", "blocks": blocks})
    await page.sees("#oncall", page.home)
    await page.screenshot(tmp_path / "home.png")
    await page.click("New")
    await page.sees("New skill", page.modal)


async def test_what_is_typed_after_a_question_goes_to_its_thread(slack, page):
    await page.say("just chatting")
    await expect(page.message_box).to_be_focused()
    await page.say("@skillbook the replica lags")
    await expect(page.reply_box).to_be_focused()
    await page.tab.keyboard.type("stop\n")
    await page.sees("stop", page.thread)
    assert [message.text for message in slack.thread(slack.messages()[1])[1:]] == ["stop"]

    await page.click("Close thread")
    await expect(page.message_box).to_be_focused()
    for _ in ("closed", "open already"):
        await page.click("1 reply")
        await expect(page.reply_box).to_be_focused()
    await page.try_example("save that")
    await expect(page.reply_box).to_be_focused()


async def test_each_person_has_a_draft_in_each_channel_and_thread(slack, page):
    await slack.say("first")
    await slack.say("second")
    await page.open_thread("first")
    await page.reply_box.fill("for the first")
    await page.message_box.fill("for oncall")
    await page.tab.locator("#channel .composer input").set_input_files(__file__)

    await page.open_thread("second")
    await expect(page.reply_box).to_have_value("")
    await page.be(MEMBER)
    await expect(page.message_box).to_have_value("")
    await page.be(APPROVER)
    await page.go(SUPPORT)
    await expect(page.message_box).to_have_value("")
    await page.say("for support")
    assert slack.messages(SUPPORT)[0].files == []

    await page.go(ONCALL)
    await page.open_thread("first")
    await expect(page.reply_box).to_have_value("for the first")
    await page.message_box.press("Enter")
    await page.sees("test_page.py", page.channel)
    assert slack.messages()[-1].text == "for oncall"


@pytest.mark.parametrize("width", [320, 390])
@pytest.mark.slow
async def test_the_page_can_be_used_on_a_phone(slack, client, width):
    for number in range(20):
        await slack.say(f"chatter {number}")
    async with open_page(slack.origin, width=width, height=700, touch=True) as page:
        assert (await page.channel.bounding_box())["width"] == width
        await expect(page.tab.get_by_role("button", name="Send")).to_be_in_viewport(ratio=1)
        await page.be(MEMBER)
        await page.say("@skillbook the replica lags")
        blocks = [{"type": "markdown", "text": ANSWER}]
        await client.chat_postMessage(channel=ONCALL, thread_ts=slack.messages()[-1].ts, text="x", blocks=blocks)
        await page.sees("Check the lag first")
        await expect(page.tab.get_by_role("button", name="Send")).to_be_in_viewport(ratio=1)
        assert await page.tab.evaluate("document.documentElement.scrollWidth") == width
        await page.click("Close thread")
        await expect(page.channel.locator("article").last).to_be_in_viewport()

        await page.click("Files and catalog")
        await page.sees("replica-lag/SKILL.md", page.panel)
        await page.click("Close panel", page.panel)
        await expect(page.panel).to_be_hidden()
        await page.channel.get_by_text("chatter 19").tap()
        await page.channel.locator("article", has_text="chatter 19").get_by_text("Reply in thread").tap()
        await page.sees("chatter 19", page.thread)


def long_page(kind, name):
    lines = [{"type": "section", "text": plain(f"{name} line {number}.")} for number in range(60)]
    view = {"type": kind, "blocks": [*lines, {"type": "actions", "elements": [button("Next"), button("Review")]}]}
    return view | ({"title": plain("Diff")} if kind == "modal" else {})


async def test_a_next_page_opens_at_its_top_and_a_refresh_keeps_the_readers_place(slack, app, client, heard, page):
    @app.action("next")
    async def turn(ack, body):
        await ack()
        await client.views_update(view_id=body["view"]["id"], view=long_page(body["view"]["type"], "Second"))

    @app.action("review")
    async def review(ack, body):
        await ack()
        await client.views_open(trigger_id=body["trigger_id"], view=long_page("modal", "First"))

    await page.go("home")
    await client.views_publish(user_id=APPROVER, view=long_page("home", "First"))
    await page.click("Review")
    await expect(page.modal.get_by_text("First line 0.")).to_be_in_viewport()
    await page.click("Next")
    await expect(page.modal.get_by_text("Second line 0.")).to_be_in_viewport()
    await page.click("Close")
    await expect(page.modal).to_be_hidden()

    await client.views_publish(user_id=APPROVER, view=long_page("home", "Fresh"))
    await expect(page.home.get_by_text("Fresh line 59.")).to_be_in_viewport()
    await page.click("Next")
    await expect(page.home.get_by_text("Second line 0.")).to_be_in_viewport()


async def test_a_click_that_crosses_a_refresh_of_home_counts_unless_its_button_changed(slack, client, http, bolt):
    clicked = []

    @bolt.action("review")
    async def review(ack, action):
        clicked.append(action["value"])
        await ack()

    async def publish(proposal):
        blocks = [{"type": "actions", "elements": [button("Review", value=proposal)]}]
        return (await client.views_publish(user_id=APPROVER, view={"type": "home", "blocks": blocks}))["view"]

    seen = await publish("first")
    click = {"action": "click", "user": APPROVER, "view": seen["id"], "action_id": "review"}
    click["block"] = seen["blocks"][0]["block_id"]
    await publish("first")
    assert await (await http.post(f"{slack.origin}/sandbox/act", json=click)).json() == {}
    await publish("second")
    assert "no longer there" in await (await http.post(f"{slack.origin}/sandbox/act", json=click)).text()
    assert clicked == ["first"]


async def test_whoever_follows_a_link_to_a_message_stays_who_they_were(slack, client, page):
    link = await client.chat_getPermalink(channel=SUPPORT, message_ts=(await slack.say("here", channel=SUPPORT)).ts)
    await page.be(MEMBER)
    await page.tab.goto(link["permalink"])
    await page.sees("here", page.thread)
    await expect(page.tab.locator("body")).to_have_attribute("data-user", MEMBER)


async def test_a_reaction_and_a_deleted_file_are_shown(slack, client, page):
    question = await slack.say("hi")
    await client.reactions_add(channel=ONCALL, timestamp=question.ts, name="eyes")
    await page.sees("👀")
    await client.reactions_remove(channel=ONCALL, timestamp=question.ts, name="eyes")
    await page.sees_no("👀")
    await client.files_upload_v2(channel=ONCALL, filename="change.diff", content=DIFF)
    await page.sees("change.diff")
    await client.files_delete(file=slack.posts[-1].files[0].id)
    await page.sees("This file was deleted.")
    await page.sees_no("change.diff")


async def test_markup_stays_text_wherever_it_is_shown(slack, client, page):
    blocks = [
        {"type": "markdown", "text": f"{MARKUP} [a](javascript:alert(1)) <javascript:alert(1)|b> ![c](data:,x)"},
        {"type": "section", "text": {"type": "mrkdwn", "text": f"{MARKUP} <JavaScript:alert(1)|d>"}},
        rich("section", {"type": "text", "text": MARKUP}, {"type": "link", "url": "javascript:alert(1)", "text": "e"}),
        {"type": "actions", "elements": [button(MARKUP)]},
    ]
    await client.chat_postMessage(channel=ONCALL, text="x", blocks=blocks)
    await page.say(MARKUP, files={"<b>.html": MARKUP.encode()})
    await page.sees("<b>.html")
    await page.sees(MARKUP, page.panel)
    assert (await page.channel.text_content()).count(MARKUP) == 6
    assert await page.tab.locator(".content :is(a, img), body script, body b, aside img").count() == 0


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Host": "localhost:8080", "Origin": "http://localhost:8080"}, 200),
        ({"Host": "[::1]:8080"}, 200),
        ({"Host": "localhost"}, 200),
        ({"Host": "localhost.example.com"}, 403),
        ({"Host": "example.com:3000", "Origin": "http://example.com:3000"}, 403),
        ({"Origin": "http://example.com"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
async def test_the_page_answers_only_to_its_own_origin_on_any_loopback_port(slack, http, headers, status):
    message = {"action": "say", "user": MEMBER, "channel": ONCALL, "text": "hi"}
    answers = [await http.get(slack.origin + path, headers=headers) for path in ("/", "/sandbox/screen")]
    answers.append(await http.post(f"{slack.origin}/sandbox/act", json=message, headers=headers))
    assert [answer.status for answer in answers] == [status] * 3
    assert len(slack.messages()) == (status == 200)


@pytest.mark.parametrize(
    ("change", "error"),
    [
        ({"text": "x" * 40_001}, "at most 40,000"),
        ({"text": "/skillbook list", "thread": "1.000000"}, "in a thread"),
        ({"text": "/skillbook list"}, "did not respond"),
        ({"channel": "C0NONE"}, "no channel"),
        ({"action": "delete"}, "malformed"),
    ],
)
async def test_what_cannot_be_done_is_explained(slack, http, change, error):
    message = {"action": "say", "user": MEMBER, "channel": ONCALL, "text": "hi"} | change
    assert error in (await (await http.post(f"{slack.origin}/sandbox/act", json=message)).json())["error"]


async def test_the_page_is_served_under_the_name_that_its_operator_chose(slack, http):
    url, slack.origin = slack.origin, "http://devbox:3000"
    assert (await http.get(url, headers={"Host": "devbox:3000"})).status == 200
