"""What a page in git may hold and Slack cannot draw."""

import json

import pytest

from adapters.slack.rich_text.blocks import rich_blocks
from adapters.slack.text_out import JOINER, markdown_parts


@pytest.mark.parametrize(
    ("written", "sent"),
    [
        (
            "See [the `keys`](#keys) and [this](https://a.example/#b).",
            "See the `keys` and [this](https://a.example/#b).",
        ),
        ("Run `grep '[a](#b)'`", "Run `grep '[a](#b)'`"),
        ("```\n[a](#b)\n> [!NOTE]\n```", "```\n[a](#b)\n> [!NOTE]\n```"),
        ("[@](#a)here", f"@{JOINER}here"),
        ("> [!CAUTION]\n> It drops data.", "> **Caution:**\n> It drops data."),
    ],
)
def test_a_message_has_no_dead_link_and_no_raw_callout(written, sent):
    assert markdown_parts(written) == [sent]


def test_show_names_a_callout_and_leaves_code_alone():
    drawn = json.dumps(rich_blocks("> [!CAUTION]\n> It drops data.\n\n```\n> [!NOTE]\n```"))
    assert '"Caution:"' in drawn and "[!CAUTION]" not in drawn and "[!NOTE]" in drawn


def test_each_message_of_a_split_text_has_the_addresses_of_its_links():
    first, *_, last = markdown_parts(f"See [the guide][g].\n\n{'Words. ' * 1000}\n\n" * 2 + "[G]: https://a.example")
    assert first.count("[G]: https://a.example") == last.count("[G]: https://a.example") == 1
