"""Markdown's structure: code, prose, steps, sections, links and pictures."""
