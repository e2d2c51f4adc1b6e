"""From a link in an alert to the skill whose source it is."""

import pytest

from skills_store.markdown.links import Pages
from skills_store.search.index.names import FieldBoost, QueryBoost
from skills_store.search.linked import addresses_in, linked

FILES = {
    "README.md": "handbook",
    "docs/redis/README.md": "redis",
    "docs/redis/redis.md": "docs-redis",
    "docs/redis/failover.md": "failover",
    "docs/redis/deploy.md": "deploy",
    "docs/web/deploy.md": "web-deploy",
    "docs/web/index.mdx": "web",
    "docs/web/gone.md": None,
    "docs/redis/gone.md": "gone",
    "docs/queue.md": "queue",
    "docs/queue/README.md": "docs-queue",
    "docs/Откат релиза.rst": "rollback",
    "source/manual/disk-full.html.md": "disk-full-html",
    "source/rotate-keys.html.md.erb": "rotate-keys",
}
PAGES = Pages(((f"git:/ops/{path}", name) for path, name in FILES.items()), {"old-name": "web"})
SITE = "https://docs.example.com"


def leads_to(text, scopes=(PAGES,), hidden=()):
    shown = {*FILES.values(), "other"} - {*hidden}
    return list(linked(addresses_in(text), scopes, lambda _, name: name in shown).claims)


@pytest.mark.parametrize(
    ("link", "skill"),
    [
        ("https://github.com/a/b/blob/main/docs/redis/README.md", "redis"),
        ("https://gitlab.com/a/b/-/blob/master/docs/redis/redis.md?ref_type=heads#a", "docs-redis"),
        ("https://github.com/a/b/tree/main/docs/redis", "redis"),
        ("https://github.com/a/b/blob/main/README.md#a", "handbook"),
        ("https://dev.azure.com/a/_git/b?path=/docs/web/deploy.md", "web-deploy"),
        (f"{SITE}/redis/", "redis"),
        (f"{SITE}/redis/index.html", "redis"),
        (f"{SITE}/team/v2/redis/redis/", "docs-redis"),
        (f"{SITE}/web/deploy.html.", "web-deploy"),
        (f"{SITE}/#/web/deploy?id=a", "web-deploy"),
        (f"{SITE}/web", "web"),
        (f"{SITE}/queue.html", "queue"),
        (f"{SITE}/queue/README.md", "docs-queue"),
        (f"{SITE}/manual/disk-full.html", "disk-full-html"),
        (f"{SITE}/handbook/rotate-keys.html", "rotate-keys"),
        (f"{SITE}/Откат%20релиза.html", "rollback"),
        (f"{SITE}/old-name", "web"),
        ("docs/redis/redis.md#a", "docs-redis"),
        ("../web/deploy/", "web-deploy"),
        ("/manual/disk-full.html", "disk-full-html"),
        (f"{SITE}/deploy", None),
        (f"{SITE}/web/failover", None),
        (f"{SITE}/web/gone", None),
        ("https://github.com/a/b/blob/main/docs/mysql/failover.md", None),
    ],
)
def test_a_runbooks_link_leads_to_its_own_file_or_to_none(link, skill):
    assert leads_to(f"Runbook: {link}") == ([skill] if skill else [])


@pytest.mark.parametrize(
    ("text", "skills"),
    [
        (f"More ({SITE}/web/deploy/)", ["web-deploy"]),
        (f"{SITE}/rotate-keys.html", ["rotate-keys"]),
        ("see docs/redis/failover.md", ["failover"]),
        ("https://grafana.example.com/d/1/failover", []),
        ("https://grafana.example.com/d/1/rotate-keys", []),
        ("https://grafana.example.com/d/redis/failover?orgId=1", []),
        ("https://status.example.com/queue.html", []),
        ("https://shop.example.com/", []),
        ("GET /web/deploy failed", []),
    ],
)
def test_any_other_link_needs_more_than_a_last_word(text, skills):
    assert leads_to(text) == skills


def test_the_front_page_is_a_weaker_claim_than_an_alerts_name():
    claims = linked(addresses_in("Runbook: https://runbooks.example.com/"), [PAGES], lambda *_: True).claims
    assert claims["handbook"] < QueryBoost.ALERT * FieldBoost.DECLARED


def test_the_longest_match_in_any_scope_wins_and_a_hidden_skill_has_no_stand_in():
    scopes = (Pages([("/home/a/notes/deploy.md", "other")]), PAGES)

    assert leads_to(f"Runbook: {SITE}/web/deploy", scopes) == ["web-deploy"]
    assert leads_to(f"Runbook: {SITE}/web/deploy", scopes, hidden=["web-deploy"]) == []
