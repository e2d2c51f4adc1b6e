"""Finding skills by what people say: one index for each scope, and one ranking across them."""

from skills_store.index.confidence import Match, match
from skills_store.index.postings import Index
from skills_store.index.ranking import Hit, Meaning, search

__all__ = ["Hit", "Index", "Match", "Meaning", "match", "search"]
