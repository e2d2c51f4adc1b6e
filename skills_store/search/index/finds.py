"""Moved to `skills_store.search.finds`."""

from skills_store.search.finds import written_in

__all__ = ["written_in"]
