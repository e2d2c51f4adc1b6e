"""Keeps a scope and a branch of a git repository in step. `round.py` is where to start reading."""
