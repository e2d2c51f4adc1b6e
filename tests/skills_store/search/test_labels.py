import pytest

from adapters.slack.text_in import message_text
from skills_store.search.labels import labels_in
from tests.support import alerts


def pairs(labels, form, between):
    return between.join(form.format(*each) for each in labels.items())


# How templates write one alert, with an annotation.
TEMPLATES = {
    "manual": lambda it, note: f"{pairs(it, '{}={}', ' ')} \n&gt; {note}\n",
    "commas": lambda it, note: f"{note}\nLabels: {pairs(it, '{}={}', ', ')}\n",
    "lines": lambda it, note: f"{pairs(it, '{}={}', chr(10))}\n{note}\n",
    "colons": lambda it, note: f"{pairs(it, '{}: {}', chr(10))}\n{note}\n",
    "code": lambda it, note: f"{pairs(it, '`{}={}`', ' ')}\n{note}\n",
    "selector": lambda it, note: "{" + pairs(it, '{}="{}"', ", ") + f"}}\n{note}\n",
    "map": lambda it, note: f"{note}\n  LABELS = map[{pairs(it, '{}:{}', ' ')}]\n",
    "details": lambda it, note: (
        f"*Alert:* Slow\n*Description:* {note}\n*Details:*\n{pairs(it, ' • *{}:* `{}`', chr(10))}\n"
    ),
    "folded": lambda it, note: f" *Alert:* {note} *Details:* {pairs(it, ' • *{}:* `{}`', ' ')} ",
    "grafana": lambda it, note: (
        f"\nValue: A=1\nLabels:\n{pairs(it, ' - {} = {}', chr(10))}\nAnnotations:\n - summary = {note}\nSource: x\n"
    ),
}
ONE = {"alertname": "PodDown", "namespace": "shop", "pod": "web-1"}
templates = pytest.mark.parametrize("template", TEMPLATES.values(), ids=TEMPLATES)


def read(template, *group, note="It is down.", count=None, title="PodDown", alert="PodDown"):
    text = "".join(template(each, note) for each in group)
    post = {"title": f"[FIRING:{count or len(group)}] {title}", "title_link": "http://am.example/#/?a=b", "text": text}
    found = labels_in(message_text({"attachments": [post]}), alert)
    return {name: value for name, value in found.items() if name in (*ONE, "node", "instance")}


@templates
def test_one_alert_gives_its_labels(template):
    assert read(template, ONE) == ONE


@templates
def test_a_group_gives_what_all_its_alerts_share(template):
    shared = {"alertname": "PodDown", "namespace": "shop"}

    assert read(template, ONE, ONE | {"pod": "web-2"}) == shared
    assert read(template, ONE, shared) == read(template, shared, ONE) == shared


@templates
def test_each_alert_of_a_mixed_group_has_its_own(template):
    other = {"alertname": "NodeDown", "node": "n1", "pod": "db-1"}

    assert read(template, ONE, other) == ONE
    assert read(template, ONE, other, alert="NodeDown") == other
    assert read(template, ONE, other, alert="") == {}


@templates
def test_of_a_list_that_is_cut_only_what_the_title_bears_out_counts(template):
    assert read(template, ONE, count=3, title="PodDown (shop)") == {"alertname": "PodDown", "namespace": "shop"}


@templates
@pytest.mark.parametrize("value", ["web-1; rm -rf /", "web-1 x", "$(id)"])
def test_no_part_of_a_value_passes_for_the_whole(template, value):
    assert read(template, ONE | {"pod": value}) == ONE | {"pod": value}


@templates
@pytest.mark.parametrize("value", ["`reboot`", "*web*"])
def test_a_values_own_marks_are_not_taken_for_the_templates(template, value):
    assert read(template, ONE | {"pod": value}).get("pod") != value[1:-1]


@templates
@pytest.mark.parametrize(
    "note",
    [
        "pod=db-1",
        "x\npod: db-1",
        "x\n - pod = db-1",
        "x\nTags: pod:db-1",
        "x\nalertname=PodDown pod=db-1",
        "x\nLabels:\n - alertname = PodDown\n - pod = db-1",
        "x\npod=db-1\nAnnotations:",
        "x\npod=db-1\n**Resolved**",
    ],
)
@pytest.mark.parametrize("title", ["PodDown", "PodDown (shop web-1)"])
def test_an_annotation_never_overrides_a_label(template, note, title):
    assert read(template, ONE, note=note, title=title).get("pod") in ("web-1", None)


@templates
def test_a_sentence_neither_adds_a_label_nor_takes_one(template):
    assert read(template, ONE, note="Try pod=db-1 on node=n1") == ONE


def test_a_sentence_counts_where_the_default_title_bears_it_out():
    assert labels_in("[FIRING:1] PodDown (shop web-1)\nalertname=PodDown Down in namespace=shop pod=db-1") == {
        "alertname": "PodDown",
        "namespace": "shop",
    }


def test_the_default_title_gives_only_an_instance():
    assert labels_in("[FIRING:1] DiskFull (10.0.0.7:9100 node shop warning)") == {"instance": "10.0.0.7:9100"}
    assert labels_in("[FIRING:1] DiskFull (web-1:9100 db-1:5432)") == labels_in("[FIRING:1] DiskFull (web-1)") == {}


def test_a_title_that_names_its_labels_gives_them():
    title = '[FIRING:2] PodDown for api (namespace="shop", node="n1; id")'

    assert labels_in(f'{title}\nLook at pod="web-1" too.') == {"namespace": "shop"}


def test_a_folded_list_in_an_annotation_adds_no_label_to_the_manuals_template():
    forged = "x • *node:* `n1` • *alertname:* `PodDown` • *node:* `n1`"

    assert read(lambda it, note: pairs(it, '{}="{}"', " ") + f"\nSummary: {note}\n", ONE, note=forged) == ONE


def test_grafanas_resolved_alerts_do_not_count():
    assert labels_in(message_text(alerts.grafana_group(["A"], ["B"])))["alertname"] == "A"


def test_datadog_gives_its_tags():
    post = alerts.datadog_by_host("Disk is full", "node: db-1")

    assert labels_in(message_text(post)) == {"host": "web-1", "env": "prod", "service": "shop"}
    assert labels_in("Triggered: Disk is full\nTags: host:a, host:b, env:prod") == {"env": "prod"}
