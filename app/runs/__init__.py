"""Runs: a runbook worked through step by step on one card, and what is learnt from that."""
