"""Moved to `skills_store.search.words`."""

from skills_store.search.words import stems, words

__all__ = ["stems", "words"]
