"""A reStructuredText page, as Sphinx's users write it, as Markdown."""
