"""Inputs that hold several values."""

import pytest
from slack_sdk.errors import SlackApiError

from adapters.sandbox import APPROVER, MEMBER, MEMBER2
from tests.support.browser import open_page


def plain(text):
    return {"type": "plain_text", "text": text}


def options(*names):
    return [{"text": plain(name.title()), "value": name} for name in names]


def form(**elements):
    blocks = [
        {"type": "input", "block_id": key, "label": plain(key), "optional": True, "element": it | {"action_id": key}}
        for key, it in elements.items()
    ]
    blocks.append({"type": "actions", "elements": [{"type": "button", "text": plain("Ask"), "action_id": "ask"}]})
    return {"type": "modal", "callback_id": "form", "title": plain("Set up"), "submit": plain("Save"), "blocks": blocks}


@pytest.fixture
async def sent(slack, app, client, connect):
    """What each click and submission says of a form that the approver has open."""
    states = []

    @app.view("form")
    @app.action("ask")
    async def note(ack, body):
        fields = {key: each[key] for key, each in body["view"]["state"]["values"].items()}
        picked = {key: [it["value"] for it in fields[key]["selected_options"]] for key in ("bots", "reads")}
        states.append(picked | {"people": fields["people"]["selected_users"]})
        await ack()

    await connect()
    view = form(
        bots={"type": "checkboxes", "options": options("pager", "grafana"), "initial_options": options("pager")},
        reads={"type": "multi_static_select", "options": options("web", "db"), "initial_options": options("db")},
        people={"type": "multi_users_select", "initial_users": [MEMBER, "U0LEFT"]},
    )
    await client.views_open(trigger_id=slack.backend.new_trigger(APPROVER), view=view)
    return states


async def test_an_untouched_list_is_sent_as_it_was_opened(slack, sent):
    await slack.click(slack.modal(APPROVER), "Ask")
    await slack.submit({"bots": [], "reads": ["Web", "db"]}, user=APPROVER)
    assert sent == [
        {"bots": ["pager"], "reads": ["db"], "people": [MEMBER, "U0LEFT"]},
        {"bots": [], "reads": ["web", "db"], "people": [MEMBER, "U0LEFT"]},
    ]


@pytest.mark.slow
async def test_what_is_ticked_on_the_page_goes_with_a_button_and_with_the_form(slack, sent):
    async with open_page(slack.origin) as page:
        for label in ("Pager", "Web", "Member2"):
            await page.modal.get_by_label(label, exact=True).click()
        await page.click("Ask")
        await slack.wait_for(lambda: sent)
        await page.click("Save")
        await slack.wait_for(lambda: len(sent) == 2)
    assert sent == [{"bots": [], "reads": ["web", "db"], "people": [MEMBER, MEMBER2, "U0LEFT"]}] * 2


@pytest.mark.parametrize(
    "element",
    [
        {"type": "checkboxes", "options": options(*"abcdefghijk")},
        {"type": "checkboxes", "options": options("a"), "initial_options": []},
        {"type": "checkboxes", "options": options("a"), "initial_options": [{"text": plain("Other"), "value": "a"}]},
        {"type": "static_select", "options": options("a"), "initial_option": options("b")[0]},
        {"type": "multi_static_select", "options": []},
        {"type": "multi_static_select", "options": options(*map(str, range(101)))},
        {"type": "multi_users_select", "initial_users": MEMBER},
    ],
)
async def test_a_list_that_slack_refuses_is_refused(slack, client, element):
    with pytest.raises(SlackApiError, match="invalid_arguments"):
        await client.views_open(trigger_id=slack.backend.new_trigger(MEMBER), view=form(field=element))
