"""Markdown's structure: code, steps, sections, links and pictures."""
