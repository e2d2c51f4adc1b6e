"""Brings files into a scope as skills. Git's sync shares `plan`, `applier`, `merge`, `pairing` and `purged`."""
