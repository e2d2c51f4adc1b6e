"""A wiki's HTML export as Markdown."""
