import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skills_store.disk.folder import SkillFolder
from skills_store.search.index import Index, hits_and_names, match, search

TEAM = {
    "deploy-rollback": ("Roll back a bad production deploy", "Run `helm rollback web`, then tell the team."),
    "db-failover": ("Fail over the primary Postgres database", "Promote the replica with patronictl."),
    "disk-space": ("What to do when a disk is full", "Delete old logs. If you need help, page infra."),
    "refunds": ("How to refund a customer", "Use the Stripe dashboard."),
}
ALERTS = {
    "kubepodcrashlooping": ("The app dies and is restarted", "# KubePodCrashLooping"),
    "prom-target-gone": ("A scrape fails", "# TargetDown"),
    "queue-stuck": ("Drain the workers", "Applies to alertname: CeleryBacklogGrowing"),
    "cert-renewal": ("Renew it", "runbook_url: https://wiki.example.com/pages/4711"),
    "watchdog": ("Always on", "Nothing to do."),
    "high-error-rate": ("Look at the last change", "Compare versions."),
    "kube-state-metrics": ("Pod crash looping, firing, target down, warning in prod", "See KubePodCrashLooping."),
}


def write(root, skills):
    for name, (description, body) in skills.items():
        (root / name).mkdir(parents=True, exist_ok=True)
        text = f"---\nname: {name}\ndescription: {json.dumps(description, ensure_ascii=False)}\n---\n{body}\n"
        (root / name / "SKILL.md").write_text(text, encoding="utf-8")
    return SkillFolder(root).sweep().skills


def index_of(root, skills):
    index = Index()
    index.sync(write(root, skills))
    return index


def names(index, text, limit=10, keep=None):
    return [hit.name for hit in search([index], text, limit=limit, keep=keep)]


def answers(index, text):
    found = match([index], text)
    return [*filter(None, [found.given]), *found.close]


def filler(count):
    return {f"svc-{n}": (f"Restart service number{n}", f"Check the status of unit{n}.") for n in range(count)}


@pytest.fixture(scope="module", params=[1, 4, 2000])
def library(request, tmp_path_factory):
    skills = dict(list((TEAM | filler(1996)).items())[: request.param])
    return index_of(tmp_path_factory.mktemp("library"), skills)


@pytest.fixture(scope="module")
def alerts(tmp_path_factory):
    return index_of(tmp_path_factory.mktemp("alerts"), ALERTS | TEAM)


@pytest.mark.parametrize(
    "text", ["how do I roll back?", "the deploy broke prod, undo it", "rolling back deploys", "helm"]
)
def test_lookup_offers_the_skill_that_a_question_is_about(library, text):
    assert answers(library, text) == ["deploy-rollback"]


@pytest.mark.parametrize(
    "text", ["what's for lunch?", "good morning team", "can you help me?", "is the coffee bad", "", "?"]
)
def test_lookup_admits_that_nothing_matches(library, text):
    assert match([library], text).given is None


LABELS = "(kube-state-metrics prod warning)\nPod crash looping, target down"


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (f"[FIRING:2] KubePodCrashLooping {LABELS}", "kubepodcrashlooping"),
        (f"[FIRING:1] TargetDown {LABELS}", "prom-target-gone"),
        (f"[RESOLVED] Watchdog {LABELS}", "watchdog"),
        (f"[FIRING:1] HighErrorRate {LABELS}", "high-error-rate"),
        (f"why?\nLabels:\n - alertname = CeleryBacklogGrowing\n - job = {LABELS}", "queue-stuck"),
        ('{"labels": {"job": "kube-state-metrics", "alertname": "TargetDown"}}', "prom-target-gone"),
        (f"Triggered #4711: High error rate on web-3 | Service: {LABELS}", "high-error-rate"),
        (f"[#88] Watchdog {LABELS}", "watchdog"),
        (f"{LABELS}\nrunbook_url: https://docs.example.com/kubernetes/kubepodcrashlooping/", "kubepodcrashlooping"),
        (f"{LABELS} <https://git.example.com/blob/main/TargetDown.md?plain=1|Runbook>", "prom-target-gone"),
        (f"{LABELS} https://example.com/runbook.md#alert-name-targetdown", "prom-target-gone"),
        (f"{LABELS}\nrunbook_url = http://wiki.example.com/pages/4711/", "cert-renewal"),
        ("the disk is full after a bad production deploy, follow db-failover.", "db-failover"),
        ("the disk is full, is that in the refunds skill?", "refunds"),
        ("请看db-failover的步骤", "db-failover"),
        ("Refunds", "refunds"),
    ],
)
def test_an_exact_name_alert_or_runbook_link_comes_first(alerts, text, name):
    first = search([alerts], text, limit=3)[0]
    assert first.name == name
    assert first.exact
    assert match([alerts], text).given == name


@pytest.mark.parametrize("label", ["runbook_url:", "see"])
@pytest.mark.parametrize(
    ("folder", "name"),
    [("pay", "high-error-rate"), ("web", "web-high-error-rate"), ("eu/web", "eu-web-high-error-rate")],
)
def test_a_link_tells_apart_runbooks_whose_files_have_one_name(tmp_path, label, folder, name):
    names = ("high-error-rate", "web-high-error-rate", "eu-web-high-error-rate")
    index = index_of(tmp_path, dict.fromkeys(names, ("Errors", "Roll back.")))
    text = f"Many errors\n{label} https://git.example.com/ops/blob/main/{folder}/HighErrorRate.md"
    assert search([index], text, limit=1)[0].name == name


