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
