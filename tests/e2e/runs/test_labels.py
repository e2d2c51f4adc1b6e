"""An alert's labels fill the steps of a run that starts from its card."""

import pytest

from tests.e2e.alerts.conftest import fire, settings
from tests.support import alerts
from tests.support.runs import fill_in, press, run_cards

STEPS = """1. Look at <pod>:
   ```
   kubectl -n $NAMESPACE logs <pod> --token $TOKEN
   ```
2. Drain {{ $labels.node }}."""


def grafana(*group, summary="It is down."):
    rows = ["".join(f" - {name} = {value}\n" for name, value in each.items()) for each in group]
    text = "".join(f"\nLabels:\n - alertname = PodDown\n{row}Annotations:\n - {summary}\n" for row in rows)
    return {"attachments": [{"title": f"[FIRING:{len(group)}] PodDown", "text": f"**Firing**\n{text}"}]}


@pytest.fixture
def run_under(bot, slack):
    async def start(post):
        bot.put("pod-down", STEPS, "Bring a pod back.")
        await bot.start(settings())
        await press(bot, await slack.answer(await fire(bot, post)), "Run")
        (card,) = run_cards(slack)
        return card

    return start


async def test_labels_fill_each_step_but_never_a_secret(bot, run_under):
    labels = {"namespace": "shop", "node": "db_1", "pod": "web-1", "token": "abc"}

    card = await run_under(grafana(labels, summary="pod = db-9"))

    assert "Look at web-1:" in card.text
    assert "kubectl -n shop logs web-1 --token $TOKEN" in card.text
    assert "Fill in" not in card.buttons
    await press(bot, card, "Done")
    assert "Look at web-1" in card.text
    assert "Drain db_1." in card.text


async def test_where_grouped_alerts_differ_the_value_is_asked_for(bot, run_under):
    card = await run_under(grafana({"namespace": "shop", "pod": "web-1"}, {"namespace": "shop", "pod": "web-2"}))

    assert "kubectl -n shop logs <pod>" in card.text
    await fill_in(bot, card, "Fill in", {"<pod>": "web-2"})
    assert "kubectl -n shop logs web-2" in card.text


@pytest.mark.parametrize("pod", ["web-1; reboot", "--all", "../web-1"])
async def test_an_unsafe_label_is_left_out(run_under, pod):
    card = await run_under(grafana({"namespace": "shop", "pod": pod}))

    assert "kubectl -n shop logs <pod> --token" in card.text


async def test_datadogs_tags_fill_a_step(run_under):
    card = await run_under(alerts.datadog("PodDown on kube_namespace:shop,pod_name:web-1"))

    assert "kubectl -n shop logs web-1" in card.text
