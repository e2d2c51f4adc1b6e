"""Cards from a handbook whose pages hold many problems."""

import json

import pytest

from adapters.sandbox import APPROVER, MEMBER, SUPPORT, TEAM
from tests.e2e.alerts.conftest import fire, settings
from tests.support.alerts import alertmanager, cloudwatch, datadog, grafana, grafana_group
from tests.support.bot import SCOPE
from tests.support.model import says
from tests.support.review import token

SITE = "https://docs.example.com"
CLUSTER = """\
# Cluster

> **Warning:** tell the owners before you drain a node.

## NodeDiskFilling

1. Prune the images.

## IngressPodsMissing

<!-- Retired, this lost data:
1. Run walctl wipe.
-->
1. Restart the controller.

## Memory-High

1. Raise the limit.
"""
FILES = {
    "kube/cluster.md": CLUSTER,
    "redis/README.md": "# The service\n\n1. Open the overview.\n",
    "redis/redis.md": "# Cache trouble\n\n1. Promote the replica.\n",
    "manual/late-orders.html.md": "# Late orders\n\n1. Call the warehouse.\n",
}
STEPS = ("Prune the images", "Restart the controller", "Raise the limit", "walctl")


async def imported(bot, scope=SCOPE):
    for path, text in FILES.items():
        (file := bot.folder / "docs" / path).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
    await bot.cli("skills", "import", bot.folder / "docs", "--scope", scope)


@pytest.fixture
async def handbook(bot):
    await imported(bot)
    return bot


async def card_for(bot, post):
    return "\n".join(each.text for each in bot.slack.answers(await fire(bot, post)))


def steps_in(text):
    return [step for step in STEPS if step in text]


async def test_each_alert_of_a_page_gets_its_own_section_and_its_own_quiet_time(handbook):
    await handbook.start(settings())

    by_name = await card_for(handbook, alertmanager("IngressPodsMissing"))
    by_link = await card_for(handbook, grafana("Saturated", link=f"{SITE}/kube/cluster.html#memory-high"))
    same_name = await card_for(handbook, grafana("Saturated", link=f"{SITE}/kube/cluster.html#nodediskfilling"))

    assert [steps_in(each) for each in (by_name, by_link, same_name)] == [[STEPS[1]], [STEPS[2]], [STEPS[0]]]
    assert "tell the owners" in by_name
    assert "Read: cluster › IngressPodsMissing (revision 1" in by_name
    assert not await card_for(handbook, alertmanager("IngressPodsMissing"))
    assert not await card_for(handbook, grafana("Saturated", link=f"{SITE}/kube/cluster.html#memory-high"))


async def test_a_deleted_alert_does_not_quieten_its_page(slack, handbook):
    await handbook.start(settings())
    await slack.delete(await fire(handbook, alertmanager("IngressPodsMissing")))
    await handbook.idle()

    assert steps_in(await card_for(handbook, alertmanager("NodeDiskFilling"))) == [STEPS[0]]


async def test_a_page_with_no_section_for_the_alert_gives_its_outline_and_no_steps(handbook):
    await handbook.start(settings())

    for end in ("", "#renamed-since"):
        card = await card_for(handbook, grafana("CertExpired", link=f"{SITE}/kube/cluster/{end}"))
        assert "NodeDiskFilling" in card
        assert "Memory-High" in card
        assert not steps_in(card)


async def test_show_and_investigate_go_to_the_section_of_each_alert(slack, handbook):
    await handbook.start(settings())
    alert = await fire(handbook, grafana_group(["MemoryHigh", "IngressPodsMissing"]))
    (card,) = slack.answers(alert)
    handbook.model.script(says("It is fine."))

    await slack.click(card, "Show", user=MEMBER)
    shown = (await slack.wait_for(lambda: slack.modal(MEMBER))).text
    await slack.click(card, "Investigate", user=MEMBER)
    await slack.answer(alert, "It is fine.")

    assert steps_in(card.text) == [STEPS[1], STEPS[2]]
    assert STEPS[2] in shown
    assert STEPS[0] not in shown.partition(STEPS[2])[0]
    assert steps_in(handbook.model.requests[0].last_user) == [STEPS[2]]
    assert "section of cluster is #memory-high" in handbook.model.requests[0].last_user
    assert "section of cluster is #ingresspodsmissing" in handbook.model.requests[0].last_user


async def test_a_link_goes_by_its_source_before_any_name_but_after_a_finds_line(handbook):
    handbook.put("queue-stuck", "1. Drain it.")
    handbook.put("chosen", "1. Ask the team.", "Ours.\nmetadata:\n  finds: OurOwnAlert")
    await handbook.start(settings(quiet_s=0))
    await handbook.slack.slash("rename late-orders orders", user=APPROVER)
    await handbook.slack.wait_for(lambda: handbook.read("orders"))

    for name, path, step in (
        ("QueueStuck", "blob/main/docs/redis/README.md", "Open the overview"),
        ("QueueStuck", "blob/main/docs/redis/redis.md", "Promote the replica"),
        ("QueueStuck", "manual/late-orders.html", "Call the warehouse"),
        ("QueueStuck", "kube/redis.html", "Drain it"),
        ("OurOwnAlert", "redis/", "Ask the team"),
    ):
        assert step in await card_for(handbook, grafana(name, link=f"{SITE}/{path}"))


