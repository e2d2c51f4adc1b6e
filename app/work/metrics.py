"""What one process counts about itself."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from state.records.alerts import Outcome

_SECONDS = (0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 20, 40, 80, 160, 320)
_OUTCOMES = ("answered", "lookup", "failed", "undeliverable")


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.turns = Counter("skillbook_turns", "Turns that ended", ["outcome"], registry=registry)
        self.turn_seconds = Histogram(
            "skillbook_turn_seconds", "From a message being stored to its answer", buckets=_SECONDS, registry=registry
        )
        self.tokens = Counter("skillbook_tokens", "Model tokens", ["direction"], registry=registry)
        self.changes = Counter("skillbook_changes", "Changes to skills from Slack", ["action"], registry=registry)
        self.alerts = Counter("skillbook_alerts", "Firing alerts", ["outcome"], registry=registry)
        self.slack_errors = Counter("skillbook_slack_errors", "Failed calls to Slack", ["error"], registry=registry)
        self.queue_depth = Gauge("skillbook_queue_depth", "Work that is stored and not finished", registry=registry)
        self.queue_age = Gauge("skillbook_queue_age_seconds", "Age of the oldest unfinished work", registry=registry)
        self.database_up = Gauge("skillbook_database_up", "Whether the database answered", registry=registry)
        for outcome in _OUTCOMES:  # Prometheus sees no increase in a series that is born at 1
            self.turns.labels(outcome)
        for outcome in Outcome:
            self.alerts.labels(outcome)
