"""Lookup mode: answers from search alone, with no model."""
