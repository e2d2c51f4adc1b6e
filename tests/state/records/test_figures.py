import pytest
from sqlalchemy import create_engine, event, insert

from state.db import schema, tables
from state.records import figures
from state.records.figures import Alerts, Series, Week

WEEKS = [Week(start, start + 100) for start in (400, 300, 200, 100)]


def fired(database, *rows):
    """The series after these alerts, each with its time, its name and its skill."""
    with database.transaction() as connection:
        for key, (at, name, skill) in enumerate(rows):
            row = {"key": str(key), "position": 0, "channel": "C1", "at": at, "name": name, "skill": skill}
            connection.execute(insert(tables.alerts), row | {"outcome": "card" if skill else "gap"})
        return figures.fired(connection, "C1", WEEKS, str.casefold)


def test_an_alert_at_the_turn_of_a_week_counts_in_one_of_them(database):
    series = fired(database, (200, "A", None), (400, "B", "b"), (500, "C", "c"))

    assert series == Series([Alerts(1, 0), Alerts(0, 0), Alerts(0, 1)])


def test_an_alert_with_two_runbooks_or_two_sections_is_one_alert(database):
    series = fired(database, (410, "A", "one"), (410, "A", "two"), (420, "a\nsection", "one"))

    assert series == Series([Alerts(1, 0)], since=410)


@pytest.mark.parametrize(
    ("upgraded", "expected"), [(250, Series([Alerts(1, 0), Alerts(0, 0)])), (450, Series([Alerts(1, 0)], since=450))]
)
def test_the_record_of_alerts_begins_after_the_last_that_an_earlier_release_left_unnamed(database, upgraded, expected):
    assert fired(database, (50, "A", None), (upgraded - 1, "A", None), (upgraded, "", "b"), (460, "B", "b")) == expected


def test_no_count_reads_other_channels_or_weeks():
    engine, sent = create_engine("sqlite://"), []
    with engine.begin() as connection:
        schema.migrate(connection)
        row = {"key": "a", "at": 1, "channel": "C1", "outcome": "lookup", "input_tokens": 0, "output_tokens": 0}
        connection.execute(insert(tables.turns), row | {"unanswered": False, "answered": True})
        event.listen(connection, "before_cursor_execute", lambda _, __, *query: sent.append(query[:2]))
        figures.questions(connection, "C1", WEEKS)
        figures.fired(connection, "C1", WEEKS, str.casefold)
        figures.finished(connection, "C1", WEEKS)

        counts = [(query, values) for query, values in sent if "min(" not in query]
        plans = [connection.exec_driver_sql(f"EXPLAIN QUERY PLAN {it[0]}", it[1]).first().detail for it in counts]
    assert len(plans) == 4 * len(WEEKS) and all("channel=?" in plan and "at>? AND" in plan for plan in plans), plans
