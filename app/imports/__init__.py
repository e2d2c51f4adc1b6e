"""Brings a tree of skills and runbooks into a scope."""