async def test_a_link_reaches_another_channels_skills_within_the_loadout(bot):
    await imported(bot, f"channel/{TEAM}/{SUPPORT}")
    await bot.start(settings(also_read=[SUPPORT], skills=["cluster", "redis"]))

    links = [f"{SITE}/{path}" for path in ("kube/cluster#memory-high", "redis/redis.md", "redis/README.md")]
    cluster, *redis = [await card_for(bot, grafana(f"Alert{at}Fires", link=it)) for at, it in enumerate(links)]

    assert steps_in(cluster) == [STEPS[2]]
    assert ["Read: redis " in each for each in redis if each] == [True]


async def test_grafanas_own_alert_borrows_no_runbook_and_quietens_none(handbook):
    await handbook.start(settings())
    link = f"{SITE}/kube/cluster.md#memory-high"

    assert not await card_for(handbook, grafana("DatasourceError", link=link))
    assert not await card_for(handbook, grafana("DatasourceNoData", link=link))
    assert steps_in(await card_for(handbook, grafana("MemoryHigh", link=link))) == [STEPS[2]]


async def test_a_name_is_found_after_a_cluster_or_before_tags_and_each_host_is_the_same_alert(handbook):
    handbook.put("cpu", "1. Run top.", "Busy.\nmetadata:\n  finds: CPU usage is high")
    await handbook.start(settings())

    assert "Run top" in await card_for(handbook, datadog("CPU usage is high on host:web-1"))
    assert not await card_for(handbook, datadog("CPU usage is high on host:web-2"))
    assert "Call the warehouse" in await card_for(handbook, cloudwatch("late-orders"))
    assert STEPS[0] in await card_for(handbook, alertmanager("prod-eu-1: NodeDiskFilling"))
    await fire(handbook, alertmanager("prod-eu-1: QueueBacklogGrowing"))
    assert [it["name"] for it in await handbook.records("usage") if it["kind"] == "gap"] == ["QueueBacklogGrowing"]


async def test_an_outline_and_a_link_within_the_page_each_lead_to_a_section(slack, handbook):
    handbook.put("pair", "## DiskFilling\n\n1. Do [the usual](#clean-up).\n\n## Clean up\n\n1. Delete the logs.")
    await handbook.start(settings())

    for post, label, step in (
        (grafana("CertExpired", link=f"{SITE}/kube/cluster/"), "Memory-High", STEPS[2]),
        (alertmanager("DiskFilling"), "Go to Clean up", "Delete the logs"),
    ):
        (card,) = slack.answers(await fire(handbook, post))
        await slack.click(card, label, user=MEMBER)
        await slack.wait_for(lambda step=step: (shown := slack.modal(MEMBER)) and step in shown.text)
        assert "](#" not in json.dumps(card.blocks)


async def test_a_finds_line_gets_the_steps_of_a_page_that_a_link_alone_leaves_in_doubt(bot):
    body = "# Orders are late\n## Customer impact\nMail.\n## First look\n1. Count them.\n## Recovery\n1. Add one."
    bot.put("orders-are-late", body, "Late.\nmetadata:\n  finds: QueueStuck")
    await bot.start(settings())

    assert "Count them" in await card_for(bot, alertmanager("QueueStuck"))
    assert "Show opens them" in await card_for(bot, grafana("CpuBusy", link=f"{SITE}/runbooks/orders-are-late"))


async def test_no_credential_of_a_title_or_a_heading_reaches_a_card(slack, bot):
    body = f"## DiskFilling\n\n1. See [it](#use-{token()}).\n\n## PodsMissing\n\n1. Go.\n\n## Use {token()}\n\n1. Do."
    bot.put("leaky", body, f"Go.\ntitle: Sign in with {token()}")
    await bot.start(settings())

    for post in (grafana("CpuBusy", link=f"{SITE}/runbooks/leaky"), alertmanager("DiskFilling")):
        (card,) = slack.answers(await fire(bot, post))
        assert token()[-20:].lower() not in json.dumps(card.blocks).lower()


async def test_a_warning_under_a_heading_above_the_section_is_on_its_card(bot):
    bot.put(
        "hosts", "## Repairs\n\n> Take the lock first.\n\n### DiskFilling\n\n1. Prune.\n\n### PodsMissing\n\n1. Go."
    )
    await bot.start(settings())

    assert "Prune" in (await card_for(bot, alertmanager("DiskFilling"))).partition("Take the lock first.")[2]
