"""Reading an alerting tool's post, and finding its runbooks."""

import pytest

from skills_store.disk.folder import SkillFolder
from skills_store.search.alerts import firing_in, is_firing, pasted_alert, pasted_in
from skills_store.search.index import Index, match
from skills_store.search.index.exact import runbooks_of
from tests.skills_store.search.test_index import write
from tests.support.bot import skill_text

URL = "(https://example.com/i/1)"


@pytest.mark.parametrize(
    ("text", "names"),
    [
        (f"[FIRING:2] QueueStuck (shop warning) {URL}", ["QueueStuck"]),
        ("[FIRING:1] TargetDown shop (warning)", ["TargetDown"]),
        ("[FIRING:1] shop (QueueStuck warning)", ["QueueStuck"]),
        ("[FIRING:1]  (QueueStuck shop)", ["QueueStuck"]),
        ("[FIRING:1] Watchdog (none)", ["Watchdog"]),
        ("[FIRING:1]  (Watchdog none)", ["Watchdog"]),
        ("@here\n:fire: [FIRING:1] QueueStuck\nCrashLoopBackOff was seen, and could not be resolved", ["QueueStuck"]),
        ("[FIRING:1] QueueStuck\nStatus: OK", ["QueueStuck"]),
        ("[FIRING:3] QueueStuck, DiskFull (shop)", ["QueueStuck", "DiskFull"]),
        ("[FIRING:3] shop\n• *QueueStuck*: a\n• *DiskFull*: b\n• *DiskFull*: c", ["QueueStuck", "DiskFull"]),
        ("[FIRING:2] shop\n*Alert:* QueueStuck - `warning`\n*Alert:* DiskFull - `page`", ["QueueStuck", "DiskFull"]),
        ("[FIRING:1] High CPU Shop\n**Firing**\n - alertname = High CPU\n - team = a", ["High CPU"]),
        ("[FIRING:1, RESOLVED:1] a\n - alertname = QueueStuck\n**Resolved**\n - alertname = DiskFull", ["QueueStuck"]),
        (f"*Triggered* #4711 {URL}: QueueStuck | Urgency: High\n[Acknowledge] [Resolve]", ["QueueStuck"]),
        ("Incident #4711: [FIRING:1] QueueStuck (shop)", ["QueueStuck"]),
        (":red_circle: Triggered\nQueueStuck - 12 jobs wait", ["QueueStuck"]),
        ("#12: The host name cannot be resolved", ["The host name cannot be resolved"]),
        (f"Re-Triggered: Disk usage is high on host:web-3 {URL}", ["Disk usage is high on host:web-3"]),
        ("[P2] [Warn on {host:a}] PostgreSQL is slow", ["PostgreSQL is slow"]),
        ("Triggered: QueueStuck on host:web-3", ["QueueStuck"]),
        ("Triggered: Open files are near the limit", ["Open files are near the limit"]),
        ("Triggered: Unacknowledged messages\nResolved: when under 10", ["Unacknowledged messages"]),
        ("QueueStuck\n12 jobs wait", ["QueueStuck"]),
        ("[FIRING:2] Shop\n - alertname = DB down\n - alertname = 5xx errors", ["DB down", "5xx errors"]),
        ("[FIRING:1] kafka (broker_lag_high warning)", ["broker_lag_high"]),
        ("[FIRING:1] kube-system (etcdNoLeader etcd critical)", ["etcdNoLeader"]),
        ("[FIRING:1] node (Watchdog none)", ["Watchdog"]),
        ("[FIRING:1] etcdMembersDown (TargetDown critical)", ["etcdMembersDown"]),
        ("[FIRING:1] etcdHighFsync kube-system etcd-0 (critical)", ["etcdHighFsync"]),
        ("[FIRING:1] disk_full web-1 (node_exporter)", ["disk_full"]),
        ("[FIRING:1] High CPU (node_exporter)", ["High CPU"]),
        ("[prod] [FIRING:1] DiskFull (a)", ["DiskFull"]),
        ("prod-eu | [FIRING:1 | critical] DiskFull (a)", ["DiskFull"]),
        ("Re-No Data: Checkout is slow", ["Checkout is slow"]),
        ("Triggered: [prod] Checkout is slow\nStatus: OK\nClosed by the breaker", ["Checkout is slow"]),
        ("[FIRING:1] QueueStuck\nResolved by restarting it last time", ["QueueStuck"]),
        ("Triggered: Alarm: door open", ["Alarm: door open"]),
        ("Triggered: Redis is slow\nRelated alert: DiskFull", ["Redis is slow"]),
        ("[FIRING:1] prod-eu-1: QueueBacklogGrowing (shop)", ["QueueBacklogGrowing"]),
        ("[FIRING:1] prod-eu-1 QueueBacklogGrowing (shop)", ["QueueBacklogGrowing"]),
        ("[FIRING:1] production: DiskFull (shop)", ["DiskFull"]),
        ("[FIRING:1] prod-eu-1: High latency (shop)", ["High latency"]),
        ("[FIRING:1] disk-full: Too little room", ["disk-full: Too little room"]),
        ("[FIRING:1] [prod] High latency Shop\n - alertname = [prod] High latency\n - a = b", ["[prod] High latency"]),
        (f"*:rotating_light: CloudWatch Alarm | orders-dlq | eu-west-1 | Account: 1 {URL}*", ["orders-dlq"]),
        ("CloudWatch Alarm | Orders are OK | eu-west-1 | Account: 1\n*Alarm State*\nALARM", ["Orders are OK"]),
        ("[FIRING:1] QueueStuck Shop\n - alertname = QueueStuck\n - status = resolved", ["QueueStuck"]),
        ("[FIRING:1] QueueStuck (resolved)\n• *status:* `resolved`", ["QueueStuck"]),
        ("[FIRING:2] QueueStuck\nStatus: Resolved\nStatus: Firing", ["QueueStuck"]),
        ("[FIRING:1, RESOLVED:1] QueueStuck\nStatus: Firing\nStatus: Resolved", ["QueueStuck"]),
    ],
)
def test_a_firing_alert_has_its_names(text, names):
    assert is_firing(text, green=False, in_thread=False)
    assert [each.name for each in firing_in(text)] == names


