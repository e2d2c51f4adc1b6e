"""A real Alertmanager, posting to one of the sandbox's incoming webhooks."""

import asyncio
import re
import shutil
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import aiohttp
import pytest
import yaml

from adapters.sandbox import ONCALL
from tests.e2e.alerts.conftest import settings
from tests.support.alerts import BOT
from tests.support.ports import free_port
from tests.support.runs import press, run_cards

pytestmark = pytest.mark.slow

PROGRAM = shutil.which("prometheus-alertmanager") or shutil.which("alertmanager")
MANUAL = (Path(__file__).parents[3] / "docs/alerts.md").read_text()
TEXT = yaml.safe_load(re.search(r"slack_configs:.*?(?=```)", MANUAL, re.DOTALL)[0])["slack_configs"][0]["text"]


@pytest.fixture
def database_url():
    """Nothing here depends on the database, so SQLite is enough."""


@pytest.fixture
async def send(slack, tmp_path):
    """Alerts of the team `shop` are grouped together, with a template. The others get the defaults."""
    if PROGRAM is None:
        pytest.skip("needs prometheus-alertmanager on PATH")
    hook = {"api_url": slack.webhook_url(ONCALL, BOT), "send_resolved": True}
    route = {"receiver": "plain", "group_by": ["alertname"], "group_wait": "1s", "group_interval": "1s"}
    route |= {
        "repeat_interval": "1s",
        "routes": [{"receiver": "shop", "matchers": ["team=shop"], "group_by": ["team"]}],
    }
    receivers = [{"name": "plain", "slack_configs": [hook]}, {"name": "shop", "slack_configs": [hook | {"text": TEXT}]}]
    (config := tmp_path / "alertmanager.yml").write_text(yaml.safe_dump({"route": route, "receivers": receivers}))
    address = f"127.0.0.1:{free_port()}"
    flags = [f"--config.file={config}", f"--storage.path={tmp_path}", f"--web.listen-address={address}"]
    process = await asyncio.create_subprocess_exec(PROGRAM, *flags, "--cluster.listen-address=", env={})

    async def post(*alerts):
        async with asyncio.timeout(30), aiohttp.ClientSession(raise_for_status=True) as session:
            while True:
                with suppress(aiohttp.ClientConnectionError):
                    return await session.post(f"http://{address}/api/v2/alerts", json=alerts)
                await asyncio.sleep(0.1)

    yield post
    process.terminate()
    await process.wait()


def posts(slack, state):
    return [each for each in slack.messages() if state in each.text]


async def test_firing_repeated_and_resolved_make_one_card(slack, stocked, send):
    await stocked.start(settings())
    alert = {"labels": {"alertname": "DiskFull", "instance": "web-3", "severity": "warning"}}

    await send(alert)
    await slack.wait_for(lambda: len(posts(slack, "[FIRING:1] DiskFull")) >= 2)
    await send(alert | {"endsAt": datetime.now(UTC).isoformat()})
    await slack.wait_for(lambda: posts(slack, "[RESOLVED] DiskFull"))
    await stocked.idle()

    (card,) = slack.posts
    assert slack.answers(slack.messages()[0]) == [card]
    assert "Read: disk-full " in card.text


async def test_the_manuals_template_names_each_alert_of_a_group_and_its_link(slack, stocked, send):
    await stocked.start(settings())
    link = {"summary": "Jobs wait.", "runbook_url": "https://wiki.example.com/queue-stuck"}

    await send(
        {"labels": {"alertname": "DiskFull", "team": "shop"}},
        {"labels": {"alertname": "WorkerIdle", "team": "shop"}, "annotations": link},
    )
    group, *_ = await slack.wait_for(lambda: posts(slack, "[FIRING:2] shop"))

    assert "Read: disk-full (revision 1, written just now), queue-stuck (" in (await slack.answer(group)).text


async def test_a_groups_labels_fill_a_runs_step_where_they_agree_and_are_safe(slack, bot, send):
    bot.put("pod-down", "1. Run `look $NAMESPACE <pod> <zone> <node> {{ $labels.job }}`.", "Bring a pod back.")
    await bot.start(settings())
    shared = {"alertname": "PodDown", "team": "shop", "namespace": "till", "job": "api", "zone": 'a" node="n1'}
    forged = {"summary": 'job=db\nnode="n1" namespace="kube-system"'}

    await send(*({"labels": shared | {"pod": pod}, "annotations": forged} for pod in ("web-1", "web-2")))
    group, *_ = await slack.wait_for(lambda: posts(slack, "[FIRING:2] shop"))
    await press(bot, await slack.answer(group), "Run")

    assert "look till <pod> <zone> <node> api" in run_cards(slack)[0].text


async def test_the_default_template_fills_the_instance(slack, bot, send):
    bot.put("disk-full", "1. Run `look {{ $labels.instance }} <job>`.", "Free space on a host.")
    await bot.start(settings())

    await send({"labels": {"alertname": "DiskFull", "instance": "web-3:9100", "job": "node"}})
    alert, *_ = await slack.wait_for(lambda: posts(slack, "[FIRING:1] DiskFull"))
    await press(bot, await slack.answer(alert), "Run")

    assert "look web-3:9100 <job>" in run_cards(slack)[0].text
