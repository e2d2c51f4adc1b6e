"""Turns that make a skill of a thread or of an uploaded file."""