@pytest.mark.parametrize(
    "text",
    [
        "[RESOLVED] QueueStuck (shop)\n - alertname = QueueStuck",
        "[OK] QueueStuck",
        "[P3] [Recovered] QueueStuck",
        "Recovered: QueueStuck on host:a\nTriggered: 5 minutes ago",
        f"*Acknowledged* #4711 {URL}: QueueStuck",
        "Resolved #4711: [FIRING:1] QueueStuck",
        "#4711: [FIRING:1] QueueStuck\nResolved by Member",
        "Triggered #4711: QueueStuck\nStatus: Acknowledged",
        "#4711: QueueStuck\nUrgency: High\n\nService: Shop\nTeam: A\nAssigned: B\n*Status*\nResolved",
        "Member acknowledged incident #4711: QueueStuck",
        "QueueStuck is resolved",
        ":white_check_mark: QueueStuck",
        "[WARNING] [RESOLVED] QueueStuck",
        "Warning: QueueStuck - RESOLVED\nalertname=QueueStuck",
        "[FIRING:1] QueueStuck (a)\nStatus: Resolved",
        "[FIRING:1] QueueStuck (a)\n:white_check_mark: Acknowledged by @member",
        "CloudWatch Alarm | orders-dlq | eu-west-1 | Account: 1\n*Alarm State*\nOK",
        "CloudWatch Alarm | orders-dlq | eu-west-1 | Account: 1\nAlarm State: INSUFFICIENT_DATA",
    ],
)
def test_these_are_over(text):
    assert not is_firing(text, green=False, in_thread=False)


