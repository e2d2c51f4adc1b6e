import json

import pytest

from adapters.slack.text_in import command_words, has_foreign_content, mentions, message_text, plain
from tests.support.paths import SHARED

RECORDED = SHARED / "slack/recorded"


def text(words, **style):
    return {"type": "text", "text": words, "style": style}


def node(kind, *elements, **more):
    return {"type": kind, "elements": list(elements), **more}


def section(*elements):
    return node("rich_text_section", *elements)


def rich(*elements):
    return node("rich_text", *elements)


def mrkdwn(words):
    return {"type": "section", "text": {"type": "mrkdwn", "text": words}}


TABLE = {
    "type": "table",
    "rows": [[rich(section(text("Host"))), {"type": "raw_text", "text": "a|b"}], [None, rich(section(text("up")))]],
}
FORWARD = {
    "is_share": True,
    "author_id": "U2",
    "from_url": "https://x.example/p1",
    "text": "<@UBOT> db is down",
    "fallback": "[today] ann: db is down",
    "message_blocks": [
        {"message": {"blocks": [rich(section({"type": "user", "user_id": "UBOT"}, text(" db is down")))]}}
    ],
}


@pytest.mark.parametrize(
    ("sent", "read"),
    [
        ("<@U1> <@W2|ann> <#C1> <#C2|> <#C3|ops>", "@U1 @W2 #C1 #C2 #C3"),
        ("<!here> <!channel|channel> <!subteam^S1|@oncall> <!subteam^S2>", "@here @channel @oncall @S2"),
        (
            "<https://a.example?a=1&amp;b=2|graph> <https://a.example>",
            "graph (https://a.example?a=1&b=2) https://a.example",
        ),
        ("<http://db.example|db.example> <mailto:a@b.example|a@b.example>", "db.example a@b.example"),
        ("&lt;@U1&gt; &amp;lt; &quot;", "<@U1> &lt; &quot;"),
        ("```curl <https://a.example|a.example> &amp;&amp; cat &lt;in```", "```curl a.example && cat <in```"),
        ("<!date^0^{date}|1 Jan> <!date^60^{date}>", "1 Jan 1970-01-01 00:01 UTC"),
        ("p99 < 5 and <none> > 3", "p99 < 5 and <none> > 3"),
    ],
)
def test_tokens_and_entities_read_as_a_person_sees_them(sent, read):
    assert plain(sent) == read


def test_typed_lists_quotes_and_code_come_once_and_exact():
    link = {"type": "link", "url": "http://db.example", "text": "db.example", "style": {"code": True}}
    blocks = rich(
        section(text("Do ", bold=True), text("ping ", code=True), link, text(" "), text("twice", strike=True)),
        node("rich_text_list", section(text("drain")), style="ordered", offset=1),
        node("rich_text_list", section(text("slowly")), style="bullet", indent=1),
        node("rich_text_quote", text("a\nb")),
        node("rich_text_preformatted", text("  echo '&amp;' <in ```")),
    )
    sent = "*Do* `ping <http://db.example|db.example>` ~twice~\n2. drain\n    ◦ slowly\n&gt; a\n&gt; b\n"
    message = {"text": sent + "```  echo '&amp;amp;' &lt;in ``````", "blocks": [blocks]}
    assert message_text(message) == (
        "Do `ping db.example` ~~twice~~\n2. drain\n    - slowly\n> a\n> b\n````\n  echo '&amp;' <in ```\n````"
    )


def test_an_alert_that_is_only_an_attachment_is_read():
    alert = {
        "fallback": "Disk full",
        "title": "Disk full",
        "title_link": "https://a.example/1",
        "text": "used &gt; 95%",
        "fields": [{"title": "Host", "value": "db-1"}, {"title": "Count", "value": 0}],
        "actions": [{"type": "button", "text": "Silence", "url": "https://a.example/s"}],
        "footer": "Grafana",
    }
    assert message_text({"text": "", "attachments": [alert, {"fallback": "Only this"}]}) == (
        "Disk full (https://a.example/1)\nused > 95%\nHost: db-1\nCount: 0\n[Silence (https://a.example/s)]\nGrafana"
        "\n\nOnly this"
    )


@pytest.mark.parametrize(
    ("fallback", "read"),
    [("", "*Disk* full\ndb-1"), ("Disk full", "*Disk* full\ndb-1"), ("Sev 1", "Sev 1\n*Disk* full\ndb-1")],
)
def test_an_apps_text_is_kept_only_where_it_adds_to_its_blocks(fallback, read):
    blocks = [mrkdwn("*Disk* full"), {"type": "divider"}, {"type": "markdown", "text": "db-1"}]
    assert message_text({"bot_id": "B1", "text": fallback, "blocks": blocks}) == read


def test_a_pasted_table_is_the_senders_own_markdown_table():
    message = {"text": "see", "attachments": [{"fallback": "[no preview available]", "blocks": [TABLE]}]}
    assert message_text(message) == "see\n\n| Host | a\\|b |\n| --- | --- |\n|  | up |"
    assert not has_foreign_content(message)


def test_a_forward_is_quoted_once_and_its_mention_calls_no_one():
    message = {"text": "look", "attachments": [FORWARD]}
    assert message_text(message) == "look\n\nForwarded from @U2 (https://x.example/p1):\n> @UBOT db is down"
    assert has_foreign_content(message) and not mentions(message, "UBOT")


def test_files_and_unfurls_are_foreign():
    assert has_foreign_content({"files": [{"id": "F1"}]})
    assert has_foreign_content({"attachments": [{"from_url": "https://a.example", "blocks": [TABLE]}]})
    assert not has_foreign_content({"text": "<https://a.example>", "files": []})


def test_only_a_real_mention_of_the_bot_counts():
    assert mentions({"text": "<@UBOT|bot> hi"}, "UBOT") and mentions({"blocks": [mrkdwn("<@UBOT>")]}, "UBOT")
    assert not mentions({"text": "<@UBOT2> &lt;@UBOT&gt;", "blocks": [rich(section(text("<@UBOT>")))]}, "UBOT")


def test_odd_payloads_give_what_can_be_read():
    blocks = [None, {"type": "new", "title": "Plan", "elements": [3, mrkdwn("step")]}, {"type": "table"}]
    assert message_text({"text": None, "blocks": blocks, "attachments": "x"}) == "Plan\nstep"


def test_a_command_typed_on_a_phone_gives_clean_words():
    typed = " show\u00a0“deploy-check” `a` <#C1|ops> <http://db.md|db.md> <https://a.example|the page> —all"
    assert command_words(typed) == ("show", "deploy-check", "a", "#C1", "db.md", "the", "page", "--all")


@pytest.mark.skipif(not RECORDED.is_dir(), reason="needs the recorded payloads")
def test_recorded_messages_from_people_read_the_same_from_blocks_as_from_text():
    found = []
    for path in RECORDED.glob("*.json"):
        json.loads(path.read_text(), object_hook=lambda each: found.append(each) or each)
    typed = [each for each in found if "blocks" in each and "text" in each and each["blocks"][0]["type"] == "rich_text"]
    assert len(typed) >= 5
    assert [message_text(each) for each in typed] == [plain(each["text"]) for each in typed]
