"""Markdown as rich text, checked as Slack would check it."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from adapters.sandbox.blocks import visible_text
from adapters.sandbox.limits import checked_blocks, checked_view
from adapters.sandbox.pings import pinged
from adapters.slack.blocks import blocks_of, modal
from app.chat.layout import Card, Prose, RichText


def drawn(markdown):
    checked_view(modal(Card("Page", (RichText(markdown),))), "modal")
    return checked_blocks(blocks_of((RichText(markdown),)))


def leaves(item):
    children = item if isinstance(item, list) else item.get("elements")
    return [leaf for child in children for leaf in leaves(child)] if children else [item]


def shape(markdown):
    """Each element's kind or numbering, with its words."""
    return [
        (it.get("style") or it["type"].removeprefix("rich_text_"), it.get("indent"), it.get("offset"), words(it))
        for block in drawn(markdown)
        for it in block["elements"]
    ]


def words(element):
    return "|".join(leaf["text"] for leaf in leaves(element))


def test_steps_keep_their_numbers_across_code_and_nested_lists():
    text = (
        "1. Look:\n   ```sh\n   df -h\n   ```\n1. Choose\n   - logs\n   - cores\n     1. old\n1. Go\n1. Rest\n\nDone."
    )

    assert shape(text) == [
        ("ordered", 0, 0, "Look:"),
        ("preformatted", None, None, "df -h"),
        ("ordered", 0, 1, "Choose"),
        ("bullet", 1, None, "logs|cores"),
        ("ordered", 2, 0, "old"),
        ("ordered", 0, 2, "Go|Rest"),
        ("section", None, None, "\nDone."),
    ]
    assert shape("0. Breathe\n1. Go") == [("section", None, None, "0. Breathe"), ("ordered", 0, 0, "Go")]


def test_headings_stand_out_and_a_quote_keeps_its_list_and_code():
    header, rest = drawn("## Disk\n\n### Logs\n\n> Careful\n> - one\n> ```\n> rm x\n> ```")

    assert (header["type"], header["text"]["text"]) == ("header", "Disk")
    assert leaves(rest)[0] == {"type": "text", "text": "Logs", "style": {"bold": True}}
    assert [(it["type"], it.get("border")) for it in rest["elements"][1:]] == [
        ("rich_text_quote", None),
        ("rich_text_list", 1),
        ("rich_text_preformatted", 1),
    ]


WRAPPED = "This line was broken only because it had reached the margin of an"


@pytest.mark.parametrize(
    ("markdown", "shown"),
    [
        ("Drop <table> in <namespace> &amp; <b>wait</b>.<br>Go", "Drop <table> in <namespace> & wait.\nGo"),
        ("<pod> is down", "<pod> is down"),
        ("<details>\n<summary>More</summary>\n```\na\nb\n```\n</details>", "More\na\nb"),
        ("<table>\n<tr>\n<td>a</td>\n<td>b</td>\n</tr>\n<tr><td>c</td></tr></table>", "a | b | \nc | "),
        ("<pre><code>a *b*\n  c &lt; d</code></pre>", "a *b*\n  c < d"),
        (f"{WRAPPED}\neditor.\nThis one was meant.", f"{WRAPPED} editor.\nThis one was meant."),
        (
            "See [it](bin/fix.sh), [below](#fix) and ![a graph](g.png).",
            "See it (bin/fix.sh), below and [image: a graph].",
        ),
        ("| Host | Port |\n|-|-|\n| db | 5432 |", "Host  Port\n----  ----\ndb    5432"),
        ("| To | Run |\n|-|-|\n| [see](https://a.test) | `ps | wc` |", "To: see\nRun: ps | wc"),
        ("| To | Run |\n|-|-|\n| [see](https://a.test) | ps | wc |", "To: see\nRun: ps | wc"),
    ],
)
def test_what_a_reader_needs_is_kept(markdown, shown):
    assert visible_text(drawn(markdown)) == shown


def test_only_safe_addresses_are_links_and_no_one_is_pinged():
    blocks = drawn(
        "[a](https://a.test/x) [b](slack://open) [c](javascript:alert(1)) <a href='file:///etc'>d</a> [e][f] "
        "(https://k.test/?q=(a:*,b:*)). <!channel> <@U0MEMBER> @here\n\n[f]: mailto:ops@a.test"
    )

    urls = [leaf["url"] for leaf in leaves(blocks) if leaf["type"] != "text"]
    assert urls == ["https://a.test/x", "mailto:ops@a.test", "https://k.test/?q=(a:*,b:*)"]
    assert visible_text(blocks).endswith("<!channel> <@U0MEMBER> @here") and not pinged({"blocks": blocks})


@pytest.mark.parametrize(
    "markdown",
    [
        "## a\nb\n" * 1000,
        "1. a\n- b\n" * 1000,
        "- " * 30 + "a",
        f"|{'h' * 500}|i|\n|-|-|\n" + "|a|b|\n" * 1000,
        "[a] " * 1000 + f"\n\n[a]: https://a.test/{'x' * 2000}",
    ],
    ids=range(5),
)
def test_a_text_that_would_outgrow_slack_still_fits_and_loses_nothing(markdown):
    assert visible_text(drawn(markdown)).count("a") >= markdown.count("a") - 2 > -2


def test_an_answer_is_drawn_the_same_way_where_slack_takes_no_markdown():
    assert blocks_of((Prose("1. **Go**"),), markdown=False) == blocks_of((RichText("1. **Go**"),))


BITS = [
    "# ",
    "- ",
    "0. ",
    "3. ",
    "> ",
    "\n",
    "\n\n",
    "  ",
    "```",
    "`",
    "|",
    "|-|\n",
    "**",
    "[",
    "](",
    ")",
    "!",
    "a",
    "🔥",
]
TAGS = ["<pre>", "</pre>", "<br>", "<b>", "</b>", "<a href=", ">", "http://", "&#32;", "<!here>", "\\", "\r"]


@given(st.lists(st.sampled_from(BITS + TAGS)).map("".join))
def test_slack_takes_whatever_is_drawn(markdown):
    assert not pinged({"blocks": drawn(markdown)})
