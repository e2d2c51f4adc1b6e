"""Which part of a page is an alert's."""

import pytest

from skills_store.markdown.reading import read
from skills_store.search.alert_sections import section_for
from skills_store.search.alerts import firing_in
from skills_store.search.linked import Linked

WHOLE, NONE = "", None
NAMED = "# Page\n## NodeDiskFilling\n1. A.\n## Alert: PodsMissing (page)\n1. B.\n## Memory-High {#oom}\n1. C."
PLAIN = "# Database\n## Overview\nA.\n## Replication lag\n1. B.\n## Connections\n1. C."
ONE = "# Full volume\n## Meaning\nA.\n## Impact\nB.\n## Diagnosis\n1. C.\n## Mitigation\n1. D."
TEMPLATE = "# Backups\n## Symptoms\nA.\n## Possible checks\n1. B.\n## Resolution\n1. C."
NESTED = "# Db\n## Overview\nA.\n## Problems\nB.\n### Lag\n1. C.\n### Load\n1. D."
COMMON = ("Symptoms", "Possible checks", "Resolution", "Overview")


@pytest.mark.parametrize(
    ("page", "alert", "anchor", "heading"),
    [
        (NAMED, "NodeDiskFilling", "", "NodeDiskFilling"),
        (NAMED, "PodsMissing", "", "Alert: PodsMissing (page)"),
        (NAMED, "MemoryHigh", "", "Memory-High"),
        (NAMED, "NodeDiskFilling", "oom", "Memory-High"),
        (NAMED, "NodeDiskFilling", "gone", "NodeDiskFilling"),
        (NAMED, "NodeDisk", "", NONE),
        (NAMED, "OtherAlert", "page", NONE),
        (PLAIN, "DatabaseDown", "", NONE),
        (PLAIN, "DatabaseDown", "gone", NONE),
        (PLAIN, "DatabaseDown", "connections", "Connections"),
        (PLAIN, "Connections", "", "Connections"),
        (PLAIN.replace("Database", "Redis cluster"), "RedisClusterDown", "", NONE),
        (NESTED, "OtherAlert", "", NONE),
        ("# Db\n## Problems\nB.\n### Lag\n1. C.\n### Load\n1. D.", "OtherAlert", "", NONE),
        ("# Db\n## Errors\nA.\n## Locks\nB.\n## Load\nC.\n## Lag\nD.", "OtherAlert", "", NONE),
        ("# Web\n- Team: a\n## Logs\n- [A](a.md)\n## See\n- [B](b.md)\n- [C](c.md)", "OtherAlert", "", NONE),
        (ONE, "OtherAlert", "", WHOLE),
        (ONE, "OtherAlert", "gone", NONE),
        (ONE, "FullVolume", "gone", WHOLE),
        (f"{ONE}\n## Silencing FullVolume\nE.", "FullVolume", "", WHOLE),
        (TEMPLATE, "OtherAlert", "", WHOLE),
        ("# Gitaly is down\n## Look\n1. A.\n## Restart\n1. B.", "GitalyServerDown", "", WHOLE),
        ("# Page\n## 1. Look\nA.\n## 2. Restart\nB.", "OtherAlert", "", WHOLE),
        ("1. A.\n2. B.", "OtherAlert", "gone", WHOLE),
    ],
)
def test_an_alert_gets_its_section_a_page_about_one_problem_or_nothing(page, alert, anchor, heading):
    (firing,) = firing_in(f"[FIRING:1] {alert} (a)")

    found = section_for(read(page), "page", firing, Linked(anchors={"page": anchor}), COMMON.__contains__)

    assert (found and found.heading) == heading


def gets_steps(page, *, is_claimed=False, common=()):
    (firing,) = firing_in("[FIRING:1] OtherAlert (a)")
    return section_for(read(page), "page", firing, Linked(), common.__contains__, is_claimed=is_claimed) is not None


@pytest.mark.parametrize("title", ["Queue backlog", "The order queue is backed up", "OrderQueueStuck"])
@pytest.mark.parametrize(
    "body",
    [
        "## Symptoms\n- Orders wait.\n## Impact\nThe impact is late mail.\n## Steps\n1. Add a worker.",
        "## Overview\nOrders wait.\n## Diagnosis\n1. Count them.\n## Mitigation\n1. Add a worker.",
        "## Overview\nOrders wait.\n## Diagnosis\n```\nq count\n```\n## Mitigation\nAdd a worker.",
        "## What this means\nOrders wait.\n## What to do\n1. Add a worker.",
        "## What this means\nOrders wait.\n## What to do\n- Add a worker.",
        "## Check\n1. Count them.\n## Fix\n1. Add a worker.\n## Escalate\nPage the shop team.",
        "## Check\n1. Check the depth, and check it again.\n## Fix\n1. Add one.\n## Escalate\n1. Escalate to us.",
        "## Übersicht\nEs staut sich.\n## Diagnose\n1. Zähle.\n## Abhilfe\n1. Starte neu.",
        "1. Count them.\n2. Add a worker.",
        "- Count them.\n- Add a worker.\n## See also\n- [Mail](mail.md)\n- [Print](print.md)",
    ],
)
def test_a_page_about_one_problem_gives_steps_in_the_smallest_library(title, body):
    assert gets_steps(f"# {title}\n{body}")


@pytest.mark.parametrize("title", ["Postgres", "Postgres troubleshooting", "Looking after the orders database"])
@pytest.mark.parametrize(
    "body",
    [
        "## Replication lag\n1. Wait.\n## Disk is full\n1. Prune.",
        "## Overview\nIt holds orders.\n## Replication lag\n1. Wait.\n## Too many connections\n1. Kill some.",
        "## Replication lag\nWait.\n## Disk is full\nPrune.\n## Slow queries\nAdd an index.",
        "## Locks\n1. List the locks.\n## Connections\n1. Kill idle connections.",
        "## Overview\nIt holds orders.\n## Problems\n### Lag\n- Wait.\n### Load\n- Scale.",
    ],
)
def test_a_page_of_two_or_three_problems_gives_none(title, body):
    assert not gets_steps(f"# {title}\n{body}")


def test_problems_that_many_pages_share_are_no_template():
    page = "# The shop service\n## High latency\n1. Scale.\n## Many errors\n1. Roll back."
    assert not gets_steps(page, common=("High latency", "Many errors"))


def test_a_finds_line_settles_a_doubt_but_not_a_page_of_many_problems():
    doubtful = "# Orders are late\n## Customer impact\nMail.\n## First look\n1. Count.\n## Recovery\n1. Add one."
    assert not gets_steps(doubtful)
    assert gets_steps(doubtful, is_claimed=True)
    assert not gets_steps(PLAIN, is_claimed=True)
