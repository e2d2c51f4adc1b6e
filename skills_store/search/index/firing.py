"""Moved to `skills_store.search.alerts`."""

from skills_store.search.alerts import MOST_ALERTS, Firing, firing_in, is_firing, pasted_alert

__all__ = ["MOST_ALERTS", "Firing", "firing_in", "is_firing", "pasted_alert"]
