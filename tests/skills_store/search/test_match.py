"""What lookup mode decides by words alone: alerts, `finds` lines and typos."""

import pytest

from skills_store.disk.folder import SkillFolder
from skills_store.search.index import Index, match, search
from tests.skills_store.search.test_index import TEAM, index_of, write

LAG = "Replication is behind on the primary Postgres database."


def index_with(root, **finds):
    """The team's skills, and one for each keyword with that text as its `finds`."""
    write(root, TEAM)
    for name, lines in finds.items():
        (root / name).mkdir()
        header = f"name: {name}\ndescription: Some steps.\nmetadata:\n  finds: {lines}"
        (root / name / "SKILL.md").write_text(f"---\n{header}\n---\nDo it.\n", encoding="utf-8")
    index = Index()
    index.sync(SkillFolder(root).sweep().skills)
    return index


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    lines = "|\n    PostgresReplicationLag\n    Disk usage is high on host:*\n    the standby is behind\n    備份失敗"
    return index_with(tmp_path_factory.mktemp("finds"), tied=lines)


@pytest.mark.parametrize(
    "text",
    [
        f"[FIRING:2] PostgresReplicationLag (prod critical)\n{LAG}",
        f"[RESOLVED] postgresreplicationlag\n{LAG}",
        f"Labels:\n - alertname = PostgresReplicationLag\n{LAG}",
        f"what do I do about PostgresReplicationLag? {LAG}",
        "[Triggered] Disk usage is high on host:web-3\nThe disk is full.",
        "Triggered #4711: disk usage is HIGH on host:db-1.eu | Urgency: High",
        "The standby is behind!",
        "hm, the standby is behind again, should we fail over the primary Postgres database?",
        "昨晚備份失敗了",
    ],
)
def test_a_finds_line_always_finds_its_skill(index, text):
    assert match([index], text).given == search([index], text, limit=1)[0].name == "tied"


@pytest.mark.parametrize(
    "text",
    [
        "[FIRING:1] PostgresReplicationLagHigh",
        "[Triggered] Disk usage is high",
        "[FIRING:1] MysqlLag\nthe standby is behind",
    ],
)
def test_a_finds_line_must_be_an_alerts_whole_name_or_title(index, text):
    assert match([index], text).given is None


@pytest.mark.parametrize(
    "lines",
    [
        "QueueStuck",
        "[Other, QueueStuck]",
        "\n    - QueueStuck",
        '"Other\\nQueueStuck"',
        "|\r\n    Other\r\n    Queue*\r",
        ">\n    Other\n    QueueStuck",
        "\n    Other\n    QueueStuck",
    ],
)
def test_finds_may_be_written_in_any_of_yamls_ways(tmp_path, lines):
    assert match([index_with(tmp_path, tied=lines)], "[FIRING:1] QueueStuck").given == "tied"


@pytest.mark.parametrize(
    ("line", "alert"),
    [
        ("Watchdog", "[FIRING:1] Watchdog (none)"),
        ("High CPU", "[FIRING:2] High CPU (web-1 prod)"),
        ("QueueStuck", "[FIRING:1] queuestuck db-1"),
        ("Checkout errors | prod", "[Triggered] Checkout errors | prod"),
    ],
)
def test_a_finds_line_finds_an_alert_whatever_follows_its_name(tmp_path, line, alert):
    assert match([index_with(tmp_path, tied=line)], alert).given == "tied"


@pytest.mark.parametrize(
    "alert",
    [
        "[FIRING:1] KafkaLag\nrole: db failover",
        "[Triggered] Refunds for order 12 failed",
        "Incident #123: Fail over the primary Postgres database",
    ],
)
def test_an_alert_does_not_name_a_skill_in_passing(index, alert):
    assert match([index], alert).given is None


def test_the_line_that_leaves_least_to_its_stars_wins_and_a_lone_star_catches_only_alerts(tmp_path):
    index = index_with(tmp_path, any='"*"', redis="Redis*", down="RedisDown")
    given = [match([index], f"[FIRING:1] {name}").given for name in ("RedisDown", "RedisSlow", "KafkaLag")]
    assert given == ["down", "redis", "any"]
    assert match([index], "what is for lunch?").given is None


@pytest.mark.parametrize(
    "shape",
    [
        "[FIRING:1] {} (prod)\n{}",
        "[Triggered] {}\n{}",
        "Triggered #12: {} | {}",
        "alertname={} {}",
        "{}: {}",
        "the {} alert is firing. {}",
    ],
)
def test_an_alert_that_no_skill_names_is_not_given_the_one_that_it_reads_like(index, shape):
    text = "Fail over the primary Postgres database"
    assert match([index], text).given == "db-failover"
    assert match([index], shape.format("MysqlPrimaryDown", text)).given is None


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("how do I refnud a custmer", "refunds"),
        ("fail over the primray postgers databse", "db-failover"),
        ("deploy-rollbakc", "deploy-rollback"),
    ],
)
def test_typos_are_forgiven(index, text, name):
    assert match([index], text).given == name


@pytest.mark.parametrize(("text", "name"), [("time for a fail over", "db-failover"), ("log in broke", "login")])
def test_a_compound_word_may_be_typed_apart(tmp_path, text, name):
    index = index_of(tmp_path, {"db-failover": ("Promote it", "1."), "login": ("Let them in", "1.")})
    assert [hit.name for hit in search([index], text, limit=2)] == [name]


def test_a_real_word_is_not_taken_for_a_typo_of_a_short_one(index):
    assert search([index], "my desk will fall", limit=3) == []
