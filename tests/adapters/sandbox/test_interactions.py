import pytest
from slack_sdk.errors import SlackApiError

from adapters.sandbox import APPROVER, MEMBER, ONCALL, Impossible


def plain(text):
    return {"type": "plain_text", "text": text}


def button(label):
    return {"type": "actions", "elements": [{"type": "button", "text": plain(label), "action_id": "go", "value": "7"}]}


def form(title="Edit", **element):
    field = {"type": "plain_text_input", "action_id": "text", **element}
    blocks = [{"type": "input", "block_id": "name", "label": plain("Name"), "element": field}]
    return {"type": "modal", "callback_id": "form", "title": plain(title), "submit": plain("Save"), "blocks": blocks}


async def test_a_click_is_answered_in_private_or_replaces_its_card(slack, bolt, client):
    @bolt.action("go")
    async def decide(ack, body, action, respond):
        await respond(f"decided {action['value']}", replace_original=body["user"]["id"] == APPROVER)
        await ack()

    await client.chat_postMessage(channel=ONCALL, text="x", blocks=[button("Approve")])
    card = slack.posts[0]
    assert (await slack.click(card, "Approve", user=MEMBER)).acked
    assert ([note.text for note in slack.ephemerals(MEMBER)], card.buttons) == (["decided 7"], ["Approve"])
    await slack.click(card, "Approve", user=APPROVER)
    assert (card.text, slack.ephemerals(APPROVER)) == ("decided 7", [])
    with pytest.raises(Impossible, match="no button"):
        await slack.click(card, "Approve")


async def test_a_commands_answer_has_buttons_and_its_url_works_five_times(slack, bolt, http):
    clicks = []

    @bolt.command("/skillbook")
    async def command(ack, command):
        await ack(text="x", blocks=[button(command["text"])])

    @bolt.action("go")
    async def click(ack, body):
        clicks.append(body)
        await ack()

    await slack.slash("list", user=APPROVER)
    await slack.click(slack.ephemerals(APPROVER)[0], "list")
    assert (clicks[0]["user"]["id"], "message" in clicks[0]) == (APPROVER, False)
    statuses = [(await http.post(clicks[0]["response_url"], json={"text": "x"})).status for _ in range(6)]
    assert statuses == [200] * 5 + [404]


async def test_a_modal_is_rejected_pushed_updated_and_closed(slack, bolt):
    @bolt.shortcut("save")
    async def save(ack, body, client):
        await client.views_open(trigger_id=body["trigger_id"], view=form(initial_value=body["message"]["text"]))
        await ack()

    @bolt.view("form")
    async def submitted(ack, view):
        match view["state"]["values"]["name"]["text"]["value"]:
            case "bad":
                await ack(response_action="errors", errors={"name": "Not that"})
            case "push" | "update" as action:
                await ack(response_action=action, view=form(action))
            case "long":
                await ack(response_action="update", view=form("x" * 25))
            case _:
                await ack()

    await slack.shortcut(await slack.say("draft"), "save")
    assert slack.modal().values == {"Name": "draft"}
    assert not (await slack.submit({"Name": ""})).acked
    await slack.submit({"Name": "bad"})
    assert (slack.modal().errors, slack.modal().values) == ({"name": "Not that"}, {"Name": "bad"})
    await slack.submit({"Name": "long"})
    assert [(call.method, call.error) for call in slack.refused] == [("ack", "invalid_arguments")]
    await slack.submit({"Name": "update"})
    assert (slack.modal().title, slack.modal().values) == ("update", {"Name": "update"})
    await slack.submit({"name": "push"})
    await slack.submit({"text": "fine"})
    assert slack.modal().title == "update"
    await slack.close_modal()
    assert slack.modal() is None


async def test_a_trigger_works_once_and_not_for_long(slack, client):
    async def error(call):
        with pytest.raises(SlackApiError) as caught:
            await call
        return caught.value.response["error"]

    first, *others = (slack.backend.new_trigger(MEMBER) for _ in range(5))
    view = (await client.views_open(trigger_id=first, view=form()))["view"]
    assert await error(client.views_open(trigger_id=first, view=form())) == "exchanged_trigger_id"
    assert await error(client.views_update(view_id=view["id"], hash="old", view=form())) == "hash_conflict"
    assert await error(client.views_update(view_id=view["id"], view=form(max_length=3001))) == "invalid_arguments"
    await client.views_push(trigger_id=others[0], view=form())
    await client.views_push(trigger_id=others[1], view=form())
    assert await error(client.views_push(trigger_id=others[2], view=form())) == "push_limit_reached"
    slack.backend.trigger_seconds = 0
    assert await error(client.views_open(trigger_id=others[3], view=form())) == "expired_trigger_id"


async def test_home_is_published_when_opened_and_its_buttons_work(slack, bolt):
    @bolt.event("app_home_opened")
    async def opened(event, client):
        await client.views_publish(user_id=event["user"], view={"type": "home", "blocks": [button("New")]})

    @bolt.action("go")
    async def new(ack, body, client):
        await client.views_open(trigger_id=body["trigger_id"], view=form(body["view"]["type"]))
        await ack()

    await slack.click(await slack.open_home(APPROVER), "New")
    assert (slack.modal(APPROVER).title, slack.home(MEMBER)) == ("home", None)


async def test_a_markdown_block_is_refused_in_an_ack_and_at_a_response_url(slack, bolt):
    blocks = [{"type": "markdown", "text": "# Title"}]

    @bolt.command("/skillbook")
    async def show(ack, respond):
        await ack(text="Title", blocks=blocks)
        await respond(text="Title", blocks=blocks)

    await slack.slash("show")
    await slack.wait_for(lambda: len(slack.refused) == 2)
    refused = {(call.method, call.error) for call in slack.refused}
    assert (refused, slack.ephemerals()) == ({("ack", "invalid_blocks"), ("response_url", "invalid_blocks")}, [])
