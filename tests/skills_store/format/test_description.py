import pytest

from skills_store.format.description import MOST_CHARS, is_made_up
from skills_store.format.document import parse
from skills_store.format.header import read_header

VIDEO = "Here is the link to the [recording](https://example.com/v)."
CONTENTS = "".join(f"- [Problem {number}](#problem-{number})\n" for number in range(400))


@pytest.mark.parametrize(
    ("text", "description"),
    [
        ("# DB\n\n[![b](x)](y)\n\n<!-- hi -->\n\nThe **disk**\nis [full](x).", "DB: The disk is full."),
        ("# DB\n\nIt fills, e.g. at 2.5 GB a day. Trim it.", "DB: It fills, e.g. at 2.5 GB a day."),
        ("# Jaeger\n\nJaeger traces requests.", "Jaeger traces requests."),
        ("# Is it down?\n\nAsk the probe.", "Is it down? Ask the probe."),
        ("# Title\n\n```\nA line of code.\n```\n\n- a list\n\n| A cell here. |\n|---|\n| b |", "Title"),
        ("---\nname: x\ndescription:\n---\nProse here.", "Prose here."),
        ("---\ntitle: Locks\n---\n# <%= current_page.data.title %>\nFree the lock.", "Locks: Free the lock."),
        ("---\n\nAfter a rule.\n\n---\nMore.", "After a rule."),
        ("<!-- licence -->\n---\nname: x\ndescription: Drain a node.\n---\nCordon it.", "Drain a node."),
        ('+++\ntitle = "Bloat"\n\nweight = 10\n+++\n\nVacuum the table.', "Bloat: Vacuum the table."),
        ("import Tabs from '@theme/Tabs';\n\n# TLS\n\nRenew it.", "TLS: Renew it."),
        ("# DB\n\nCreated: March 3, 2024 10:12 AM\nTags: db\n\nPromote the replica.", "DB: Promote the replica."),
        ("# CDN\n\nCreated by ops, last modified on Mar 03, 2023\n\nPurge the cache.", "CDN: Purge the cache."),
        ("**Severity:** high\n**Team:** Web platform (#web on Slack)\n\n## Summary\n\nMany errors.", "Many errors."),
        ("**Severity:** high\n**Summary:** It is stuck.\n\nLog in first.", "Summary: It is stuck."),
        ("# Hung\n\nLast resort: restart the node.", "Hung: Last resort: restart the node."),
        ("Owner: SRE\nThe disk is full.", "The disk is full."),
        ("# Leak\n\n> Ask before you start.\n\nWorkers keep growing.", "Leak: Workers keep growing."),
        (f"# Leak\n\n{VIDEO}\n\n## About\n\nWorkers keep growing.", "Leak: Workers keep growing."),
        pytest.param(f"**Contents**\n\n{CONTENTS}\n# Leak\n\nWorkers grow.", "Leak: Workers grow.", id="contents"),
        ("# Leak\n\n## Symptoms\n\n- Workers use more and more memory", "Leak: Workers use more and more memory"),
        ("# Rotate logs\n\n1. Log in to the host.\n2. Run logrotate\n\nDone!", "Rotate logs"),
        ("# 障害\n\n再起動します。次に確認します。", "障害: 再起動します。"),
        ("<h1>Disk</h1><p>Free &amp; trim it.</p>", "Disk Free & trim it."),
        ("```sh\ndf -h\n```", "df -h"),
        ("- [Disk](#disk)\n- [Load](#load)", "Disk Load"),
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_missing_description_is_the_title_and_the_first_real_sentence(text, description, newline):
    document = parse(text.replace("\n", newline))
    assert (document.description, len(document.problems)) == (description, 1)


def test_a_long_sentence_is_cut_at_a_word():
    description = parse("# Disk\n\n" + "word " * 100_000).description
    assert (len(description) <= MOST_CHARS, description.endswith(" word…")) == (True, True)


@pytest.mark.parametrize(
    "text",
    [
        "# Demo\n\nLog in with {} as it is. <!-- pragma: allowlist secret -->",
        "# Demo\n\nLog in with {} as it is." + " And so on." * 9000 + " <!-- pragma: allowlist secret -->",
        "# Use {} <!-- pragma: allowlist secret -->\n\nLog in there.",
        "---\ntitle: Use {} # pragma: allowlist secret\n---\nLog in there.",
    ],
    ids=["sentence", "long line", "heading", "header"],
)
def test_an_allowlisted_value_is_never_parted_from_its_pragma(text):
    value = "k7Qm" + "2xVb9Lp4"
    description = parse(text.format(f"password={value}")).description
    assert ("Log in" in description, value in description) == (True, False)


@pytest.mark.parametrize(
    ("description", "expected"),
    [
        ("Disk: It fills up.", True),
        ("It fills up. Trim it soon.", True),  # as earlier releases made it
        ("Disk", True),
        ("Trim it", False),
        ("When a disk is full", False),
    ],
)
def test_a_description_is_known_for_made_up_whichever_release_made_it(description, expected):
    header = read_header(f'---\ndescription: "{description}"\n---\n# Disk\n\nIt **fills** up.\nTrim it soon.\n')
    assert is_made_up(header) is expected
