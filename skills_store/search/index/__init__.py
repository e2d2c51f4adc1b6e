"""Finding skills by what people say: one index for each scope, and one ranking across them.

The word index is ours, because bm25s and rank-bm25 cannot add or remove one document.
"""

from skills_store.search.index.confidence import Match, match
from skills_store.search.index.postings import Index
from skills_store.search.index.ranking import Hit, Meaning, fits_in, hits_and_names, search, unknown_words

__all__ = ["Hit", "Index", "Match", "Meaning", "fits_in", "hits_and_names", "match", "search", "unknown_words"]