@pytest.mark.parametrize("how", [{"green": True, "in_thread": False}, {"green": False, "in_thread": True}])
def test_a_green_post_or_a_reply_fires_only_if_it_says_so(how):
    assert not is_firing("QueueStuck", **how)
    assert is_firing("[FIRING:1] QueueStuck", **how)


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    root = tmp_path_factory.mktemp("runbooks")
    skills = {
        "queue-stuck": ("Drain the queue.", "1."),
        "promote-standby": ("Promote the PostgreSQL standby, or answer PrimaryGone.", "See SharedName."),
        "crash-loop-back-off": ("A pod restarts.", "See SharedName."),
        "shop": ("About the shop.", "Look in CloudWatch."),
        "watchdog": ("The heartbeat.", "1."),
        "high-latency": ("It is slow.", "1."),
    }
    skills["many"] = ("Alerts.", "## Memory-High\nA.\n## Slow writes\nB.\n## Errors\nC.\n## Low space\nD.")
    skills["more"] = ("Alerts.", "## Low space\nA.\n<!--\n## RetiredAlert\n-->\n```\n## Old queue\n```")
    write(root, skills)
    lines = ("Disk usage is high on host:*", "InodesLow", "Flatline", "CPU is high")
    finds = "\n    ".join(["Free space.\nmetadata:\n  finds: |", *lines])
    (root / "disk").mkdir()
    (root / "disk/SKILL.md").write_text(skill_text("disk", "1.", finds))
    index = Index()
    index.sync(SkillFolder(root).sweep().skills)
    return index


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("[FIRING:1] QueueStuck (shop)", ["queue-stuck"]),
        ("[FIRING:1] queue-stuck web-1", ["queue-stuck"]),
        ("[FIRING:1] Watchdog (none)", ["watchdog"]),
        ("[FIRING:1] PrimaryGone shop", ["promote-standby"]),
        ("Triggered: High latency on checkout", ["high-latency"]),
        ("Triggered: disk usage is HIGH on host:web-3", ["disk"]),
        ("[FIRING:1] inodeslow web-1", ["disk"]),
        ("[FIRING:1] Flatline shop (page)", ["disk"]),
        ("[FIRING:1] QueueStuck\nRunbook (https://wiki.example.com/x/high-latency)", ["high-latency"]),
        (
            "[FIRING:2] a\nalertname=QueueStuck\nalertname=Other\nrunbook: https://w.example/shop",
            ["queue-stuck", "shop"],
        ),
        ("[FIRING:1] shop (KafkaLag warning)", []),
        ("[FIRING:1] KafkaLag\nThe queue is stuck in CrashLoopBackOff, see `shop`. InodesLow", []),
        ("[FIRING:1] KafkaLag\nDashboard: https://grafana.example.com/d/1/crash-loop-back-off", []),
        ("[FIRING:1] PostgreSQL table bloat", []),
        ("Triggered: PostgreSQL is slow", []),
        ("Triggered: Shop: orders fail", []),
        ("Triggered: Disk usage is high", []),
        ("[FIRING:1] SharedName", []),
        ("[FIRING:2] shop (warning)", []),
        ("[FIRING:1] node (InodesLow warning)", ["disk"]),
        ("Triggered: QueueStuck - 12 jobs wait", ["queue-stuck"]),
        ("Triggered: CloudWatch - ingestion is late", []),
        ("[FIRING:1] KafkaLag\nrunbook: https://w.example/kafka#shop", []),
        ("[FIRING:1] KafkaLag\nrunbook: https://w.example/all#alert-name-watchdog", ["watchdog"]),
        ("[FIRING:1] MemoryHigh (a)", ["many"]),
        ("[FIRING:1] Memory-High (a)", ["many"]),
        ("Triggered: Slow writes", ["many"]),
        ("[FIRING:1] Errors (a)", []),
        ("Triggered: Low space", []),
        ("[FIRING:1] RetiredAlert (a)", []),
        ("Triggered: Old queue", []),
        ("[FIRING:1] prod-eu-1: QueueStuck (shop)", ["queue-stuck"]),
        ("[FIRING:1] [prod] High latency Shop\n - alertname = [prod] High latency", ["high-latency"]),
        ("CloudWatch Alarm | queue-stuck | eu-west-1 | Account: 1", ["queue-stuck"]),
        ("Triggered: CPU is high on host:web-1", ["disk"]),
        ("Triggered: CPU is high on env:prod,host:web-1", ["disk"]),
        ("Triggered: CPU is high on Mondays", []),
        ("[FIRING:1] DatasourceError\n - alertname = DatasourceError\n - runbook_url = https://w.example/shop", []),
    ],
)
def test_only_a_name_a_runbook_link_or_a_finds_line_matches(index, text, names):
    assert [name for each in firing_in(text) for name in runbooks_of([index], each, lambda *_: True)] == names


def test_a_products_name_does_not_tie_an_alert_to_a_skill_in_lookup_mode_either(index):
    assert match([index], "[Triggered] PostgreSQL table bloat is high").given is None


@pytest.mark.parametrize("lead_in", ["", "what do I do about ", "has anyone seen this?\n"])
@pytest.mark.parametrize(
    ("post", "name", "skill"),
    [
        ("[CRITICAL] DiskFull on web-3", "DiskFull", None),
        ("[CRITICAL] PrimaryGone on web-3", "PrimaryGone", "promote-standby"),
        ("[FIRING:1] node (InodesLow warning)", "InodesLow", "disk"),
        ("[FIRING:1 | critical] PrimaryGone (shop)", "PrimaryGone", "promote-standby"),
        (f"*Triggered* #4711 {URL}: PrimaryGone | Urgency: High", "PrimaryGone", "promote-standby"),
        ("Incident #4711: [FIRING:1] QueueStuck (shop)", "QueueStuck", "queue-stuck"),
        ("[FIRING:1] prod-eu-1: MemoryHigh (shop)", "MemoryHigh", "many"),
        ("CloudWatch Alarm | queue-stuck | eu-west-1 | Account: 1", "queue-stuck", "queue-stuck"),
        ("[FIRING:1] KafkaLag\nhttps://grafana.example.com/d/1/crash-loop-back-off", "KafkaLag", None),
        ("[FIRING:1] DatasourceNoData\nrunbook: https://w.example/queue-stuck", "DatasourceNoData", None),
    ],
)
def test_a_pasted_alert_has_the_name_and_the_runbook_of_its_tools_post(index, lead_in, post, name, skill):
    (posted,), (pasted,) = firing_in(post), pasted_in(lead_in + post).alerts

    assert posted.name == pasted.name == pasted_alert(post) == name
    assert runbooks_of([index], posted, lambda *_: True) == ([skill] if skill else [])
    assert match([index], lead_in + post).given == skill


def test_each_of_two_pasted_alerts_is_read(index):
    assert match([index], "[FIRING:1] KafkaLag (shop)\n[FIRING:1] PrimaryGone (shop)").given == "promote-standby"


@pytest.mark.parametrize(
    "message",
    [
        "ok",
        "Warning: the queue is stuck, how do I drain it?",
        "[WARNING] the queue is stuck",
        "[WARN] HikariPool - connection is not available",
        "how do I drain the queue?\n[WARN] QueueWorkerPool has stalled",
        "#42: QueueStuck",
        "CrashLoopBackOff again",
    ],
)
def test_a_persons_own_words_or_a_log_are_not_surely_an_alert(message):
    assert pasted_alert(message) is None
