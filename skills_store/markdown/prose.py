from skills_store.format.prose import opening_words, summary, title

__all__ = ["opening_words", "summary", "title"]
