import pytest
from playwright.async_api import expect

from adapters.sandbox import APPROVER, MEMBER, ONCALL, SUPPORT, Example, Sandbox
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
    async with Sandbox(
        shortcuts=[("save", "Save as skill")],
        examples=examples,
        has_model=False,
        model_hint="No model is set. Add model.name to skillbook.toml.",
        panel=panel,
    ) as sandbox:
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
