import pytest

from skills_store.markdown.links import Pages, links_in

FILES = {
    "db/failover.md": "failover",
    "db/Deploy.md": "deploy",
    "db/gone.md": None,
    "web/deploy.md": "web-deploy",
    "web/gone.md": "gone",
    "web/cache/_index.md": "cache",
    "skills/drain/SKILL.md": "drain",
    "notes/Rotate keys 0123456789abcdef0123456789abcdef.md": "rotate-keys",
    "notes/Откат релиза.md": "skill-1a2b3c",
    "notes/Node.js.md": "node-js",
    "notes/Что делать?.md": "skill-4d5e6f",
    "wiki/Renew-TLS_65538.html": "renew-tls",
    "web/queue.md": "queue-page",
    "web/queue/README.md": "queue",
    "manual/restart.html.md.erb": "restart",
    "manual/backup.rst": "backup",
}
PAGES = Pages((f"/repo/{path}", name) for path, name in FILES.items())
SKILLS = {*FILES.values(), "made-in-slack"}


@pytest.mark.parametrize(
    ("text", "skill"),
    [
        ("[a](Deploy.md)", "deploy"),
        ('[a](../web/deploy.md#step-2 "Title")', "web-deploy"),
        ("[a](../web/deploy.md/#step-2)", "web-deploy"),
        ("[a](../../web/deploy/)", "web-deploy"),
        ("[a](/web/deploy/#a)", "web-deploy"),
        ("[a](../web/cache/)", "cache"),
        ("[a](../web/queue.md)", "queue-page"),
        ("[a](../web/queue/)", "queue"),
        ("[a](../manual/restart.html#a)", "restart"),
        ("[a](/manual/restart.html.md.erb)", "restart"),
        ("[a](../manual/backup.rst)", "backup"),
        ("[a](../manual/backup.html)", "backup"),
        ("[a](../skills/drain/SKILL.md)", "drain"),
        ("[`a`][b]\n\n[b]: ../web/deploy.md", "web-deploy"),
        ("[a](../notes/Rotate%20keys%200123456789abcdef0123456789abcdef.md)", "rotate-keys"),
        ("[a](<../notes/Откат релиза.md>)", "skill-1a2b3c"),
        ("[a](../wiki/Renew-TLS_65538.html)", "renew-tls"),
        ("[a](../before/Renew-TLS_65538.html)", "renew-tls"),
        ("[\\[P1\\] a\nlabel](Deploy.md)", "deploy"),
        ("[[Node.js]]", "node-js"),
        ("[[Что делать?]]", "skill-4d5e6f"),
        ("[a](../redis/deploy.md)", None),
        ("[a](reference/made-in-slack.md)", None),
        ('[a]({{< ref "./Deploy.md" >}})', "deploy"),
        ('[a]({{< relref "/web/deploy#a" >}})', "web-deploy"),
        ('See {{% ref "cache" %}}', "cache"),
        ("[[deploy]]", "deploy"),
        ("[[web/Deploy#Steps|the site]]", "web-deploy"),
        ("![[Откат релиза]]", "skill-1a2b3c"),
        ("[[Made in Slack]]", "made-in-slack"),
        ("[a](made-in-slack.md)", "made-in-slack"),
        ("[a](gone.md)", None),
        ("[a](cache.md)", None),
        ("[a](../web/failover.md)", None),
        ("[[Nothing]]", None),
        ("[a](../..)", None),
    ],
)
def test_a_link_leads_to_its_own_skill_or_to_none(text, skill):
    [link] = links_in(text)
    assert PAGES.resolve(link, "failover", SKILLS) == skill


def test_a_name_that_two_files_have_leads_to_neither_from_afar():
    assert PAGES.resolve_all("[[gone]] [[cache]]", "drain", SKILLS) == {"cache": "cache"}


def test_code_pictures_and_the_web_hold_no_links():
    text = (
        "`[a](b.md)` ![a](b.png) ![[b.png]] [a](https://b.example/c.md) [a](#b) [a](mailto:b@c.example)\n"
        "if [[ -f b ]]; grep [[:alpha:]]\n[Note]: important\n[a]({{< param Repo >}}/b)\n```\n[[b]]\n```"
    )
    assert links_in(text) == []
