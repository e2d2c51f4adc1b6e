"""What Slack refuses in rich text, and how a list is shown."""

import pytest

from adapters.sandbox.blocks import render
from adapters.sandbox.errors import SlackError
from adapters.sandbox.limits import checked_blocks

WORD = {"type": "text", "text": "x"}


def element(kind, *elements, **more):
    return {"type": f"rich_text_{kind}", "elements": list(elements), **more}


def numbered(**more):
    return element("list", element("section", WORD), **{"style": "ordered"} | more)


@pytest.mark.parametrize(
    "wrong",
    [
        numbered(style="roman"),
        numbered(indent=9),
        numbered(offset=-1),
        numbered(start=2),
        element("list", numbered(), style="bullet"),
        element("quote", numbered()),
        element("section"),
        element("section", WORD | {"style": {"large": True}}),
        element("section", WORD | {"text": "x" * 13_201}),
        element("preformatted", {"type": "user", "user_id": "U1"}),
    ],
)
def test_rich_text_that_slack_refuses_is_refused(wrong):
    with pytest.raises(SlackError):
        checked_blocks([{"type": "rich_text", "elements": [wrong]}])


def test_a_list_is_drawn_at_its_number_and_depth():
    [block] = render(checked_blocks([{"type": "rich_text", "elements": [numbered(offset=4, indent=8)]}]), {})

    assert [(it["tag"], it["start"], it["indent"]) for it in block["children"]] == [("ol", 5, 8)]
