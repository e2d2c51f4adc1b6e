import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from adapters.slack.text_out import JOINER, PART_CHARS, escape, fallback, markdown_parts

READER = MarkdownIt("commonmark").enable("table")
LIVE = re.compile(r"<!(here|channel|everyone|subteam)\b|<@\w+[|>]|(?<![^\W_])@(here|channel|everyone)\b", re.I)


def tokens(part):
    return [each for token in READER.parse(part) for each in (token, *(token.children or ()))]


def seen(part):
    return "".join(token.content for token in tokens(part) if token.type in ("text", "code_inline", "fence"))


def code(parts):
    return "".join(token.content for part in parts for token in tokens(part) if token.type == "fence")


def fit(parts):
    return all(0 < len(part.encode("utf-16-le")) // 2 <= PART_CHARS for part in parts)


@pytest.mark.parametrize(
    "ping",
    [
        *("<!channel>", "<!here|here>", "<!EVERYONE>", "<!subteam^S1|@oncall>", "<@U123>", "<@W1|ann>"),
        *("@here", "@Channel", "_@everyone_", "\\@here", "&#64;here", "&commat;here", "@h&#101;re", "@**here**"),
        "\\<!here\\>",
    ],
)
@pytest.mark.parametrize("around", ["{}", "Hi {}!", "`{}`", "```\n{}\n```", "> {}", "[{}](https://a.example)", "` {}"])
def test_no_spelling_of_a_ping_reaches_anyone(ping, around):
    [part] = markdown_parts(around.format(ping))
    assert not LIVE.search(part)
    assert not re.search(r"@(here|channel|everyone)", seen(part), re.I)
    assert not LIVE.search(fallback(around.format(ping)))


def test_a_ping_is_still_readable_and_a_group_handle_is_quiet():
    [part] = markdown_parts("Tell <!channel> and @oncall")
    assert "@oncall" not in part
    assert seen(part).replace(JOINER, "") == "Tell <!channel> and @oncall"


@pytest.mark.parametrize(
    "text",
    [
        "Check disk-space, then **restart**.",
        "```sh\nssh <user>@bastion && cat <<EOF >out 2>&1\n<!DOCTYPE html> &amp; @param\n![a](https://a.example)\n```",
        "1. Run:\n   ```\n   a < b\n   ```\n2. Then `x <y> && vec![1]` and ``a ` <b>``",
        "Run:\n\n    sort <in >out",
        "> quoted\n> ```\n> a > b\n> ```",
        "[graph](https://a.example/?a=1&b=2), <https://a.example/@me> or ann@channel.example",
        "| a | b |\n|---|---|\n| 1 | `<x>` |",
    ],
)
def test_ordinary_answers_and_their_code_are_posted_unchanged(text):
    assert markdown_parts(text) == [text]


@pytest.mark.parametrize(
    "text",
    [
        "![a](https://a.example/x)",
        "!![](https://a.example/x)",
        "![a [b]](https://a.example/x)",
        "![a]\n\n[a]: https://a.example/x",
        '<img src="https://a.example/x">',
        "| a | b |\n|-|-|\n| ` | ![a](https://a.example/x) ` |",
        "- ```\n![a](https://a.example/x)",
    ],
)
def test_an_image_is_never_loaded_but_its_address_is_kept(text):
    [part] = markdown_parts(text)
    assert not {"image", "html_inline", "html_block"} & {token.type for token in tokens(part)}
    assert "https://a.example/x" in part


@pytest.mark.parametrize("indent", ["", "     "])
def test_a_long_script_is_closed_and_reopened_with_every_line_intact(indent):
    script = "".join(f"  echo {n} && cat <in 🙂\n\n" for n in range(2000))
    fenced = "".join(indent + line for line in f"````sh\n{script}````\n".splitlines(keepends=True))
    parts = markdown_parts(f"10.  Run:\n{fenced}\nDone.")
    assert fit(parts) and code(parts) == script
    assert all(part.startswith("````sh\n") for part in parts[1:]) and parts[-1].endswith("````\n\nDone.")


def test_code_that_fits_a_message_is_not_split():
    script = "```\n" + "echo hello\n" * 500 + "```"
    assert markdown_parts("word " * 2000 + "\n\n" + script)[1:] == [script]


def test_each_part_of_a_long_table_has_the_header():
    rows = [f"| host-{n} | up |" for n in range(2000)]
    parts = markdown_parts("\n".join(["| Host | State |", "|---|---|", *rows]))
    assert fit(parts) and all(part.startswith("| Host | State |\n|---|---|\n") for part in parts)
    assert [row for part in parts for row in part.split("\n")[2:]] == rows


@pytest.mark.parametrize("unit", ["a", "🙂", "word ", "a<", "a@here."])
def test_one_endless_line_loses_nothing(unit):
    parts = markdown_parts(unit * 30_000)
    assert fit(parts) and not any(LIVE.search(part) for part in parts)
    assert "".join(parts).replace("&lt;", "<") == unit * 30_000


def test_many_headings_are_spread_over_messages():
    parts = markdown_parts("".join(f"## Step {n}\nDo it.\n" for n in range(60)))
    assert [part.count("## ") for part in parts] == [20, 20, 20]


def test_an_answer_cut_off_in_code_is_closed_and_a_blank_one_has_no_parts():
    assert markdown_parts("```\nls") == ["```\nls\n```"]
    assert markdown_parts(" \n") == []


PIECES = ["`", "```", "~~~", "\n", "\n\n", " ", "    ", "> ", "- ", "|", "\n|-|-|\n", "\\", "<", ">", "!", "@", "here"]
PIECES += ["<!here>", "<@U1>", "![x](//x)", "&", "\ud83d", "\r", "7" * 3000, "7 " * 3000, "7\n" * 2000, "🙂" * 2900]


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_any_text_fits_pings_no_one_and_keeps_its_content(text):
    parts = markdown_parts(text)
    assert fit(parts) and not any(LIVE.search(part) for part in parts)
    assert all(token.type != "image" for part in parts if "![" in part for token in tokens(part))
    assert "".join(parts).count("7") >= text.count("7")  # more where a header is repeated


def test_a_notification_is_one_short_escaped_line():
    assert fallback("a <b>\n\n& c") == escape("a <b> & c") == "a &lt;b&gt; &amp; c"
    assert fallback("<" * 9000) == "&lt;" * 299 + "…"
    assert fallback("") == "…"