def test_a_runbook_leads_for_its_alert_however_many_others_mention_it(tmp_path):
    others = {f"other-{n}": ("A target is down", "# Overview\nSee TargetDown.") for n in range(6)}
    index = index_of(tmp_path, others | {"scrape": ("A scrape fails", "# TargetDown")})
    assert [hit.name for hit in search([index], "[FIRING:1] TargetDown", limit=9) if hit.exact] == ["scrape"]
    assert not any(hit.exact for hit in search([index], "overview", limit=9))


def test_an_ordinary_word_that_is_also_a_name_is_not_exact(alerts):
    first, *others = search([alerts], "the disk is full on the refunds host", limit=5)
    assert first.name == "disk-space"
    assert not any(hit.exact for hit in others)


@pytest.mark.parametrize(
    ("description", "text"),
    [
        ("Rotating expired certificates", "rotate the certificate"),
        ("Handles NodeClockSkewDetected", "clock skew"),
        ("When the queue is stuck", "QueueStuckAgain"),
        ("GitHub outages", "github"),
        ("Datenbank nach einem Ausfall wiederherstellen", "wie stelle ich die Datenbanken wieder her"),
        ("Reiniciar el servidor", "reinicia los servidores"),
        ("Redémarrer le serveur", "comment redemarrer"),
        ("Перезапуск базы данных", "как перезапустить базу"),
        ("数据库故障切换步骤", "数据库挂了怎么切换"),
        ("証明書を更新する手順", "証明書の期限が切れました"),
        ("데이터베이스 복구 절차", "데이터베이스를 어떻게 복구하나요"),
        ("ขั้นตอนการสำรองข้อมูล", "สำรองข้อมูลอย่างไร"),
        ("सर्वर दोबारा चालू करें", "सर्वर बंद"),
    ],
)
def test_a_skill_is_found_in_other_forms_and_languages(tmp_path, description, text):
    index = index_of(tmp_path, {"wanted": (description, "1."), "refunds": TEAM["refunds"]})
    assert answers(index, text) == ["wanted"]


def test_a_question_is_found_before_or_after_a_long_paste(alerts):
    log = "".join(f"2031-01-02T03:04:{n % 60:02} INFO request id=a{n}f handled in {n}ms\n" for n in range(5000))
    assert names(alerts, f"should we fail over postgres?\n{log}")[0] == "db-failover"
    assert names(alerts, f"{log}should we fail over postgres?")[0] == "db-failover"


def test_hits_name_their_index_and_can_be_filtered(tmp_path):
    indexes = [index_of(tmp_path / "own", TEAM), index_of(tmp_path / "shared", {"refunds": TEAM["refunds"]})]
    assert {hit.position for hit in search(indexes, "refund", limit=5)} == {0, 1}
    kept = search(indexes, "refunds", limit=5, keep=lambda position, _: position == 1)
    assert [(hit.name, hit.position) for hit in kept] == [("refunds", 1)]


def test_a_narrow_loadout_and_a_late_page_reach_every_match(tmp_path):
    index = index_of(tmp_path, filler(700))
    text = "restart service, check status"
    assert names(index, text, keep=lambda _, name: name == "svc-0") == ["svc-0"]
    assert len(names(index, text, limit=1000)) == 700


def test_after_edits_the_index_is_as_if_built_anew(tmp_path):
    index = index_of(tmp_path, TEAM)
    (tmp_path / "refunds" / "SKILL.md").unlink()
    skills = write(tmp_path, {"disk-space": ("Grow a volume", "Use lvextend."), "vpn": ("Join the VPN", "wireguard")})
    index.sync(skills)
    fresh = Index()
    fresh.sync(skills)
    text = "refund old logs with lvextend over wireguard vpn to postgres"
    assert set(names(index, text)) == {"disk-space", "vpn", "db-failover"}
    assert search([index], text, limit=9) == search([fresh], text, limit=9)


def test_an_unchanged_skill_is_not_read_again(tmp_path):
    skills = write(tmp_path, TEAM)
    index = Index()
    index.sync({"db-failover": skills["db-failover"]})
    skills["db-failover"].path.unlink()
    index.sync(skills)
    assert names(index, "patronictl") == ["db-failover"]


def test_a_file_that_vanished_since_the_sweep_is_still_found_by_its_description(tmp_path):
    skills = write(tmp_path, TEAM)
    skills["db-failover"].path.unlink()
    index = Index()
    index.sync(skills)
    assert names(index, "postgres") == ["db-failover"]


def test_a_search_during_a_sync_sees_one_whole_state(tmp_path):
    states = [write(tmp_path / side, {f"{side}-{n}": ("Restart it", "1.") for n in range(40)}) for side in "ab"]
    index = Index()
    index.sync(states[0])
    with ThreadPoolExecutor(1) as pool:
        syncs = [pool.submit(index.sync, states[turn % 2]) for turn in range(30)]
        while True:
            assert set(names(index, "restart", limit=99)) in [set(state) for state in states]
            if syncs[-1].done():
                break
    assert not any(sync.exception() for sync in syncs)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(["https://", "#", "\ud800", "\n", "`", "ͅ", "_"]) | st.text(max_size=5)).map("".join))
def test_a_name_is_found_whatever_follows_it(alerts, noise):
    assert names(alerts, f"db-failover\n{noise}")[0] == "db-failover"


@pytest.mark.parametrize("keep", [None, lambda _, name: not name.endswith("7")])
def test_the_names_after_the_hits_go_on_in_the_order_of_a_longer_search(tmp_path, keep):
    index = index_of(tmp_path, {f"page-{n}": ("A page", "quota " * (n + 1) + "other " * (40 - n)) for n in range(40)})
    hits, next_best = hits_and_names([index], "quota", 5, 20, keep, None)
    assert (len(hits), len(next_best)) == (5, 20)
    assert [*(hit.name for hit in hits), *next_best] == names(index, "quota", 25, keep)
